// Rewrites a graph for accuracy, once for all targets. docs/accuracy.md has the error analysis.
//
// In a rewritten graph, per-row values are f64. Elements are f32 if `single` is set, and then read
// their per-row operands rounded to f32.
#ifndef TILEROW_NUMERICS_NUMERICS_H
#define TILEROW_NUMERICS_NUMERICS_H

#include "graph/graph.h"

// A row's moments are summed about a guess of its mean, `shift`. Where `better` turns out to differ
// from that, the shift takes its value and the sums are taken once more.
struct recentering {
    node_id shift;
    node_id better;
};

// A row where `suspect` is not 0 may have left f32's range, and is to be redone in f64, unless
// `excuse` (if there is one) is not 0. An excuse costs a pass, so it is for suspect rows alone.
struct guard {
    node_id suspect;
    node_id excuse;
};

struct numerics {
    struct graph *graph;
    bool single;
    struct recentering *recenterings;
    int recentering_count;
    struct guard *guards;
    int guard_count;
};

enum precision {
    PRECISION_SINGLE,
    // In f64, for data that is f32 or narrower. What decides a row's values is still rounded to
    // f32's 24 bits, so that the row is the same whichever precision it is run in: the other
    // tensors, the sum or difference of two of them, and a scalar that data is compared with.
    PRECISION_WIDENED,
    PRECISION_DOUBLE
};

// The form with the fewest passes and operations, for kernels.
struct numerics *numerics_fast(struct arena *arena, const struct graph *graph,
                               enum precision precision);

// The formula as written, in f64, with each mean corrected by a pass of its own. It has no guards
// and no recenterings, and is for the evaluator and for the rows that a guard rejects.
struct numerics *numerics_plain(struct arena *arena, const struct graph *graph,
                                enum precision precision);

// For a target that has f32 alone, per-row values too, and cannot branch on data. Nothing is
// guarded.
struct numerics *numerics_for_tiles(struct arena *arena, const struct graph *graph);

// Whether PRECISION_WIDENED and PRECISION_DOUBLE differ for this graph.
bool numerics_widening_matters(const struct graph *graph);

// What has to be computed besides the results: the recenterings and suspects, and maybe the
// excuses.
struct node_list numerics_roots(const struct numerics *numerics, bool with_excuses);

// For the files of this folder. An infinity or a NaN narrows to itself, and so counts as in range.
node_id numerics_leaves_single_range(struct graph *graph, node_id value);
void numerics_add_guards(struct numerics *numerics);

#endif
