// An op's handle: its graph, and the kernels that have been found or built for it.
#ifndef TILEROW_API_OP_H
#define TILEROW_API_OP_H

#include "cpu/run/kernels.h"
#include "derive/derive.h"
#include "evaluator/evaluator.h"
#include "graph/totals.h"

struct tilerow_op {
    struct arena arena; // not touched once the op is made
    const struct graph *graph;
    struct totals totals;
    bool may_hand_over; // see handover_is_possible
    const bool *counts; // see graph_find_counting_parameters
    // These run `totals.finish`, if there is one.
    struct evaluator finish_evaluator;
    struct cuda_kernels *cuda_finish_kernels;
    // These run `totals.rows`.
    struct evaluator single_evaluator;
    struct evaluator double_evaluator;
    struct cpu_kernels *cpu_kernels;
    struct cuda_kernels *cuda_kernels;
};

// The built-in ops that have been used so far. The generator sizes it.
extern tilerow_op *_Atomic builtin_handles[];

tilerow_status op_find_builtin(int builtin, tilerow_op **op);

// tilerow_op_gradient, with more choices.
tilerow_status op_derive(const tilerow_op *op, const struct gradient_request *request,
                         tilerow_op **gradient);

// One of the two ops of derive/handover.h, for an op that `may_hand_over`. It is
// TILEROW_ERROR_UNSUPPORTED if there is no backward one.
tilerow_status op_hand_over(const tilerow_op *op, enum handover_part part, tilerow_op **made);

// The body of each built-in op's function.
tilerow_status run_builtin(const tilerow_context *context, int builtin,
                           const tilerow_tensor *const *arguments,
                           const tilerow_tensor *const *outputs);

// For the calls that give text: checks their `fixed`, and makes a copy for tilerow_free.
tilerow_status op_check_fixed(const tilerow_op *op, const double *const *fixed, size_t fixed_count);
char *copy_for_caller(struct arena *arena, const char *text);

#endif
