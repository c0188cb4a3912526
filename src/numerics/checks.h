// Tests on values, which the rewrites and the guard both build into a graph.
#ifndef TILEROW_NUMERICS_CHECKS_H
#define TILEROW_NUMERICS_CHECKS_H

#include "numerics/numerics.h"

// Whether |value| is below `limit`, or equals it. Neither holds for a NaN.
node_id size_is_below(struct graph *graph, node_id value, double limit);
node_id size_is(struct graph *graph, node_id value, double size);

node_id finite_or_zero(struct graph *graph, node_id value);

// An infinity or a NaN narrows to itself, and so counts as in range.
node_id leaves_single_range(struct graph *graph, node_id value);

// `name` says what is wrong with a suspect row.
void add_guard(struct numerics *numerics, node_id suspect, node_id excuse, const char *name);

#endif
