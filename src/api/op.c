#include "api/op.h"

#include "base/name_table.h"
#include "cpu/run/kernels.h"
#include "derive/handover.h"
#include "gpu/run/kernels.h"
#include "graph/wholes.h"
#include "lang/library.h"
#include "lang/lower.h"

#include <stdatomic.h>
#include <stdlib.h>

struct op_request {
    tilerow_op *op;
    int builtin;
    const char *text;
    size_t length;
    const char *file_name;
    const char *op_name;
    // In place of text, for a gradient:
    const tilerow_op *forward;
    const struct gradient_request *gradient; // NULL for a part of a handover
    enum handover_part part;
};

// A pass computes again what earlier ones did, so a chain of reductions gives every target code
// that grows with the square of its length. The count is of the formula as written, so that no new
// rewrite can take an op past the limit.
static void check_size_of_passes(struct arena *arena, const struct op_request *request,
                                 struct graph graph) {
    const struct schedule *schedule = schedule_passes(arena, &(struct numerics){.graph = &graph});
    int values = 0;
    for (int i = 0; i < schedule->pass_count; i++)
        values += schedule->passes[i].elements.count + schedule->passes[i].broadcasts.count;
    if (values > MAX_PASS_VALUES && !request->forward)
        arena_fail(arena, TILEROW_ERROR_SOURCE,
                   "%s: error: '%s' is too large: its %d passes over a row compute %d values in "
                   "all, and the limit is %d; split it into smaller ops",
                   request->file_name, schedule->graph->info->name, schedule->pass_count, values,
                   MAX_PASS_VALUES);
}

static const struct graph *make_handover(struct arena *arena, const struct graph *op,
                                         enum handover_part part) {
    const struct graph *graph =
        (part == HANDOVER_FORWARD ? handover_forward : handover_backward)(arena, op);
    if (!graph)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s: its gradient needs a reduction of its own", op->info->name);
    return graph;
}

static const struct graph *make_graph(struct arena *arena, const struct op_request *request) {
    if (request->forward && !request->gradient)
        return make_handover(arena, request->forward->graph, request->part);
    if (request->forward)
        return derive_gradient(arena, request->forward->graph, request->gradient);
    if (request->builtin != NOT_BUILT_IN)
        return lower_builtin(arena, request->builtin);
    return lower_text(arena, request->file_name, request->text, request->length, request->op_name);
}

static void build_op(struct arena *arena, void *argument) {
    const struct op_request *request = argument;
    tilerow_op *op = request->op;
    op->graph = make_graph(arena, request);
    op->totals = graph_split_totals(arena, op->graph);
    const struct graph *rows = op->totals.rows;
    check_size_of_passes(arena, request, *rows);
    op->counts = graph_find_counting_parameters(arena, rows);
    if (op->totals.finish) {
        check_size_of_passes(arena, request, *op->totals.finish);
        op->finish_evaluator =
            evaluator_create(arena, op->totals.finish, ARITHMETIC(PRECISION_DOUBLE));
        op->cuda_finish_kernels = ARENA_NEW(arena, struct cuda_kernels, 1);
        op->cuda_finish_kernels->graph = op->totals.finish;
    }
    op->single_evaluator = evaluator_create(arena, rows, ARITHMETIC(PRECISION_SINGLE));
    op->double_evaluator = evaluator_create(arena, rows, ARITHMETIC(PRECISION_DOUBLE));
    op->cpu_kernels = cpu_kernels_create(arena, rows, request->builtin);
    op->may_hand_over = !request->forward && handover_is_possible(arena, op->graph);
    if (request->forward && !request->gradient)
        op->cpu_kernels->position =
            handover_position(request->forward->cpu_kernels->builtin, request->part);
    else if (request->forward)
        op->cpu_kernels->cover =
            cover_find(request->forward->cpu_kernels->builtin,
                       graph_parameter_count(request->forward->graph), request->gradient);
    op->cuda_kernels = ARENA_NEW(arena, struct cuda_kernels, 1);
    op->cuda_kernels->graph = rows;
}

