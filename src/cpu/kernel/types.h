// The vector types, for the VECTOR_BYTES of an instruction set. They take C's arithmetic operators.
//
// An instruction set's header adds what has no operator: masks and comparisons, select, fma, sqrt,
// minimum and maximum, widening, a few shuffles, rounding to bf16, and loads and stores. Those take
// a count of lanes, and touch no memory beyond it; lanes that are not loaded are 0.
#ifndef TILEROW_CPU_KERNEL_TYPES_H
#define TILEROW_CPU_KERNEL_TYPES_H

#include <stdbool.h>
#include <stdint.h>

// Without optimization, as under a sanitizer, inlining would only compile each helper many times.
#if defined(__OPTIMIZE__)
#define KERNEL_INLINE static inline __attribute__((always_inline, unused))
#else
#define KERNEL_INLINE static inline __attribute__((unused))
#endif
#define KERNEL_OUTLINE static __attribute__((noinline, unused))

typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef double vd __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vf_bits __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vd_bits __attribute__((vector_size(VECTOR_BYTES)));
typedef float vf_half __attribute__((vector_size(VECTOR_BYTES / 2)));

enum { VF_LANES = VECTOR_BYTES / 4, VD_LANES = VECTOR_BYTES / 8 };

#endif
