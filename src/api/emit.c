// The public way to an op's source code, and to the stages before it.
#include "cpu/emit/emit.h"
#include "api/op.h"
#include "base/formats.h"
#include "gpu/emit/emit.h"
#include "graph/canonical/canonical.h"
#include "graph/listing.h"
#include "schedule/pipeline.h"

#include <stdlib.h>
#include <string.h>

struct emit_request {
    const tilerow_op *op;
    tilerow_target target;
    tilerow_dtype dtype;
    const double *const *fixed;
    size_t fixed_count;
    char **text;
    tilerow_stage stage; // 0 for the kernel itself
};

char *copy_for_caller(struct arena *arena, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        arena_fail(arena, TILEROW_ERROR_MEMORY, "out of memory");
    return copy;
}

static const char *print_kernel(struct arena *arena, const struct emit_request *request) {
    const struct graph *graph = request->op->totals.rows;
    if (request->op->totals.finish)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s: cannot be emitted as one kernel, where each PerColumn or Scalar result has "
                   "to be a column_sum itself; return the sums, and do the rest in your code. For "
                   "the gradient by a Scalar, declare it PerColumn, and add up its gradient",
                   graph->info->name);
    if (request->target == TILEROW_TARGET_C)
        return emit_standalone_file(arena, graph, request->dtype, request->fixed,
                                    request->fixed_count);
    return gpu_emit_standalone_file(arena, graph, request->target, request->dtype, request->fixed,
                                    request->fixed_count);
}

static const char *print_loops(struct arena *arena, const struct graph *graph,
                               const struct emit_request *request) {
    if (request->target == TILEROW_TARGET_C) {
        const struct kernel_types types = variant_types(graph, variant_of_dtype(request->dtype));
        return loops_print(cpu_loops(arena, graph, &types));
    }
    const struct gpu_variant variant = request->target == TILEROW_TARGET_CUDA
                                           ? gpu_usual_variant(graph, request->dtype)
                                           : gpu_general_variant(request->dtype);
    return loops_print(gpu_loops(arena, graph, &variant));
}

static const char *print_graph(struct arena *arena, const struct graph *graph) {
    struct listing listing =
        listing_start(arena, graph_canonical(arena, graph, &(struct rewrite_log){0}), NULL);
    listing_define(&listing);
    return text_string(&listing.out);
}

static const char *print_stage(struct arena *arena, const struct emit_request *request) {
    const bool is_whole = request->stage == TILEROW_STAGE_GRAPH;
    const struct graph *graph =
        graph_fix_parameters(arena, is_whole ? request->op->graph : request->op->totals.rows,
                             request->fixed, request->fixed_count);
    if (is_whole)
        return print_graph(arena, graph);
    if (request->stage == TILEROW_STAGE_LOOPS)
        return print_loops(arena, graph, request);
    const struct stages stages = run_pipeline(
        arena, graph, FORM_FAST,
        ARITHMETIC(request->dtype == TILEROW_F64 ? PRECISION_DOUBLE : PRECISION_SINGLE));
    if (request->stage == TILEROW_STAGE_SCHEDULE)
        return schedule_print(stages.schedule);
    return numerics_print(stages.numerics, &stages.log);
}

static void emit(struct arena *arena, void *argument) {
    const struct emit_request *request = argument;
    *request->text =
        copy_for_caller(arena, (request->stage ? print_stage : print_kernel)(arena, request));
}

tilerow_status op_check_fixed(const tilerow_op *op, const double *const *fixed,
                              size_t fixed_count) {
    const tilerow_op_info *info = op->graph->info;
    if (fixed_count > 0 && !fixed)
        return fail(TILEROW_ERROR_TYPE, "%s: fixed is NULL, but its count is %zu", info->name,
                    fixed_count);
    if (fixed_count > info->parameter_count)
        return fail(TILEROW_ERROR_TYPE, "%s: has %zu parameters, but fixed has %zu entries",
                    info->name, info->parameter_count, fixed_count);
    if (fixed_count > 0 && fixed[0])
        return fail(TILEROW_ERROR_VALUE, "%s: %s sets the shape, so it cannot be fixed to a number",
                    info->name, info->parameters[0]->name);
    return TILEROW_OK;
}

static tilerow_status check_and_emit(const tilerow_op *op, struct emit_request *request) {
    const char *name = op->graph->info->name;
    if (request->target < TILEROW_TARGET_C || request->target > TILEROW_TARGET_OPENCL)
        return fail(TILEROW_ERROR_UNSUPPORTED, "%s: there is no target %d", name,
                    (int)request->target);
    if (!tilerow_dtype_name(request->dtype))
        return fail(TILEROW_ERROR_TYPE, "%s: there is no dtype %d", name, (int)request->dtype);
    if (!format_is_usual((int)request->dtype))
        return fail(TILEROW_ERROR_UNSUPPORTED,
                    "%s: a kernel is emitted for inputs of f32, bf16, f16 or f64, and not of %s",
                    name, tilerow_dtype_name(request->dtype));
    tilerow_status status = op_check_fixed(op, request->fixed, request->fixed_count);
    if (status != TILEROW_OK)
        return status;
    struct arena arena = {0};
    status = arena_run(&arena, emit, request);
    arena_free(&arena);
    return status;
}

tilerow_status tilerow_op_emit(const tilerow_op *op, tilerow_target target, tilerow_dtype dtype,
                               const double *const *fixed, size_t fixed_count, char **text) {
    if (!op || !text)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_emit: %s is NULL", op ? "text" : "op");
    return check_and_emit(op,
                          &(struct emit_request){op, target, dtype, fixed, fixed_count, text, 0});
}

tilerow_status tilerow_op_emit_stage(const tilerow_op *op, tilerow_stage stage,
                                     tilerow_target target, tilerow_dtype dtype,
                                     const double *const *fixed, size_t fixed_count, char **text) {
    if (!op || !text)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_emit_stage: %s is NULL", op ? "text" : "op");
    if (stage < TILEROW_STAGE_GRAPH || stage > TILEROW_STAGE_LOOPS)
        return fail(TILEROW_ERROR_VALUE, "%s: there is no stage %d", op->graph->info->name,
                    (int)stage);
    return check_and_emit(
        op, &(struct emit_request){op, target, dtype, fixed, fixed_count, text, stage});
}

void tilerow_free(void *memory) {
    free(memory);
}
