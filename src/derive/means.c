// The gradient of a weighted mean by its weights is (value - mean) / total. The quotient rule would
// give that as value / total - mean / total, which cancels on a row far from 0.
#include "derive/derivation.h"
#include "graph/patterns.h"

// The op's own v - mean or mean - v for this mean, or NO_NODE.
static node_id find_centered(const struct derivation *derivation, node_id mean, int *side,
                             struct product *weights) {
    const struct graph *graph = derivation->graph;
    for (node_id id = mean + 1; id < derivation->forward_count; id++) {
        if (!graph_is(graph, id, PRIMITIVE_SUBTRACT) ||
            (graph_operand(graph, id, 0) != mean && graph_operand(graph, id, 1) != mean))
            continue;
        *side = centered_side(graph, id, weights);
        if (*side >= 0 && graph_operand(graph, id, !*side) == mean)
            return id;
    }
    return NO_NODE;
}

// The one factor that is no gate, if it multiplies and is an element; else NO_NODE.
static node_id find_lone_weight(const struct graph *graph, const struct product *weights) {
    if (weights->count != product_gates(weights).count + 1)
        return NO_NODE;
    for (int i = 0; i < weights->count; i++) {
        const struct factor factor = weights->factors[i];
        if (factor.use == FACTOR_MULTIPLIES && factor_is_element(graph, factor))
            return factor.id;
    }
    return NO_NODE;
}

// factor / total, where the gates are open.
static struct term gated_share(const struct derivation *derivation, node_id factor, node_id total,
                               const struct product *weights) {
    struct graph *graph = derivation->graph;
    const node_id one = graph_constant(graph, 1);
    const struct product gates = product_gates(weights);
    struct term slope = {.coefficient = 1};
    term_multiply(derivation, &slope, graph_binary(graph, PRIMITIVE_DIVIDE, one, total));
    for (int i = 0; i < gates.count; i++)
        term_multiply(derivation, &slope,
                      graph_where(graph, gates.factors[i].id, one, graph_constant(graph, 0)));
    term_multiply(derivation, &slope, factor);
    return slope;
}

bool hand_back_weighted_mean(const struct derivation *derivation, struct adjoint *adjoints,
                             node_id id) {
    const struct graph *graph = derivation->graph;
    if (!graph_is(graph, id, PRIMITIVE_DIVIDE) || node_is_element(&graph->nodes[id]))
        return false;
    struct product weights;
    int side = 0;
    const node_id centered = find_centered(derivation, id, &side, &weights);
    const node_id weight = centered == NO_NODE ? NO_NODE : find_lone_weight(graph, &weights);
    if (weight == NO_NODE || !derivation->varies[weight])
        return false;
    const node_id value = graph_operand(graph, centered, side);
    const node_id total = graph_operand(graph, id, 1);
    struct term by_weight = gated_share(derivation, centered, total, &weights);
    by_weight.coefficient *= side ? -1 : 1;
    adjoint_add_product(derivation, &adjoints[weight], &adjoints[id], &by_weight);
    if (derivation->varies[value]) {
        const struct term by_value = gated_share(derivation, weight, total, &weights);
        adjoint_add_product(derivation, &adjoints[value], &adjoints[id], &by_value);
    }
    return true;
}
