// Finds whether the results depend on a maximum at all. A softmax subtracts one only to stay in
// range, and what the maximum would add to its gradient cancels.
//
// Let one value grow by t along the whole row. The search follows how each later value then
// changes.
#include "derive/derivation.h"

#include <math.h>

enum change {
    CHANGE_NONE,
    CHANGE_SHIFT, // it grows by rate * t
    CHANGE_SCALE, // it is multiplied by exp(rate * t)
    CHANGE_UNKNOWN
};

// The rate is size * unit, and is the same along the row.
struct motion {
    enum change change;
    double size;
    node_id unit;
};

static const struct motion still = {CHANGE_NONE, 0, NO_NODE};
static const struct motion unknown = {CHANGE_UNKNOWN, 0, NO_NODE};

static bool fits(struct motion motion, enum change change) {
    return motion.change == CHANGE_NONE || motion.change == change;
}

// The change `from` becomes the change `to`, at `times` the rate.
static struct motion turn(struct motion motion, enum change from, enum change to, double times) {
    if (motion.change != from)
        return motion.change == CHANGE_NONE ? still : unknown;
    return (struct motion){to, motion.size * times, motion.unit};
}

// Where the rates of two such changes add up, the second with this sign.
static struct motion join(struct motion a, struct motion b, enum change change, double sign) {
    b = turn(b, change, change, sign);
    if (!fits(a, change) || !fits(b, change))
        return unknown;
    if (a.change == CHANGE_NONE || b.change == CHANGE_NONE)
        return a.change == CHANGE_NONE ? b : a;
    if (a.unit != b.unit)
        return unknown;
    a.size += b.size;
    return a.size == 0 ? still : a;
}

static struct motion common(struct motion a, struct motion b) {
    return a.change == b.change && a.size == b.size && a.unit == b.unit ? a : unknown;
}

static struct motion of_product(struct graph *graph, const struct node *node,
                                const struct motion *motions) {
    const bool divides = node->primitive == PRIMITIVE_DIVIDE;
    for (int side = 0; side < (divides ? 1 : 2); side++) {
        struct motion shift = motions[node->operands[side]];
        const node_id other = node->operands[!side];
        if (shift.change != CHANGE_SHIFT || motions[other].change != CHANGE_NONE ||
            node_is_element(&graph->nodes[other]))
            continue;
        shift.unit =
            graph_binary(graph, divides ? PRIMITIVE_DIVIDE : PRIMITIVE_MULTIPLY, shift.unit, other);
        return shift;
    }
    return join(motions[node->operands[0]], motions[node->operands[1]], CHANGE_SCALE,
                divides ? -1 : 1);
}

// Whether the change leaves this value as it is: 0 under a scale, or an infinity under either.
static bool absorbs(const struct graph *graph, node_id id, struct motion motion) {
    const struct node *node = &graph->nodes[id];
    return node->primitive == PRIMITIVE_CONSTANT &&
           (isinf(node->number) || (node->number == 0 && motion.change == CHANGE_SCALE));
}

static bool asks_for_infinite_peak(const struct graph *graph, node_id condition) {
    const node_id size = graph_operand(graph, condition, 0);
    return graph_is(graph, condition, PRIMITIVE_EQUAL) && graph_is(graph, size, PRIMITIVE_ABS) &&
           graph_is(graph, graph_operand(graph, size, 0), PRIMITIVE_MAX) &&
           graph_is_constant(graph, graph_operand(graph, condition, 1), HUGE_VAL);
}

// A row whose maximum is infinite has no gradient to be right about.
static struct motion of_where(const struct graph *graph, const struct node *node,
                              const struct motion *motions) {
    const struct motion chosen = motions[node->operands[1]];
    const struct motion other = motions[node->operands[2]];
    if (asks_for_infinite_peak(graph, node->operands[0]) ||
        absorbs(graph, node->operands[1], other))
        return other;
    return absorbs(graph, node->operands[2], chosen) ? chosen : common(chosen, other);
}

static struct motion motion_of(struct graph *graph, struct node node,
                               const struct motion *motions) {
    const struct motion a = motions[node.operands[0]];
    const struct motion b = motions[node.operands[1]];
    switch (node.primitive) {
    case PRIMITIVE_NEGATE:
        return a.change == CHANGE_SHIFT ? turn(a, CHANGE_SHIFT, CHANGE_SHIFT, -1) : a;
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
        return a.change == CHANGE_SCALE
                   ? common(a, b)
                   : join(a, b, CHANGE_SHIFT, node.primitive == PRIMITIVE_ADD ? 1 : -1);
    case PRIMITIVE_MULTIPLY:
    case PRIMITIVE_CHAIN:
    case PRIMITIVE_DIVIDE:
        return of_product(graph, &node, motions);
    case PRIMITIVE_EXP:
        return turn(a, CHANGE_SHIFT, CHANGE_SCALE, 1);
    case PRIMITIVE_LOG:
        return turn(a, CHANGE_SCALE, CHANGE_SHIFT, 1);
    case PRIMITIVE_SUM:
        return turn(a, CHANGE_SCALE, CHANGE_SCALE, 1);
    case PRIMITIVE_MAX:
    case PRIMITIVE_MIN:
        return a;
    case PRIMITIVE_WHERE:
        return of_where(graph, &node, motions);
    default:
        for (int i = 0; i < node_arity(&node); i++)
            if (primitives[node.primitive].slopes[i] &&
                motions[node.operands[i]].change != CHANGE_NONE)
                return unknown;
        return still;
    }
}

bool is_shift_invariant(const struct derivation *derivation, const struct node_list *results,
                        node_id id) {
    struct graph *graph = derivation->graph;
    struct motion *motions = ARENA_NEW(graph->arena, struct motion, derivation->forward_count);
    for (node_id later = 0; later < derivation->forward_count; later++)
        motions[later] = later < id    ? still
                         : later == id ? (struct motion){CHANGE_SHIFT, 1, graph_constant(graph, 1)}
                                       : motion_of(graph, graph->nodes[later], motions);
    for (int i = 0; i < results->count; i++)
        if (motions[results->ids[i]].change != CHANGE_NONE)
            return false;
    return true;
}
