// Orders a graph into the fewest passes over a row. It knows no target.
#ifndef TILEROW_SCHEDULE_SCHEDULE_H
#define TILEROW_SCHEDULE_SCHEDULE_H

#include "numerics/numerics.h"

enum pass_kind {
    PASS_SAMPLE, // over the first SAMPLE_WIDTH elements only
    PASS_REDUCE,
    PASS_PROBE, // for the guards' excuses, so only for a suspect row
    PASS_STORE  // of the full results; last, since an output may be an input
};

// Values are listed in the graph's order.
struct pass {
    enum pass_kind kind;
    struct node_list elements;   // all that the pass needs, down to the inputs
    struct node_list broadcasts; // the per-row values, other than constants, that it reads
    struct node_list reductions;
    struct node_list row_values; // what can be computed once it is over
    // Where the row fits in cache, an element in `saves` is written to a buffer, and one in
    // `restores` is read back from there in place of being computed again.
    struct node_list saves;
    struct node_list restores;
};

struct schedule {
    const struct numerics *numerics;
    const struct graph *graph;
    struct node_list row_values; // those that need no pass; constants are in no list
    struct pass *passes;
    int pass_count;
    struct node_list kept; // every saved element; its position here is its buffer
};

struct schedule *schedule_passes(struct arena *arena, const struct numerics *numerics);

#endif
