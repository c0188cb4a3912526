// A patch is the part of a strip that one call of a sweep's function goes over.
#ifndef TILEROW_CPU_KERNEL_LANES_PATCH_H
#define TILEROW_CPU_KERNEL_LANES_PATCH_H

#include "cpu/kernel/lanes/strip.h"

// It has some runs, each of `count` positions from row `first` on. At each position, a chain of
// steps starts in the run's column, and goes `step_gap` columns further until `end`.
struct patch {
    const struct strip *strip;
    int first;
    int count;
    int runs;
    int64_t column;
    int64_t run_gap;
    int64_t step_gap;
    int64_t end;
    // If it fetches, each step fetches its rows in the column `lead` further on, as far as L2.
    bool fetches;
    int64_t lead;
    int64_t last_lead; // for the last run
    // The first run's results start at element `first_partial`, and each other run's `partial_gap`
    // elements later. In the store pass, these are each column's terms of the sums across rows.
    char *partials;
    int64_t first_partial;
    int64_t partial_gap;
    bool continues; // whether chains go on from what is there
    // A wide sum takes a run and its twin in turn. The twin's column and results lie this far on.
    int64_t twin_gap;
    int64_t twin_partial_gap;
};

typedef void patch_function(const struct patch *patch);

// The CPU's own fetching does better on what the last cache is likely to hold.
KERNEL_INLINE bool gains_by_fetching(const struct kernel_call *call) {
    return call->elements > 1 << 22;
}

KERNEL_INLINE bool is_whole_chain(int64_t columns, int64_t step_gap) {
    return columns > (CHAIN - 1) * step_gap && columns <= CHAIN * step_gap;
}

// ---- Elements

KERNEL_INLINE void *column_address(const void *first, int64_t column_step, int64_t i) {
    return moved_by(first, i * column_step);
}

// From any format but f64. f32 holds all the others exactly, except for the long integers.
KERNEL_INLINE vd vd_load(int format, const void *from, int count) {
    if (format == FORMAT_I64) {
        typedef int64_t longs __attribute__((vector_size(VECTOR_BYTES)));
        return __builtin_convertvector((longs)vd_load_f64(from, count), vd);
    }
    if (format != FORMAT_I32)
        return vf_widen_low(vf_load(format, from, count));
    typedef int32_t wholes __attribute__((vector_size(VECTOR_BYTES / 2)));
    const vf bits = vf_load_f32(from, count);
    wholes low;
    memcpy(&low, &bits, sizeof low);
    return __builtin_convertvector(low, vd);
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

// For the step at column i, `offset` bytes into its run.
KERNEL_INLINE void fetch_for_step(const void *first, int64_t column_step, int64_t i,
                                  int64_t offset) {
    if (offset % CACHE_LINE == 0)
        prefetch(first, i * column_step + offset, 1, true);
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

#endif
