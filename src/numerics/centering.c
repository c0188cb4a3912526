// v - mean(v), as (v - shift) - mean(v - shift), where the second mean finds what the shift missed.
// A mean with weights or a mask is centred in the same way.
#include "numerics/rewriter.h"

// Sums about a shift lose accuracy as the mean's distance from it grows. They are kept while that
// distance, squared, is within this share of the variance.
#define LARGEST_OFFSET_SHARE 0.125
// A row is redone if taking the excess from its sum of squares leaves less than this share.
#define LEAST_SHARE_LEFT 0.25

// The nodes are the new graph's, but for the factors of `weights`.
struct mean {
    struct rewriter *rewriter;
    struct graph *graph;
    node_id value;
    struct product weights;
    node_id total; // of the weights
};

static bool is_plain(const struct mean *mean) {
    return mean->weights.count == 0;
}

static node_id weigh(const struct mean *mean, node_id value) {
    return product_build(mean->graph, &mean->weights, value, mean->rewriter->map);
}

static node_id subtract_shift(const struct mean *mean, node_id shift) {
    struct graph *graph = mean->graph;
    return graph_name(graph, graph_binary(graph, PRIMITIVE_SUBTRACT, mean->value, shift),
                      "shifted");
}

static node_id mean_of(const struct mean *mean, node_id value) {
    node_id sum = graph_unary(mean->graph, PRIMITIVE_SUM, weigh(mean, value));
    return graph_binary(mean->graph, PRIMITIVE_DIVIDE, sum, mean->total);
}

static node_id center_about(const struct mean *mean, node_id shift) {
    struct graph *graph = mean->graph;
    node_id shifted = subtract_shift(mean, graph_name(graph, shift, "shift"));
    node_id offset = graph_name(graph, mean_of(mean, shifted), "offset");
    return graph_binary(graph, PRIMITIVE_SUBTRACT, shifted, offset);
}

// A shift of 0 lets a row with an infinity come out as the formula as written would have it.
static node_id center_about_mean(const struct mean *mean) {
    node_id rough = graph_name(mean->graph, mean_of(mean, mean->value), "rough_mean");
    // Weights round each term, so only the best shift leaves exact zeros of a constant row.
    if (mean->rewriter->form == FORM_PLAIN &&
        mean->weights.count > product_gates(&mean->weights).count) {
        const node_id missed = mean_of(mean, subtract_shift(mean, rough));
        rough = graph_binary(mean->graph, PRIMITIVE_ADD, rough, missed);
    }
    return center_about(mean, finite_or_zero(mean->graph, rough));
}

// The number nearest the mean that an element could be. No element is nearer, so the offset is at
// most the row's deviation. A sum in f32 is close enough for bf16 elements. For f32 ones it is so
// only when taken about one of them, which also cancels a constant row exactly.
static node_id nearest_to_mean(const struct mean *mean) {
    struct graph *graph = mean->graph;
    if (mean->rewriter->form == FORM_BF16_TILES &&
        graph_is(graph, mean->value, PRIMITIVE_PARAMETER))
        return graph_unary(graph, PRIMITIVE_NARROW,
                           finite_or_zero(graph, mean_of(mean, mean->value)));
    node_id first = graph_unary(graph, PRIMITIVE_FIRST, mean->value);
    node_id rest = mean_of(mean, graph_binary(graph, PRIMITIVE_SUBTRACT, mean->value, first));
    return finite_or_zero(graph, graph_binary(graph, PRIMITIVE_ADD, first, rest));
}

// The pass that finds the offset gives the sum of squares too. Rounding may leave that just below
// 0, and the chip's abs keeps a NaN where its maximum does not.
static node_id center_for_tiles(const struct mean *mean, node_id *squares) {
    struct graph *graph = mean->graph;
    const node_id centered =
        center_about(mean, graph_unary(graph, PRIMITIVE_SHIFT, nearest_to_mean(mean)));
    const node_id shifted = graph_operand(graph, centered, 0);
    const node_id offset = graph_operand(graph, centered, 1);
    node_id excess =
        graph_binary(graph, PRIMITIVE_MULTIPLY, graph_operand(graph, offset, 0), offset);
    node_id dot = graph_unary(graph, PRIMITIVE_SUM,
                              graph_binary(graph, PRIMITIVE_MULTIPLY, shifted, shifted));
    node_id rest =
        graph_binary(graph, PRIMITIVE_SUBTRACT, dot, graph_name(graph, excess, "excess"));
    *squares = graph_name(graph, graph_unary(graph, PRIMITIVE_ABS, rest), "squares");
    return centered;
}

static node_id to_element_precision(const struct mean *mean, node_id value) {
    return has_single_elements(mean->rewriter) ? graph_unary(mean->graph, PRIMITIVE_NARROW, value)
                                               : value;
}

