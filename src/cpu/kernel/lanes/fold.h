// What reduce.h does across the lanes of a dense row's vectors, done between arrays of rows: the
// pairing of partial results, their fold into f64 totals, and the tree over those.
#ifndef TILEROW_CPU_KERNEL_LANES_FOLD_H
#define TILEROW_CPU_KERNEL_LANES_FOLD_H

#include "cpu/kernel/lanes/patch.h"

struct lane_reduction {
    enum combine how;
    bool is_wide; // whether its partial results are f64
};

// The partial results that meet in one total.
struct fold {
    int vectors; // of the dense kernel's block: all 4, or 1 at the edge of a row
    int halves;  // of each such vector: 1 or 2
    int64_t partials[2][4];
    int64_t total;
    int count;     // of positions
    bool is_first; // whether the total is not there yet
};

// One reduction's arrays on a desk.
struct tally {
    const void *partials;
    double *totals;
    double *errors;
};

KERNEL_INLINE struct tally tally_on(char *desk, int64_t pitch, int reduction) {
    double *first = (double *)(void *)desk + reduction * pitch * REDUCTION_ARRAYS;
    return (struct tally){first, first + PARTIAL_ARRAYS * pitch,
                          first + (PARTIAL_ARRAYS + TOTAL_ARRAYS) * pitch};
}

KERNEL_INLINE vf vf_paired(enum combine how, const void *partials, const int64_t at[4], int vectors,
                           int p) {
    if (vectors == 1)
        return vf_partial(partials, at[0] + p);
    return vf_pair(how, vf_partial(partials, at[0] + p), vf_partial(partials, at[1] + p),
                   vf_partial(partials, at[2] + p), vf_partial(partials, at[3] + p));
}

KERNEL_INLINE vd vd_paired(enum combine how, const void *partials, const int64_t at[4], int vectors,
                           int p) {
    if (vectors == 1)
        return vd_partial(partials, at[0] + p);
    return vd_pair(how, vd_partial(partials, at[0] + p), vd_partial(partials, at[1] + p),
                   vd_partial(partials, at[2] + p), vd_partial(partials, at[3] + p));
}

// In a packed strip one total ends where the next one starts, so nothing is written past `count`.
KERNEL_INLINE void fold_half(enum combine how, const struct fold *fold, double *totals, vd partial,
                             int count) {
    const vd total = fold->is_first ? vd_splat(identity_of(how)) : vd_load_f64(totals, count);
    vd_store_f64(totals, vd_combine(how, total, partial), count, false);
}

KERNEL_INLINE void fold_single_vector(enum combine how, const struct fold *fold, struct tally tally,
                                      int p, int count) {
    vf paired = vf_paired(how, tally.partials, fold->partials[0], fold->vectors, p);
    if (fold->halves > 1)
        paired = vf_combine(how, paired,
                            vf_paired(how, tally.partials, fold->partials[1], fold->vectors, p));
    double *totals = tally.totals + fold->total + p;
    fold_half(how, fold, totals, vf_widen_low(paired), (int)smaller(count, VD_LANES));
    if (count > VD_LANES)
        fold_half(how, fold, totals + VD_LANES, vf_widen_high(paired), count - VD_LANES);
}

KERNEL_INLINE void fold_singles(enum combine how, const struct fold fold, struct tally tally) {
    int p = 0;
    for (; p <= fold.count - VF_LANES; p += VF_LANES)
        fold_single_vector(how, &fold, tally, p, VF_LANES);
    if (p < fold.count)
        fold_single_vector(how, &fold, tally, p, fold.count - p);
}

KERNEL_INLINE void fold_doubles(enum combine how, const struct fold fold, struct tally tally) {
    for (int p = 0; p < fold.count; p += VD_LANES) {
        const int count = (int)smaller(VD_LANES, fold.count - p);
        const int64_t at = fold.total + p;
        struct total total = total_start(how);
        if (!fold.is_first)
            total.value = vd_load_f64(tally.totals + at, count);
        if (!fold.is_first && how == COMBINE_ADD)
            total.error = vd_load_f64(tally.errors + at, count);
        vd_fold(how, &total, vd_paired(how, tally.partials, fold.partials[0], fold.vectors, p));
        vd_store_f64(tally.totals + at, total.value, count, false);
        if (how == COMBINE_ADD)
            vd_store_f64(tally.errors + at, total.error, count, false);
    }
}

KERNEL_INLINE void fold_by(enum combine how, bool is_wide, const struct fold *fold,
                           const struct tally *tally) {
    if (is_wide)
        fold_doubles(how, *fold, *tally);
    else
        fold_singles(how, *fold, *tally);
}

KERNEL_OUTLINE void fold_partials(struct lane_reduction reduction, const struct fold *fold,
                                  const struct tally *tally) {
    if (reduction.how == COMBINE_ADD)
        fold_by(COMBINE_ADD, reduction.is_wide, fold, tally);
    else if (reduction.how == COMBINE_MAXIMUM)
        fold_by(COMBINE_MAXIMUM, reduction.is_wide, fold, tally);
    else
        fold_by(COMBINE_MINIMUM, reduction.is_wide, fold, tally);
}

// By the tree of pair_lanes.
KERNEL_INLINE vd pair_nodes(enum combine how, vd nodes[VD_LANES]) {
#pragma GCC unroll 3
    for (int gap = 1; gap < VD_LANES; gap *= 2)
#pragma GCC unroll 4
        for (int i = 0; i < VD_LANES; i += 2 * gap)
            nodes[i] = vd_combine(how, nodes[i], nodes[i + gap]);
    return nodes[0];
}

// A row's totals lie `gap` apart.
struct tree {
    int64_t gap;
    int count; // of rows
    double *results;
};

KERNEL_INLINE void climb_tree(enum combine how, bool has_errors, const struct tree tree,
                              struct tally tally) {
    for (int p = 0; p < tree.count; p += VD_LANES) {
        const int count = (int)smaller(VD_LANES, tree.count - p);
        vd nodes[VD_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < VD_LANES; i++) {
            const int64_t at = i * tree.gap + p;
            nodes[i] = vd_load_f64(tally.totals + at, count);
            if (has_errors)
                nodes[i] =
                    vd_finish(how, (struct total){nodes[i], vd_load_f64(tally.errors + at, count)});
        }
        vd_set_rows(tree.results + p, pair_nodes(how, nodes));
    }
}

KERNEL_OUTLINE void join_totals(struct lane_reduction reduction, const struct tree *tree,
                                const struct tally *tally) {
    if (reduction.how == COMBINE_MAXIMUM)
        climb_tree(COMBINE_MAXIMUM, false, *tree, *tally);
    else if (reduction.how == COMBINE_MINIMUM)
        climb_tree(COMBINE_MINIMUM, false, *tree, *tally);
    else if (reduction.is_wide)
        climb_tree(COMBINE_ADD, true, *tree, *tally);
    else
        climb_tree(COMBINE_ADD, false, *tree, *tally);
}

#endif
