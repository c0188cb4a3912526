// Calls along several axes, and their twins: the same rows, laid out densely in a matrix.
#ifndef TESTS_AXES_H
#define TESTS_AXES_H

#include "gradients.h"

// `axes` has a digit for each axis of the rows, in rising order. `order` has one for each axis of
// the tensors, from the coarsest in memory to the finest.
typedef struct axes_case {
    const char *axes;
    const char *order;
    int64_t shape[TILEROW_MAX_RANK];
} axes_case;

// A tensor of the shape that a kind has in this case. A full one is in the case's order.
tilerow_tensor new_of_case(const axes_case *each, tilerow_kind kind, tilerow_dtype type);

// A call with seeded values in every parameter that is not a scalar.
op_call call_of_case(const axes_case *each, const tilerow_op *op, tilerow_dtype type);

// The twin of a call, with copies of its arguments as they are now. It has been run.
op_call run_twin(const tilerow_context *context, const axes_case *each, const op_call *call);

void check_same_as_twin(const axes_case *each, const op_call *call, const op_call *twin);

tilerow_status run_along_axes(const tilerow_context *context, const op_call *call, const int *axes,
                              size_t count);
#define AXES(...) (const int[]){__VA_ARGS__}, COUNT(((const int[]){__VA_ARGS__}))

tilerow_status run_case(const tilerow_context *context, const axes_case *each, const op_call *call);

#endif