static node_id guess_mean(const struct mean *mean) {
    struct graph *graph = mean->graph;
    node_id count = is_plain(mean) ? graph_binary(graph, PRIMITIVE_MINIMUM, mean->total,
                                                  graph_constant(graph, SAMPLE_WIDTH))
                                   : graph_unary(graph, PRIMITIVE_SAMPLE_SUM, weigh(mean, NO_NODE));
    node_id sum = graph_unary(graph, PRIMITIVE_SAMPLE_SUM, weigh(mean, mean->value));
    node_id guess = graph_name(graph, divide_roughly(graph, sum, count), "guess");
    guess = to_element_precision(mean, finite_or_zero(graph, guess));
    return graph_name(graph, graph_unary(graph, PRIMITIVE_SHIFT, guess), "shift");
}

// A sample whose weights are all 0 gives no guess, and then the first repeat only finds one.
static void add_recentering(const struct mean *mean, node_id shift, node_id offset, node_id excess,
                            node_id squares) {
    struct graph *graph = mean->graph;
    struct numerics *numerics = mean->rewriter->numerics;
    node_id allowed = graph_binary(graph, PRIMITIVE_MULTIPLY, squares,
                                   graph_constant(graph, LARGEST_OFFSET_SHARE));
    node_id too_far = graph_binary(graph, PRIMITIVE_LESS, allowed, excess);
    node_id found = to_element_precision(mean, graph_binary(graph, PRIMITIVE_ADD, shift, offset));
    node_id better = graph_name(graph, graph_where(graph, too_far, found, shift), "better_shift");
    const struct recentering recentering = {shift, better, is_plain(mean) ? 1 : 2};
    for (int i = 0; i < numerics->recentering_count; i++)
        if (numerics->recenterings[i].shift == shift)
            return; // v - mean(v) and mean(v) - v share it
    ARENA_APPEND(graph->arena, numerics->recenterings, numerics->recentering_count, recentering);
}

// From one pass about a guess of the mean, which gives the sum of squares too.
static node_id center_in_one_pass(const struct mean *mean, node_id *squares) {
    struct graph *graph = mean->graph;
    node_id shift = guess_mean(mean);
    node_id shifted = subtract_shift(mean, shift);
    node_id weighed = weigh(mean, shifted);
    node_id sum = graph_unary(graph, PRIMITIVE_SUM, weighed);
    node_id offset = is_plain(mean) ? divide_roughly(graph, sum, mean->total)
                                    : graph_binary(graph, PRIMITIVE_DIVIDE, sum, mean->total);
    graph_name(graph, offset, "offset");
    node_id excess =
        graph_name(graph, graph_binary(graph, PRIMITIVE_MULTIPLY, sum, offset), "excess");
    // What a gate hides may be NaN, so it is hidden in both factors.
    const struct product gates = product_gates(&mean->weights);
    node_id gated = product_build(graph, &gates, shifted, mean->rewriter->map);
    node_id dot = graph_binary(graph, PRIMITIVE_DOT, weighed, gated);
    node_id rest = graph_binary(graph, PRIMITIVE_SUBTRACT, dot, excess);
    if (is_plain(mean)) {
        *squares = graph_binary(graph, PRIMITIVE_MAXIMUM, rest, graph_constant(graph, 0));
        add_recentering(mean, shift, offset, excess, graph_name(graph, *squares, "squares"));
    } else {
        *squares = rest;
        // Weights may be negative.
        excess = graph_unary(graph, PRIMITIVE_ABS, excess);
        add_recentering(mean, shift, offset, excess, graph_unary(graph, PRIMITIVE_ABS, rest));
    }
    return graph_binary(graph, PRIMITIVE_SUBTRACT, shifted, offset);
}

node_id rewrite_centering(struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    struct mean mean = {.rewriter = rewriter, .graph = rewriter->graph};
    const int side = centered_side(rewriter->source, id, &mean.weights);
    if (side < 0)
        return NO_NODE;
    mean.value = rewriter->map[node->operands[side]];
    mean.total = rewriter->map[source_node(rewriter, node->operands[!side])->operands[1]];
    node_id centered = NO_NODE;
    if (rewriter->form == FORM_FAST)
        centered = center_in_one_pass(
            &mean, &(is_plain(&mean) ? rewriter->squares : rewriter->weighted_squares)[id]);
    else if (form_is_for_tiles(rewriter->form) && is_plain(&mean))
        centered = center_for_tiles(&mean, &rewriter->squares[id]);
    else
        centered = center_about_mean(&mean);
    return side ? graph_unary(rewriter->graph, PRIMITIVE_NEGATE, centered) : centered;
}

