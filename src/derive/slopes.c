// Reads a rule from the table of primitives, and applies it to a node.
#include "base/text.h"
#include "derive/derivation.h"
#include "lang/lower.h"

#include <string.h>

// A rule's parameters are the operands, and then the result.
enum { RULE_RESULT = MAX_OPERANDS };

static const struct graph *rule_for(struct derivation *derivation, enum primitive primitive,
                                    int side) {
    const struct graph **rule = &derivation->rules[primitive][side];
    if (!*rule) {
        struct arena *arena = derivation->graph->arena;
        const char *text = arena_print(arena, "def slope(a, b, c, y): return %s",
                                       primitives[primitive].slopes[side]);
        *rule = lower_text(arena, primitives[primitive].name, text, strlen(text), NULL);
    }
    return *rule;
}

struct application {
    const struct derivation *derivation;
    const struct graph *rule;
    const node_id *map;
    struct term slope;
};

// The rule's own products are taken apart, and the node's operands stay whole.
static void collect(struct application *application, node_id id, bool divides) {
    const struct node *node = &application->rule->nodes[id];
    struct graph *graph = application->derivation->graph;
    if (node->primitive == PRIMITIVE_NEGATE) {
        application->slope.coefficient *= -1;
        collect(application, node->operands[0], divides);
    } else if (primitives[node->primitive].precedence == PRECEDENCE_PRODUCT) {
        collect(application, node->operands[0], divides);
        collect(application, node->operands[1], divides != (node->primitive == PRIMITIVE_DIVIDE));
    } else {
        node_id factor = application->map[id];
        if (divides)
            factor = graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1), factor);
        term_multiply(application->derivation, &application->slope, factor);
    }
}

struct term slope_of(struct derivation *derivation, node_id id, int side) {
    struct graph *graph = derivation->graph;
    const struct node node = graph->nodes[id];
    const struct graph *rule = rule_for(derivation, node.primitive, side);
    node_id *map = ARENA_NEW(graph->arena, node_id, rule->count);
    memcpy(map, node.operands, sizeof node.operands);
    map[RULE_RESULT] = id;
    for (node_id part = RULE_RESULT + 1; part < rule->count; part++)
        map[part] = graph_copy_node(graph, &rule->nodes[part], map);
    struct application application = {derivation, rule, map, {.coefficient = 1}};
    collect(&application, rule->results[0], false);
    return application.slope;
}
