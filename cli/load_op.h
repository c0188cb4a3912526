// The OP of a command line: a built-in op's name, FILE.row or FILE.row:NAME.
#ifndef TILEROW_CLI_LOAD_OP_H
#define TILEROW_CLI_LOAD_OP_H

#include "options.h"

typedef struct loaded_op {
    tilerow_op *handle; // for tilerow_op_free
    const tilerow_op_info *info;
} loaded_op;

// On failure there is nothing to free.
exit_status load_op(const char *word, loaded_op *op);

// The same, but with --gradient it gives the op's gradient.
exit_status load_op_or_gradient(const char *word, const options *given, loaded_op *op);

#endif
