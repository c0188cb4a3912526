// The op that column sums are tested on. The tests share it, since each kernel costs a compile.
#ifndef TESTS_TALLY_H
#define TESTS_TALLY_H

#include "gradients.h"

// Its results: x over its RMS, the column sums of that and of y, and the sum of all of y.
enum { NORMALIZED, NORMALIZED_SUMS, Y_SUMS, Y_TOTAL };

// A call with noise in x and y. The second of every three rows of x is so large that it is redone.
op_call tally_call(tilerow_dtype type, int64_t rows, int64_t width);

#endif
