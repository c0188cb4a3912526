// The public way to the Tensix planner and model.
#include "api/op.h"
#include "base/formats.h"
#include "call/check.h"
#include "tensix/package/package.h"
#include "tensix/plan/plan.h"
#include "tensix/print/report.h"
#include "tensix/verify/verify.h"

#include <inttypes.h>
#include <stdlib.h>

struct request {
    const tilerow_op *op;
    tilerow_chip chip;
    tilerow_dtype dtype;
    tilerow_layout tensor_layout;
    tilerow_report_format format;
    int rank;
    const int64_t *shape;
    const double *const *fixed;
    size_t fixed_count;
    const struct layout *layout; // of a simulation
    struct simulation simulation;
    bool wants_trace;
    const struct embedded_file *files; // of a package
    char *report;                      // these two are the caller's, from malloc
    char *trace;
};

const char *tilerow_chip_name(tilerow_chip chip) {
    return chip >= 1 && (int)chip <= COUNT_OF(chips) ? chips[chip - 1].name : NULL;
}

const char *tilerow_layout_name(tilerow_layout layout) {
    return layout >= 1 && (int)layout <= LAYOUT_COUNT
               ? layout_name((enum tensor_layout)(layout - 1))
               : NULL;
}

static tilerow_placement row_major_on(tilerow_chip chip, tilerow_dtype dtype) {
    return (tilerow_placement){sizeof(tilerow_placement), chip, dtype, TILEROW_ROW_MAJOR};
}

static tilerow_status take_placement(struct request *request, const tilerow_placement *placement) {
    const char *name = request->op->graph->info->name;
    if (!placement)
        return fail(TILEROW_ERROR_TYPE, "%s: the placement is NULL", name);
    if (placement->size != sizeof *placement)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: the placement's size is %zu, but must be sizeof(tilerow_placement), which "
                    "is %zu in this release",
                    name, placement->size, sizeof *placement);
    if (!tilerow_layout_name(placement->layout))
        return fail(TILEROW_ERROR_VALUE, "%s: there is no layout %d", name, (int)placement->layout);
    request->chip = placement->chip;
    request->dtype = placement->dtype;
    request->tensor_layout = placement->layout;
    return TILEROW_OK;
}

static tilerow_status check_formula(const struct graph *graph) {
    const tilerow_op_info *info = graph->info;
    for (size_t i = 0; i < info->result_count; i++)
        if (info->results[i]->cast || info->results[i]->at_least_f32)
            return fail(TILEROW_ERROR_UNSUPPORTED,
                        "%s: its result %s has a type of its own, but all tensors of a tile "
                        "program have one type",
                        info->name, info->results[i]->name);
    for (node_id id = 0; id < graph->count; id++) {
        const enum primitive primitive = graph->nodes[id].primitive;
        if (primitives[primitive].cast || primitive == PRIMITIVE_ROUND ||
            primitive == PRIMITIVE_LOG1P || primitive == PRIMITIVE_EXPM1)
            return fail(TILEROW_ERROR_UNSUPPORTED,
                        "%s: it needs %s(), which a tile program does not have", info->name,
                        primitives[primitive].name);
    }
    return TILEROW_OK;
}

static tilerow_status check_request(const struct request *request) {
    const char *name = request->op->graph->info->name;
    if (!tilerow_chip_name(request->chip))
        return fail(TILEROW_ERROR_VALUE, "%s: there is no chip %d", name, (int)request->chip);
    if (!tilerow_dtype_name(request->dtype))
        return fail(TILEROW_ERROR_TYPE, "%s: there is no dtype %d", name, (int)request->dtype);
    if (request->dtype != TILEROW_BF16 && request->dtype != TILEROW_F32)
        return fail(TILEROW_ERROR_UNSUPPORTED, "%s: %s has no %s tensors; use bf16 or f32", name,
                    tilerow_chip_name(request->chip), tilerow_dtype_name(request->dtype));
    if (request->format != TILEROW_REPORT_TEXT && request->format != TILEROW_REPORT_JSON)
        return fail(TILEROW_ERROR_VALUE, "%s: there is no report format %d", name,
                    (int)request->format);
    const tilerow_op_info *info = request->op->graph->info;
    for (size_t i = 0; i < info->result_count; i++)
        if (!kind_has_rows(info->results[i]->kind))
            return fail(TILEROW_ERROR_UNSUPPORTED,
                        "%s: its result %s is %s, but a tile program has no column_sum, and gives "
                        "only full and PerRow results",
                        name, info->results[i]->name, kind_name(info->results[i]->kind));
    return check_formula(request->op->graph);
}

