// The one table of accuracy cases, which every back end must pass.
#ifndef TESTS_ACCURACY_TABLE_H
#define TESTS_ACCURACY_TABLE_H

#include "support/calls.h"

typedef struct back_end {
    const char *name;

    // Runs a call whose tensors are dense and in host memory. An output may be one of the inputs.
    tilerow_status (*run)(const void *state, const op_call *call);
    const void *state;

    bool is_slow;         // it is spared most of the longest rows
    const char *only_ops; // NULL: every op
} back_end;

// The usual part takes seconds. The long part repeats its largest cases with every op and row.
typedef enum table_part { USUAL_PART, LONG_PART } table_part;

// Checks the cases whose x has this type on each back end, and prints each op's worst error.
void check_accuracy_table(table_part part, tilerow_dtype type, const back_end *back_ends,
                          size_t count);

#endif
