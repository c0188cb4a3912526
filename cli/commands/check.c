// tilerow check: the stages, on a generated package as it is now.
#include "commands/command.h"
#include "package/checker.h"
#include "package/manifest.h"

static exit_status perform_check(const options *given) {
    const char *folder = given->words[0];
    manifest found;
    const char *problem = manifest_read(folder, &found);
    text_list_free(&found.hashes);
    if (problem)
        return report_failure("cannot read '%s/" MANIFEST_NAME "': %s\ncheck takes a folder that "
                              "`tilerow new` made",
                              folder, problem);

    check_outcome outcome = {.op = found.op, .chip = found.chip};
    const exit_status status = run_checker(folder, &outcome);
    if (status != EXIT_OK)
        return status;
    if (given->json)
        outcome_print_json(&outcome);
    else
        outcome_print_text(&outcome);
    return outcome_worst(&outcome) == STAGE_PASSED ? EXIT_OK : EXIT_FAILED;
}

const command check_command = {
    .name = "check",
    .summary = "check a TTNN package, on a model of the chip",
    .usage = " DIR [--json]",
    .details =
        "Runs seven stages on the files that are now in DIR, which `tilerow new` made. The\n"
        "last two compile its kernels and run them on a model of the chip. It needs Python\n"
        "3.10 and a C++ compiler, but no card and no ttnn. It runs the code in DIR. The\n"
        "exit status is 0 only if every stage passed.\n"
        "\n"
        "If TT_METAL_SIMULATOR names the library of Tenstorrent's simulator, an eighth stage\n"
        "runs the package on that, under the real ttnn of the Python in TILEROW_PYTHON.\n"
        "\n"
        "Stage 3 builds an op in C++ against the checkout of tt-metal in TT_METAL_HOME. With\n"
        "none it is skipped, and the other stages still run.\n",
    .examples = "  tilerow check layer_norm\n"
                "  CXX=clang++ tilerow check ops/gated_norm --json\n",
    .flags = FLAG_JSON,
    .fewest_words = 1,
    .most_words = 1,
    .perform = perform_check,
};