static const char *shape_text(struct arena *arena, const struct request *request) {
    struct text sizes = {.arena = arena};
    for (int axis = 0; axis < request->rank; axis++)
        text_item(&sizes, ", ", "%" PRId64, request->shape[axis]);
    return arena_print(arena, "[%s]", text_string(&sizes));
}

static struct launch launch_verified(struct arena *arena, const struct request *request,
                                     const struct graph *graph) {
    int64_t rows = 1;
    bool is_sound = request->shape[request->rank - 1] > 0;
    for (int axis = 0; axis + 1 < request->rank; axis++)
        is_sound &=
            request->shape[axis] >= 0 && !__builtin_mul_overflow(rows, request->shape[axis], &rows);
    if (!is_sound)
        arena_fail(arena, TILEROW_ERROR_VALUE,
                   "%s: the shape %s needs at least one column, and sizes that a tensor can have",
                   graph->info->name, shape_text(arena, request));
    const struct program *program =
        plan_program(arena, graph, &chips[request->chip - 1],
                     request->dtype == TILEROW_F32 ? TILE_F32 : TILE_BF16,
                     (enum tensor_layout)(request->tensor_layout - 1));
    const struct launch launch =
        launch_batches(program, rows, request->rank > 1 ? request->shape[request->rank - 2] : 1,
                       request->shape[request->rank - 1]);
    verify_launch(&launch);
    return launch;
}

static void plan(struct arena *arena, void *argument) {
    struct request *request = argument;
    const struct launch launch = launch_verified(
        arena, request,
        graph_fix_parameters(arena, request->op->graph, request->fixed, request->fixed_count));
    request->report = copy_for_caller(
        arena, (request->format == TILEROW_REPORT_JSON ? plan_as_json : plan_as_text)(
                   &launch, shape_text(arena, request)));
}

tilerow_status tilerow_op_plan_placed(const tilerow_op *op, const tilerow_placement *placement,
                                      int rank, const int64_t *shape, const double *const *fixed,
                                      size_t fixed_count, tilerow_report_format format,
                                      char **report) {
    if (!op || !shape || !report)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_plan: %s is NULL",
                    !op     ? "op"
                    : shape ? "report"
                            : "shape");
    if (rank < 1 || rank > TILEROW_MAX_RANK)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: the shape has rank %d, but its rank must be from 1 to %d",
                    op->graph->info->name, rank, TILEROW_MAX_RANK);
    struct request request = {op, .format = format, rank, shape, fixed, fixed_count};
    tilerow_status status = take_placement(&request, placement);
    if (status == TILEROW_OK)
        status = check_request(&request);
    if (status == TILEROW_OK)
        status = op_check_fixed(op, fixed, fixed_count);
    struct arena arena = {0};
    if (status == TILEROW_OK)
        status = arena_run(&arena, plan, &request);
    arena_free(&arena);
    if (status == TILEROW_OK)
        *report = request.report;
    return status;
}

tilerow_status tilerow_op_plan(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype,
                               int rank, const int64_t *shape, const double *const *fixed,
                               size_t fixed_count, tilerow_report_format format, char **report) {
    const tilerow_placement placement = row_major_on(chip, dtype);
    return tilerow_op_plan_placed(op, &placement, rank, shape, fixed, fixed_count, format, report);
}

static struct row_view find_row(const void *tensors, int operand, int64_t row) {
    const struct row_run run = layout_run(tensors, row, 1);
    const struct panel panel = layout_panel(tensors, operand, &run);
    return (struct row_view){panel.data, panel.column_step, panel.format};
}

