// A call of an op as one value, so that a test can copy it, change one thing, and run it again.
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "tensors.h"

enum { MOST_TENSORS = 16 };

typedef struct op_call {
    const tilerow_op *op;
    const tilerow_op_info *info;
    tilerow_tensor arguments[MOST_TENSORS]; // one that is all zero is left out
    tilerow_tensor outputs[MOST_TENSORS];
} op_call;

const tilerow_op *builtin(const char *name);

// The last op of the text. It lasts until its scope closes.
const tilerow_op *compile(const char *text);

// A call on x alone, with new outputs of x's type, or of i64 for an index.
op_call new_call(const tilerow_op *op, tilerow_tensor x);

// An i64 for each row of x: its first column, its last, or any.
tilerow_tensor new_labels(tilerow_tensor x);

// A call with seeded values in every parameter that is not a scalar. The second of every three
// rows of x is as large as its type allows, so that the path for rows that overflow runs too.
op_call sample_call(const tilerow_op *op, tilerow_dtype type, int64_t rows, int64_t width);

// The same arguments, with new dense outputs.
op_call with_new_outputs(op_call call);

// The parameter of that name, or NULL.
tilerow_tensor *argument(op_call *call, const char *name);
bool is_given(const tilerow_tensor *tensor);

// Whether the second parameter is full, and is no incoming gradient.
bool has_second_row(const op_call *call);

// The per-column parameter that is named `weight`, or NULL.
tilerow_tensor *column_weight(op_call *call);

tilerow_status run(const tilerow_context *context, const op_call *call);
tilerow_status run_along(const tilerow_context *context, const op_call *call, int axis);

// Runs a built-in op on x alone, and gives its first result.
tilerow_tensor result_of(const tilerow_context *context, const char *name, tilerow_tensor x);

// Calls `check` with a sample call of each built-in op in each type, which has already been run.
typedef void (*call_check)(tilerow_context *context, const op_call *done);
void for_each_builtin(tilerow_context *context, int64_t rows, int64_t width, call_check check);

// The same for one op and one type.
void for_builtin(tilerow_context *context, const char *name, tilerow_dtype type, int64_t rows,
                 int64_t width, call_check check);

// Runs `call`, and checks that it gives the bits that are in the outputs of `done`.
#define CHECK_SAME_RESULTS(context, call, done) \
    check_same_results(__FILE__, __LINE__, (context), (call), (done))
bool check_same_results(const char *file, int line, const tilerow_context *context, op_call call,
                        const op_call *done);

tilerow_isa isa_of(const tilerow_context *context);
int threads_of(const tilerow_context *context);

// The last op on this thread ran as the context asked, and did not fall back to the evaluator.
#define CHECK_RAN_AS_ASKED(context) \
    (CHECK_EQUAL(tilerow_last_isa(), isa_of(context)), CHECK_TEXT(tilerow_last_warning(), ""))

#endif
