// Gives each node its type, and makes each change of type a node.
//
// Elements have the kernel's own type, per-row values are f64, and comparisons are bool.
#include "base/text.h"
#include "numerics/numerics.h"

struct typing {
    const struct numerics *numerics;
    const struct graph *source;
    struct graph *graph;
    node_id *map;
};

// The type in which a node does its arithmetic.
static enum value_type number_type(const struct typing *typing, const struct node *node) {
    return node_is_element(node) ? typing->numerics->element_type : TYPE_F64;
}

static node_id convert(struct graph *graph, node_id id, enum value_type type) {
    const struct node node = graph->nodes[id];
    if (node.type == type)
        return id;
    // A widening loses nothing, so a number can be made from what it was given.
    if (node.primitive == PRIMITIVE_CONVERT && type != TYPE_BOOL &&
        graph->nodes[node.operands[0]].type < node.type)
        return convert(graph, node.operands[0], type);
    const char *name =
        node.name ? arena_print(graph->arena, "%s_%s", node.name, type_name(type)) : NULL;
    return graph_intern(graph,
                        (struct node){PRIMITIVE_CONVERT, type, node.kind, {id}, .name = name});
}

// The source's node `id`, as a value of this type.
static node_id value_as(const struct typing *typing, node_id id, enum value_type type) {
    struct node node = typing->source->nodes[id];
    if (node.primitive != PRIMITIVE_CONSTANT)
        return convert(typing->graph, typing->map[id], type);
    node.type = type;
    return graph_intern(typing->graph, node);
}

static node_id add_typed(const struct typing *typing, struct node node) {
    const enum value_type own = number_type(typing, &node);
    if (node.primitive == PRIMITIVE_NARROW) {
        const node_id single = value_as(typing, node.operands[0], TYPE_F32);
        return convert(typing->graph, graph_name(typing->graph, single, node.name), own);
    }
    const enum value_type taken = node_is_reduction(&node) ? typing->numerics->element_type : own;
    for (int i = 0; i < node_arity(&node); i++) {
        const bool is_condition = node.primitive == PRIMITIVE_WHERE && i == 0;
        node.operands[i] = value_as(typing, node.operands[i], is_condition ? TYPE_BOOL : taken);
    }
    node.type = node_is_comparison(&node) ? TYPE_BOOL : own;
    return graph_intern(typing->graph, node);
}

static void type_roots(const struct typing *typing, struct numerics *numerics) {
    for (int i = 0; i < graph_result_count(typing->source); i++) {
        const bool has_columns = graph_result_has_columns(typing->source, i);
        typing->graph->results[i] = value_as(typing, typing->source->results[i],
                                             has_columns ? numerics->element_type : TYPE_F64);
    }
    for (int i = 0; i < numerics->recentering_count; i++) {
        struct recentering *recentering = &numerics->recenterings[i];
        recentering->shift = typing->map[recentering->shift];
        recentering->better = typing->map[recentering->better];
    }
    for (int i = 0; i < numerics->guard_count; i++) {
        struct guard *guard = &numerics->guards[i];
        guard->suspect = value_as(typing, guard->suspect, TYPE_BOOL);
        if (guard->excuse != NO_NODE)
            guard->excuse = value_as(typing, guard->excuse, TYPE_BOOL);
    }
}

void numerics_assign_types(struct numerics *numerics) {
    struct graph *source = numerics->graph;
    struct arena *arena = source->arena;
    // The chip has one type, in which a comparison is 1 or 0.
    if (form_is_for_tiles(numerics->form)) {
        for (node_id id = 0; id < source->count; id++)
            source->nodes[id].type = TYPE_F32;
        return;
    }
    const struct typing typing = {numerics, source, graph_create(arena, source->info),
                                  ARENA_NEW(arena, node_id, source->count)};
    const struct node_list roots = numerics_roots(numerics, true);
    const int *uses = graph_count_uses(arena, source, &roots);
    for (node_id id = 0; id < graph_parameter_count(source); id++) {
        typing.graph->nodes[id].type = number_type(&typing, &source->nodes[id]);
        typing.map[id] = id;
    }
    for (node_id id = graph_parameter_count(source); id < source->count; id++)
        if (uses[id] && !graph_is(source, id, PRIMITIVE_CONSTANT))
            typing.map[id] = add_typed(&typing, source->nodes[id]);
    type_roots(&typing, numerics);
    numerics->graph = typing.graph;
}
