// Prints a graph's values in the op language, for comments, reports and listings.
#ifndef TILEROW_GRAPH_FORMULA_H
#define TILEROW_GRAPH_FORMULA_H

#include "graph/graph.h"

// How a node is computed from named values. Parts that lie very deep are shown as "...", and the
// compiler's own primitives as what they stand for.
const char *formula_of(struct arena *arena, const struct graph *graph, node_id id);

// The same with nothing hidden. An operand is shown by its label, or written out if that is NULL.
const char *formula_with_labels(struct arena *arena, const struct graph *graph,
                                const char *const *labels, node_id id);

// A node's variable in C or CUDA. The id at its end keeps it apart from every other name.
const char *identifier_of(struct arena *arena, const struct graph *graph, node_id id);

#endif
