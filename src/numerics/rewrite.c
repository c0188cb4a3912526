// Copies a graph node by node, and replaces the patterns that are inaccurate as written.
#include "numerics/rewriter.h"

#include <math.h>

// Sums about a shift lose accuracy as the mean's distance from it grows. They are kept while that
// distance, squared, is within this share of the variance.
#define LARGEST_OFFSET_SHARE 0.125
// Twice the relative error of rounding to f32.
#define NARROWING_ERROR 0x1p-23

static node_id is_finite(struct graph *graph, node_id value) {
    node_id size = graph_unary(graph, PRIMITIVE_ABS, value);
    return graph_binary(graph, PRIMITIVE_LESS, size, graph_constant(graph, HUGE_VAL));
}

// A shift of 0 lets a row with an infinity come out as the formula as written would have it.
static node_id finite_or_zero(struct graph *graph, node_id value) {
    node_id finite = is_finite(graph, value);
    return graph_where(graph, finite, value, graph_constant(graph, 0));
}

static node_id to_element_precision(const struct rewriter *rewriter, node_id value) {
    return rewriter->numerics->single ? graph_unary(rewriter->graph, PRIMITIVE_NARROW, value)
                                      : value;
}

static bool is_reduction_of(const struct rewriter *rewriter, node_id id, enum primitive reduction,
                            node_id value) {
    const struct node *node = source_node(rewriter, id);
    return node->primitive == reduction && node->operands[0] == value;
}

// exp(v - max(v))
static bool is_odds(const struct rewriter *rewriter, const struct node *node) {
    const struct node *exponent = source_node(rewriter, node->operands[0]);
    return node->primitive == PRIMITIVE_EXP && exponent->primitive == PRIMITIVE_SUBTRACT &&
           is_reduction_of(rewriter, exponent->operands[1], PRIMITIVE_MAX, exponent->operands[0]);
}

static bool is_mean_of(const struct rewriter *rewriter, node_id id, node_id value) {
    const struct node *node = source_node(rewriter, id);
    return node->primitive == PRIMITIVE_DIVIDE &&
           is_reduction_of(rewriter, node->operands[0], PRIMITIVE_SUM, value) &&
           source_node(rewriter, node->operands[1])->primitive == PRIMITIVE_WIDTH;
}

// v - mean(v), as (v - shift) - mean(v - shift), where the second mean finds what the shift missed.
static node_id center_about(struct graph *graph, node_id value, node_id shift) {
    node_id shifted =
        graph_name(graph, graph_binary(graph, PRIMITIVE_SUBTRACT, value, shift), "shifted");
    node_id offset = graph_name(graph, graph_unary(graph, PRIMITIVE_MEAN, shifted), "offset");
    return graph_binary(graph, PRIMITIVE_SUBTRACT, shifted, offset);
}

static node_id center_about_mean(struct graph *graph, node_id value) {
    node_id mean = graph_name(graph, graph_unary(graph, PRIMITIVE_MEAN, value), "rough_mean");
    return center_about(graph, value, graph_name(graph, finite_or_zero(graph, mean), "shift"));
}

// The first element costs no pass, lies within the row's range, and cancels a constant row exactly.
static node_id center_about_first(struct graph *graph, node_id value) {
    return center_about(graph, value,
                        graph_name(graph, graph_unary(graph, PRIMITIVE_FIRST, value), "shift"));
}

static node_id guess_mean(const struct rewriter *rewriter, node_id value) {
    struct graph *graph = rewriter->graph;
    node_id width = graph_leaf(graph, PRIMITIVE_WIDTH);
    node_id count =
        graph_binary(graph, PRIMITIVE_MINIMUM, width, graph_constant(graph, SAMPLE_WIDTH));
    node_id sum = graph_unary(graph, PRIMITIVE_SAMPLE_SUM, value);
    node_id mean = graph_name(graph, divide_roughly(graph, sum, count), "guess");
    node_id guess = to_element_precision(rewriter, finite_or_zero(graph, mean));
    return graph_name(graph, graph_unary(graph, PRIMITIVE_SHIFT, guess), "shift");
}

