// The spellings of softmax and of its logarithm. Each becomes one that subtracts the row's maximum
// first, and in which no logarithm undoes an exp.
//
// A row with an infinite maximum keeps the values that its own spelling gave it. That is what the
// per-row `where`s here are for.
#include "graph/canonical/rules.h"

#include <math.h>

static node_id is_infinite(struct graph *graph, node_id peak) {
    const node_id size = graph_unary(graph, PRIMITIVE_ABS, peak);
    return graph_binary(graph, PRIMITIVE_EQUAL, size, graph_constant(graph, HUGE_VAL));
}

// The logarithm in a row value that is log(sum(odds)), or where(condition, 0, that); else NO_NODE.
static node_id log_within(const struct graph *graph, node_id id) {
    if (graph_is(graph, id, PRIMITIVE_WHERE) &&
        graph_is_constant(graph, graph_operand(graph, id, 1), 0))
        id = graph_operand(graph, id, 2);
    return is_log_of_odds(graph, id) ? id : NO_NODE;
}

// The v - max(v) in log(sum(exp(v - max(v)))).
static node_id exponent_within(const struct graph *graph, node_id logarithm) {
    return graph_operand(graph, graph_operand(graph, graph_operand(graph, logarithm, 0), 0), 0);
}

// `with` in place of the last operand of `id`, and `number` in place of its other choice, if `id`
// is a where. Else just `with`.
static node_id under_same_condition(struct graph *graph, node_id id, double number, node_id with) {
    if (!graph_is(graph, id, PRIMITIVE_WHERE))
        return with;
    const node_id otherwise = graph_constant(graph, number);
    return graph_where(graph, graph_operand(graph, id, 0), otherwise, with);
}

struct addend merge_with_logsumexp(struct graph *graph, struct addend element,
                                   struct addend total) {
    const bool is_guarded = graph_is(graph, total.id, PRIMITIVE_WHERE);
    const struct node sum = graph->nodes[is_guarded ? graph_operand(graph, total.id, 2) : total.id];
    if (element.is_subtracted == total.is_subtracted || sum.primitive != PRIMITIVE_ADD)
        return NO_ADDEND;
    for (int side = 0; side < 2; side++) {
        const node_id peak = sum.operands[side];
        const node_id logarithm = sum.operands[!side];
        if (!is_peak_of(graph, peak, element.id) || !is_log_of_odds(graph, logarithm) ||
            (is_guarded && graph_operand(graph, total.id, 1) != peak))
            continue;
        const node_id below = graph_binary(graph, PRIMITIVE_SUBTRACT, element.id, peak);
        const node_id rest = under_same_condition(graph, total.id, 0, logarithm);
        return addend_join(graph, (struct addend){below, element.is_subtracted},
                           (struct addend){rest, total.is_subtracted});
    }
    return NO_ADDEND;
}

static bool subtracts_peak(const struct graph *graph, node_id id, bool is_subtracted, int depth) {
    const struct node *node = &graph->nodes[id];
    for (int i = 0; depth > 0 && !node_is_reduction(node) && i < node_arity(node); i++) {
        const bool subtracts = node->primitive == PRIMITIVE_SUBTRACT && i == 1;
        if (subtracts_peak(graph, node->operands[i], is_subtracted || subtracts, depth - 1))
            return true;
    }
    return node->primitive == PRIMITIVE_MAX && is_subtracted;
}

// exp(v), where v has not had a maximum subtracted, as it has in exp((x - max(x)) / t).
static bool is_bare_exp(const struct graph *graph, node_id id) {
    enum { DEEPEST_LOOK = 4 };
    return graph_is(graph, id, PRIMITIVE_EXP) && !subtracts_peak(graph, id, false, DEEPEST_LOOK);
}

struct odds {
    node_id peak;
    node_id odds;
    node_id sum;
};

static struct odds odds_for(struct graph *graph, node_id bare_exp) {
    const node_id value = graph_operand(graph, bare_exp, 0);
    const node_id peak = graph_name(graph, graph_unary(graph, PRIMITIVE_MAX, value), "peak");
    const node_id below = graph_binary(graph, PRIMITIVE_SUBTRACT, value, peak);
    const node_id odds = graph_name(graph, graph_unary(graph, PRIMITIVE_EXP, below), "odds");
    return (struct odds){peak, odds, graph_unary(graph, PRIMITIVE_SUM, odds)};
}

