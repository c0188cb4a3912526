// The order of summation. It depends on the width and the instruction set, and on nothing else.
//
// A row is read in blocks of four vectors, each with a partial result of its own. After CHAIN
// blocks the four are paired, then the halves of that vector, and the result is folded into an f64
// total. Last, the totals' lanes are paired, for several rows at once. A narrow row is one chain of
// blocks of two vectors. Either way, a term goes through at most six f32 additions that round.
#ifndef TILEROW_CPU_KERNEL_REDUCE_H
#define TILEROW_CPU_KERNEL_REDUCE_H

#include "cpu/kernel/vector.h"

enum { CHAIN = 4, VF_BLOCK = 4 * VF_LANES, VD_BLOCK = 4 * VD_LANES };
enum { NARROW_BLOCK = 2 * VF_LANES, NARROW_WIDTH = CHAIN * NARROW_BLOCK };

enum combine { COMBINE_ADD, COMBINE_MAXIMUM, COMBINE_MINIMUM };

// Only sums of f64 elements use `error`, for what their additions have rounded away.
struct total {
    vd value;
    vd error;
};

KERNEL_INLINE vf vf_combine(enum combine how, vf a, vf b) {
    if (how == COMBINE_ADD)
        return a + b;
    return how == COMBINE_MAXIMUM ? vf_maximum(a, b) : vf_minimum(a, b);
}

KERNEL_INLINE vd vd_combine(enum combine how, vd a, vd b) {
    if (how == COMBINE_ADD)
        return a + b;
    return how == COMBINE_MAXIMUM ? vd_maximum(a, b) : vd_minimum(a, b);
}

KERNEL_INLINE double identity_of(enum combine how) {
    if (how == COMBINE_ADD)
        return 0;
    return how == COMBINE_MAXIMUM ? -HUGE_VAL : HUGE_VAL;
}

KERNEL_INLINE struct total total_start(enum combine how) {
    return (struct total){vd_splat(identity_of(how)), vd_splat(0)};
}

KERNEL_INLINE vf vf_pair(enum combine how, vf a, vf b, vf c, vf d) {
    return vf_combine(how, vf_combine(how, a, b), vf_combine(how, c, d));
}

KERNEL_INLINE vd vd_pair(enum combine how, vd a, vd b, vd c, vd d) {
    return vd_combine(how, vd_combine(how, a, b), vd_combine(how, c, d));
}

KERNEL_INLINE vd vf_widen_halves(enum combine how, vf partial) {
    return vf_widen_low(vf_combine(how, partial, vf_high_half(partial)));
}

KERNEL_INLINE vd vf_widen_pair(enum combine how, vf a, vf b) {
    return vf_widen_halves(how, vf_combine(how, a, b));
}

KERNEL_INLINE vd vd_widen_pair(enum combine how, vd a, vd b) {
    return vd_combine(how, a, b);
}

// With mask registers this is one instruction.
KERNEL_INLINE vf vf_add_where(vf_mask mask, vf term, vf partial) {
    return VECTOR_BYTES == 64 ? vf_where(mask, partial + term, partial)
                              : partial + vf_where(mask, term, vf_splat(0));
}

// Whether the block from column `first` on may have the column that is in each lane of `label`.
KERNEL_INLINE bool vf_may_have(vf label, int64_t first) {
    return __builtin_expect(fabsf(label[0] - (float)first) < (float)VF_BLOCK, 0);
}

// Adds the first `count` products of a and b to an f64 partial sum. f64 holds each one exactly.
KERNEL_INLINE vd vf_wide_dot(vf a, vf b, vd partial, int count) {
    a = vf_update(vf_splat(0), a, count);
    b = vf_update(vf_splat(0), b, count);
    partial = vd_fma(vf_widen_low(a), vf_widen_low(b), partial);
    return vd_fma(vf_widen_high(a), vf_widen_high(b), partial);
}

KERNEL_INLINE void vf_fold(enum combine how, struct total *total, vf partial) {
    total->value = vd_combine(how, total->value, vf_widen_halves(how, partial));
}

KERNEL_INLINE void vd_fold(enum combine how, struct total *total, vd partial) {
    vd next = vd_combine(how, total->value, partial);
    if (how == COMBINE_ADD) {
        vd added = next - total->value;
        total->error += (total->value - (next - added)) + (partial - added);
    }
    total->value = next;
}

KERNEL_INLINE vd vf_finish(enum combine how, struct total total) {
    (void)how;
    return total.value;
}

// An infinite sum leaves a NaN for its error.
KERNEL_INLINE vd vd_finish(enum combine how, struct total total) {
    if (how != COMBINE_ADD)
        return total.value;
    return vd_where(vd_equal(total.error, total.error), total.value + total.error, total.value);
}

#if !defined(VD_HAS_PAIRS)
KERNEL_INLINE vd vd_first_of_pairs(vd a, vd b, int round) {
    (void)round;
    return vd_even_lanes(a, b);
}

KERNEL_INLINE vd vd_second_of_pairs(vd a, vd b, int round) {
    (void)round;
    return vd_odd_lanes(a, b);
}
#endif

// Lane r of the result is the reduction of rows[r], by the same tree for every r.
KERNEL_INLINE vd pair_lanes(enum combine how, const vd rows[VD_LANES], int count) {
    vd paired[VD_LANES];
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        paired[i] = rows[i];
#pragma GCC unroll 3
    for (int round = 0; 1 << round < VD_LANES; round++, count = (count + 1) / 2) {
#pragma GCC unroll 4
        for (int i = 0; i < count; i += 2) {
            vd a = paired[i];
            vd b = paired[i + 1 < count ? i + 1 : i];
            paired[i / 2] =
                vd_combine(how, vd_first_of_pairs(a, b, round), vd_second_of_pairs(a, b, round));
        }
    }
    return paired[0];
}

// One or two wide rows have code of their own. Any other count is filled up with its first row.
KERNEL_INLINE vd pair_any_lanes(enum combine how, vd rows[VD_LANES], int count) {
    if (count == 1)
        return pair_lanes(how, rows, 1);
    if (count == 2)
        return pair_lanes(how, rows, 2);
    for (int i = count; i < VD_LANES; i++)
        rows[i] = rows[0];
    return pair_lanes(how, rows, VD_LANES);
}

KERNEL_OUTLINE vd sum_of_lanes(vd rows[VD_LANES], int count) {
    return pair_any_lanes(COMBINE_ADD, rows, count);
}

KERNEL_OUTLINE vd maximum_of_lanes(vd rows[VD_LANES], int count) {
    return pair_any_lanes(COMBINE_MAXIMUM, rows, count);
}

KERNEL_OUTLINE vd minimum_of_lanes(vd rows[VD_LANES], int count) {
    return pair_any_lanes(COMBINE_MINIMUM, rows, count);
}

KERNEL_INLINE vd reduce_lanes(enum combine how, vd rows[VD_LANES], int count) {
    // Four rows take fewer instructions than a call does, which would also spill every register.
    if (VD_LANES == 4 && count == VD_LANES)
        return pair_lanes(how, rows, VD_LANES);
    if (how == COMBINE_ADD)
        return sum_of_lanes(rows, count);
    return how == COMBINE_MAXIMUM ? maximum_of_lanes(rows, count) : minimum_of_lanes(rows, count);
}

#endif
