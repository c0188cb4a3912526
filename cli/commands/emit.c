// tilerow emit: an op's kernel as source code.
#include <stdio.h>
#include <string.h>

#include "commands/command.h"
#include "files/staged_file.h"
#include "fixed_op.h"

static exit_status write_text(const char *text, const char *path) {
    if (!path) {
        fputs(text, stdout);
        return EXIT_OK;
    }
    staged_file file;
    exit_status status = staged_file_open(&file, path);
    if (status == EXIT_OK)
        status = staged_file_write(&file, 0, text, strlen(text));
    if (status == EXIT_OK)
        status = staged_files_commit(&file, 1);
    staged_file_close(&file);
    return status;
}

static exit_status emit_fixed(loaded_op op, const double *const *fixed, const options *given) {
    const size_t count = op.info->parameter_count;
    char *text = NULL;
    const tilerow_dtype dtype = given->dtype ? given->dtype : TILEROW_F32;
    const tilerow_target target = given->target ? given->target : TILEROW_TARGET_C;
    exit_status status = check_library(
        given->stage
            ? tilerow_op_emit_stage(op.handle, given->stage, target, dtype, fixed, count, &text)
            : tilerow_op_emit(op.handle, target, dtype, fixed, count, &text));
    if (status == EXIT_OK)
        status = write_text(text, given->outputs[0]);
    tilerow_free(text);
    return status;
}

static exit_status perform_emit(const options *given) {
    if (!given->target && !given->stage)
        return report_wrong_call("emit needs a target: --target c, cuda or opencl; or a --stage");
    if (given->output_count > 1)
        return report_wrong_call("emit writes one file, but -o is given %zu times",
                                 given->output_count);
    return with_fixed_op(given, emit_fixed);
}

const command emit_command = {
    .name = "emit",
    .summary = "write an op's kernel as one self-contained source file",
    .usage = " OP --target TARGET|--stage STAGE [NAME=NUMBER]... [-o FILE] [FLAG]...",
    .details =
        "Writes OP's kernel as a file that needs nothing from tilerow. Its first comment\n"
        "gives the function's signature. NAME=NUMBER builds a parameter in as that number.\n"
        "\n"
        "With --stage, it prints a stage of the compiler instead, and needs no target. The\n"
        "numerics stage lists the rewrites that OP's formula gets.\n"
        "\n"
        "With --gradient, it does either for OP's gradient, whose formula is the graph stage.\n",
    .examples = "  tilerow emit layer_norm --target c -o layer_norm.c\n"
                "  tilerow emit rms_norm --target c --dtype bf16 weight=1 eps=1e-5\n"
                "  tilerow emit softmax --target cuda --dtype bf16 -o softmax.cu\n"
                "  tilerow emit softmax --stage numerics\n"
                "  tilerow emit layer_norm --gradient --stage graph\n",
    .flags = FLAG_TARGET | FLAG_STAGE | FLAG_DTYPE | FLAG_OUTPUT | FLAG_GRADIENT | FLAG_WRT,
    .fewest_words = 1,
    .most_words = SIZE_MAX,
    .perform = perform_emit,
};