// v - mean(v), and the sum of its squares, from one pass about a guess of the mean.
static node_id center_in_one_pass(struct rewriter *rewriter, node_id value, node_id *squares) {
    struct graph *graph = rewriter->graph;
    struct numerics *numerics = rewriter->numerics;
    node_id shift = guess_mean(rewriter, value);
    node_id shifted =
        graph_name(graph, graph_binary(graph, PRIMITIVE_SUBTRACT, value, shift), "shifted");
    node_id sum = graph_unary(graph, PRIMITIVE_SUM, shifted);
    node_id width = graph_leaf(graph, PRIMITIVE_WIDTH);
    node_id offset = graph_name(graph, divide_roughly(graph, sum, width), "offset");
    node_id excess =
        graph_name(graph, graph_binary(graph, PRIMITIVE_MULTIPLY, sum, offset), "excess");
    node_id dot = graph_binary(graph, PRIMITIVE_DOT, shifted, shifted);
    node_id rest = graph_binary(graph, PRIMITIVE_SUBTRACT, dot, excess);
    *squares = graph_binary(graph, PRIMITIVE_MAXIMUM, rest, graph_constant(graph, 0));
    graph_name(graph, *squares, "squares");

    node_id allowed = graph_binary(graph, PRIMITIVE_MULTIPLY, *squares,
                                   graph_constant(graph, LARGEST_OFFSET_SHARE));
    node_id too_far = graph_binary(graph, PRIMITIVE_LESS, allowed, excess);
    node_id mean =
        to_element_precision(rewriter, graph_binary(graph, PRIMITIVE_ADD, shift, offset));
    struct recentering recentering = {
        shift, graph_name(graph, graph_where(graph, too_far, mean, shift), "better_shift")};
    ARENA_APPEND(graph->arena, numerics->recenterings, numerics->recentering_count, recentering);
    return graph_binary(graph, PRIMITIVE_SUBTRACT, shifted, offset);
}

static node_id rewrite_centering(struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    for (int side = 0; side < 2 && node->primitive == PRIMITIVE_SUBTRACT; side++) {
        if (!is_mean_of(rewriter, node->operands[!side], node->operands[side]))
            continue;
        node_id value = rewriter->map[node->operands[side]];
        node_id centered = NO_NODE;
        if (rewriter->form == FORM_FAST)
            centered = center_in_one_pass(rewriter, value, &rewriter->squares[id]);
        else if (rewriter->form == FORM_TILES)
            centered = center_about_first(rewriter->graph, value);
        else
            centered = center_about_mean(rewriter->graph, value);
        return side ? graph_unary(rewriter->graph, PRIMITIVE_NEGATE, centered) : centered;
    }
    return NO_NODE;
}

static bool adds_tensors(const struct graph *graph, const struct node *node) {
    return (node->primitive == PRIMITIVE_ADD || node->primitive == PRIMITIVE_SUBTRACT) &&
           node->operands[0] < graph_parameter_count(graph) &&
           node->operands[1] < graph_parameter_count(graph) &&
           node_is_element(&graph->nodes[node->operands[0]]) &&
           node_is_element(&graph->nodes[node->operands[1]]);
}

// Which side of a comparison is a scalar that meets data, or -1. Column indices are no data.
static int compared_scalar(const struct graph *graph, const struct node *node) {
    for (int side = 0; side < 2 && primitives[node->primitive].class == CLASS_COMPARISON; side++) {
        const struct node *other = &graph->nodes[node->operands[!side]];
        if (graph->nodes[node->operands[side]].kind == TILEROW_SCALAR && node_is_element(other) &&
            (other->kind == TILEROW_FULL || other->primitive == PRIMITIVE_PARAMETER))
            return side;
    }
    return -1;
}

// The first parameter is f32 or narrower as it is.
static bool is_second_tensor(const struct node *node) {
    return node->primitive == PRIMITIVE_PARAMETER && node->parameter > 0 &&
           node->kind != TILEROW_SCALAR;
}

