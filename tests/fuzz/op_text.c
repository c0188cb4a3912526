// Op text is either refused with its place, or goes through every target.
#include "fuzz.h"

#include "api/op.h"
#include "cpu/emit/emit.h"

#include <math.h>
#include <string.h>

enum { ROWS = 3, WIDEST = 100 };

// The choices that the text does not make follow from its hash, so that a find repeats.
static uint64_t choices;

static size_t choose(size_t count) {
    choices = choices * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(choices >> 33) % count;
}

// A target may say that an op is beyond it. Any other failure, such as a tile program that the
// verifier or the model rejects, is a fault of the compiler.
static void expect_done_or_beyond(tilerow_status status) {
    const bool is_beyond =
        status == TILEROW_ERROR_UNSUPPORTED && !strstr(tilerow_last_error(), "is unsound");
    if (status != TILEROW_OK && !is_beyond)
        fprintf(stderr, "%s\n", tilerow_last_error());
    EXPECT(status == TILEROW_OK || is_beyond);
}

// Each tensor has an allocation of its exact size, for AddressSanitizer to guard.
static tilerow_tensor new_tensor(tilerow_kind kind, int64_t width) {
    static const float values[] = {0, 1, -1, 0.5F, 3, -7.25F, 1e-40F, 3e38F, INFINITY, NAN};
    const int64_t shape[] = {kind & TILEROW_PER_ROW ? ROWS : 1,
                             kind & TILEROW_PER_COLUMN ? width : 1};
    const size_t count = (size_t)(shape[0] * shape[1]);
    float *data = malloc(count * sizeof *data);
    EXPECT(data);
    for (size_t i = 0; i < count; i++)
        data[i] = values[choose(COUNT(values))];
    const int rank = kind & TILEROW_PER_ROW ? 2 : kind == TILEROW_PER_COLUMN;
    return tilerow_dense(data, TILEROW_F32, rank, shape + 2 - rank);
}

static void evaluate_and_simulate(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype) {
    const tilerow_op_info *info = op->graph->info;
    const size_t inputs = info->parameter_count;
    const int64_t width = 1 + (int64_t)choose(WIDEST);
    tilerow_tensor tensors[MAX_PARAMETERS + MAX_RESULTS];
    const tilerow_tensor *given[MAX_PARAMETERS + MAX_RESULTS];
    for (size_t i = 0; i < inputs + info->result_count; i++) {
        tensors[i] = new_tensor(
            i < inputs ? info->parameters[i]->kind : info->results[i - inputs]->kind, width);
        given[i] = i < inputs && info->parameters[i]->has_default && choose(2) ? NULL : &tensors[i];
    }
    EXPECT(tilerow_context_set_isa(NULL, TILEROW_ISA_EVALUATOR) == TILEROW_OK);
    EXPECT(tilerow_op_run(NULL, op, given, inputs, given + inputs, info->result_count) ==
           TILEROW_OK);

    char *report = NULL;
    char *trace = NULL;
    expect_done_or_beyond(tilerow_op_simulate(
        op, chip, dtype, choices, given, inputs, given + inputs, info->result_count,
        choose(2) ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT, &report, choose(4) ? NULL : &trace));
    tilerow_free(report);
    tilerow_free(trace);
    for (size_t i = 0; i < inputs + info->result_count; i++)
        free(tensors[i].data);
}

static void emit_and_plan(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype) {
    static const tilerow_target targets[] = {TILEROW_TARGET_C, TILEROW_TARGET_CUDA,
                                             TILEROW_TARGET_OPENCL};
    static const double numbers[] = {0, 1, -0.0, 2, 0.5, 1e300, INFINITY, NAN};
    static const int64_t widths[] = {1, 32, 33, 300, 12000, 40000};
    const size_t count = op->graph->info->parameter_count;
    const double *fixed[MAX_PARAMETERS] = {NULL};
    for (size_t i = 1; i < count; i++)
        fixed[i] = choose(4) ? NULL : &numbers[choose(COUNT(numbers))];
    for (size_t i = 0; i < COUNT(targets); i++) {
        char *text = NULL;
        expect_done_or_beyond(tilerow_op_emit(
            op, targets[i], (tilerow_dtype)(TILEROW_F32 + choose(4)), fixed, count, &text));
        tilerow_free(text);
    }
    char *stage = NULL;
    EXPECT(tilerow_op_emit_stage(op, (tilerow_stage)(TILEROW_STAGE_GRAPH + choose(4)),
                                 targets[choose(COUNT(targets))], TILEROW_F32, fixed, count,
                                 &stage) == TILEROW_OK);
    tilerow_free(stage);
    char *report = NULL;
    // The verifier's time grows with the width, so the last two are rare.
    const int64_t shape[] = {(int64_t)choose(5000),
                             widths[choose(COUNT(widths) - (choose(8) ? 2 : 0))]};
    expect_done_or_beyond(tilerow_op_plan(op, chip, dtype, 2, shape, fixed, count,
                                          choose(2) ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT,
                                          &report));
    tilerow_free(report);
}

// The kernel that a run would hand to the C compiler, which is too slow to start from here.
static void emit_for_a_run(struct arena *arena, void *op) {
    const struct graph *graph = ((const tilerow_op *)op)->totals.rows;
    const struct kernel_types types = variant_types(graph, (enum variant)choose(VARIANT_COUNT));
    EXPECT(*emit_loadable_file(arena, graph, &types, choose(2)));
}

static void check_file(void *unused, const char *path, const char *text) {
    (void)unused;
    EXPECT(*path && (strlen(text) > 0 || strcmp(path, "py.typed") == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tilerow_op *op = NULL;
    const tilerow_status status = tilerow_op_compile((const char *)data, size, "fuzz", NULL, &op);
    if (status != TILEROW_OK) {
        EXPECT(status == TILEROW_ERROR_SOURCE && strncmp(tilerow_last_error(), "fuzz:", 5) == 0);
        return 0;
    }
    choices = 0;
    for (size_t i = 0; i < size; i++)
        choices = choices * 31 + data[i];
    const tilerow_chip chip = choose(2) ? TILEROW_WORMHOLE : TILEROW_BLACKHOLE;
    const tilerow_dtype dtype = choose(2) ? TILEROW_BF16 : TILEROW_F32;

    struct arena arena = {0};
    expect_done_or_beyond(arena_run(&arena, emit_for_a_run, op));
    arena_free(&arena);
    emit_and_plan(op, chip, dtype);
    evaluate_and_simulate(op, chip, dtype);
    // A package verifies ten launches, which takes longer than all the rest.
    if (choose(32) == 0)
        expect_done_or_beyond(tilerow_op_generate_ttnn(op, chip, check_file, NULL));
    tilerow_op_free(op);
    return 0;
}
