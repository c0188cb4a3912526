// Adds and multiplies the terms of adjoints, and at last makes values of them.
#include "derive/derivation.h"

#include <math.h>
#include <string.h>

// Each term that stays apart costs a product for each element, and perhaps a sum.
enum { MOST_TERMS_APART = 4 };

static bool is_element(const struct graph *graph, node_id id) {
    return node_is_element(&graph->nodes[id]);
}

// ---- Multiplying out

// A factor that is 1 or 0 chooses between `value` and 0. NO_NODE for any other factor.
static node_id pass_gate(struct graph *graph, node_id value, node_id gate) {
    const struct node node = graph->nodes[gate];
    const node_id zero = graph_constant(graph, 0);
    if (node_is_comparison(&node))
        return graph_where(graph, gate, value, zero);
    for (int open = 1; open <= 2 && node.primitive == PRIMITIVE_WHERE; open++)
        if (graph_is_constant(graph, node.operands[open], 1) && node.operands[3 - open] == zero)
            return graph_where(graph, node.operands[0], open == 1 ? value : zero,
                               open == 1 ? zero : value);
    return NO_NODE;
}

// The width and its reciprocal are finite and not 0, so with them any product is a plain one.
static bool is_of_width(const struct graph *graph, node_id id) {
    if (graph_is(graph, id, PRIMITIVE_DIVIDE) &&
        graph_is_constant(graph, graph_operand(graph, id, 0), 1))
        id = graph_operand(graph, id, 1);
    return graph_is(graph, id, PRIMITIVE_WIDTH);
}

node_id chain_product(struct graph *graph, node_id a, node_id b) {
    node_id gated = pass_gate(graph, a, b);
    gated = gated == NO_NODE ? pass_gate(graph, b, a) : gated;
    if (gated != NO_NODE && !graph_is_constant(graph, a, 1) && !graph_is_constant(graph, b, 1))
        return gated;
    const bool is_plain = is_of_width(graph, a) || is_of_width(graph, b);
    return graph_binary(graph, is_plain ? PRIMITIVE_MULTIPLY : PRIMITIVE_CHAIN, a, b);
}

// element * factor, if the op computes that itself; else NO_NODE.
static node_id find_in_forward(const struct derivation *derivation, node_id element,
                               node_id factor) {
    struct graph *graph = derivation->graph;
    const struct node node = graph->nodes[factor];
    node_id product = graph_binary(graph, PRIMITIVE_MULTIPLY, element, factor);
    if (product >= derivation->forward_count && node.primitive == PRIMITIVE_DIVIDE &&
        graph_is_constant(graph, node.operands[0], 1))
        product = graph_binary(graph, PRIMITIVE_DIVIDE, element, node.operands[1]);
    return product < derivation->forward_count ? product : NO_NODE;
}

// The product of the per-row factors from `begin` to `end`. If the op multiplies the element after
// them by one, it still does: a normalized row keeps both it and the other factors in range.
static node_id take_row_factors(const struct derivation *derivation, struct term *term, int begin,
                                int end) {
    struct graph *graph = derivation->graph;
    node_id product = graph_constant(graph, 1);
    bool may_join = end < term->count;
    for (int i = begin; i < end; i++) {
        const node_id joined =
            may_join ? find_in_forward(derivation, term->factors[end], term->factors[i]) : NO_NODE;
        if (joined == NO_NODE) {
            product = chain_product(graph, product, term->factors[i]);
        } else {
            term->factors[end] = joined;
            may_join = false;
        }
    }
    return product;
}

static node_id scaled(struct graph *graph, node_id value, double coefficient) {
    if (coefficient == -1)
        return graph_unary(graph, PRIMITIVE_NEGATE, value);
    return graph_binary(graph, PRIMITIVE_MULTIPLY, graph_constant(graph, coefficient), value);
}

// The coefficient goes to the first per-row factors that meet elements, where it costs least. What
// is left of it is in the term.
static node_id multiply_factors(const struct derivation *derivation, struct term *term) {
    struct graph *graph = derivation->graph;
    node_id value = graph_constant(graph, 1);
    for (int begin = 0, end = 0; begin < term->count; begin = ++end) {
        while (end < term->count && !is_element(graph, term->factors[end]))
            end++;
        node_id row = take_row_factors(derivation, term, begin, end);
        if (!graph_is_constant(graph, row, 1) && end - begin < term->count) {
            row = scaled(graph, row, term->coefficient);
            term->coefficient = 1;
        }
        value = chain_product(graph, value, row);
        if (end < term->count)
            value = chain_product(graph, value, term->factors[end]);
    }
    return value;
}

