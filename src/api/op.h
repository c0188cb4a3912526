// An op's handle: its graph, and the kernels that have been found or built for it.
#ifndef TILEROW_API_OP_H
#define TILEROW_API_OP_H

#include "cpu/run/isa.h"
#include "evaluator/evaluator.h"

enum { NOT_BUILT_IN = -1 };

// A user's kernel; or, with no kernel, why there is none.
struct loaded_kernel {
    const struct kernel *kernel;
    void *library;
    char warning[];
};

struct tilerow_op {
    struct arena arena; // not touched once the op is made
    const struct graph *graph;
    int builtin; // its position in the library
    enum variant canonical_variants[VARIANT_COUNT];
    struct evaluator single_evaluator;
    struct evaluator double_evaluator;
    // Set once, without a lock, which fork could leave held. Of two racing builds, one is dropped.
    struct loaded_kernel *_Atomic (*loaded)[VARIANT_COUNT]; // by instruction set and variant
    struct cuda_kernel *_Atomic *cuda_kernels;              // a list, which only grows
};

// The built-in ops that have been used so far. The generator sizes it.
extern tilerow_op *_Atomic builtin_handles[];

// The body of each built-in op's function.
tilerow_status run_builtin(const tilerow_context *context, int builtin,
                           const tilerow_tensor *const *arguments,
                           const tilerow_tensor *const *outputs);

// Gives NULL, and sets `warning`, where a user's kernel cannot be built.
tilerow_status op_find_kernel(const tilerow_op *op, tilerow_isa isa, enum variant variant,
                              const struct kernel **kernel, const char **warning);

// For the calls that give text: checks their `fixed`, and makes a copy for tilerow_free.
tilerow_status op_check_fixed(const tilerow_op *op, const double *const *fixed, size_t fixed_count);
char *copy_for_caller(struct arena *arena, const char *text);

#endif
