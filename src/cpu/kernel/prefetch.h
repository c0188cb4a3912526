// Which pass fetches what, so that memory is busy during all of them.
//
// The store pass fetches its outputs, and the last pass before it that reads an input fetches the
// next group's rows of that. Wide rows would not stay in L1 that long, and have two other ways:
//
// - Split, for an op with one reducing pass and a store pass. Memory is fastest when it reads and
//   writes at once, so both passes fetch both the next row and the outputs: the first pass, which
//   is the shorter, one line for each block, and the store pass the rest.
// - Otherwise a row is fetched just ahead of the first pass, and the next one, unless it is too
//   large for the cache, during a later pass.
//
// A call that is in cache fetches its inputs just ahead too. The next group's rows would only push
// this group's out of L1.
//
// Some CPUs lose by fetching from memory all the way to L1. On those, the next group's rows are
// fetched to L2, wide ones too, and again in the store pass, which is measurably faster than
// either pass alone. The outputs are fetched to L2 as well, and from further ahead.
#ifndef TILEROW_CPU_KERNEL_PREFETCH_H
#define TILEROW_CPU_KERNEL_PREFETCH_H

#include "cpu/kernel/group.h"

enum {
    INPUT_LEAD_BYTES = 2048,
    OUTPUT_LEAD_BYTES = 1024,
    OUTPUT_LEAD_BYTES_TO_L2 = 4096,
    LARGEST_FETCHED_ROW_BYTES = 1 << 20
};

// The block at column i fetches `size` bytes from its row + rows * row_step + start + i * pace.
struct lead {
    int64_t rows;
    int64_t start;
    int64_t pace;
    int64_t size;
};

// For the full tensors whose elements have one size.
struct fetching {
    bool to_l2;
    bool in_first_pass; // whether the first of several reducing passes fetches
    bool in_store_pass; // whether the store pass fetches inputs
    bool streams;
    bool keeps;
    struct lead alone;  // where no other pass reads the input
    struct lead first;  // for the first of two passes
    struct lead second; // for a later one
    struct lead output;
};

// Splitting has code of its own, as a choice in each block would slow the other rows. It gains only
// beyond the cache, and is known to gain only with AVX-512.
KERNEL_INLINE bool splits_fetches(const struct group *group) {
    return VECTOR_BYTES == CACHE_LINE && group->call->width > GROUP_ELEMENTS / 2 &&
           group->call->width <= SEGMENT_WIDTH && !is_in_cache(group->call) && !group->to_l2;
}

// For a pass with a short step. The CPU's own fetching keeps up with a cache, and with a few rows
// that are long enough for it to get going.
KERNEL_INLINE bool needs_no_fetching(const struct group *group) {
    const struct kernel_call *call = group->call;
    return is_in_cache(call) ||
           (call->width > SEGMENT_WIDTH && call->elements <= 1 << 22 && !group->to_l2);
}

KERNEL_INLINE struct fetching plan_fetching(const struct group *group, int64_t element_bytes,
                                            int64_t block, bool splits, bool to_l2) {
    const struct kernel_call *call = group->call;
    const int64_t size = block * element_bytes;
    const struct lead just_ahead = {0, INPUT_LEAD_BYTES, element_bytes, size};
    const struct lead next_group = {group->count, 0, element_bytes, size};
    const bool is_wide = splits || call->width > GROUP_ELEMENTS / 2;
    struct fetching plan = {
        .to_l2 = to_l2,
        .in_first_pass = is_wide && !to_l2,
        .in_store_pass = is_wide || to_l2,
        .streams = call->stream,
        .keeps = call->kept.column_mask != 0,
        .second = call->width * element_bytes > LARGEST_FETCHED_ROW_BYTES ? just_ahead : next_group,
        .output = {0, to_l2 ? OUTPUT_LEAD_BYTES_TO_L2 : OUTPUT_LEAD_BYTES, element_bytes, size}};
    plan.alone = is_wide || is_in_cache(call) ? just_ahead : next_group;
    plan.first = to_l2 ? next_group : plan.alone;
    if (splits) {
        const int64_t pace = CACHE_LINE / block;
        plan.first = (struct lead){1, 0, pace, CACHE_LINE};
        plan.second = (struct lead){1, call->width * pace, element_bytes - pace, size - CACHE_LINE};
        plan.output = plan.second;
        plan.output.rows = 0;
        plan.output.start += OUTPUT_LEAD_BYTES;
    }
    return plan;
}

// A prefetch never faults, so the address need not lie inside the tensor.
KERNEL_INLINE void prefetch(const void *base, int64_t offset, int64_t bytes, bool stops_in_l2) {
#pragma GCC unroll 4
    for (int64_t line = 0; line < bytes; line += CACHE_LINE) {
        if (__builtin_expect(stops_in_l2, 0))
            __builtin_prefetch(moved_by(base, offset + line), 0, 2);
        else
            __builtin_prefetch(moved_by(base, offset + line), 0, 3);
    }
}

// ---- For the block at column i of a row

KERNEL_INLINE void fetch(struct lead lead, const void *row, int64_t i, int64_t row_step,
                         bool stops_in_l2) {
    prefetch(row, lead.rows * row_step + lead.start + i * lead.pace, lead.size, stops_in_l2);
}

KERNEL_INLINE void fetch_in_only_pass(const struct fetching *plan, const void *row, int64_t i,
                                      int64_t row_step) {
    fetch(plan->alone, row, i, row_step, false);
}

KERNEL_INLINE void fetch_before_store_pass(const struct fetching *plan, const void *row, int64_t i,
                                           int64_t row_step) {
    fetch(plan->first, row, i, row_step, plan->to_l2);
}

KERNEL_INLINE void fetch_in_first_pass(const struct fetching *plan, const void *row, int64_t i,
                                       int64_t row_step) {
    if (plan->in_first_pass)
        fetch(plan->first, row, i, row_step, false);
}

KERNEL_INLINE void fetch_in_later_pass(const struct fetching *plan, const void *row, int64_t i,
                                       int64_t row_step) {
    fetch(plan->second, row, i, row_step, true);
}

KERNEL_INLINE void fetch_in_store_pass(const struct fetching *plan, const void *row, int64_t i,
                                       int64_t row_step) {
    if (plan->in_store_pass)
        fetch(plan->second, row, i, row_step, plan->to_l2);
}

// Computing a costly value leaves time to fetch all of an output.
KERNEL_INLINE void fetch_output_early(const struct fetching *plan, const void *row, int64_t i) {
    if (plan->keeps && !plan->streams)
        fetch(plan->output, row, i, 0, plan->to_l2);
}

KERNEL_INLINE void fetch_output_start(const struct fetching *plan, const void *row, int64_t i) {
    if (!plan->streams)
        prefetch(row, OUTPUT_LEAD_BYTES + i * plan->first.pace, plan->first.size, false);
}

KERNEL_INLINE void fetch_output(const struct fetching *plan, const void *row, int64_t i,
                                bool streams) {
    if (__builtin_expect(!streams, 1))
        fetch(plan->output, row, i, 0, plan->to_l2);
}

#endif
