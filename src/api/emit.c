// The public way to an op's source code.
#include "cpu/emit/emit.h"
#include "api/op.h"
#include "gpu/emit/emit.h"

#include <stdlib.h>
#include <string.h>

struct emit_request {
    const struct graph *graph;
    tilerow_target target;
    tilerow_dtype dtype;
    const double *const *fixed;
    size_t fixed_count;
    char **text;
};

char *copy_for_caller(struct arena *arena, const char *text) {
    char *copy = strdup(text);
    if (!copy)
        arena_fail(arena, TILEROW_ERROR_MEMORY, "out of memory");
    return copy;
}

static void emit(struct arena *arena, void *argument) {
    const struct emit_request *request = argument;
    const char *text =
        request->target == TILEROW_TARGET_C
            ? emit_standalone_file(arena, request->graph, request->dtype, request->fixed,
                                   request->fixed_count)
            : gpu_emit_standalone_file(arena, request->graph, request->target, request->dtype,
                                       request->fixed, request->fixed_count);
    *request->text = copy_for_caller(arena, text);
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

tilerow_status tilerow_op_emit(const tilerow_op *op, tilerow_target target, tilerow_dtype dtype,
                               const double *const *fixed, size_t fixed_count, char **text) {
    if (!op || !text)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_emit: %s is NULL", op ? "text" : "op");
    const tilerow_op_info *info = op->graph->info;
    if (target < TILEROW_TARGET_C || target > TILEROW_TARGET_OPENCL)
        return fail(TILEROW_ERROR_UNSUPPORTED, "%s: there is no target %d", info->name,
                    (int)target);
    if (!tilerow_dtype_name(dtype))
        return fail(TILEROW_ERROR_TYPE, "%s: there is no dtype %d", info->name, (int)dtype);
    tilerow_status status = op_check_fixed(op, fixed, fixed_count);
    if (status != TILEROW_OK)
        return status;
    struct arena arena = {0};
    status = arena_run(&arena, emit,
                       &(struct emit_request){op->graph, target, dtype, fixed, fixed_count, text});
    arena_free(&arena);
    return status;
}

void tilerow_free(void *memory) {
    free(memory);
}
