// How a bf16 kernel reads and writes whole blocks. Their elements are dealt out like cards: of two
// vectors, the first gets the even elements and the second the odd ones. One load then widens into
// both by a shift and a mask, and both are rounded together, with no shuffle either way.
//
// `lane` is where a step's vector would start in its block. A row's edges are not dealt.
#ifndef TILEROW_CPU_KERNEL_DEALING_H
#define TILEROW_CPU_KERNEL_DEALING_H

#include "cpu/kernel/vector.h"

KERNEL_INLINE bool takes_odd(int lane) {
    return lane & VF_LANES;
}

KERNEL_INLINE int pair_start(int lane) {
    return lane & ~VF_LANES;
}

KERNEL_INLINE vf deal_bf16(const uint16_t *block, int lane, int count, bool dealt) {
    if (!dealt)
        return vf_load_bf16(block + lane, count);
    vf_bits both = (vf_bits)vf_load_f32(block + pair_start(lane), VF_LANES);
    return (vf)(takes_odd(lane) ? both & 0xffff0000 : both << 16);
}

KERNEL_INLINE vf deal_f32(const float *block, int lane, int count, bool dealt) {
    if (!dealt)
        return vf_load_f32(block + lane, count);
    vf low = vf_load_f32(block + pair_start(lane), VF_LANES);
    vf high = vf_load_f32(block + pair_start(lane) + VF_LANES, VF_LANES);
    return takes_odd(lane) ? vf_odd_lanes(low, high) : vf_even_lanes(low, high);
}

KERNEL_INLINE vf deal_columns(int64_t block, int lane, bool dealt) {
    if (!dealt)
        return vf_column(block, lane);
    return (2 * vf_column(0, 0) + (float)(pair_start(lane) + takes_odd(lane))) + (float)block;
}

KERNEL_INLINE vf vf_quiet(vf value) {
    return vf_where(vf_equal(value, value), value, vf_splat((double)NAN));
}

// The even elements wait in `even` for the odd ones. No NaN may be a signalling one.
KERNEL_INLINE void collect_bf16(uint16_t *block, int lane, int count, bool dealt, bool stream,
                                vf *even, vf value) {
    if (!dealt)
        vf_store_bf16(block + lane, value, count);
    else if (takes_odd(lane))
        vf_store_f32(block + pair_start(lane), (vf)bf16_pairs(*even, value), VF_LANES, stream);
    else
        *even = value;
}

#endif
