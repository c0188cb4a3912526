// Prints a graph's values in the op language, for comments and reports.
#ifndef TILEROW_GRAPH_FORMULA_H
#define TILEROW_GRAPH_FORMULA_H

#include "graph/graph.h"

// How a node is computed from named values. Parts that lie very deep are shown as "...".
const char *formula_of(struct arena *arena, const struct graph *graph, node_id id);

#endif
