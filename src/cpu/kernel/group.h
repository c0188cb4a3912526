// A group of rows, and how a kernel reaches their elements and per-row values.
//
// Rows go through the passes in groups, so that the per-row arithmetic between two passes is done
// for a whole group at once, with a row in each lane of a few f64 vectors.
#ifndef TILEROW_CPU_KERNEL_GROUP_H
#define TILEROW_CPU_KERNEL_GROUP_H

#include "cpu/kernel/call.h"
#include "cpu/kernel/casts.h"
#include "cpu/kernel/reduce.h"

enum { GROUP_VECTORS = GROUP_ROWS / VD_LANES };

typedef vd group_values[GROUP_VECTORS];
typedef uint32_t row_set; // a bit for each row of a group

// The first member of a kernel's own struct, which adds the per-row values that passes read.
struct group {
    const struct kernel_call *call;
    int64_t first;
    int count;
    bool to_l2;       // whether rows are fetched only that far, as prefetch.h says
    bool backwards;   // the order of the next pass over segments
    row_set rejected; // those that a guard has sent to be redone
};

KERNEL_INLINE int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

// Whether the call is so small that its tensors are likely to be in a cache already.
KERNEL_INLINE bool is_in_cache(const struct kernel_call *call) {
    return call->elements < 1 << 20;
}

// The loops of narrow rows have no time for the choice, and the widest rows do not fit.
KERNEL_INLINE bool may_fetch_to_l2(const struct kernel_call *call) {
    return call->prefers_l2 && !is_in_cache(call) && call->width > NARROW_WIDTH &&
           call->width <= 1 << 18;
}

// Small groups mix loads and stores finely, which memory likes, and leave room in L1 for the next
// group. A cache, or fetching to L2, needs neither. But per-row arithmetic takes as long for one
// row as for several, so a group of few rows may be twice as large. `column_bytes` is what a row
// has in each column, over all full tensors.
KERNEL_INLINE int group_size(const struct group *group, int column_bytes) {
    const struct kernel_call *call = group->call;
    enum { GROUP_BYTES = 16 << 10, FEW_ROWS = 8 };
    const int bytes = GROUP_BYTES << (is_in_cache(call) || group->to_l2);
    const int elements = (int)smaller(GROUP_ELEMENTS, bytes / column_bytes);
    if (call->width > elements / 2)
        return 1;
    const int size = elements / (int)call->width;
    return size < 2 * FEW_ROWS ? (int)smaller(size, FEW_ROWS)
                               : (int)smaller(size / 2, GROUP_ROWS) & -FEW_ROWS;
}

KERNEL_INLINE int rows_in_vector(const struct group *group, int v) {
    return (int)smaller(VD_LANES, group->count - v * VD_LANES);
}

KERNEL_INLINE row_set all_rows(const struct group *group) {
    return UINT32_MAX >> (GROUP_ROWS - group->count);
}

KERNEL_INLINE bool is_rejected(const struct group *group, int row) {
    return group->rejected >> row & 1;
}

KERNEL_INLINE void vf_set_rows(void *rows, vf_half values) {
    memcpy(rows, &values, sizeof values);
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
    return format_load(format,
                       (const char *)row_address(operand, row) + column * operand->column_step);
}

KERNEL_INLINE void store_element(const struct operand *operand, int format, int64_t row,
                                 int64_t column, double value) {
    format_store(format, (char *)row_address(operand, row) + column * operand->column_step, value);
}

KERNEL_OUTLINE double load_row_value(const struct operand *operand, int64_t row) {
    return format_load(operand->format, row_address(operand, row));
}

KERNEL_OUTLINE void store_row_value(const struct operand *operand, int64_t row, double value) {
    format_store(operand->format, row_address(operand, row), value);
}

KERNEL_OUTLINE vd load_row_values(const struct operand *operand, const struct group *group, int v) {
    const int64_t first = group->first + (int64_t)v * VD_LANES;
    if (operand->format == FORMAT_F64 && operand->row_step == sizeof(double))
        return vd_load_f64(row_address(operand, first), rows_in_vector(group, v));
    if (operand->row_step == 0)
        return vd_splat(format_load(operand->format, operand->data));
    vd values = vd_splat(0);
    for (int row = 0; row < rows_in_vector(group, v); row++)
        values[row] = format_load(operand->format, row_address(operand, first + row));
    return values;
}

// Cuts to f32's 24 bits, and sets the last if anything was lost. Rounding that to 16 bits gives
// what rounding the whole value would, down to f32's smallest normal number.
KERNEL_INLINE vd vd_rounded_to_odd(vd values) {
    const uint64_t lost = (1U << 29) - 1;
    const vd_bits bits = (vd_bits)values;
    return (vd)((bits | ((bits & lost) + lost)) & ~lost);
}

KERNEL_INLINE vf rounded_to_odd(vd values) {
    vf singles = vf_splat(0);
    vf_set_rows(&singles, vd_to_single(vd_rounded_to_odd(values)));
    return singles;
}

KERNEL_INLINE void store_lanes(char *to, int format, vd values) {
    if (format == FORMAT_F32)
        vf_set_rows(to, vd_to_single(values));
    else if (format == FORMAT_F64)
        vd_set_rows(to, values);
    else if (format == FORMAT_BF16)
        vf_store_bf16(to, rounded_to_odd(values), VD_LANES);
    else if (format == FORMAT_F16)
        vf_store_f16(to, rounded_to_odd(values), VD_LANES, false);
    else
        vd_store_each(format, to, values, VD_LANES);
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
        for (int64_t i = 0; i < size && !is_rejected(group, v * VD_LANES + row); i++)
            first[row * operand->row_step + i] = lanes[row * size + i];
}

#endif
