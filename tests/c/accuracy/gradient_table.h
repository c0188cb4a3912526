// The table of accuracy cases for the built-in ops' gradients.
#ifndef TESTS_ACCURACY_GRADIENT_TABLE_H
#define TESTS_ACCURACY_GRADIENT_TABLE_H

#include "table.h"

// Checks the cases whose tensors have this type on each back end, and prints each op's worst error.
void check_gradient_table(tilerow_dtype type, const back_end *back_ends, size_t count);

#endif
