// Orders a graph into the fewest passes over a row. It knows no target.
#ifndef TILEROW_SCHEDULE_SCHEDULE_H
#define TILEROW_SCHEDULE_SCHEDULE_H

#include "numerics/numerics.h"

enum pass_kind {
    PASS_SAMPLE, // over the first SAMPLE_WIDTH elements only
    PASS_REDUCE,
    PASS_PROBE, // for the guards' excuses, so only for a suspect row
    PASS_STORE  // of the full and summed results; last, since an output may be an input
};

// Values are listed in the graph's order.
struct pass {
    enum pass_kind kind;
    struct node_list elements;   // all that the pass needs, down to the inputs
    struct node_list broadcasts; // the per-row values, other than constants, that it reads
    struct node_list reductions;
    struct node_list row_values; // what can be computed once it is over
};

struct schedule {
    const struct numerics *numerics;
    const struct graph *graph;
    struct node_list row_values; // those that need no pass; constants are in no list
    struct pass *passes;
    int pass_count;
};

struct schedule *schedule_passes(struct arena *arena, const struct numerics *numerics);

// Sets the flags of the values that a pass reduces or stores.
void pass_mark_roots(const struct graph *graph, const struct pass *pass, bool *needed);

// The passes, as text.
const char *schedule_print(const struct schedule *schedule);

// Such as "over the row".
const char *pass_purpose(enum pass_kind kind);

#endif
