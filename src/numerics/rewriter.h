// What the rewrites share.
#ifndef TILEROW_NUMERICS_REWRITER_H
#define TILEROW_NUMERICS_REWRITER_H

#include "numerics/numerics.h"

enum form { FORM_PLAIN, FORM_FAST, FORM_TILES };

struct rewriter {
    const struct graph *source;
    struct numerics *numerics;
    struct graph *graph;
    enum precision precision;
    enum form form;
    int *uses;         // of the source's nodes
    bool *follows_sum; // for a source node: whether it is per row, and made from a sum
    node_id *map;      // from the source's nodes to the new ones
    node_id *squares;  // for a source node v - mean(v): the sum of its squares, else NO_NODE
};

static inline const struct node *source_node(const struct rewriter *rewriter, node_id id) {
    return &rewriter->source->nodes[id];
}

// For where a second rounding of f64 does no harm. The one division serves all rows.
static inline node_id divide_roughly(struct graph *graph, node_id sum, node_id count) {
    node_id share = graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1), count);
    return graph_binary(graph, PRIMITIVE_MULTIPLY, sum, graph_name(graph, share, "share"));
}

// These give NO_NODE where they find no pattern.
node_id rewrite_division(const struct rewriter *rewriter, const struct node *node);
node_id rewrite_for_speed(const struct rewriter *rewriter, const struct node *node);

#endif