static node_id term_value(const struct derivation *derivation, struct term term) {
    const node_id product = multiply_factors(derivation, &term);
    const node_id size = scaled(derivation->graph, product, fabs(term.coefficient));
    return scaled(derivation->graph, size, term.coefficient < 0 ? -1 : 1);
}

// `sum` may be NO_NODE, and so may `addend`.
static node_id add(struct graph *graph, node_id sum, node_id addend) {
    if (sum == NO_NODE || addend == NO_NODE)
        return sum == NO_NODE ? addend : sum;
    if (graph_is(graph, addend, PRIMITIVE_NEGATE))
        return graph_binary(graph, PRIMITIVE_SUBTRACT, sum, graph_operand(graph, addend, 0));
    return graph_binary(graph, PRIMITIVE_ADD, sum, addend);
}

// The per-row terms are added up by themselves, and go with a product, which takes them for free.
node_id adjoint_value(const struct derivation *derivation, const struct adjoint *adjoint) {
    struct graph *graph = derivation->graph;
    struct node_list others = {0};
    node_id product = NO_NODE;
    node_id per_row = NO_NODE;
    for (int i = 0; i < adjoint->count; i++) {
        const node_id value = term_value(derivation, adjoint->terms[i]);
        if (!is_element(graph, value))
            per_row = add(graph, per_row, value);
        else if (product == NO_NODE && graph_is(graph, value, PRIMITIVE_CHAIN))
            product = value;
        else
            node_list_add(graph->arena, &others, value);
    }
    node_id sum = product == NO_NODE ? NO_NODE : add(graph, product, per_row);
    for (int i = 0; i < others.count; i++)
        sum = add(graph, sum, others.ids[i]);
    sum = product == NO_NODE ? add(graph, sum, per_row) : sum;
    return sum == NO_NODE ? graph_constant(graph, 0) : sum;
}

// ---- Collecting

// Far within f32's range, so that no product of two coefficients leaves f64's.
static bool is_modest(double number) {
    return number == 0 || (fabs(number) > 0x1p-40 && fabs(number) < 0x1p40);
}

void term_multiply(const struct derivation *derivation, struct term *term, node_id factor) {
    const struct node node = derivation->graph->nodes[factor];
    if (node.primitive == PRIMITIVE_CONSTANT && is_modest(term->coefficient * node.number)) {
        term->coefficient *= node.number;
        return;
    }
    if (term->count == MOST_TERM_FACTORS) {
        term->factors[0] = multiply_factors(derivation, term);
        term->count = 1;
    }
    term->factors[term->count++] = factor;
}

void adjoint_add(const struct derivation *derivation, struct adjoint *adjoint, struct term term) {
    if (term.coefficient == 0)
        return;
    // Terms of opposite signs stay apart, so that an infinity in them still shows.
    for (int i = 0; i < adjoint->count; i++) {
        struct term *twin = &adjoint->terms[i];
        if (twin->count == term.count && (twin->coefficient < 0) == (term.coefficient < 0) &&
            memcmp(twin->factors, term.factors, (size_t)term.count * sizeof *term.factors) == 0) {
            twin->coefficient += term.coefficient;
            return;
        }
    }
    ARENA_APPEND(derivation->graph->arena, adjoint->terms, adjoint->count, term);
}

static bool has_element(const struct graph *graph, const struct term *terms, int count) {
    for (const struct term *term = terms; term < terms + count; term++)
        for (int i = 0; i < term->count; i++)
            if (is_element(graph, term->factors[i]))
                return true;
    return false;
}

// A per-row factor goes into each of the terms of elements. Any other meets their sum.
static bool stay_apart(const struct graph *graph, const struct adjoint *adjoint,
                       const struct term *slope) {
    if (adjoint->count > MOST_TERMS_APART)
        return false;
    return adjoint->count <= 1 || slope->count == 0 ||
           (!has_element(graph, slope, 1) && has_element(graph, adjoint->terms, adjoint->count));
}

void adjoint_add_product(const struct derivation *derivation, struct adjoint *to,
                         const struct adjoint *from, const struct term *slope) {
    struct graph *graph = derivation->graph;
    struct term whole = {.coefficient = 1};
    struct adjoint terms = *from;
    if (!stay_apart(graph, from, slope)) {
        term_multiply(derivation, &whole, adjoint_value(derivation, from));
        terms = (struct adjoint){&whole, 1};
    }
    for (int i = 0; i < terms.count; i++) {
        struct term term = terms.terms[i];
        term_multiply(derivation, &term, graph_constant(graph, slope->coefficient));
        for (int j = 0; j < slope->count; j++)
            term_multiply(derivation, &term, slope->factors[j]);
        adjoint_add(derivation, to, term);
    }
}
