// Picks an instruction set's header: the one that the build names, else the best that is enabled.
#ifndef TILEROW_CPU_KERNEL_VECTOR_H
#define TILEROW_CPU_KERNEL_VECTOR_H

#include "base/formats.h"

#if !defined(TILEROW_KERNEL_PORTABLE) && !defined(TILEROW_KERNEL_AVX2) && defined(__AVX512F__) && \
    defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__BMI2__)
#define VECTOR_BYTES 64
#elif !defined(TILEROW_KERNEL_PORTABLE) && defined(__AVX2__) && defined(__FMA__) && \
    defined(__F16C__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

// These headers are pasted into one file, each where it is first named, so each is named only once.
#include "cpu/kernel/types.h"
#if VECTOR_BYTES == 64
#include "cpu/kernel/avx512.h"
#else
#include "cpu/kernel/lane_masks.h"
#if VECTOR_BYTES == 32
#include "cpu/kernel/avx2.h"
#elif !defined(TILEROW_KERNEL_PORTABLE) && defined(__AARCH64EL__) && defined(__ARM_NEON)
#include "cpu/kernel/neon.h"
#else
#include "cpu/kernel/portable.h"
#endif
#endif

#include "cpu/kernel/math_f32.h"
#include "cpu/kernel/math_f64.h"

KERNEL_INLINE vf_half vd_to_single(vd value) {
    return __builtin_convertvector(value, vf_half);
}

#endif
