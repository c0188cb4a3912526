// tilerow plan: an op's tile program for a Tenstorrent chip, described.
#include <stdio.h>

#include "commands/command.h"
#include "fixed_op.h"

static exit_status print_plan(loaded_op op, const double *const *fixed, const options *setup) {
    const tilerow_report_format format = setup->json ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT;
    char *report = NULL;
    const exit_status status = check_library(
        tilerow_op_plan_placed(op.handle, &setup->placement, setup->rank, setup->shape, fixed,
                               op.info->parameter_count, format, &report));
    if (status == EXIT_OK)
        fputs(report, stdout);
    tilerow_free(report);
    return status;
}

static exit_status perform_plan(const options *given) {
    if (!given->rank)
        return report_wrong_call("plan needs the input's shape, such as --shape 1,1,64,1024");
    return with_fixed_op(given, print_plan);
}

const command plan_command = {
    .name = "plan",
    .summary = "plan and verify an op's tile program for a Tenstorrent chip",
    .usage = " OP --shape SHAPE [NAME=NUMBER]... [FLAG]...",
    .details = "Plans OP as a tile program for an input of this shape, and verifies it. Prints\n"
               "the phases, the circular buffers and their lifetimes, the use of L1, the DRAM\n"
               "traffic and an estimate of the instructions. NAME=NUMBER builds a parameter in as\n"
               "that number. With --gradient, it plans OP's gradient. No card is needed.\n",
    .examples =
        "  tilerow plan layer_norm --shape 1,1,64,1024 --layout tile\n"
        "  tilerow plan rms_norm --shape 2048,4096 weight=1 --chip blackhole --json\n"
        "  tilerow plan rms_norm --shape 32,4096 --layout tile --sharding width --cores 8\n",
    .flags = FLAG_SHAPE | PLACEMENT_FLAGS | FLAG_GRADIENT | FLAG_WRT | FLAG_JSON,
    .fewest_words = 1,
    .most_words = SIZE_MAX,
    .perform = perform_plan,
};
