// The tensors of one call of an op, whatever its numbers of parameters and results.
#ifndef TILEROW_CLI_OP_CALL_H
#define TILEROW_CLI_OP_CALL_H

#include "load_op.h"
#include "row_axes.h"

typedef struct op_call {
    loaded_op op;
    row_axes axes; // at first, the last
    tilerow_tensor *arguments;
    tilerow_tensor *outputs;
    const tilerow_tensor **argument_list; // NULL for a parameter that takes its default
    const tilerow_tensor **output_list;
} op_call;

op_call op_call_create(loaded_op op);
void op_call_free(op_call *call);

// Marks a parameter as given, and returns its tensor, to be filled in.
tilerow_tensor *op_call_argument(op_call *call, size_t parameter);

// Runs the op, and passes on its warning.
tilerow_status op_call_run(const op_call *call, const tilerow_context *context);

// A dense tensor, with no data yet, of the shape that a kind has beside an input of `shape`.
tilerow_tensor layout_of_kind(tilerow_kind kind, tilerow_dtype dtype, int rank,
                              const int64_t *shape, const row_axes *axes);

#endif