bool numerics_widening_matters(const struct graph *graph) {
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        if (is_second_tensor(node) || compared_scalar(graph, node) >= 0)
            return true;
    return false;
}

node_id numerics_leaves_single_range(struct graph *graph, node_id value) {
    node_id narrowed = graph_unary(graph, PRIMITIVE_NARROW, value);
    node_id change = graph_binary(graph, PRIMITIVE_SUBTRACT, narrowed, value);
    node_id size = graph_unary(graph, PRIMITIVE_ABS, value);
    node_id allowed =
        graph_binary(graph, PRIMITIVE_MULTIPLY, size, graph_constant(graph, NARROWING_ERROR));
    return graph_binary(graph, PRIMITIVE_LESS, allowed, graph_unary(graph, PRIMITIVE_ABS, change));
}

// Rounds as f32 would, but keeps a value that f32 cannot hold.
static node_id round_within_range(struct graph *graph, node_id value) {
    node_id outside = numerics_leaves_single_range(graph, value);
    return graph_where(graph, outside, value, graph_unary(graph, PRIMITIVE_NARROW, value));
}

static node_id rewrite_for_widening(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    if (adds_tensors(rewriter->source, node))
        return round_within_range(graph, graph_copy_node(graph, node, rewriter->map));
    int side = compared_scalar(rewriter->source, node);
    if (side < 0)
        return NO_NODE;
    node_id operands[MAX_OPERANDS] = {rewriter->map[node->operands[0]],
                                      rewriter->map[node->operands[1]]};
    operands[side] = round_within_range(graph, operands[side]);
    return graph_apply(graph, node->primitive, operands);
}

// Rounding v - max(v) would cost a value far below the peak up to 16 roundings' worth. In a wide
// row such values can make up the whole sum, and all be rounded the same way.
static node_id rewrite_odds(const struct rewriter *rewriter, const struct node *node) {
    if (!is_odds(rewriter, node))
        return NO_NODE;
    const node_id *operands = source_node(rewriter, node->operands[0])->operands;
    return graph_binary(rewriter->graph, PRIMITIVE_EXP_BELOW, rewriter->map[operands[0]],
                        rewriter->map[operands[1]]);
}

// log(sum(exp(v - max(v)))). Where the peak's own 1 is most of the sum, the rest is summed apart
// from it, so that the log-probability of a near-certain class is small and not simply 0.
static node_id rewrite_log_of_odds(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    const struct node *sum = source_node(rewriter, node->operands[0]);
    if (node->primitive != PRIMITIVE_LOG || sum->primitive != PRIMITIVE_SUM ||
        !is_odds(rewriter, source_node(rewriter, sum->operands[0])))
        return NO_NODE;
    node_id zero = graph_constant(graph, 0);
    node_id one = graph_constant(graph, 1);
    node_id total = rewriter->map[node->operands[0]];
    node_id odds = rewriter->map[sum->operands[0]];
    node_id others = graph_where(graph, graph_binary(graph, PRIMITIVE_LESS, odds, one), odds, zero);
    node_id rest = graph_name(graph, graph_unary(graph, PRIMITIVE_SUM, others), "rest");
    node_id lone_peak = graph_binary(graph, PRIMITIVE_LESS, total, graph_constant(graph, 1.5));
    node_id whole =
        graph_where(graph, lone_peak, graph_binary(graph, PRIMITIVE_ADD, one, rest), total);
    node_id kept = graph_binary(graph, PRIMITIVE_SUBTRACT, whole, one);
    node_id lost =
        graph_where(graph, lone_peak, graph_binary(graph, PRIMITIVE_SUBTRACT, rest, kept), zero);
    return graph_binary(graph, PRIMITIVE_ADD, graph_unary(graph, PRIMITIVE_LOG, whole), lost);
}