static void destroy_op(tilerow_op *op) {
    cpu_kernels_release(op->cpu_kernels);
    cuda_kernels_release(op->cuda_kernels);
    cuda_kernels_release(op->cuda_finish_kernels);
    arena_free(&op->arena);
    free(op);
}

static tilerow_status create_op(struct op_request request, tilerow_op **op) {
    request.op = calloc(1, sizeof *request.op);
    if (!request.op)
        return fail_out_of_memory();
    tilerow_status status = arena_run(&request.op->arena, build_op, &request);
    if (status == TILEROW_OK)
        *op = request.op;
    else
        destroy_op(request.op);
    return status;
}

tilerow_status tilerow_op_compile(const char *text, size_t length, const char *file_name,
                                  const char *op_name, tilerow_op **op) {
    if (!text || !op)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_compile: %s is NULL", text ? "op" : "text");
    return create_op((struct op_request){NULL, NOT_BUILT_IN, text, length,
                                         file_name ? file_name : "<op>", .op_name = op_name},
                     op);
}

tilerow_status op_derive(const tilerow_op *op, const struct gradient_request *request,
                         tilerow_op **gradient) {
    return create_op(
        (struct op_request){.builtin = NOT_BUILT_IN, .forward = op, .gradient = request}, gradient);
}

tilerow_status op_hand_over(const tilerow_op *op, enum handover_part part, tilerow_op **made) {
    return create_op((struct op_request){.builtin = NOT_BUILT_IN, .forward = op, .part = part},
                     made);
}

void tilerow_op_free(tilerow_op *op) {
    if (op && op->cpu_kernels->builtin == NOT_BUILT_IN)
        destroy_op(op);
}

tilerow_status tilerow_op_describe(const tilerow_op *op, const tilerow_op_info **info) {
    if (!op || !info)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_describe: %s is NULL", op ? "info" : "op");
    *info = op->graph->info;
    return TILEROW_OK;
}

const char *tilerow_builtin_name(size_t index) {
    size_t position = 0;
    while (position < index && builtin_ops[position].name)
        position++;
    return builtin_ops[position].name;
}

tilerow_status op_find_builtin(int builtin, tilerow_op **op) {
    tilerow_op *found = atomic_load_explicit(&builtin_handles[builtin], memory_order_acquire);
    if (!found) {
        tilerow_op *created = NULL;
        tilerow_status status = create_op((struct op_request){.builtin = builtin}, &created);
        if (!created)
            return status;
        if (atomic_compare_exchange_strong(&builtin_handles[builtin], &found, created))
            found = created;
        else
            destroy_op(created);
    }
    *op = found;
    return TILEROW_OK;
}

static void refuse_unknown_builtin(struct arena *arena, void *name) {
    struct name_table names = {.arena = arena};
    struct text list = {.arena = arena};
    for (int i = 0; builtin_ops[i].name; i++) {
        name_table_set(&names, builtin_ops[i].name, i);
        text_item(&list, ", ", "%s", builtin_ops[i].name);
    }
    const char *wanted = *(const char **)name;
    const char *suggestion = name_table_suggest(&names, wanted);
    arena_fail(arena, TILEROW_ERROR_VALUE, "there is no built-in op named '%.200s'%s", wanted,
               *suggestion ? suggestion : arena_print(arena, ", only: %s", text_string(&list)));
}

tilerow_status tilerow_op_builtin(const char *name, tilerow_op **op) {
    if (!name || !op)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_builtin: %s is NULL", name ? "op" : "name");
    int builtin = embedded_find(builtin_ops, name);
    if (builtin >= 0)
        return op_find_builtin(builtin, op);
    struct arena arena = {0};
    tilerow_status status = arena_run(&arena, refuse_unknown_builtin, &name);
    arena_free(&arena);
    return status;
}
