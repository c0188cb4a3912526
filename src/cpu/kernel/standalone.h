// What a kernel needs to be built and run without the library.
#ifndef TILEROW_CPU_KERNEL_STANDALONE_H
#define TILEROW_CPU_KERNEL_STANDALONE_H

// Every fused multiply-add is written out, and the compiler is to make no others.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#pragma clang fp reassociate(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "-ffast-math and its parts would undo this kernel's accuracy"
#endif

#include "cpu/kernel/driver.h"

enum { STANDALONE_KEPT_BYTES = 32768 };

KERNEL_INLINE void run_standalone(const struct kernel *kernel, int64_t rows, int64_t width,
                                  const struct operand *inputs, const struct operand *outputs) {
    vd kept[STANDALONE_KEPT_BYTES / sizeof(vd)];
    struct kernel_call call = {.rows = rows, .width = width, .inputs = inputs, .outputs = outputs};
    call.kept =
        kept_in_scratch(kernel, width, kept, kept_bytes(kernel, width) <= STANDALONE_KEPT_BYTES);
    if (width > 0)
        kernel->run(&call);
}

#endif
