// tilerow list: the built-in ops.
#include <stdio.h>

#include "commands/command.h"
#include "load_op.h"

static exit_status perform_list(const options *given) {
    (void)given;
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        loaded_op op;
        const exit_status status = load_op(tilerow_builtin_name(i), &op);
        if (status != EXIT_OK)
            return status;
        printf("%s\n    %s\n", op.info->signature, op.info->doc);
    }
    return EXIT_OK;
}

const command list_command = {
    .name = "list",
    .summary = "show the built-in ops",
    .usage = "",
    .details = "Shows each built-in op's signature, and what it does.\n",
    .examples = "  tilerow list\n",
    .perform = perform_list,
};
