// Tests on values, which the rewrites and the guard both build into a graph.
#ifndef TILEROW_NUMERICS_CHECKS_H
#define TILEROW_NUMERICS_CHECKS_H

#include "numerics/numerics.h"

// Whether |value| is below `limit`, or equals it. Neither holds for a NaN.
node_id size_is_below(struct graph *graph, node_id value, double limit);
node_id size_is(struct graph *graph, node_id value, double size);

node_id finite_or_zero(struct graph *graph, node_id value);

// Whether rounding to f32 changes the value by more than this share of it. An infinity or a NaN
// narrows to itself, and so counts as unchanged, and as in range.
node_id narrowing_changes(struct graph *graph, node_id value, double share);
node_id leaves_single_range(struct graph *graph, node_id value);

// `name` says what is wrong with a suspect row.
void add_guard(struct numerics *numerics, node_id suspect, node_id excuse, const char *name);

// Rejects a row where this per-row value is infinite or NaN.
void guard_finite(struct numerics *numerics, node_id value, const char *name);

#endif