// exp(v) / sum(exp(v)), among other factors.
static node_id respell_quotient(struct graph *graph, node_id id) {
    const struct product all = product_of(graph, id, WHOLE(NO_NODE));
    for (int i = 0; i < all.count; i++) {
        const struct factor divisor = all.factors[i];
        if (divisor.use != FACTOR_DIVIDES || divisor.id == NO_NODE ||
            !graph_is(graph, divisor.id, PRIMITIVE_SUM))
            continue;
        const node_id term = graph_operand(graph, divisor.id, 0);
        struct product rest = all;
        if (!is_bare_exp(graph, term) || !product_remove(&rest, divisor) ||
            !product_remove(&rest, factor_of(term, FACTOR_MULTIPLIES)))
            continue;
        const struct odds odds = odds_for(graph, term);
        const node_id infinite = is_infinite(graph, odds.peak);
        const node_id sum = graph_where(graph, infinite, graph_constant(graph, 1), odds.sum);
        const node_id softmax = graph_binary(graph, PRIMITIVE_DIVIDE, odds.odds, sum);
        const node_id size = product_build(graph, &rest, softmax, NULL);
        return rest.is_negative ? graph_unary(graph, PRIMITIVE_NEGATE, size) : size;
    }
    return NO_NODE;
}

// exp((v - max(v)) - log(sum(odds)))
static node_id respell_exp(struct graph *graph, node_id id) {
    const struct node exponent = graph->nodes[graph_operand(graph, id, 0)];
    const node_id logarithm = log_within(graph, exponent.operands[1]);
    if (exponent.primitive != PRIMITIVE_SUBTRACT || logarithm == NO_NODE ||
        exponent_within(graph, logarithm) != exponent.operands[0])
        return NO_NODE;
    const node_id sum = graph_operand(graph, logarithm, 0);
    const node_id divisor = under_same_condition(graph, exponent.operands[1], 1, sum);
    const node_id odds = graph_name(graph, graph_operand(graph, sum, 0), "odds");
    return graph_binary(graph, PRIMITIVE_DIVIDE, odds, divisor);
}

node_id respell_softmax(struct graph *graph, node_id id) {
    if (graph_is(graph, id, PRIMITIVE_EXP))
        return respell_exp(graph, id);
    const bool is_product = primitives[graph->nodes[id].primitive].precedence == PRECEDENCE_PRODUCT;
    return is_product && node_is_element(&graph->nodes[id]) ? respell_quotient(graph, id) : NO_NODE;
}

// log(odds / sum(odds))
static node_id respell_log_of_softmax(struct graph *graph, node_id softmax) {
    const struct product all = product_of(graph, softmax, WHOLE(NO_NODE));
    for (int side = 0; side < 2 && all.count == 2 && !all.is_negative; side++) {
        const struct factor odds = all.factors[side];
        const struct factor divisor = all.factors[!side];
        if (factor_primitive(graph, odds) != PRIMITIVE_EXP || !is_odds(graph, odds.id) ||
            divisor.use != FACTOR_DIVIDES || divisor.id == NO_NODE)
            continue;
        const bool is_guarded = graph_is(graph, divisor.id, PRIMITIVE_WHERE) &&
                                graph_is_constant(graph, graph_operand(graph, divisor.id, 1), 1);
        const node_id sum = is_guarded ? graph_operand(graph, divisor.id, 2) : divisor.id;
        if (!graph_is(graph, sum, PRIMITIVE_SUM) || graph_operand(graph, sum, 0) != odds.id)
            continue;
        const node_id logarithm = graph_unary(graph, PRIMITIVE_LOG, sum);
        const node_id rest = under_same_condition(graph, divisor.id, 0, logarithm);
        return graph_binary(graph, PRIMITIVE_SUBTRACT, graph_operand(graph, odds.id, 0), rest);
    }
    return NO_NODE;
}

// log(sum(exp(v))), or the same of the mean.
static node_id respell_log_of_sum(struct graph *graph, node_id argument) {
    const node_id count = graph_operand(graph, argument, 1);
    const bool is_mean =
        graph_is(graph, argument, PRIMITIVE_DIVIDE) && graph_is(graph, count, PRIMITIVE_WIDTH);
    const node_id sum = is_mean ? graph_operand(graph, argument, 0) : argument;
    if (!graph_is(graph, sum, PRIMITIVE_SUM) || !is_bare_exp(graph, graph_operand(graph, sum, 0)))
        return NO_NODE;
    const struct odds odds = odds_for(graph, graph_operand(graph, sum, 0));
    const node_id share =
        is_mean ? graph_binary(graph, PRIMITIVE_DIVIDE, odds.sum, count) : odds.sum;
    const node_id logarithm = graph_unary(graph, PRIMITIVE_LOG, share);
    const node_id total = graph_binary(graph, PRIMITIVE_ADD, odds.peak, logarithm);
    return graph_where(graph, is_infinite(graph, odds.peak), odds.peak, total);
}

node_id respell_logarithm(struct graph *graph, node_id id) {
    if (!graph_is(graph, id, PRIMITIVE_LOG))
        return NO_NODE;
    const node_id argument = graph_operand(graph, id, 0);
    if (graph_is(graph, argument, PRIMITIVE_EXP))
        return graph_operand(graph, argument, 0);
    const node_id of_sum = respell_log_of_sum(graph, argument);
    return of_sum != NO_NODE ? of_sum : respell_log_of_softmax(graph, argument);
}
