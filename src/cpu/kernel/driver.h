// The part of every kernel that does not depend on the op: how rows are grouped, split and reached.
//
// Rows go through the passes in groups, so that the per-row arithmetic between two passes is done
// for a whole group at once, with a row in each lane of a few f64 vectors.
#ifndef TILEROW_CPU_KERNEL_DRIVER_H
#define TILEROW_CPU_KERNEL_DRIVER_H

#include "cpu/kernel/call.h"
#include "cpu/kernel/dealing.h"
#include "cpu/kernel/reduce.h"
#include "cpu/kernel/scalar.h"

enum {
    MAX_SEGMENTS = 64,
    SEGMENT_ALIGNMENT = 1024,
    PREFETCH_BYTES = 2048,
    // In a narrower row, an extra partial vector costs more than aligned stores save.
    LEAST_ALIGNED_WIDTH = 256
};

enum { GROUP_VECTORS = GROUP_ROWS / VD_LANES };

typedef vd group_values[GROUP_VECTORS];
typedef uint32_t row_set; // a bit for each row of a group

// The first member of a kernel's own struct, which adds the per-row values that passes read.
struct group {
    const struct kernel_call *call;
    int64_t first;
    int count;
    row_set rejected; // those that a guard has sent to be redone
};

// Runs over some columns of a group's rows, and gives the totals of each of its reductions.
typedef void pass_function(const struct group *group, int64_t begin, int64_t end,
                           group_values *totals);

KERNEL_INLINE int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

KERNEL_INLINE int group_size(const struct kernel_call *call) {
    if (call->width > GROUP_ELEMENTS / 2)
        return 1;
    const int size = (int)smaller(GROUP_ROWS, GROUP_ELEMENTS / (int)call->width);
    return size > VD_LANES ? size & -VD_LANES : size;
}

KERNEL_INLINE int rows_in_vector(const struct group *group, int v) {
    return (int)smaller(VD_LANES, group->count - v * VD_LANES);
}

KERNEL_INLINE row_set all_rows(const struct group *group) {
    return UINT32_MAX >> (GROUP_ROWS - group->count);
}

KERNEL_INLINE row_set rows_where(vd_mask mask, int v) {
    return vd_mask_bits(mask) << v * VD_LANES;
}

KERNEL_INLINE bool is_rejected(const struct group *group, int row) {
    return group->rejected >> row & 1;
}

KERNEL_INLINE void vf_set_rows(void *rows, vd values) {
    vf_half singles = vd_to_single(values);
    memcpy(rows, &singles, sizeof singles);
}

KERNEL_INLINE void vd_set_rows(void *rows, vd values) {
    memcpy(rows, &values, sizeof values);
}

KERNEL_INLINE void *row_address(const struct operand *operand, int64_t row) {
    return operand->data + row * operand->row_step;
}

// Past the last row, the address need not lie in any object.
KERNEL_INLINE void *moved_by(const void *address, int64_t bytes) {
    return (void *)((uintptr_t)address + (uintptr_t)bytes);
}

KERNEL_INLINE double load_element(const struct operand *operand, int format, int64_t row,
                                  int64_t column) {
    int64_t offset = (column & operand->column_mask) * format_size(format);
    return format_load(format, (const char *)row_address(operand, row) + offset);
}

KERNEL_INLINE void store_element(const struct operand *operand, int format, int64_t row,
                                 int64_t column, double value) {
    format_store(format, (char *)row_address(operand, row) + column * format_size(format), value);
}

KERNEL_OUTLINE double load_row_value(const struct operand *operand, int64_t row) {
    return format_load(operand->format, row_address(operand, row));
}

KERNEL_OUTLINE void store_row_value(const struct operand *operand, int64_t row, double value) {
    format_store(operand->format, row_address(operand, row), value);
}

KERNEL_OUTLINE vd load_row_values(const struct operand *operand, const struct group *group, int v) {
    const int64_t first = group->first + (int64_t)v * VD_LANES;
    vd values = vd_splat(0);
    for (int row = 0; row < rows_in_vector(group, v); row++)
        values[row] = format_load(operand->format, row_address(operand, first + row));
    return values;
}

// Cuts to f32's 24 bits, and sets the last if anything was lost. Rounding that to 16 bits gives what
// rounding the whole value would.
KERNEL_INLINE vf rounded_to_odd(vd values) {
    const uint64_t lost = (1U << 29) - 1;
    const vd_bits bits = (vd_bits)values;
    vf singles = vf_splat(0);
    vf_set_rows(&singles, (vd)((bits | ((bits & lost) + lost)) & ~lost));
    return singles;
}