// Whether each weight has a gate that asks for it not to be 0. Weights that are not negative then
// add up to 0 only where no term passes the gates.
static bool gates_every_zero(const struct graph *graph, const struct product *weights) {
    const struct product gates = product_gates(weights);
    int count = gates.count;
    for (int i = 0; i < gates.count; i++) {
        const node_id gate = gates.factors[i].id;
        struct product rest = *weights;
        count += graph_is(graph, gate, PRIMITIVE_NOT_EQUAL) &&
                 graph_is_constant(graph, graph_operand(graph, gate, 1), 0) &&
                 product_remove(&rest, factor_of(graph_operand(graph, gate, 0), FACTOR_MULTIPLIES));
    }
    return count == weights->count;
}

// `rest` is the sum of squares about the shift, less the excess.
static node_id finish_weighted_squares(struct rewriter *rewriter, node_id rest, node_id total,
                                       bool is_gated) {
    struct graph *graph = rewriter->graph;
    const node_id dot = graph_unary(graph, PRIMITIVE_ABS, graph_operand(graph, rest, 0));
    const node_id zero = graph_constant(graph, 0);
    // About the best shift, half of the sum is left. Very uneven weights may need more repeats.
    if (has_single_elements(rewriter)) {
        const node_id least =
            graph_binary(graph, PRIMITIVE_MULTIPLY, dot, graph_constant(graph, LEAST_SHARE_LEFT));
        add_guard(
            rewriter->numerics,
            graph_binary(graph, PRIMITIVE_LESS, graph_unary(graph, PRIMITIVE_ABS, rest), least),
            NO_NODE, "far_from_mean");
    }
    // With no terms the offset is NaN, but the gates hide it.
    if (is_gated) {
        const node_id size =
            graph_binary(graph, PRIMITIVE_ADD, dot, graph_unary(graph, PRIMITIVE_ABS, total));
        rest = graph_where(graph, graph_binary(graph, PRIMITIVE_EQUAL, size, zero), zero, rest);
    }
    return graph_name(graph, rest, "squares");
}

// sum(w * c * c), where c was centred with those same weights.
node_id rewrite_weighted_squares(struct rewriter *rewriter, node_id id) {
    const struct graph *source = rewriter->source;
    if (!graph_is(source, id, PRIMITIVE_SUM) || rewriter->is_careful[id])
        return NO_NODE;
    const struct product all =
        product_of_term(source, graph_operand(source, id, 0), WHOLE(NO_NODE));
    for (int i = 0; i < all.count && !all.is_negative; i++) {
        const struct factor centered = all.factors[i];
        struct product rest = all;
        struct product weights;
        if (factor_primitive(source, centered) != PRIMITIVE_SUBTRACT ||
            rewriter->weighted_squares[centered.id] == NO_NODE)
            continue;
        const int side = centered_side(source, centered.id, &weights);
        const node_id total = graph_operand(source, graph_operand(source, centered.id, !side), 1);
        const bool is_gated = product_gates(&weights).count > 0;
        const struct product square = {.count = 2, .factors = {centered, centered}};
        if (product_remove_all(&rest, &square) && product_remove_all(&rest, &weights) &&
            rest.count == 0 && (!is_gated || gates_every_zero(source, &weights)))
            return finish_weighted_squares(rewriter, rewriter->weighted_squares[centered.id],
                                           rewriter->map[total], is_gated);
    }
    return NO_NODE;
}

// (shifted - offset) * scale as shifted * scale - offset * scale, which is one step of an FPU that
// adds its products to a total.
node_id rewrite_scaled_offset(struct rewriter *rewriter, node_id id) {
    struct graph *graph = rewriter->graph;
    const struct node *node = source_node(rewriter, id);
    for (int side = 0; side < 2 && node->primitive == PRIMITIVE_MULTIPLY; side++) {
        const struct node centered = graph->nodes[rewriter->map[node->operands[side]]];
        const node_id scale = rewriter->map[node->operands[!side]];
        if (rewriter->squares[node->operands[side]] == NO_NODE ||
            centered.primitive != PRIMITIVE_SUBTRACT || node_is_element(&graph->nodes[scale]))
            continue;
        node_id offset = graph_binary(graph, PRIMITIVE_MULTIPLY, centered.operands[1], scale);
        return graph_binary(graph, PRIMITIVE_SUBTRACT,
                            graph_binary(graph, PRIMITIVE_MULTIPLY, centered.operands[0], scale),
                            graph_name(graph, offset, "scaled_offset"));
    }
    return NO_NODE;
}

static bool needs_no_pass(const struct graph *graph, node_id id) {
    bool *is_reached = ARENA_NEW(graph->arena, bool, id + 1);
    for (is_reached[id] = true; id >= 0; id--) {
        if (is_reached[id] && node_is_reduction(&graph->nodes[id]))
            return false;
        for (int i = 0; is_reached[id] && i < node_arity(&graph->nodes[id]); i++)
            is_reached[graph_operand(graph, id, i)] = true;
    }
    return true;
}