// The chip selects by a condition's bits, and would take -0 for true.
static node_id rewrite_condition(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    if (node->primitive != PRIMITIVE_WHERE ||
        primitives[source_node(rewriter, node->operands[0])->primitive].class == CLASS_COMPARISON)
        return NO_NODE;
    node_id holds = graph_binary(graph, PRIMITIVE_NOT_EQUAL, rewriter->map[node->operands[0]],
                                 graph_constant(graph, 0));
    return graph_where(graph, holds, rewriter->map[node->operands[1]],
                       rewriter->map[node->operands[2]]);
}

static node_id rewrite_node(struct rewriter *rewriter, node_id id) {
    struct graph *graph = rewriter->graph;
    const struct node *node = source_node(rewriter, id);
    bool is_wide = rewriter->precision == PRECISION_WIDENED ||
                   (rewriter->precision == PRECISION_SINGLE && rewriter->form == FORM_FAST &&
                    node->kind == TILEROW_PER_ROW);
    if (is_second_tensor(node) && is_wide)
        return graph_unary(graph, PRIMITIVE_NARROW, id);

    node_id rewritten = rewrite_centering(rewriter, id);
    if (rewritten == NO_NODE)
        rewritten = rewrite_division(rewriter, node);
    if (rewritten == NO_NODE)
        rewritten = rewriter->form == FORM_TILES ? rewrite_condition(rewriter, node)
                                                 : rewrite_log_of_odds(rewriter, node);
    if (rewritten == NO_NODE && rewriter->precision == PRECISION_WIDENED)
        rewritten = rewrite_for_widening(rewriter, node);
    if (rewritten == NO_NODE && rewriter->form == FORM_FAST)
        rewritten = rewrite_odds(rewriter, node);
    if (rewritten == NO_NODE && rewriter->form == FORM_FAST)
        rewritten = rewrite_for_speed(rewriter, node);
    return rewritten == NO_NODE ? graph_copy_node(graph, node, rewriter->map) : rewritten;
}

static bool *find_sum_followers(struct arena *arena, const struct graph *graph) {
    bool *follows = ARENA_NEW(arena, bool, graph->count);
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        follows[id] = node->primitive == PRIMITIVE_SUM;
        for (int i = 0; !node_is_element(node) && i < node_arity(node); i++)
            follows[id] |= follows[node->operands[i]];
    }
    return follows;
}

static struct numerics *rewrite(struct arena *arena, const struct graph *source,
                                enum precision precision, enum form form) {
    struct numerics *numerics = ARENA_NEW(arena, struct numerics, 1);
    numerics->graph = graph_create(arena, source->info);
    numerics->single = precision == PRECISION_SINGLE;
    struct rewriter rewriter = {.source = source,
                                .numerics = numerics,
                                .graph = numerics->graph,
                                .precision = precision,
                                .form = form,
                                .uses = graph_count_uses(arena, source, NULL),
                                .follows_sum = find_sum_followers(arena, source),
                                .map = ARENA_NEW(arena, node_id, source->count),
                                .squares = ARENA_NEW(arena, node_id, source->count)};
    for (node_id id = 0; id < source->count; id++) {
        rewriter.squares[id] = NO_NODE;
        if (rewriter.uses[id])
            rewriter.map[id] =
                graph_name(numerics->graph, rewrite_node(&rewriter, id), source->nodes[id].name);
    }
    for (int i = 0; i < graph_result_count(source); i++)
        numerics->graph->results[i] = rewriter.map[source->results[i]];
    return numerics;
}

struct numerics *numerics_fast(struct arena *arena, const struct graph *graph,
                               enum precision precision) {
    struct numerics *numerics = rewrite(arena, graph, precision, FORM_FAST);
    if (numerics->single)
        numerics_add_guards(numerics);
    return numerics;
}

struct numerics *numerics_plain(struct arena *arena, const struct graph *graph,
                                enum precision precision) {
    return rewrite(arena, graph, precision == PRECISION_SINGLE ? PRECISION_WIDENED : precision,
                   FORM_PLAIN);
}

struct numerics *numerics_for_tiles(struct arena *arena, const struct graph *graph) {
    return rewrite(arena, graph, PRECISION_SINGLE, FORM_TILES);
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