KERNEL_INLINE void store_lanes(char *to, int format, vd values) {
    if (format == FORMAT_F32)
        vf_set_rows(to, values);
    else if (format == FORMAT_F64)
        vd_set_rows(to, values);
    else if (format == FORMAT_BF16)
        vf_store_bf16(to, rounded_to_odd(values), VD_LANES);
    else
        vf_store_f16(to, rounded_to_odd(values), VD_LANES, false);
}

KERNEL_OUTLINE void store_row_values(const struct operand *operand, const struct group *group,
                                     int v, vd values) {
    const int64_t size = format_size(operand->format);
    const int count = rows_in_vector(group, v);
    char *first = row_address(operand, group->first + (int64_t)v * VD_LANES);
    char lanes[sizeof values];
    const bool is_dense = operand->row_step == size && count == VD_LANES && !group->rejected;
    store_lanes(is_dense ? first : lanes, operand->format, values);
    for (int row = 0; !is_dense && row < count; row++)
        for (int64_t i = 0; i < size && !is_rejected(group, v * VD_LANES + row); i += 2)
            memcpy(first + row * operand->row_step + i, lanes + row * size + i, 2);
}

// How far ahead a pass should fetch an input. The pass that brings a row in from memory runs a
// little ahead of itself; the last, which finds its row in cache, fetches the next group's.
KERNEL_INLINE int64_t prefetch_distance(const struct group *group, const struct operand *operand,
                                        bool row_is_cached) {
    bool next_group = row_is_cached && group->call->width <= SEGMENT_WIDTH;
    return next_group ? group->count * operand->row_step : PREFETCH_BYTES;
}

// A prefetch never faults, so the address need not lie inside the tensor.
KERNEL_INLINE void prefetch(const void *row, int64_t column, int64_t distance, size_t count,
                            size_t element_size) {
    uintptr_t address = (uintptr_t)row + (uintptr_t)column * element_size + (uintptr_t)distance;
#pragma GCC unroll 4
    for (size_t line = 0; line < count * element_size; line += CACHE_LINE)
        __builtin_prefetch((const void *)(address + line), 0, 3);
}

// The elements before a row's first whole cache line.
KERNEL_INLINE int64_t lead_in(const void *address, size_t element_size) {
    return (int64_t)(-(uintptr_t)address % CACHE_LINE / element_size);
}

KERNEL_INLINE bool can_stream(const struct group *group, const void *address) {
    return group->call->stream && (uintptr_t)address % CACHE_LINE == 0;
}

struct segments {
    const struct group *group;
    pass_function *pass;
    int64_t width; // of each but the last
    int reduction_count;
    double *totals; // [segment][reduction]
};

KERNEL_OUTLINE void run_segment(void *argument, size_t index) {
    const struct segments *segments = argument;
    const struct kernel_call *call = segments->group->call;
    int64_t begin = (int64_t)index * segments->width;
    group_values totals[segments->reduction_count + 1];
    segments->pass(segments->group, begin, smaller(begin + segments->width, call->width), totals);
    for (int i = 0; i < segments->reduction_count; i++)
        segments->totals[(int)index * segments->reduction_count + i] = totals[i][0][0];
    if (call->stream && call->share)
        finish_streaming();
}

// A row this wide is alone in its group.
KERNEL_OUTLINE void run_segments(const struct group *group, pass_function *pass,
                                 const enum combine *how, int reduction_count, group_values *totals) {
    const struct kernel_call *call = group->call;
    double partial[MAX_SEGMENTS * reduction_count + 1];
    int64_t width = (call->width / MAX_SEGMENTS / SEGMENT_ALIGNMENT + 1) * SEGMENT_ALIGNMENT;
    struct segments segments = {group, pass, width > SEGMENT_WIDTH ? width : SEGMENT_WIDTH,
                                reduction_count, partial};
    int count = (int)((call->width - 1) / segments.width + 1);
    if (call->share)
        call->share(call->threads, (size_t)count, run_segment, &segments);
    for (int i = 0; !call->share && i < count; i++)
        run_segment(&segments, (size_t)i);

    for (int gap = 1; gap < count; gap *= 2) {
        for (int left = 0; left + gap < count; left += 2 * gap) {
            double *a = &partial[left * reduction_count];
            const double *b = &partial[(left + gap) * reduction_count];
            for (int i = 0; i < reduction_count; i++)
                a[i] = vd_combine(how[i], vd_splat(a[i]), vd_splat(b[i]))[0];
        }
    }
    for (int i = 0; i < reduction_count; i++)
        totals[i][0] = vd_splat(partial[i]);
}

KERNEL_INLINE void run_pass(const struct group *group, pass_function *pass, const enum combine *how,
                            int reduction_count, group_values *totals) {
    if (group->call->width <= SEGMENT_WIDTH)
        pass(group, 0, group->call->width, totals);
    else
        run_segments(group, pass, how, reduction_count, totals);
}

#endif
