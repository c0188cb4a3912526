// No intrinsics: 16-byte vectors, which gcc and clang map onto whatever the CPU has.
#ifndef TILEROW_CPU_KERNEL_PORTABLE_H
#define TILEROW_CPU_KERNEL_PORTABLE_H

#include "base/formats.h"

// Not fused: without the instruction, that would be a slow library call for each lane.
#define VF_FMA_ROUNDS_TWICE
KERNEL_INLINE vf vf_fma(vf a, vf b, vf c) {
    return a * b + c;
}

KERNEL_INLINE vf vf_sqrt(vf a) {
    for (int lane = 0; lane < VF_LANES; lane++)
        a[lane] = sqrtf(a[lane]);
    return a;
}

KERNEL_INLINE vf vf_maximum(vf a, vf b) {
    return vf_where(vf_less(b, a) | vf_not_equal(a, a), a, b);
}

KERNEL_INLINE vf vf_minimum(vf a, vf b) {
    return vf_where(vf_less(a, b) | vf_not_equal(a, a), a, b);
}

KERNEL_INLINE vd vd_fma(vd a, vd b, vd c) {
    return a * b + c;
}

KERNEL_INLINE vd vd_sqrt(vd a) {
    for (int lane = 0; lane < VD_LANES; lane++)
        a[lane] = sqrt(a[lane]);
    return a;
}

KERNEL_INLINE vd vd_maximum(vd a, vd b) {
    return vd_where(vd_less(b, a) | vd_not_equal(a, a), a, b);
}

KERNEL_INLINE vd vd_minimum(vd a, vd b) {
    return vd_where(vd_less(a, b) | vd_not_equal(a, a), a, b);
}

KERNEL_INLINE bool vf_any(vf_mask mask) {
    return (((vd_mask)mask)[0] | ((vd_mask)mask)[1]) != 0;
}

KERNEL_INLINE unsigned vd_mask_bits(vd_mask mask) {
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
}

KERNEL_INLINE vd vf_widen_low(vf a) {
    return (vd){(double)a[0], (double)a[1]};
}

KERNEL_INLINE vd vf_widen_high(vf a) {
    return (vd){(double)a[2], (double)a[3]};
}

KERNEL_INLINE vf vf_high_half(vf a) {
    return (vf){a[2], a[3], a[2], a[3]};
}

KERNEL_INLINE vf vf_even_lanes(vf a, vf b) {
    return (vf){a[0], a[2], b[0], b[2]};
}

KERNEL_INLINE vf vf_odd_lanes(vf a, vf b) {
    return (vf){a[1], a[3], b[1], b[3]};
}

KERNEL_INLINE vf vf_interleave_low(vf a, vf b) {
    return (vf){a[0], b[0], a[1], b[1]};
}

KERNEL_INLINE vf vf_interleave_high(vf a, vf b) {
    return (vf){a[2], b[2], a[3], b[3]};
}

KERNEL_INLINE vd vd_widen(vf_half a) {
    return (vd){(double)a[0], (double)a[1]};
}

KERNEL_INLINE vd vd_even_lanes(vd a, vd b) {
    return (vd){a[0], b[0]};
}

KERNEL_INLINE vd vd_odd_lanes(vd a, vd b) {
    return (vd){a[1], b[1]};
}

KERNEL_INLINE vf vf_load_f32(const void *from, int count) {
    vf value = {0};
    memcpy(&value, from, (size_t)count * sizeof(float));
    return value;
}

KERNEL_INLINE void vf_store_f32(void *to, vf value, int count, bool stream) {
    (void)stream;
    memcpy(to, &value, (size_t)count * sizeof(float));
}

KERNEL_INLINE vd vd_load_f64(const void *from, int count) {
    vd value = {0};
    memcpy(&value, from, (size_t)count * sizeof(double));
    return value;
}

KERNEL_INLINE void vd_store_f64(void *to, vd value, int count, bool stream) {
    (void)stream;
    memcpy(to, &value, (size_t)count * sizeof(double));
}

typedef uint16_t vf_halves __attribute__((vector_size(VECTOR_BYTES / 2)));

KERNEL_INLINE vf_halves load_halves(const void *from, int count) {
    vf_halves halves = {0};
    memcpy(&halves, from, (size_t)count * sizeof(uint16_t));
    return halves;
}

KERNEL_INLINE vf vf_load_bf16(const void *from, int count) {
    return (vf)(__builtin_convertvector(load_halves(from, count), vf_bits) << 16);
}

KERNEL_OUTLINE vf vf_load_f16(const void *from, int count) {
    vf_halves halves = load_halves(from, count);
    return (vf){f32_from_f16(halves[0]), f32_from_f16(halves[1]), f32_from_f16(halves[2]),
                f32_from_f16(halves[3])};
}

KERNEL_INLINE vf_bits bf16_pairs(vf even, vf odd) {
    return rounded_to_bf16(even) >> 16 | (rounded_to_bf16(odd) & 0xffff0000);
}

KERNEL_INLINE void vf_store_bf16(void *to, vf value, int count) {
    vf_halves halves = __builtin_convertvector(rounded_to_bf16(value) >> 16, vf_halves);
    memcpy(to, &halves, (size_t)count * sizeof(uint16_t));
}

KERNEL_OUTLINE void vf_store_f16(void *to, vf value, int count, bool stream) {
    (void)stream;
    vf_halves halves = {f16_from_f32(value[0]), f16_from_f32(value[1]), f16_from_f32(value[2]),
                        f16_from_f32(value[3])};
    memcpy(to, &halves, (size_t)count * sizeof(uint16_t));
}

KERNEL_INLINE void finish_streaming(void) {
}

#endif