// A number that stands for a tensor is built into the program.
static const struct graph *without_numbers(struct arena *arena, const struct request *request) {
    const struct layout *layout = request->layout;
    double numbers[MAX_PARAMETERS];
    const double *fixed[MAX_PARAMETERS] = {NULL};
    for (int i = 0; i < layout->input_count; i++) {
        if (!layout->views[i].is_number || layout->views[i].kind == TILEROW_SCALAR)
            continue;
        numbers[i] = (double)(float)format_load(layout->views[i].format, layout->views[i].data);
        fixed[i] = &numbers[i];
    }
    return graph_fix_parameters(arena, request->op->graph, fixed, (size_t)layout->input_count);
}

static void run_simulation(struct arena *arena, void *argument) {
    struct request *request = argument;
    struct simulation *simulation = &request->simulation;
    struct text trace = {.arena = arena};
    simulation->source = without_numbers(arena, request);
    const struct launch launch = launch_verified(arena, request, simulation->source);
    simulation->launch = &launch;
    simulation->trace = request->wants_trace ? &trace : NULL;
    simulate(simulation);
    request->report = copy_for_caller(
        arena, (request->format == TILEROW_REPORT_JSON ? simulation_as_json : simulation_as_text)(
                   simulation, shape_text(arena, request)));
    request->trace = copy_for_caller(arena, text_string(&trace));
    simulation_copy_results(simulation);
    simulation->launch = NULL;
    simulation->trace = NULL;
}

static void hand_over(char *text, char **to) {
    if (to)
        *to = text;
    else
        free(text);
}

tilerow_status tilerow_op_simulate_placed(const tilerow_op *op, const tilerow_placement *placement,
                                          uint64_t seed, const tilerow_tensor *const *arguments,
                                          size_t argument_count,
                                          const tilerow_tensor *const *outputs, size_t output_count,
                                          tilerow_report_format format, char **report,
                                          char **trace) {
    if (!op)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_simulate: op is NULL");
    struct layout layout;
    struct request request = {
        op, .format = format, .layout = &layout, .wants_trace = trace != NULL,
        .simulation = {.seed = seed, .find_row = find_row, .tensors = &layout}};
    tilerow_status status = take_placement(&request, placement);
    if (status == TILEROW_OK)
        status = check_request(&request);
    if (status == TILEROW_OK)
        status = check_call(&(struct call){op->graph->info, -1, arguments, argument_count, outputs,
                                           output_count, false, NULL},
                            &layout);
    if (status != TILEROW_OK)
        return status;
    request.rank = arguments[0]->rank;
    request.shape = arguments[0]->shape;
    struct arena arena = {0};
    status = arena_run(&arena, run_simulation, &request);
    model_free(request.simulation.model);
    arena_free(&arena);
    hand_over(request.report, status == TILEROW_OK ? report : NULL);
    hand_over(request.trace, status == TILEROW_OK ? trace : NULL);
    return status;
}

tilerow_status tilerow_op_simulate(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype,
                                   uint64_t seed, const tilerow_tensor *const *arguments,
                                   size_t argument_count, const tilerow_tensor *const *outputs,
                                   size_t output_count, tilerow_report_format format, char **report,
                                   char **trace) {
    const tilerow_placement placement = row_major_on(chip, dtype);
    return tilerow_op_simulate_placed(op, &placement, seed, arguments, argument_count, outputs,
                                      output_count, format, report, trace);
}

static void generate(struct arena *arena, void *argument) {
    struct request *request = argument;
    request->files = package_files(arena, request->op->graph, &chips[request->chip - 1]);
}

tilerow_status tilerow_op_generate_ttnn(const tilerow_op *op, tilerow_chip chip,
                                        tilerow_file_sink sink, void *user) {
    if (!op || !sink)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_generate_ttnn: %s is NULL", op ? "sink" : "op");
    struct request request = {op, chip, .dtype = TILEROW_BF16, .format = TILEROW_REPORT_TEXT};
    struct arena arena = {0};
    tilerow_status status = check_request(&request);
    if (status == TILEROW_OK)
        status = arena_run(&arena, generate, &request);
    for (const struct embedded_file *file = request.files; file && file->name; file++)
        sink(user, file->name, file->text);
    arena_free(&arena);
    return status;
}
