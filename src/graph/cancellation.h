// Finds where a formula is hopeless as written.
#ifndef TILEROW_GRAPH_CANCELLATION_H
#define TILEROW_GRAPH_CANCELLATION_H

#include "graph/graph.h"

// A difference of raw moments, whose terms cancel on a row or column far from 0, as those of
// sum(x * x) / n - (sum(x) / n) ** 2 do. NO_NODE if there is none.
node_id graph_find_cancelling_moments(const struct graph *graph);

#endif
