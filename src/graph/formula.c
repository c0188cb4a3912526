#include "graph/formula.h"

#include "base/text.h"

// Bounds the text, which could otherwise double with each level of shared, unnamed values.
enum { DEEPEST_SHOWN = 5 };

struct printer {
    struct text text;
    const struct graph *graph;
    const char *const *labels; // NULL for a comment
};

static void print_value(struct printer *printer, node_id id, enum precedence context, int depth);

static void print_infix(struct printer *printer, enum primitive primitive, const node_id *operands,
                        int depth) {
    const struct primitive_info *info = &primitives[primitive];
    bool groups_left = info->precedence == PRECEDENCE_SUM || info->precedence == PRECEDENCE_PRODUCT;
    print_value(printer, operands[0], info->precedence + !groups_left, depth);
    text_print(&printer->text, " %s ", info->symbol);
    print_value(printer, operands[1], info->precedence + 1, depth);
}

static enum precedence precedence_of(const struct printer *printer, const struct node *node) {
    if (node->primitive == PRIMITIVE_FMA && !printer->labels)
        return PRECEDENCE_SUM;
    if (node->primitive == PRIMITIVE_CONSTANT && node->number < 0)
        return PRECEDENCE_SIGN;
    return primitives[node->primitive].symbol ? primitives[node->primitive].precedence
                                              : PRECEDENCE_ATOM;
}

// Returns false for a primitive that the language has itself.
static bool print_meaning(struct printer *printer, const struct node *node, int depth) {
    struct text *text = &printer->text;
    if (node->primitive == PRIMITIVE_FMA) {
        print_infix(printer, PRIMITIVE_MULTIPLY, node->operands, depth);
        text_print(text, " + ");
        print_value(printer, node->operands[2], PRECEDENCE_PRODUCT, depth);
        return true;
    }
    const bool is_dot = node_is_reduction(node) && node_arity(node) == 2;
    if (!is_dot && node->primitive != PRIMITIVE_EXP_BELOW)
        return false;
    text_print(text, is_dot ? "sum(" : "exp(");
    print_infix(printer, is_dot ? PRIMITIVE_MULTIPLY : PRIMITIVE_SUBTRACT, node->operands, depth);
    text_print(text, ")");
    return true;
}

static void print_call(struct printer *printer, const struct node *node, int depth) {
    struct text *text = &printer->text;
    const bool converts = node->primitive == PRIMITIVE_CONVERT;
    text_print(text, "%s(", converts ? type_name(node->type) : primitives[node->primitive].name);
    // width and column take any full value.
    if (node_arity(node) == 0)
        text_print(text, "%s", printer->graph->nodes[0].name);
    for (int i = 0; i < node_arity(node); i++) {
        text_print(text, "%s", i ? ", " : "");
        print_value(printer, node->operands[i], PRECEDENCE_COMPARISON, depth);
    }
    text_print(text, ")");
}

static void print_operation(struct printer *printer, const struct node *node, int depth) {
    struct text *text = &printer->text;
    if (node->primitive == PRIMITIVE_CONSTANT) {
        text_print(text, "%s", number_to_string(text->arena, node->number));
    } else if (node->primitive == PRIMITIVE_NEGATE) {
        text_print(text, "-");
        print_value(printer, node->operands[0], PRECEDENCE_POWER, depth);
    } else if (primitives[node->primitive].symbol) {
        print_infix(printer, node->primitive, node->operands, depth);
    } else if (printer->labels || !print_meaning(printer, node, depth)) {
        print_call(printer, node, depth);
    }
}

static void print_value(struct printer *printer, node_id id, enum precedence context, int depth) {
    const struct node *node = &printer->graph->nodes[id];
    const char *name = printer->labels ? printer->labels[id] : node->name;
    if (!printer->labels && node->primitive == PRIMITIVE_CONVERT) {
        print_value(printer, node->operands[0], context, depth);
    } else if (name && (depth > 0 || node_arity(node) == 0)) {
        text_print(&printer->text, "%s", name);
    } else if (!printer->labels && depth > DEEPEST_SHOWN) {
        text_print(&printer->text, "...");
    } else {
        bool bracketed = precedence_of(printer, node) < context;
        text_print(&printer->text, "%s", bracketed ? "(" : "");
        print_operation(printer, node, depth + 1);
        text_print(&printer->text, "%s", bracketed ? ")" : "");
    }
}

const char *formula_with_labels(struct arena *arena, const struct graph *graph,
                                const char *const *labels, node_id id) {
    struct printer printer = {{.arena = arena}, graph, labels};
    print_value(&printer, id, PRECEDENCE_COMPARISON, 0);
    return text_string(&printer.text);
}

const char *formula_of(struct arena *arena, const struct graph *graph, node_id id) {
    return formula_with_labels(arena, graph, NULL, id);
}

const char *identifier_of(struct arena *arena, const struct graph *graph, node_id id) {
    const struct node *node = &graph->nodes[id];
    const char *name = node->name ? node->name : primitives[node->primitive].name;
    return arena_print(arena, "%s_%d", safe_identifier(arena, name), id);
}
