// The rows that accuracy is judged on: ordinary ones, and every kind known to break a row op.
#ifndef TESTS_ACCURACY_ROWS_H
#define TESTS_ACCURACY_ROWS_H

#include "support/calls.h"

// The wider the rows, the fewer kinds there is time for.
typedef enum row_set {
    EVERY_ROW = 0,
    HARD_ROWS = 1 << 0,   // one for each way to fail
    SUMMED_ROWS = 1 << 1, // those whose error would grow with the width
    OFFSET_ROW = 1 << 2,  // one that every type holds
    HUGE_ROW = 1 << 3     // one that overflows, alone so that it touches the guard pages
} row_set;

typedef struct row_batch {
    tilerow_tensor x;
    tilerow_tensor residual; // of the same character as x; the sum stays finite
    tilerow_tensor gappy;    // x, with NaN in some places at two widths of three
    tilerow_tensor weights;  // of the residual's type; never negative, and some are 0
    const char **names;      // of each row
} row_batch;

// The rows of the set that lie within the contract's range for `type`. There may be none.
row_batch make_rows(row_set set, int64_t width, tilerow_dtype type, tilerow_dtype residual_type);

// Gives the call its full tensors. False if it takes only x.
bool give_rows(op_call *call, const row_batch *batch);

#endif
