// NEON, on little-endian AArch64. It has neither masked nor streaming loads and stores.
#ifndef TILEROW_CPU_KERNEL_NEON_H
#define TILEROW_CPU_KERNEL_NEON_H

#include <arm_neon.h>

KERNEL_INLINE vf vf_fma(vf a, vf b, vf c) {
    return vfmaq_f32(c, a, b);
}

KERNEL_INLINE vf vf_sqrt(vf a) {
    return vsqrtq_f32(a);
}

// FMAX and FMIN pass on a NaN from either side.
KERNEL_INLINE vf vf_maximum(vf a, vf b) {
    return vmaxq_f32(a, b);
}

KERNEL_INLINE vf vf_minimum(vf a, vf b) {
    return vminq_f32(a, b);
}

KERNEL_INLINE vd vd_fma(vd a, vd b, vd c) {
    return vfmaq_f64(c, a, b);
}

KERNEL_INLINE vd vd_sqrt(vd a) {
    return vsqrtq_f64(a);
}

KERNEL_INLINE vd vd_maximum(vd a, vd b) {
    return vmaxq_f64(a, b);
}

KERNEL_INLINE vd vd_minimum(vd a, vd b) {
    return vminq_f64(a, b);
}

KERNEL_INLINE bool vf_any(vf_mask mask) {
    return vmaxvq_u32((uint32x4_t)mask) != 0;
}

KERNEL_INLINE unsigned vd_mask_bits(vd_mask mask) {
    return (unsigned)vaddvq_s64(mask & (vd_mask){1, 2});
}

KERNEL_INLINE vd vf_widen_low(vf a) {
    return vcvt_f64_f32(vget_low_f32(a));
}

KERNEL_INLINE vd vf_widen_high(vf a) {
    return vcvt_high_f64_f32(a);
}

KERNEL_INLINE vf vf_high_half(vf a) {
    return vcombine_f32(vget_high_f32(a), vget_high_f32(a));
}

KERNEL_INLINE vf vf_even_lanes(vf a, vf b) {
    return vuzp1q_f32(a, b);
}

KERNEL_INLINE vf vf_odd_lanes(vf a, vf b) {
    return vuzp2q_f32(a, b);
}

KERNEL_INLINE vf vf_interleave_low(vf a, vf b) {
    return vzip1q_f32(a, b);
}

KERNEL_INLINE vf vf_interleave_high(vf a, vf b) {
    return vzip2q_f32(a, b);
}

KERNEL_INLINE vd vd_widen(vf_half a) {
    return vcvt_f64_f32(a);
}

KERNEL_INLINE vd vd_even_lanes(vd a, vd b) {
    return vuzp1q_f64(a, b);
}

KERNEL_INLINE vd vd_odd_lanes(vd a, vd b) {
    return vuzp2q_f64(a, b);
}

// The first `size` bytes of a word: 0, 2, 4, 6 or 8. Each copy has a fixed size, and so is one
// instruction at any alignment.
KERNEL_INLINE uint64_t load_word(const char *from, int size) {
    uint64_t word = 0;
    uint16_t last = 0;
    if (size == 8)
        __builtin_memcpy(&word, from, 8);
    if (size & 4)
        __builtin_memcpy(&word, from, 4);
    if (size & 2)
        __builtin_memcpy(&last, from + (size & 4), 2);
    return word | (uint64_t)last << 8 * (size & 4);
}

KERNEL_INLINE void store_word(char *to, uint64_t word, int size) {
    uint16_t last = (uint16_t)(word >> 8 * (size & 4));
    if (size == 8)
        __builtin_memcpy(to, &word, 8);
    if (size & 4)
        __builtin_memcpy(to, &word, 4);
    if (size & 2)
        __builtin_memcpy(to + (size & 4), &last, 2);
}

// The first `size` bytes of a vector: 0, 4, 8, 12 or 16.
KERNEL_INLINE vd_bits load_bytes(const void *from, int size) {
    if (size == VECTOR_BYTES)
        return (vd_bits)vld1q_u8(from);
    if (size & 8)
        return (vd_bits){load_word(from, 8), load_word((const char *)from + 8, size & 4)};
    return (vd_bits){load_word(from, size & 4), 0};
}

KERNEL_INLINE void store_bytes(void *to, vd_bits words, int size) {
    if (size == VECTOR_BYTES) {
        vst1q_u8(to, (uint8x16_t)words);
    } else if (size & 8) {
        store_word(to, words[0], 8);
        store_word((char *)to + 8, words[1], size & 4);
    } else {
        store_word(to, words[0], size & 4);
    }
}

KERNEL_INLINE vf vf_load_f32(const void *from, int count) {
    return (vf)load_bytes(from, 4 * count);
}

KERNEL_INLINE void vf_store_f32(void *to, vf value, int count, bool stream) {
    (void)stream;
    store_bytes(to, (vd_bits)value, 4 * count);
}

KERNEL_INLINE vd vd_load_f64(const void *from, int count) {
    return (vd)load_bytes(from, 8 * count);
}

KERNEL_INLINE void vd_store_f64(void *to, vd value, int count, bool stream) {
    (void)stream;
    store_bytes(to, (vd_bits)value, 8 * count);
}

KERNEL_INLINE uint16x4_t load_halves(const void *from, int count) {
    return vcreate_u16(load_word(from, 2 * count));
}

KERNEL_INLINE void store_halves(void *to, uint16x4_t halves, int count) {
    store_word(to, vget_lane_u64(vreinterpret_u64_u16(halves), 0), 2 * count);
}

KERNEL_INLINE vf vf_load_bf16(const void *from, int count) {
    return (vf)vshll_n_u16(load_halves(from, count), 16);
}

KERNEL_INLINE vf vf_load_f16(const void *from, int count) {
    return vcvt_f32_f16(vreinterpret_f16_u16(load_halves(from, count)));
}

KERNEL_INLINE vf_bits bf16_pairs(vf even, vf odd) {
    return vsriq_n_u32(rounded_to_bf16(odd), rounded_to_bf16(even), 16);
}

KERNEL_INLINE void vf_store_bf16(void *to, vf value, int count) {
    store_halves(to, vshrn_n_u32(rounded_to_bf16(value), 16), count);
}

KERNEL_INLINE void vf_store_f16(void *to, vf value, int count, bool stream) {
    (void)stream;
    store_halves(to, vreinterpret_u16_f16(vcvt_f16_f32(value)), count);
}

KERNEL_INLINE void finish_streaming(void) {
}

#endif
