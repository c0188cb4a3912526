#include "numerics/checks.h"

#include <math.h>

// Twice the relative error of rounding to f32.
#define NARROWING_ERROR 0x1p-23

node_id size_is_below(struct graph *graph, node_id value, double limit) {
    node_id size = graph_unary(graph, PRIMITIVE_ABS, value);
    return graph_binary(graph, PRIMITIVE_LESS, size, graph_constant(graph, limit));
}

node_id size_is(struct graph *graph, node_id value, double size) {
    node_id own = graph_unary(graph, PRIMITIVE_ABS, value);
    return graph_binary(graph, PRIMITIVE_EQUAL, own, graph_constant(graph, size));
}

node_id finite_or_zero(struct graph *graph, node_id value) {
    node_id finite = size_is_below(graph, value, HUGE_VAL);
    return graph_where(graph, finite, value, graph_constant(graph, 0));
}

node_id narrowing_changes(struct graph *graph, node_id value, double share) {
    node_id narrowed = graph_unary(graph, PRIMITIVE_NARROW, value);
    node_id change = graph_binary(graph, PRIMITIVE_SUBTRACT, narrowed, value);
    node_id size = graph_unary(graph, PRIMITIVE_ABS, value);
    node_id allowed = graph_binary(graph, PRIMITIVE_MULTIPLY, size, graph_constant(graph, share));
    return graph_binary(graph, PRIMITIVE_LESS, allowed, graph_unary(graph, PRIMITIVE_ABS, change));
}

node_id leaves_single_range(struct graph *graph, node_id value) {
    return narrowing_changes(graph, value, NARROWING_ERROR);
}

void add_guard(struct numerics *numerics, node_id suspect, node_id excuse, const char *name) {
    struct graph *graph = numerics->graph;
    if (graph_is_constant(graph, suspect, 0))
        return;
    struct guard guard = {graph_name(graph, suspect, name), excuse};
    ARENA_APPEND(graph->arena, numerics->guards, numerics->guard_count, guard);
}

void guard_finite(struct numerics *numerics, node_id value, const char *name) {
    struct graph *graph = numerics->graph;
    node_id zero_if_finite = graph_binary(graph, PRIMITIVE_SUBTRACT, value, value);
    add_guard(numerics,
              graph_binary(graph, PRIMITIVE_NOT_EQUAL, zero_if_finite, graph_constant(graph, 0)),
              NO_NODE, name);
}

struct node_list numerics_roots(const struct numerics *numerics, bool with_excuses) {
    struct arena *arena = numerics->graph->arena;
    struct node_list roots = {0};
    for (int i = 0; i < numerics->recentering_count; i++)
        node_list_add(arena, &roots, numerics->recenterings[i].better);
    for (int i = 0; i < numerics->guard_count; i++) {
        node_list_add(arena, &roots, numerics->guards[i].suspect);
        if (with_excuses && numerics->guards[i].excuse != NO_NODE)
            node_list_add(arena, &roots, numerics->guards[i].excuse);
    }
    return roots;
}
