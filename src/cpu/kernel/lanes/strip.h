// A strip is the rows of one call to a kernel with rows in lanes. They lie side by side, so that a
// column of the strip is a run of memory, and a vector has one element of each of several rows.
//
// Where few rows fill the whole of a tensor's last axis, each column ends where the next one
// starts. The strip is then packed: a run goes on through `packing` columns, and a per-row value
// is repeated that many times to meet it. So vectors are full, however few the rows are.
#ifndef TILEROW_CPU_KERNEL_LANES_STRIP_H
#define TILEROW_CPU_KERNEL_LANES_STRIP_H

#include "cpu/kernel/driver.h"
#include "cpu/kernel/lanes/room.h"

// The first member of a kernel's own struct, which adds the per-row values that passes read.
struct strip {
    const struct kernel_call *call;
    const struct lane_needs *needs;
    int count;
    bool is_packed;
    bool rejected; // whether a guard has sent any row to be redone
    // Marks have a byte for each f64 vector of rows, with a bit for each row.
    uint8_t *rejections;
    uint8_t *moves;
};

KERNEL_INLINE struct strip start_strip(const struct kernel_call *call,
                                       const struct lane_needs *needs) {
    return (struct strip){call,
                          needs,
                          (int)call->rows,
                          .is_packed = call->rows == call->room.packed_rows,
                          .rejections = room_array(&call->room, needs->row_values),
                          .moves = room_array(&call->room, needs->row_values + 1)};
}

KERNEL_INLINE int rows_in_lanes(const struct strip *strip, int v) {
    return (int)smaller(VD_LANES, strip->count - v * VD_LANES);
}

// Gives whether any of `rows` is in the strip.
KERNEL_INLINE bool mark_rows(const struct strip *strip, uint8_t *marks, int v, row_set rows) {
    marks[v] = (uint8_t)(rows & ((1U << rows_in_lanes(strip, v)) - 1));
    return marks[v] != 0;
}

KERNEL_INLINE bool is_marked(const uint8_t *marks, int row) {
    return marks[row / VD_LANES] >> row % VD_LANES & 1;
}

// ---- Per-row values

// Vector v of the strip.
KERNEL_INLINE struct group group_at(const struct strip *strip, int v) {
    return (struct group){strip->call, (int64_t)v * VD_LANES, rows_in_lanes(strip, v),
                          .rejected = strip->rejected ? strip->rejections[v] : 0};
}

KERNEL_INLINE vd load_lane_values(const struct operand *operand, const struct strip *strip, int v) {
    const struct group group = group_at(strip, v);
    return load_row_values(operand, &group, 0);
}

KERNEL_INLINE void store_lane_values(const struct operand *operand, const struct strip *strip,
                                     int v, vd values) {
    const struct group group = group_at(strip, v);
    const bool is_whole_vector = group.count == VD_LANES && !group.rejected;
    if (is_whole_vector && operand->format == FORMAT_F32 && operand->row_step == sizeof(float))
        vf_set_rows(row_address(operand, group.first), vd_to_single(values));
    else
        store_row_values(operand, &group, 0, values);
}

KERNEL_OUTLINE void repeat_for_packing(const struct strip *strip, void *values,
                                       size_t element_size) {
    const size_t bytes = (size_t)strip->count * element_size;
    for (int copy = 1; strip->is_packed && copy < strip->needs->packing; copy++)
        memcpy((char *)values + (size_t)copy * bytes, values, bytes);
}

// ---- Elements

// Where a sweep is at work: `count` positions from row `first` on, in each of some runs. A chain
// of steps starts at each run's column, and goes on `step_gap` columns further until `end`.
struct patch {
    const struct strip *strip;
    int first;
    int count;
    int runs;
    int64_t column;
    int64_t run_gap;
    int64_t step_gap;
    int64_t end;
    // The columns from a step to the one that it prefetches for, in all runs but the last, and in
    // that one.
    int64_t lead;
    int64_t last_lead;
    // The first run's results start at element `first_partial`, and each other run's `partial_gap`
    // elements later. In the store pass, these are the terms of sums across rows.
    char *partials;
    int64_t first_partial;
    int64_t partial_gap;
    bool continues; // whether chains go on from what is there
    // A wide sum takes two runs in turn. The second lies this far from the first.
    int64_t twin_gap;
};

KERNEL_INLINE void *column_address(const void *first, int64_t column_step, int64_t i) {
    return moved_by(first, i * column_step);
}

// One element in every lane.
KERNEL_INLINE vf vf_load_one(int format, const void *from) {
    if (format == FORMAT_F32 || format == FORMAT_BF16)
        return vf_splat(format_load(format, from));
    return vf_splat((double)vf_load(format, from, 1)[0]);
}

KERNEL_INLINE vd vd_load_one(int format, const void *from) {
    return vd_splat(format_load(format, from));
}

KERNEL_INLINE void fetch_run(const void *first, int64_t column_step, int64_t i) {
    prefetch(first, i * column_step, 1, true);
}

// ---- Partial results. `index` counts the sweep's reductions.

// The f64 partial sums of a vector of f32 rows.
struct vw {
    vd low;
    vd high;
};

KERNEL_INLINE struct vw vw_splat(double number) {
    return (struct vw){vd_splat(number), vd_splat(number)};
}

KERNEL_INLINE struct vw vw_dot(vf a, vf b, struct vw partial) {
    return (struct vw){vd_fma(vf_widen_low(a), vf_widen_low(b), partial.low),
                       vd_fma(vf_widen_high(a), vf_widen_high(b), partial.high)};
}

KERNEL_INLINE void *partials_of(const struct patch *patch, int index) {
    return patch->partials +
           index * REDUCTION_ARRAYS * patch->strip->call->room.pitch * (int64_t)sizeof(double);
}

KERNEL_INLINE void *terms_of(const struct patch *patch, int sum) {
    return patch->partials +
           sum * TERM_ARRAYS * patch->strip->call->room.pitch * (int64_t)sizeof(double);
}

// Runs of partial results lie so far apart that whole vectors can be read and written.
KERNEL_INLINE vf vf_partial(const void *partials, int64_t at) {
    return vf_load_f32((const float *)partials + at, VF_LANES);
}

KERNEL_INLINE vd vd_partial(const void *partials, int64_t at) {
    return vd_load_f64((const double *)partials + at, VD_LANES);
}

KERNEL_INLINE struct vw vw_partial(const void *partials, int64_t at) {
    return (struct vw){vd_partial(partials, at), vd_partial(partials, at + VD_LANES)};
}

KERNEL_INLINE void vf_set_partial(void *partials, int64_t at, vf partial) {
    vf_store_f32((float *)partials + at, partial, VF_LANES, false);
}

KERNEL_INLINE void vd_set_partial(void *partials, int64_t at, vd partial) {
    vd_store_f64((double *)partials + at, partial, VD_LANES, false);
}

KERNEL_INLINE void vw_set_partial(void *partials, int64_t at, struct vw partial) {
    vd_set_partial(partials, at, partial.low);
    vd_set_partial(partials, at + VD_LANES, partial.high);
}

typedef void patch_function(const struct patch *patch);

#endif
