// Which pass fetches what, so that memory is busy during all of them.
//
// The store pass fetches its outputs, and the last pass before it that reads an input fetches the
// next group's rows of that. A wide row would not stay in L1 that long. It is fetched just ahead of
// the first pass, and the next one, unless it is too large for L2, during the store pass.
#ifndef TILEROW_CPU_KERNEL_PREFETCH_H
#define TILEROW_CPU_KERNEL_PREFETCH_H

#include "cpu/kernel/group.h"

enum { INPUT_LEAD_BYTES = 2048, OUTPUT_LEAD_BYTES = 1024 };

// The distance from a block to what it fetches is rows * row_step + bytes.
struct distance {
    int64_t rows;
    int64_t bytes;
};

struct fetching {
    bool is_wide;
    bool outputs_early;
    struct distance into_l1;
    struct distance into_l2;
};

KERNEL_INLINE struct fetching plan_fetching(const struct group *group) {
    const struct kernel_call *call = group->call;
    const struct distance just_ahead = {0, INPUT_LEAD_BYTES};
    const struct distance next_group = {group->count, 0};
    const bool is_wide = call->width > GROUP_ELEMENTS / 2;
    return (struct fetching){.is_wide = is_wide,
                             .outputs_early = call->kept.column_mask && !call->stream,
                             .into_l1 = is_wide ? just_ahead : next_group,
                             .into_l2 = call->width > SEGMENT_WIDTH ? just_ahead : next_group};
}

// A prefetch never faults, so the address need not lie inside the tensor.
KERNEL_INLINE void prefetch(const void *block, size_t size, int64_t distance, bool stops_in_l2) {
#pragma GCC unroll 4
    for (size_t line = 0; line < size; line += CACHE_LINE) {
        if (stops_in_l2)
            __builtin_prefetch(moved_by(block, distance + (int64_t)line), 0, 2);
        else
            __builtin_prefetch(moved_by(block, distance + (int64_t)line), 0, 3);
    }
}

KERNEL_INLINE int64_t in_bytes(struct distance distance, int64_t row_step) {
    return distance.rows * row_step + distance.bytes;
}

KERNEL_INLINE void fetch_in_only_pass(const struct fetching *plan, const void *block, size_t size,
                                      int64_t row_step) {
    prefetch(block, size, in_bytes(plan->into_l1, row_step), false);
}

KERNEL_INLINE void fetch_in_first_pass(const struct fetching *plan, const void *block, size_t size,
                                       int64_t row_step) {
    if (plan->is_wide)
        fetch_in_only_pass(plan, block, size, row_step);
}

KERNEL_INLINE void fetch_in_later_pass(const struct fetching *plan, const void *block, size_t size,
                                       int64_t row_step) {
    prefetch(block, size, in_bytes(plan->into_l2, row_step), true);
}

KERNEL_INLINE void fetch_in_store_pass(const struct fetching *plan, const void *block, size_t size,
                                       int64_t row_step) {
    if (plan->is_wide)
        prefetch(block, size, in_bytes(plan->into_l2, row_step), false);
}

KERNEL_INLINE void fetch_output(bool wanted, const void *block, size_t size) {
    if (__builtin_expect(wanted, 1))
        prefetch(block, size, OUTPUT_LEAD_BYTES, false);
}

#endif
