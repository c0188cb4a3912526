// Masks for instruction sets without mask registers: vectors whose lanes are all ones or all zeros.
#ifndef TILEROW_CPU_KERNEL_LANE_MASKS_H
#define TILEROW_CPU_KERNEL_LANE_MASKS_H

typedef int32_t vf_mask __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vd_mask __attribute__((vector_size(VECTOR_BYTES)));

KERNEL_INLINE vf_mask vf_less(vf a, vf b) {
    return (vf_mask)(a < b);
}

KERNEL_INLINE vf_mask vf_less_equal(vf a, vf b) {
    return (vf_mask)(a <= b);
}

KERNEL_INLINE vf_mask vf_equal(vf a, vf b) {
    return (vf_mask)(a == b);
}

KERNEL_INLINE vf_mask vf_not_equal(vf a, vf b) {
    return (vf_mask)(a != b);
}

KERNEL_INLINE vf_mask vf_first_lanes(int count) {
    vf_mask lanes = {0};
    for (int lane = 0; lane < VF_LANES; lane++)
        lanes[lane] = lane;
    return (vf_mask)(lanes < count);
}

KERNEL_INLINE vf vf_where(vf_mask mask, vf a, vf b) {
    return (vf)(((vf_mask)a & mask) | ((vf_mask)b & ~mask));
}

// The result is in the upper half of each lane. A NaN becomes the mask's ones.
KERNEL_INLINE vf_bits rounded_to_bf16(vf value) {
    vf_bits bits = (vf_bits)value;
    return (bits + 0x7fff + (bits >> 16 & 1)) | (vf_bits)vf_not_equal(value, value);
}

KERNEL_INLINE vd_mask vd_less(vd a, vd b) {
    return (vd_mask)(a < b);
}

KERNEL_INLINE vd_mask vd_less_equal(vd a, vd b) {
    return (vd_mask)(a <= b);
}

KERNEL_INLINE vd_mask vd_equal(vd a, vd b) {
    return (vd_mask)(a == b);
}

KERNEL_INLINE vd_mask vd_not_equal(vd a, vd b) {
    return (vd_mask)(a != b);
}

KERNEL_INLINE vd_mask vd_first_lanes(int count) {
    vd_mask lanes = {0};
    for (int lane = 0; lane < VD_LANES; lane++)
        lanes[lane] = lane;
    return (vd_mask)(lanes < count);
}

KERNEL_INLINE vd vd_where(vd_mask mask, vd a, vd b) {
    return (vd)(((vd_mask)a & mask) | ((vd_mask)b & ~mask));
}

#endif
