// Finds the whole numbers of a formula, such as labels and indices, and where they must be exact.
#ifndef TILEROW_GRAPH_WHOLES_H
#define TILEROW_GRAPH_WHOLES_H

#include "graph/graph.h"

// For each node, whether it is a whole number that comes from one of the parameters in `is_whole`,
// and whose last digit matters: it is compared with another, added to one, cast to an integer or
// returned. A sum or a product of whole numbers that meets such a number is one too. The first
// parameter is never one, since its type sets the arithmetic.
const bool *graph_find_exact_wholes(struct arena *arena, const struct graph *graph,
                                    const bool *is_whole);

// For each parameter, whether it would be such a number if all were whole.
const bool *graph_find_counting_parameters(struct arena *arena, const struct graph *graph);

// The type in which an emitted function takes a parameter: `usual`, but for a per-row one that the
// formula casts to int32 or int64.
tilerow_dtype graph_emitted_dtype(const struct graph *graph, node_id parameter,
                                  tilerow_dtype usual);

#endif
