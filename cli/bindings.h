// The NAME=VALUE words of a command line, matched to an op's parameters.
#ifndef TILEROW_CLI_BINDINGS_H
#define TILEROW_CLI_BINDINGS_H

#include <stdbool.h>

#include "report.h"

typedef struct binding {
    const char *value; // NULL for a parameter that was not given
    bool is_number;    // otherwise the value names a file
    double number;
} binding;

// Fills in `bindings`, which has an element for each parameter, from INPUT [NAME=VALUE]... The
// words must give every parameter that has no default.
exit_status bind_call(const tilerow_op_info *info, const char *const *words, size_t word_count,
                      binding *bindings);

// The same for words that build parameters into a kernel, and so must be numbers. `fixed` has an
// element for each parameter too, which is pointed at its binding's number or left alone.
exit_status bind_fixed(const tilerow_op_info *info, const char *const *words, size_t word_count,
                       binding *bindings, const double **fixed);

#endif
