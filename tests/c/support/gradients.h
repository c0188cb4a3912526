// Gradients of ops, and calls whose results may be sums over the rows.
#ifndef TESTS_GRADIENTS_H
#define TESTS_GRADIENTS_H

#include "calls.h"

// By every parameter that is not a scalar. It lasts until its scope closes.
const tilerow_op *gradient_of(const tilerow_op *op);

// The same, by the given NAMES.
const tilerow_op *gradient_by(const tilerow_op *op, const char *const *names, size_t count);
#define NAMES(...) (const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__}))

const tilerow_op_info *info_of(const tilerow_op *op);

// As new_call, for results of all four kinds.
op_call new_call_of_any_kinds(const tilerow_op *op, tilerow_tensor x);

#endif
