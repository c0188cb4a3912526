// Picks an instruction set's header: the one that the build names, else the best that is enabled.
#ifndef TILEROW_CPU_KERNEL_VECTOR_H
#define TILEROW_CPU_KERNEL_VECTOR_H

#include "base/float_formats.h"

#if !defined(TILEROW_KERNEL_PORTABLE) && !defined(TILEROW_KERNEL_AVX2) && defined(__AVX512F__) && \
    defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__BMI2__)
#include "cpu/kernel/avx512.h"
#elif !defined(TILEROW_KERNEL_PORTABLE) && defined(__AVX2__) && defined(__FMA__) && \
    defined(__F16C__)
#include "cpu/kernel/avx2.h"
#else
#include "cpu/kernel/portable.h"
#endif

#include "cpu/kernel/math_f32.h"
#include "cpu/kernel/math_f64.h"

KERNEL_INLINE vf_half vd_to_single(vd value) {
    return __builtin_convertvector(value, vf_half);
}

KERNEL_INLINE vd vd_narrow(vd value) {
    return vd_widen(vd_to_single(value));
}

#endif
