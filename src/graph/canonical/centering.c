// Finds a value and its own mean or maximum among two addends, under any common factors.
#include "graph/canonical/rules.h"

node_id find_total(struct graph *graph, const struct product *product,
                   const struct product *weights, node_id whole) {
    if (weights->count == 0)
        return graph_leaf(graph, PRIMITIVE_WIDTH);
    for (int i = 0; i < product->count; i++) {
        const node_id id = product->factors[i].id;
        if (product->factors[i].use == FACTOR_DIVIDES && id != NO_NODE &&
            is_total_of(graph, id, weights, whole))
            return id;
    }
    return NO_NODE;
}

node_id build_mean(struct graph *graph, node_id value, const struct product *weights,
                   node_id total) {
    const node_id term = product_build(graph, weights, value, NULL);
    return graph_binary(graph, PRIMITIVE_DIVIDE, graph_unary(graph, PRIMITIVE_SUM, term), total);
}

// Divides `product` by the mean or the maximum of `value` that its factor `reduction` stands for,
// and returns that; or NO_NODE, if the factor is no such thing.
static node_id take_center(struct graph *graph, struct product *product, struct factor reduction,
                           node_id value) {
    const enum primitive primitive = factor_primitive(graph, reduction);
    if (primitive == PRIMITIVE_MAX && is_peak_of(graph, reduction.id, value))
        return product_remove(product, reduction) ? reduction.id : NO_NODE;
    if (primitive != PRIMITIVE_SUM)
        return NO_NODE;
    struct product weights =
        product_of_term(graph, graph_operand(graph, reduction.id, 0), WHOLE(value));
    if (!product_remove(&weights, factor_of(value, FACTOR_MULTIPLIES)) ||
        !product_remove(product, reduction))
        return NO_NODE;
    product_pull_out(graph, &weights, product);
    const node_id total = find_total(graph, product, &weights, value);
    if (total == NO_NODE)
        return NO_NODE;
    product_add(graph, product, factor_of(total, FACTOR_MULTIPLIES));
    return build_mean(graph, value, &weights, total);
}

static struct addend merge_about(struct graph *graph, struct addend element, struct addend center,
                                 node_id value) {
    struct product scale = product_of(graph, element.id, WHOLE(value));
    const struct product factors = product_of(graph, center.id, WHOLE(NO_NODE));
    if (!product_remove(&scale, factor_of(value, FACTOR_MULTIPLIES)))
        return NO_ADDEND;
    const struct addend own = {value, element.is_subtracted != scale.is_negative};
    for (int i = 0; i < factors.count; i++) {
        struct product rest = factors;
        const node_id id = take_center(graph, &rest, factors.factors[i], value);
        const struct addend other = {id, center.is_subtracted != rest.is_negative};
        if (id == NO_NODE || own.is_subtracted == other.is_subtracted ||
            !product_matches(graph, &scale, &rest))
            continue;
        const node_id difference = addend_join(graph, own, other).id;
        return (struct addend){product_build(graph, &scale, difference, NULL), false};
    }
    return NO_ADDEND;
}

struct addend merge_with_center(struct graph *graph, struct addend element, struct addend center) {
    if (!node_is_element(&graph->nodes[element.id]))
        return NO_ADDEND;
    struct addend merged = merge_about(graph, element, center, element.id);
    // Else the value is one of its factors: a whole operand, or what that is made of.
    const struct node node = graph->nodes[element.id];
    for (int i = 0; merged.id == NO_NODE && i < node_arity(&node); i++)
        merged = merge_about(graph, element, center, node.operands[i]);
    const struct product factors = product_of(graph, element.id, WHOLE(NO_NODE));
    for (int i = 0; merged.id == NO_NODE && i < factors.count; i++)
        if (factor_is_element(graph, factors.factors[i]))
            merged = merge_about(graph, element, center, factors.factors[i].id);
    return merged;
}
