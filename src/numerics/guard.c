// Finds each place where f32 elements can overflow or underflow unseen, and adds a check of the
// row.
#include "numerics/numerics.h"

#include <math.h>

// Underflow costs a term at most 2^-150, which is nothing beside a mean term of this size.
#define SMALLEST_SAFE_TERM 0x1p-115
// Above this, f32 does not hold every column's index.
#define LAST_EXACT_INDEX 0x1p24
// Twice the relative error of rounding to f32.
#define NARROWING_ERROR 0x1p-23

// How far into a term the analyses look.
enum { DEEPEST_LOOK = 6 };

static void add_guard(struct numerics *numerics, node_id suspect, node_id excuse,
                      const char *name) {
    struct graph *graph = numerics->graph;
    if (graph_is_constant(graph, suspect, 0))
        return;
    struct guard guard = {graph_name(graph, suspect, name), excuse};
    ARENA_APPEND(graph->arena, numerics->guards, numerics->guard_count, guard);
}

// Whether the result is one of the operands, up to its sign.
static bool passes_value_on(enum primitive primitive) {
    return primitive == PRIMITIVE_WHERE || primitive == PRIMITIVE_ABS ||
           primitive == PRIMITIVE_NEGATE || primitive == PRIMITIVE_MINIMUM ||
           primitive == PRIMITIVE_MAXIMUM;
}

static bool may_underflow(const struct graph *graph, node_id id, int depth) {
    const struct node *node = &graph->nodes[id];
    if (!passes_value_on(node->primitive))
        return node_is_element(node) && primitives[node->primitive].may_underflow;
    for (int i = node->primitive == PRIMITIVE_WHERE; i < node_arity(node); i++)
        if (depth == DEEPEST_LOOK || may_underflow(graph, node->operands[i], depth + 1))
            return true;
    return false;
}

// A value that is never negative, and is 0 only where the node's exact value is.
static node_id witness_of(struct graph *graph, node_id id, int depth) {
    const struct node node = graph->nodes[id];
    const node_id *operands = node.operands;
    switch (depth < DEEPEST_LOOK ? node.primitive : PRIMITIVE_COUNT) {
    case PRIMITIVE_DOT:
    case PRIMITIVE_MULTIPLY: {
        node_id first = witness_of(graph, operands[0], depth + 1);
        return graph_binary(graph, PRIMITIVE_MINIMUM, first,
                            witness_of(graph, operands[1], depth + 1));
    }
    case PRIMITIVE_WHERE: {
        node_id first = witness_of(graph, operands[1], depth + 1);
        return graph_where(graph, operands[0], first, witness_of(graph, operands[2], depth + 1));
    }
    case PRIMITIVE_SUM:
    case PRIMITIVE_ABS:
    case PRIMITIVE_NEGATE:
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_POWER:
        return witness_of(graph, operands[0], depth + 1);
    case PRIMITIVE_EXP:
    case PRIMITIVE_EXP_NONPOSITIVE:
    case PRIMITIVE_SIGMOID:
        return graph_binary(graph, PRIMITIVE_NOT_EQUAL, operands[0],
                            graph_constant(graph, -HUGE_VAL));
    default:
        return graph_unary(graph, PRIMITIVE_ABS, id);
    }
}

static void guard_sum(struct numerics *numerics, node_id sum) {
    struct graph *graph = numerics->graph;
    const struct node node = graph->nodes[sum];
    // exp(v - max(v)) is at most 1, and is 1 somewhere, unless the row holds an infinity or a NaN.
    if (node.primitive == PRIMITIVE_SUM &&
        graph->nodes[node.operands[0]].primitive == PRIMITIVE_EXP_NONPOSITIVE)
        return;
    node_id zero = graph_constant(graph, 0);
    node_id zero_if_finite = graph_binary(graph, PRIMITIVE_SUBTRACT, sum, sum);
    add_guard(numerics, graph_binary(graph, PRIMITIVE_NOT_EQUAL, zero_if_finite, zero), NO_NODE,
              "overflowed");
    if (node.primitive != PRIMITIVE_DOT && !may_underflow(graph, node.operands[0], 0))
        return;

    node_id width = graph_leaf(graph, PRIMITIVE_WIDTH);
    node_id least =
        graph_binary(graph, PRIMITIVE_MULTIPLY, width, graph_constant(graph, SMALLEST_SAFE_TERM));
    node_id tiny =
        graph_binary(graph, PRIMITIVE_LESS, graph_unary(graph, PRIMITIVE_ABS, sum), least);
    node_id witness = graph_unary(graph, PRIMITIVE_MAX, witness_of(graph, sum, 0));
    node_id all_zero = graph_binary(graph, PRIMITIVE_EQUAL, witness, zero);
    add_guard(numerics, tiny, graph_name(graph, all_zero, "all_zero"), "underflowed");
}

