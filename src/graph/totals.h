// Splits an op at its sums across rows. A target runs only the part before them, a row at a time.
#ifndef TILEROW_GRAPH_TOTALS_H
#define TILEROW_GRAPH_TOTALS_H

#include "graph/graph.h"

struct totals {
    // It has the op's parameters. Each of its PerColumn results is a sum across rows, and that
    // result's node is the term that a row adds. It has no Scalar result and no column_sum node.
    const struct graph *rows;
    // NULL if `rows` has just the op's results, in their order. Else `rows` has the full and PerRow
    // results, and then `sum_count` sums, from which this op of one row makes the other results.
    // Its parameters are those sums, as full values, and then the op's PerColumn and Scalar ones.
    // A PerColumn result of the op is a full one here, and a Scalar result a PerRow one.
    const struct graph *finish;
    int sum_count;
};

struct totals graph_split_totals(struct arena *arena, const struct graph *graph);

// For each node, whether it is made from a column_sum.
bool *graph_find_totals(struct arena *arena, const struct graph *graph);

#endif
