// Differences of raw moments, such as mean(x * x) - mean(x) ** 2. On a row far from 0, their terms
// agree in every digit that a float has.
#include "graph/canonical/rules.h"

// A product, in which the terms of the sums have been taken apart too.
struct moments {
    struct product rest;
    int count;
    node_id sums[MOST_FACTORS];
    struct product terms[MOST_FACTORS];
};

static struct moments moments_of(const struct graph *graph, struct addend addend) {
    struct moments moments = {.rest = product_of(graph, addend.id, WHOLE(NO_NODE))};
    const struct product all = moments.rest;
    moments.rest.is_negative ^= addend.is_subtracted;
    for (int i = 0; i < all.count; i++) {
        if (factor_primitive(graph, all.factors[i]) != PRIMITIVE_SUM)
            continue;
        moments.sums[moments.count] = all.factors[i].id;
        moments.terms[moments.count++] =
            product_of_term(graph, graph_operand(graph, all.factors[i].id, 0), WHOLE(NO_NODE));
    }
    return moments;
}

// Divides `rest` by one of the sums, and gives the factors of that sum's term.
static struct product take_sum(const struct graph *graph, const struct moments *moments, int sum,
                               struct product *rest) {
    struct product term = moments->terms[sum];
    rest->is_incomplete |= !product_remove(rest, factor_of(moments->sums[sum], FACTOR_MULTIPLIES));
    product_pull_out(graph, &term, rest);
    return term;
}

// What `whole` has beyond `part`, if that is a value and no mere gate.
static bool find_quotient(const struct product *whole, const struct product *part,
                          struct product *quotient) {
    *quotient = *whole;
    return product_remove_all(quotient, part) && quotient->count > 0 &&
           product_gates(quotient).count == 0;
}

static node_id center(struct graph *graph, const struct product *factors,
                      const struct product *weights, node_id total) {
    const node_id value = product_build(graph, factors, NO_NODE, NULL);
    const node_id mean = build_mean(graph, value, weights, total);
    return graph_name(graph, graph_binary(graph, PRIMITIVE_SUBTRACT, value, mean), "centered");
}

// k * sum(w * a * b) - k * sum(w * a) * sum(w * b) / sum(w)
static struct addend merge_sums(struct graph *graph, const struct moments *joint, int both,
                                const struct moments *separate, int first, int second) {
    struct product scale = joint->rest;
    struct product other_scale = separate->rest;
    const struct product with_both = take_sum(graph, joint, both, &scale);
    const struct product with_a = take_sum(graph, separate, first, &other_scale);
    const struct product with_b = take_sum(graph, separate, second, &other_scale);
    struct product a;
    struct product b;
    struct product weights = with_a;
    if (scale.is_negative == other_scale.is_negative || !find_quotient(&with_both, &with_b, &a) ||
        !find_quotient(&with_both, &with_a, &b) || !product_remove_all(&weights, &a))
        return NO_ADDEND;
    const node_id total = find_total(graph, &other_scale, &weights, NO_NODE);
    if (total == NO_NODE)
        return NO_ADDEND;
    product_add(graph, &other_scale, factor_of(total, FACTOR_MULTIPLIES));
    if (!product_matches(graph, &scale, &other_scale))
        return NO_ADDEND;

    const node_id centered = center(graph, &a, &weights, total);
    const node_id term =
        graph_binary(graph, PRIMITIVE_MULTIPLY, centered, center(graph, &b, &weights, total));
    const node_id sum =
        graph_unary(graph, PRIMITIVE_SUM, product_build(graph, &weights, term, NULL));
    return (struct addend){product_build(graph, &scale, sum, NULL), scale.is_negative};
}

static bool are_per_row(const struct graph *graph, struct addend a, struct addend b) {
    return graph->nodes[a.id].kind == TILEROW_PER_ROW && graph->nodes[b.id].kind == TILEROW_PER_ROW;
}

struct addend merge_moments(struct graph *graph, struct addend joint, struct addend separate) {
    if (!are_per_row(graph, joint, separate))
        return NO_ADDEND;
    const struct moments one = moments_of(graph, joint);
    const struct moments two = moments_of(graph, separate);
    struct addend merged = NO_ADDEND;
    for (int both = 0; both < one.count; both++)
        for (int first = 0; first < two.count; first++)
            for (int second = first + 1; merged.id == NO_NODE && second < two.count; second++)
                merged = merge_sums(graph, &one, both, &two, first, second);
    return merged;
}
