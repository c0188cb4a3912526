// AVX2, with FMA and F16C.
#ifndef TILEROW_CPU_KERNEL_AVX2_H
#define TILEROW_CPU_KERNEL_AVX2_H

#include <immintrin.h>

KERNEL_INLINE vf vf_fma(vf a, vf b, vf c) {
    return _mm256_fmadd_ps(a, b, c);
}

KERNEL_INLINE vf vf_sqrt(vf a) {
    return _mm256_sqrt_ps(a);
}

// The instruction passes on a NaN in b alone. For one in a, the mask's ones are a NaN too.
KERNEL_INLINE vf vf_maximum(vf a, vf b) {
    return _mm256_or_ps(_mm256_max_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

KERNEL_INLINE vf vf_minimum(vf a, vf b) {
    return _mm256_or_ps(_mm256_min_ps(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q));
}

KERNEL_INLINE vd vd_fma(vd a, vd b, vd c) {
    return _mm256_fmadd_pd(a, b, c);
}

KERNEL_INLINE vd vd_sqrt(vd a) {
    return _mm256_sqrt_pd(a);
}

KERNEL_INLINE vd vd_maximum(vd a, vd b) {
    return _mm256_or_pd(_mm256_max_pd(a, b), _mm256_cmp_pd(a, a, _CMP_UNORD_Q));
}

KERNEL_INLINE vd vd_minimum(vd a, vd b) {
    return _mm256_or_pd(_mm256_min_pd(a, b), _mm256_cmp_pd(a, a, _CMP_UNORD_Q));
}

KERNEL_INLINE bool vf_any(vf_mask mask) {
    return _mm256_movemask_ps((vf)mask) != 0;
}

KERNEL_INLINE unsigned vd_mask_bits(vd_mask mask) {
    return (unsigned)_mm256_movemask_pd((vd)mask);
}

KERNEL_INLINE vd vf_widen_low(vf a) {
    return _mm256_cvtps_pd(_mm256_castps256_ps128(a));
}

KERNEL_INLINE vd vf_widen_high(vf a) {
    return _mm256_cvtps_pd(_mm256_extractf128_ps(a, 1));
}

KERNEL_INLINE vf vf_high_half(vf a) {
    return _mm256_permute2f128_ps(a, a, 0x11);
}

KERNEL_INLINE vf vf_even_lanes(vf a, vf b) {
    vf mixed = _mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
    return (vf)_mm256_permute4x64_pd((vd)mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

KERNEL_INLINE vf vf_odd_lanes(vf a, vf b) {
    vf mixed = _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
    return (vf)_mm256_permute4x64_pd((vd)mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

KERNEL_INLINE vf vf_interleave_low(vf a, vf b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
}

KERNEL_INLINE vf vf_interleave_high(vf a, vf b) {
    return _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

KERNEL_INLINE vd vd_widen(vf_half a) {
    return _mm256_cvtps_pd(a);
}

KERNEL_INLINE vd vd_even_lanes(vd a, vd b) {
    return _mm256_permute4x64_pd(_mm256_unpacklo_pd(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

KERNEL_INLINE vd vd_odd_lanes(vd a, vd b) {
    return _mm256_permute4x64_pd(_mm256_unpackhi_pd(a, b), _MM_SHUFFLE(3, 1, 2, 0));
}

// For reduce.h: the same pairs as those two give, but only the second round crosses the halves.
#define VD_HAS_PAIRS
KERNEL_INLINE vd vd_first_of_pairs(vd a, vd b, int round) {
    return round == 0 ? _mm256_unpacklo_pd(a, b) : _mm256_permute2f128_pd(a, b, 0x20);
}

KERNEL_INLINE vd vd_second_of_pairs(vd a, vd b, int round) {
    return round == 0 ? _mm256_unpackhi_pd(a, b) : _mm256_permute2f128_pd(a, b, 0x31);
}

KERNEL_INLINE vf vf_load_f32(const void *from, int count) {
    if (count == VF_LANES)
        return _mm256_loadu_ps(from);
    return _mm256_maskload_ps(from, (__m256i)vf_first_lanes(count));
}

// AMD's CPUs take over forty steps for a masked store.
KERNEL_INLINE void store_first_lanes(char *to, vf value, int count) {
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        __builtin_memcpy(to, &rest, 16);
        rest = _mm256_extractf128_ps(value, 1);
        to += 16;
    }
    if (count & 2) {
        __builtin_memcpy(to, &rest, 8);
        rest = _mm_movehl_ps(rest, rest);
        to += 8;
    }
    if (count & 1)
        __builtin_memcpy(to, &rest, 4);
}

KERNEL_INLINE void vf_store_f32(void *to, vf value, int count, bool stream) {
    if (__builtin_expect(stream, 0))
        _mm256_stream_ps(to, value);
    else if (count == VF_LANES)
        _mm256_storeu_ps(to, value);
    else
        store_first_lanes(to, value, count);
}

KERNEL_INLINE vd vd_load_f64(const void *from, int count) {
    if (count == VD_LANES)
        return _mm256_loadu_pd(from);
    return _mm256_maskload_pd(from, (__m256i)vd_first_lanes(count));
}

KERNEL_INLINE void vd_store_f64(void *to, vd value, int count, bool stream) {
    if (__builtin_expect(stream, 0))
        _mm256_stream_pd(to, value);
    else if (count == VD_LANES)
        _mm256_storeu_pd(to, value);
    else
        _mm256_maskstore_pd(to, (__m256i)vd_first_lanes(count), value);
}

// Masks come no finer than 32 bits, so 16-bit elements go in pairs, and the last one by itself.
KERNEL_INLINE __m128i first_pairs(int count) {
    return _mm256_castsi256_si128((__m256i)vf_first_lanes(count / 2));
}

KERNEL_INLINE __m128i load_halves(const void *from, int count) {
    if (count == VF_LANES)
        return _mm_loadu_si128(from);
    int16_t last;
    __builtin_memcpy(&last, (const char *)from + 2 * (int64_t)(count - 1), sizeof last);
    __m128i at_last =
        _mm_cmpeq_epi16(_mm_setr_epi16(1, 2, 3, 4, 5, 6, 7, 8), _mm_set1_epi16((int16_t)count));
    return _mm_blendv_epi8(_mm_maskload_epi32(from, first_pairs(count)), _mm_set1_epi16(last),
                           at_last);
}

KERNEL_INLINE void store_halves(void *to, __m128i halves, int count, bool stream) {
    if (__builtin_expect(stream, 0)) {
        _mm_stream_si128(to, halves);
    } else if (count == VF_LANES) {
        _mm_storeu_si128(to, halves);
    } else {
        int64_t last = 2 * (int64_t)(count - 1);
        _mm_maskstore_epi32(to, first_pairs(count), halves);
        __builtin_memcpy((char *)to + last, (const char *)&halves + last, 2);
    }
}

KERNEL_INLINE vf vf_load_bf16(const void *from, int count) {
    return (vf)((vf_bits)_mm256_cvtepu16_epi32(load_halves(from, count)) << 16);
}

KERNEL_INLINE vf vf_load_f16(const void *from, int count) {
    return _mm256_cvtph_ps(load_halves(from, count));
}

#define VF_HAS_BYTES
KERNEL_INLINE vf_bits vf_load_bytes(const void *from, int count) {
    int64_t bytes = 0;
    __builtin_memcpy(&bytes, from, (size_t)count);
    return (vf_bits)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes));
}

KERNEL_INLINE void vf_store_bytes(void *to, vf_bits lanes, int count) {
    const __m256i fours = _mm256_shuffle_epi8((__m256i)lanes, _mm256_set1_epi32(0x0c080400));
    const int64_t bytes = _mm_cvtsi128_si64(
        _mm_unpacklo_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1)));
    __builtin_memcpy(to, &bytes, (size_t)count);
}

// Rounds in 16-bit lanes. Saturation, signed and then unsigned, keeps a NaN of all ones a NaN.
KERNEL_INLINE vf_bits bf16_pairs(vf even, vf odd) {
    __m256i kept = _mm256_blend_epi16((__m256i)((vf_bits)even >> 16), (__m256i)odd, 0xaa);
    __m256i lost = _mm256_blend_epi16((__m256i)even, (__m256i)((vf_bits)odd << 16), 0xaa);
    __m256i last = kept & _mm256_set1_epi16(1);
    // The sum's seventeenth bit, which an average keeps.
    __m256i up = _mm256_srli_epi16(_mm256_avg_epu16(lost | last, _mm256_set1_epi16(0x7ffe)), 15);
    return (vf_bits)_mm256_max_epu16(kept, _mm256_adds_epi16(kept, up));
}

KERNEL_INLINE void vf_store_bf16(void *to, vf value, int count) {
    vf quiet = (vf)((vf_bits)value | ((vf_bits)vf_not_equal(value, value) & 0x400000));
    __m256i words = (__m256i)(bf16_pairs(quiet, quiet) >> 16);
    __m128i halves =
        _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    store_halves(to, halves, count, false);
}

KERNEL_INLINE void vf_store_f16(void *to, vf value, int count, bool stream) {
    store_halves(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT), count, stream);
}

// See math_f32.h. The last two bits of `rounded` count quarters, and pick a root of two. The table
// has each root's mantissa less those two bits, which the shift leaves there.
#define VF_HAS_QUARTER_POWERS
KERNEL_INLINE vf vf_quarter_power(vf rounded) {
    const __m256i roots = _mm256_setr_epi32(0, -0x7c810, -0xafb0d, -0x8bb03, //
                                            0, -0x7c810, -0xafb0d, -0x8bb03);
    return (vf)((vf_bits)_mm256_permutevar_ps((vf)roots, (__m256i)rounded) +
                ((vf_bits)rounded << 21));
}

// It passes on a NaN in x alone.
KERNEL_INLINE vf vf_at_least(vf x, vf least) {
    return _mm256_max_ps(least, x);
}

KERNEL_INLINE void finish_streaming(void) {
    _mm_sfence();
}

#endif
