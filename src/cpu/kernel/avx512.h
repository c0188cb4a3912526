// AVX-512 (F, BW, DQ and VL), with the native bf16 conversion if it is enabled.
#ifndef TILEROW_CPU_KERNEL_AVX512_H
#define TILEROW_CPU_KERNEL_AVX512_H

#include <immintrin.h>

typedef __mmask16 vf_mask;
typedef __mmask8 vd_mask;

KERNEL_INLINE vf_mask vf_less(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

KERNEL_INLINE vf_mask vf_less_equal(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

KERNEL_INLINE vf_mask vf_equal(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

KERNEL_INLINE vf_mask vf_not_equal(vf a, vf b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ);
}

KERNEL_INLINE vf_mask vf_first_lanes(int count) {
    return (vf_mask)_bzhi_u32(~0U, (unsigned)count);
}

KERNEL_INLINE vf vf_where(vf_mask mask, vf a, vf b) {
    return _mm512_mask_blend_ps(mask, b, a);
}

KERNEL_INLINE vf vf_fma(vf a, vf b, vf c) {
    return _mm512_fmadd_ps(a, b, c);
}

KERNEL_INLINE vf vf_sqrt(vf a) {
    return _mm512_sqrt_ps(a);
}

// The instruction passes on a NaN in b alone, so one in a is masked off.
KERNEL_INLINE vf vf_maximum(vf a, vf b) {
    return _mm512_mask_max_ps(a, vf_equal(a, a), a, b);
}

KERNEL_INLINE vf vf_minimum(vf a, vf b) {
    return _mm512_mask_min_ps(a, vf_equal(a, a), a, b);
}

KERNEL_INLINE vd_mask vd_less(vd a, vd b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
}

KERNEL_INLINE vd_mask vd_less_equal(vd a, vd b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
}

KERNEL_INLINE vd_mask vd_equal(vd a, vd b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
}

KERNEL_INLINE vd_mask vd_not_equal(vd a, vd b) {
    return _mm512_cmp_pd_mask(a, b, _CMP_NEQ_UQ);
}

KERNEL_INLINE vd_mask vd_first_lanes(int count) {
    return (vd_mask)_bzhi_u32(~0U, (unsigned)count);
}

KERNEL_INLINE vd vd_where(vd_mask mask, vd a, vd b) {
    return _mm512_mask_blend_pd(mask, b, a);
}

KERNEL_INLINE vd vd_fma(vd a, vd b, vd c) {
    return _mm512_fmadd_pd(a, b, c);
}

KERNEL_INLINE vd vd_sqrt(vd a) {
    return _mm512_sqrt_pd(a);
}

KERNEL_INLINE vd vd_maximum(vd a, vd b) {
    return _mm512_mask_max_pd(a, vd_equal(a, a), a, b);
}

KERNEL_INLINE vd vd_minimum(vd a, vd b) {
    return _mm512_mask_min_pd(a, vd_equal(a, a), a, b);
}

KERNEL_INLINE unsigned vd_mask_bits(vd_mask mask) {
    return mask;
}

KERNEL_INLINE vd vf_widen_low(vf a) {
    return _mm512_cvtps_pd(_mm512_castps512_ps256(a));
}

KERNEL_INLINE vd vf_widen_high(vf a) {
    return _mm512_cvtps_pd(_mm512_extractf32x8_ps(a, 1));
}

KERNEL_INLINE vd vd_widen(vf_half a) {
    return _mm512_cvtps_pd(a);
}

KERNEL_INLINE vd vd_even_lanes(vd a, vd b) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
}

KERNEL_INLINE vd vd_odd_lanes(vd a, vd b) {
    return _mm512_permutex2var_pd(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
}

// A masked access costs about what a test of the count would, so only a known count skips the mask.
KERNEL_INLINE bool is_whole(int count, int lanes) {
    return __builtin_constant_p(count) && count == lanes;
}

KERNEL_INLINE vf vf_load_f32(const void *from, int count) {
    if (is_whole(count, VF_LANES))
        return _mm512_loadu_ps(from);
    return _mm512_maskz_loadu_ps(vf_first_lanes(count), from);
}

KERNEL_INLINE void vf_store_f32(void *to, vf value, int count, bool stream) {
    if (stream)
        _mm512_stream_ps(to, value);
    else if (is_whole(count, VF_LANES))
        _mm512_storeu_ps(to, value);
    else
        _mm512_mask_storeu_ps(to, vf_first_lanes(count), value);
}

KERNEL_INLINE vd vd_load_f64(const void *from, int count) {
    if (is_whole(count, VD_LANES))
        return _mm512_loadu_pd(from);
    return _mm512_maskz_loadu_pd(vd_first_lanes(count), from);
}

KERNEL_INLINE void vd_store_f64(void *to, vd value, int count, bool stream) {
    if (stream)
        _mm512_stream_pd(to, value);
    else if (is_whole(count, VD_LANES))
        _mm512_storeu_pd(to, value);
    else
        _mm512_mask_storeu_pd(to, vd_first_lanes(count), value);
}

KERNEL_INLINE __m256i load_halves(const void *from, int count) {
    if (is_whole(count, VF_LANES))
        return _mm256_loadu_si256(from);
    return _mm256_maskz_loadu_epi16(vf_first_lanes(count), from);
}

KERNEL_INLINE void store_halves(void *to, __m256i halves, int count, bool stream) {
    if (stream)
        _mm256_stream_si256(to, halves);
    else if (is_whole(count, VF_LANES))
        _mm256_storeu_si256(to, halves);
    else
        _mm256_mask_storeu_epi16(to, vf_first_lanes(count), halves);
}

KERNEL_INLINE vf vf_load_bf16(const void *from, int count) {
    return (vf)((vf_bits)_mm512_cvtepu16_epi32(load_halves(from, count)) << 16);
}

KERNEL_INLINE vf vf_load_f16(const void *from, int count) {
    return _mm512_cvtph_ps(load_halves(from, count));
}

KERNEL_INLINE void vf_store_bf16(void *to, vf value, int count, bool stream) {
#if defined(__AVX512BF16__)
    store_halves(to, (__m256i)_mm512_cvtneps_pbh(value), count, stream);
#else
    vf_bits bits = (vf_bits)value;
    __m512i rounded = _mm512_mask_add_epi32(_mm512_set1_epi32(0x7fc00000), vf_equal(value, value),
                                            (__m512i)(bits + 0x7fff), (__m512i)(bits >> 16 & 1));
    store_halves(to, _mm512_cvtepi32_epi16((__m512i)((vf_bits)rounded >> 16)), count, stream);
#endif
}

KERNEL_INLINE void vf_store_f16(void *to, vf value, int count, bool stream) {
    store_halves(to, _mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT), count,
                 stream);
}

KERNEL_INLINE void finish_streaming(void) {
    _mm_sfence();
}

#endif
