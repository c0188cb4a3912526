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

// Fills in `bindings`, which has an element for each parameter. One that is already filled in
// cannot be given again.
exit_status bind_words(const tilerow_op_info *info, const char *const *words, size_t word_count,
                       binding *bindings);

// The same for the words INPUT [NAME=VALUE]..., which must give every parameter with no default.
exit_status bind_call(const tilerow_op_info *info, const char *const *words, size_t word_count,
                      binding *bindings);

#endif
