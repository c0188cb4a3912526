// Holds the results of a gradient's call against the reference.
#ifndef TESTS_ACCURACY_GRADIENT_JUDGE_H
#define TESTS_ACCURACY_GRADIENT_JUDGE_H

#include "gradient_reference.h"
#include "judge.h"

// Gives a verdict on each of `count` finished calls, which differ only in their outputs. The bound
// is 2e-6 of the size of the terms, or 2e-14 for f64. A sum over the rows is reported as row -1.
void judge_gradients(const gradient_reference *op, const op_call *calls, size_t count,
                     verdict *verdicts);

#endif