// A gradient's sum(g * (shifted - offset)) is sum(g * shifted) - offset * sum(g), which need not
// wait for the offset. That is at most a third of the row's deviation, so little cancels.
node_id rewrite_centered_dot(struct rewriter *rewriter, node_id id) {
    struct graph *graph = rewriter->graph;
    const node_id term = graph_operand(rewriter->source, id, 0);
    if (!graph_is(rewriter->source, id, PRIMITIVE_SUM) || !rewriter->is_chain[term] ||
        rewriter->is_careful[id])
        return NO_NODE;
    for (int side = 0; side < 2; side++) {
        const node_id own = graph_operand(rewriter->source, term, side);
        const node_id other = graph_operand(rewriter->source, term, !side);
        const struct node centered = graph->nodes[rewriter->map[own]];
        if (rewriter->squares[own] == NO_NODE || centered.primitive != PRIMITIVE_SUBTRACT ||
            !needs_no_pass(rewriter->source, other))
            continue;
        const node_id factor = rewriter->map[other];
        const node_id dot = graph_binary(graph, PRIMITIVE_DOT, factor, centered.operands[0]);
        const node_id sum = sum_of(rewriter, other);
        return graph_binary(graph, PRIMITIVE_SUBTRACT, dot,
                            graph_binary(graph, PRIMITIVE_MULTIPLY, centered.operands[1], sum));
    }
    return NO_NODE;
}

// The v in v * rsqrt(sum(v * v)), with the side that it is on in `side`; or NO_NODE.
static node_id direction_of(const struct graph *graph, node_id unit, int *side) {
    for (*side = 0; *side < 2 && graph_is(graph, unit, PRIMITIVE_MULTIPLY); ++*side) {
        const node_id value = graph_operand(graph, unit, *side);
        const node_id scale = graph_operand(graph, unit, !*side);
        const node_id sum = graph_operand(graph, scale, 0);
        const node_id square = graph_operand(graph, sum, 0);
        if (graph_is(graph, scale, PRIMITIVE_RSQRT) && graph_is(graph, sum, PRIMITIVE_SUM) &&
            graph_is(graph, square, PRIMITIVE_MULTIPLY) &&
            graph_operand(graph, square, 0) == value && graph_operand(graph, square, 1) == value)
            return value;
    }
    return NO_NODE;
}

static bool has_offset(const struct rewriter *rewriter, node_id id) {
    return rewriter->squares[id] != NO_NODE &&
           graph_is(rewriter->graph, rewriter->map[id], PRIMITIVE_SUBTRACT);
}

// Of two centred values. The second adds up to 0, so the first needs no offset.
static node_id dot_about_shifts(const struct rewriter *rewriter, node_id first, node_id second) {
    struct graph *graph = rewriter->graph;
    const struct node a = graph->nodes[rewriter->map[first]];
    const struct node b = graph->nodes[rewriter->map[second]];
    const node_id dot = graph_binary(graph, PRIMITIVE_DOT, a.operands[0], b.operands[0]);
    const node_id sum = graph_unary(graph, PRIMITIVE_SUM, a.operands[0]);
    return graph_binary(graph, PRIMITIVE_SUBTRACT, dot,
                        graph_binary(graph, PRIMITIVE_MULTIPLY, sum, b.operands[1]));
}

// The dot product of two rows that are scaled to unit length need not wait for their lengths, nor
// for their offsets if they are centred. A scale is infinite only for a row of zeros, and that
// gives NaN either way.
node_id rewrite_cross_products(struct rewriter *rewriter, node_id id) {
    const struct graph *source = rewriter->source;
    struct graph *graph = rewriter->graph;
    const node_id term = graph_operand(source, id, 0);
    if (!graph_is(source, id, PRIMITIVE_SUM) || !graph_is(source, term, PRIMITIVE_MULTIPLY) ||
        rewriter->is_chain[term] || rewriter->is_careful[id])
        return NO_NODE;
    node_id values[2];
    node_id scales[2];
    for (int i = 0; i < 2; i++) {
        const node_id unit = graph_operand(source, term, i);
        int side = 0;
        values[i] = direction_of(source, unit, &side);
        if (values[i] == NO_NODE)
            return NO_NODE;
        scales[i] = rewriter->map[graph_operand(source, unit, !side)];
    }
    const node_id dot = has_offset(rewriter, values[0]) && has_offset(rewriter, values[1])
                            ? dot_about_shifts(rewriter, values[0], values[1])
                            : graph_binary(graph, PRIMITIVE_DOT, rewriter->map[values[0]],
                                           rewriter->map[values[1]]);
    return graph_binary(graph, PRIMITIVE_MULTIPLY,
                        graph_binary(graph, PRIMITIVE_MULTIPLY, dot, scales[0]), scales[1]);
}
