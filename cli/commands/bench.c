// tilerow bench: an op's speed beside that of memory.
#include <stdio.h>
#include <stdlib.h>

#include "allocate.h"
#include "commands/command.h"
#include "formats/json.h"
#include "timing/race.h"
#include "workload.h"

static const double seconds_for_one_op = 1.0;
static const double seconds_for_each_of_all = 0.3;

typedef struct measurement {
    loaded_op op;
    tilerow_isa isa;
    size_t bytes;
    race_result speed;
} measurement;

static bool run_workload(void *load) {
    return op_call_run(&((workload *)load)->call, NULL) == TILEROW_OK;
}

static exit_status measure(measurement *taken, const options *setup, double seconds) {
    workload load;
    exit_status status = workload_create(&load, taken->op, setup->dtype, setup->rank, setup->shape);
    if (status == EXIT_OK) {
        load.yardstick.threads = setup->threads;
        const contender op = {run_workload, &load, load.bytes};
        const char *failure = race(&op, &load.yardstick, seconds, &taken->speed);
        if (failure)
            status = report_failure("%s", failure);
        taken->isa = tilerow_last_isa();
        taken->bytes = load.bytes;
    }
    workload_free(&load);
    return status;
}

static int name_columns(const options *setup) {
    return setup->gradient ? 31 : 22;
}

static void print_heading(const options *setup) {
    printf("%s ", tilerow_dtype_name(setup->dtype));
    json_write_integers(stdout, setup->shape, setup->rank);
    printf(" on %d thread%s\n\n", setup->threads, setup->threads == 1 ? "" : "s");
    printf("%-*s %-12s %12s %8s   %-8s %8s %7s\n", name_columns(setup), "op", "isa", "time", "GB/s",
           "baseline", "GB/s", "ratio");
}

static void print_row(const options *setup, const measurement *taken) {
    const race_result *speed = &taken->speed;
    const bool brief = speed->seconds < 1e-3;
    printf("%-*s %-12s %9.2f %s %8.2f   %-8s %8.2f %7.2f\n", name_columns(setup),
           taken->op.info->name, tilerow_isa_name(taken->isa), speed->seconds * (brief ? 1e6 : 1e3),
           brief ? "us" : "ms", speed->gb_per_second, speed->baseline_name,
           speed->baseline_gb_per_second, speed->ratio);
    fflush(stdout);
}

static void print_json(const options *setup, const measurement *taken, size_t count) {
    printf("{\n  \"dtype\": \"%s\",\n  \"shape\": ", tilerow_dtype_name(setup->dtype));
    json_write_integers(stdout, setup->shape, setup->rank);
    printf(",\n  \"threads\": %d,\n  \"results\": [\n", setup->threads);
    for (size_t i = 0; i < count; i++) {
        const race_result *speed = &taken[i].speed;
        printf("    {\"op\": ");
        json_write_string(stdout, taken[i].op.info->name);
        printf(", \"isa\": \"%s\", \"bytes\": %zu, \"seconds\": %.6g, \"gb_per_second\": %.6g, "
               "\"baseline\": \"%s\", \"ratio\": %.6g}%s\n",
               tilerow_isa_name(taken[i].isa), taken[i].bytes, speed->seconds, speed->gb_per_second,
               speed->baseline_name, speed->ratio, i + 1 < count ? "," : "");
    }
    printf("  ]\n}\n");
}

static exit_status bench_op(const char *word, const options *setup, bool is_first,
                            measurement *taken) {
    exit_status status = load_op_or_gradient(word, setup, &taken->op);
    if (status != EXIT_OK)
        return status;
    status =
        measure(taken, setup, setup->word_count ? seconds_for_one_op : seconds_for_each_of_all);
    if (status != EXIT_OK || setup->json)
        return status;
    if (is_first)
        print_heading(setup);
    print_row(setup, taken);
    return EXIT_OK;
}

static options with_defaults(options setup) {
    if (!setup.dtype)
        setup.dtype = TILEROW_F32;
    if (!setup.threads)
        setup.threads = 1;
    if (!setup.rank) {
        setup.rank = 2;
        setup.shape[0] = 2048;
        setup.shape[1] = 1024;
    }
    return setup;
}

static exit_status perform_bench(const options *given) {
    const options setup = with_defaults(*given);
    size_t count = 1;
    while (!setup.word_count && tilerow_builtin_name(count))
        count++;
    measurement *taken = allocate(count, sizeof *taken);

    exit_status status = check_library(tilerow_context_set_threads(NULL, setup.threads));
    for (size_t i = 0; i < count && status == EXIT_OK; i++)
        status = bench_op(setup.word_count ? setup.words[0] : tilerow_builtin_name(i), &setup,
                          i == 0, &taken[i]);
    if (status == EXIT_OK && setup.json)
        print_json(&setup, taken, count);

    for (size_t i = 0; i < count; i++)
        tilerow_op_free(taken[i].op.handle);
    free(taken);
    return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "time an op, or every built-in one, beside memcpy",
    .usage = " [OP] [--shape SHAPE] [--dtype TYPE] [--threads N] [FLAG]...",
    .details = "Times OP, or every built-in op, on made-up data, taking turns with a baseline on\n"
               "the same memory and as many threads. The baseline is memcpy, or a plain read for\n"
               "an op with no full result. The ratio is the op's GB/s over the baseline's.\n"
               "The defaults are a shape of 2048,1024 and one thread. With --gradient, it times\n"
               "the backward pass alone.\n",
    .examples = "  tilerow bench\n"
                "  tilerow bench layer_norm --shape 8192,4096\n"
                "  tilerow bench my_op.row --dtype bf16 --threads 4 --json\n"
                "  tilerow bench rms_norm --gradient\n",
    .flags = FLAG_SHAPE | FLAG_DTYPE | FLAG_THREADS | FLAG_GRADIENT | FLAG_WRT | FLAG_JSON,
    .most_words = 1,
    .perform = perform_bench,
};
