// The words OP [NAME=NUMBER]... of the commands that build parameters into an op.
#ifndef TILEROW_CLI_FIXED_OP_H
#define TILEROW_CLI_FIXED_OP_H

#include "load_op.h"
#include "options.h"

// `fixed` has an element for each parameter: its number, or NULL.
typedef exit_status fixed_op_user(loaded_op op, const double *const *fixed, const options *given);

// Loads the op, reads the numbers, and calls `use`.
exit_status with_fixed_op(const options *given, fixed_op_user *use);

#endif