// The other infinity is left alone: it is what a fully masked row gives.
static void guard_extreme(struct numerics *numerics, node_id extreme) {
    struct graph *graph = numerics->graph;
    const struct node node = graph->nodes[extreme];
    if (node_arity(&graph->nodes[node.operands[0]]) == 0)
        return;
    node_id overflow = graph_constant(graph, -reduction_identity(node.primitive));
    add_guard(numerics, graph_binary(graph, PRIMITIVE_EQUAL, extreme, overflow), NO_NODE,
              "overflowed");
}

static bool is_single_already(const struct node *node) {
    return node->primitive == PRIMITIVE_NARROW || node->primitive == PRIMITIVE_SHIFT ||
           node->primitive == PRIMITIVE_MAX || node->primitive == PRIMITIVE_MIN ||
           primitives[node->primitive].class == CLASS_COMPARISON;
}

// An infinity or a NaN narrows to itself, and makes the comparison false.
static void guard_narrowing(struct numerics *numerics, node_id value) {
    struct graph *graph = numerics->graph;
    node_id narrowed = graph_unary(graph, PRIMITIVE_NARROW, value);
    node_id change = graph_binary(graph, PRIMITIVE_SUBTRACT, narrowed, value);
    node_id size = graph_unary(graph, PRIMITIVE_ABS, value);
    node_id allowed =
        graph_binary(graph, PRIMITIVE_MULTIPLY, size, graph_constant(graph, NARROWING_ERROR));
    node_id error = graph_unary(graph, PRIMITIVE_ABS, change);
    add_guard(numerics, graph_binary(graph, PRIMITIVE_LESS, allowed, error), NO_NODE,
              "out_of_range");
}

static void guard_column(struct numerics *numerics) {
    struct graph *graph = numerics->graph;
    node_id last = graph_constant(graph, LAST_EXACT_INDEX);
    add_guard(numerics,
              graph_binary(graph, PRIMITIVE_LESS, last, graph_leaf(graph, PRIMITIVE_WIDTH)),
              NO_NODE, "too_wide");
}

void numerics_add_guards(struct numerics *numerics) {
    struct graph *graph = numerics->graph;
    const int count = graph->count;
    struct node_list roots = numerics_roots(numerics, false);
    const int *uses = graph_count_uses(graph->arena, graph, &roots);
    bool *narrowed = ARENA_NEW(graph->arena, bool, count);
    for (node_id id = 0; id < count; id++) {
        const struct node node = graph->nodes[id];
        if (!uses[id])
            continue;
        if (node.primitive == PRIMITIVE_SUM || node.primitive == PRIMITIVE_DOT)
            guard_sum(numerics, id);
        if (node.primitive == PRIMITIVE_MAX || node.primitive == PRIMITIVE_MIN)
            guard_extreme(numerics, id);
        if (node.primitive == PRIMITIVE_COLUMN)
            guard_column(numerics);
        for (int i = 0; i < node_arity(&node); i++)
            narrowed[node.operands[i]] |= node_is_element(&node) || node_is_reduction(&node);
    }
    for (node_id id = 0; id < count; id++)
        if (narrowed[id] && !node_is_element(&graph->nodes[id]) &&
            !is_single_already(&graph->nodes[id]))
            guard_narrowing(numerics, id);
}
