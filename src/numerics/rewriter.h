// What the rewrites share.
#ifndef TILEROW_NUMERICS_REWRITER_H
#define TILEROW_NUMERICS_REWRITER_H

#include "graph/patterns.h"
#include "numerics/checks.h"

struct rewriter {
    const struct graph *source;
    struct numerics *numerics;
    struct graph *graph;
    enum precision precision;
    enum form form;
    // For each of the source's nodes:
    int *uses;
    const bool *is_chain;       // whether it is a product that stands for a chain()
    const bool *is_exact_whole; // see graph/wholes.h
    bool *follows_sum;          // whether it is per row, and made from a sum
    bool *is_split;             // whether it is an element whose per-row operand comes in two parts
    bool *is_two_part;          // whether it is such an operand
    bool *is_met;               // whether it is among the elements that such an operand meets
    bool *is_careful;           // whether it goes into such an operand, and so needs all of f64
    node_id *map;               // the new node
    node_id *squares;           // for v - mean(v): the sum of its squares, else NO_NODE
    node_id *weighted_squares;  // the same for a mean with weights, with each square weighed
};

static inline const struct node *source_node(const struct rewriter *rewriter, node_id id) {
    return &rewriter->source->nodes[id];
}

static inline bool has_single_elements(const struct rewriter *rewriter) {
    return rewriter->numerics->element_type == TYPE_F32;
}

// For where a second rounding of f64 does no harm. The one division serves all rows.
static inline node_id divide_roughly(struct graph *graph, node_id sum, node_id count) {
    node_id share = graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1), count);
    return graph_binary(graph, PRIMITIVE_MULTIPLY, sum, graph_name(graph, share, "share"));
}

// A rule gives what replaces the source's node `id`, or NO_NODE where it finds no pattern.
typedef node_id rewrite_rule(struct rewriter *rewriter, node_id id);

// ---- chains.c

struct unchained {
    const struct graph *graph;
    const bool *is_chain;            // for each of its nodes
    struct node_list must_be_finite; // per-row values; else the row has to be redone
};

// Replaces each chain() with a product. With no guard, each also gets its tests for 0.
struct unchained replace_chains(struct arena *arena, const struct graph *source, bool has_guard);

// ---- centering.c

rewrite_rule rewrite_centering;
rewrite_rule rewrite_weighted_squares;
rewrite_rule rewrite_centered_dot;
rewrite_rule rewrite_cross_products;
rewrite_rule rewrite_scaled_offset;

// ---- two_parts.c

// Sets `is_split`, `is_two_part`, `is_met` and `is_careful`.
void find_splits(struct rewriter *rewriter);
node_id without_noise(struct graph *graph, node_id value);
rewrite_rule rewrite_in_two_parts;
rewrite_rule rewrite_careful_sum;

// ---- odds.c

rewrite_rule rewrite_odds;
rewrite_rule rewrite_given_odds;
rewrite_rule rewrite_log_of_odds;

// ---- widening.c

rewrite_rule rewrite_other_tensor;
rewrite_rule rewrite_for_widening;
rewrite_rule rewrite_second_rounding;

// Has a row redone in f64 if its whole numbers are too large for f32.
void guard_exact_wholes(const struct rewriter *rewriter);

// ---- sigmoids.c

rewrite_rule rewrite_mirrored_sigmoid;

// ---- speed.c

// The sum of the source's elements `term`, which is a dot product if they are a product.
node_id sum_of(struct rewriter *rewriter, node_id term);

rewrite_rule rewrite_squares;
rewrite_rule rewrite_dot;
rewrite_rule rewrite_division;
rewrite_rule rewrite_addition;
rewrite_rule rewrite_scaled_centering;
rewrite_rule rewrite_inverse_root;

#endif
