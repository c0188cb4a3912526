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

struct standalone {
    const struct kernel *kernel;
    int64_t rows;
    int64_t width;
    int input_count;
    int count;
    const struct operand *operands; // the inputs, then the outputs
};

KERNEL_OUTLINE void run_standalone_rows(const void *argument, struct sums *sums, int64_t begin,
                                        int64_t end) {
    const struct standalone *whole = argument;
    const struct kernel *kernel = whole->kernel;
    struct operand operands[whole->count];
    for (int i = 0; i < whole->count; i++) {
        operands[i] = whole->operands[i];
        operands[i].data = moved_by(operands[i].data, begin * operands[i].row_step);
    }
    vd kept[STANDALONE_KEPT_BYTES / sizeof(vd)];
    struct kernel_call call = {.rows = end - begin,
                               .width = whole->width,
                               .elements = whole->rows * whole->width,
                               .inputs = operands,
                               .outputs = operands + whole->input_count,
                               .sums = sums};
    call.kept = kept_in_scratch(kernel, call.width, kept,
                                kept_bytes(kernel, call.width) <= STANDALONE_KEPT_BYTES);
    if (call.width > 0)
        kernel->run(&call);
}

KERNEL_INLINE void run_standalone(const struct standalone *whole) {
    run_standalone_rows(whole, NULL, 0, whole->rows);
}

// ---- With sums across rows. The workspace has their partial sums, and then their totals.

KERNEL_INLINE size_t standalone_workspace_bytes(int64_t rows, int64_t width, int sum_count) {
    const int sets = 1 + totals_needed(0, block_count(rows, width));
    return (size_t)(sum_stride(width) * sets * sum_count) * sizeof(double);
}

// `summed` has the position of each sum among the operands.
KERNEL_INLINE void run_standalone_with_sums(const struct standalone *whole, const int *summed,
                                            int sum_count, void *workspace) {
    const int64_t stride = sum_stride(whole->width);
    void *partials[sum_count];
    for (int sum = 0; sum < sum_count; sum++)
        partials[sum] = (double *)workspace + sum * stride;
    struct sums sums = {.count = sum_count,
                        .stride = stride,
                        .totals = (double *)workspace + sum_count * stride,
                        .partials = partials};
    const struct blocks blocks = {
        whole->rows,         whole->width, block_count(whole->rows, whole->width),
        run_standalone_rows, whole,        whole->kernel->drain};
    struct forest forest;
    run_blocks(&blocks, 0, blocks.count, &sums, &forest);
    for (int sum = 0; sum < sum_count; sum++) {
        const struct operand *output = &whole->operands[summed[sum]];
        blocks.drain(&sums, sum, 0, whole->width, output->data, output->format);
    }
}

#endif
