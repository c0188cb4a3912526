// Builds calls from an op's own description, and runs them through tilerow_op_run.
#include "calls.h"

#include <string.h>

const tilerow_op *builtin(const char *name) {
    tilerow_op *op = NULL;
    REQUIRE(tilerow_op_builtin(name, &op) == TILEROW_OK);
    return op;
}

static void free_op(void *op) {
    tilerow_op_free(op);
}

const tilerow_op *compile(const char *text) {
    tilerow_op *op = NULL;
    REQUIRE(tilerow_op_compile(text, strlen(text), NULL, NULL, &op) == TILEROW_OK);
    defer(free_op, op);
    return op;
}

static tilerow_tensor new_of_kind(tilerow_kind kind, tilerow_tensor x) {
    if (kind == TILEROW_PER_COLUMN)
        return new_vector(type_of(&x), width_of(&x));
    if (kind == TILEROW_PER_ROW)
        x.shape[x.rank - 1] = 1;
    return new_like(x);
}

op_call new_call(const tilerow_op *op, tilerow_tensor x) {
    op_call call = {.op = op, .arguments = {x}};
    REQUIRE(tilerow_op_describe(op, &call.info) == TILEROW_OK);
    REQUIRE(call.info->parameter_count <= MOST_TENSORS && call.info->result_count <= MOST_TENSORS);
    for (size_t i = 0; i < call.info->result_count; i++) {
        tilerow_tensor model = x;
        model.dtype = call.info->results[i]->is_index ? TILEROW_I64 : x.dtype;
        call.outputs[i] = new_of_kind(call.info->results[i]->kind, model);
    }
    return call;
}

tilerow_tensor new_labels(tilerow_tensor x) {
    const int64_t width = width_of(&x);
    x.dtype = TILEROW_I64;
    const tilerow_tensor labels = new_of_kind(TILEROW_PER_ROW, x);
    random_stream stream = {(uint64_t)width};
    for (int64_t row = 0; row < element_count(&labels); row++) {
        const int64_t choices[] = {0, width - 1, (int64_t)(random_bits(&stream) % (uint64_t)width)};
        set_value(&labels, row, (double)choices[(row + width) % 3]);
    }
    return labels;
}

op_call sample_call(const tilerow_op *op, tilerow_dtype type, int64_t rows, int64_t width) {
    tilerow_tensor x = fill_random(new_matrix(type, rows, width), 0, 3, 5);
    double huge = type == TILEROW_F16 ? 6e4 : 3e38;
    for (int64_t row = 1; row < rows; row += 3)
        fill_random(slice(x, 0, row, 1, 1), (uint64_t)row, 0, huge);
    op_call call = new_call(op, x);
    for (size_t i = 1; i < call.info->parameter_count; i++) {
        tilerow_kind kind = call.info->parameters[i]->kind;
        if (strcmp(call.info->parameters[i]->name, "label") == 0)
            call.arguments[i] = new_labels(x);
        else if (kind != TILEROW_SCALAR)
            call.arguments[i] = fill_random(new_of_kind(kind, x), 1000 + i, 0.5, 2);
    }
    return call;
}

op_call with_new_outputs(op_call call) {
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] = new_like(call.outputs[i]);
    return call;
}

tilerow_tensor *argument(op_call *call, const char *name) {
    for (size_t i = 0; i < call->info->parameter_count; i++)
        if (strcmp(call->info->parameters[i]->name, name) == 0)
            return &call->arguments[i];
    return NULL;
}

bool is_given(const tilerow_tensor *tensor) {
    return tensor->data || tensor->dtype || tensor->rank;
}

bool has_second_row(const op_call *call) {
    return call->info->parameter_count > 1 && call->info->parameters[1]->kind == TILEROW_FULL &&
           !call->info->parameters[1]->keyword_only;
}

tilerow_tensor *column_weight(op_call *call) {
    tilerow_tensor *weight = argument(call, "weight");
    return weight && call->info->parameters[weight - call->arguments]->kind == TILEROW_PER_COLUMN
               ? weight
               : NULL;
}

typedef struct pointer_list {
    const tilerow_tensor *items[MOST_TENSORS];
} pointer_list;

static pointer_list point_at(const tilerow_tensor *tensors) {
    pointer_list list;
    for (size_t i = 0; i < MOST_TENSORS; i++)
        list.items[i] = is_given(&tensors[i]) ? &tensors[i] : NULL;
    return list;
}

tilerow_status run(const tilerow_context *context, const op_call *call) {
    pointer_list arguments = point_at(call->arguments);
    pointer_list outputs = point_at(call->outputs);
    return tilerow_op_run(context, call->op, arguments.items, call->info->parameter_count,
                          outputs.items, call->info->result_count);
}

tilerow_status run_along(const tilerow_context *context, const op_call *call, int axis) {
    pointer_list arguments = point_at(call->arguments);
    pointer_list outputs = point_at(call->outputs);
    return tilerow_op_run_axis(context, call->op, axis, arguments.items,
                               call->info->parameter_count, outputs.items,
                               call->info->result_count);
}

tilerow_tensor result_of(const tilerow_context *context, const char *name, tilerow_tensor x) {
    op_call call = new_call(builtin(name), x);
    CHECK_OK(run(context, &call));
    return call.outputs[0];
}

void for_builtin(tilerow_context *context, const char *name, tilerow_dtype type, int64_t rows,
                 int64_t width, call_check check) {
    size_t scope = open_scope();
    name_case("%s, %s [%lld, %lld]", name, format_of(type)->name, (long long)rows,
              (long long)width);
    op_call call = sample_call(builtin(name), type, rows, width);
    if (CHECK_OK(run(context, &call)))
        check(context, &call);
    close_scope(scope);
}

void for_each_builtin(tilerow_context *context, int64_t rows, int64_t width, call_check check) {
    static size_t calls; // so that an op meets other types at other shapes
    bool brief = skip_if_brief("each op in all types but one");
    calls++;
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++)
            if (!brief || (calls + i + type) % (LAST_TYPE - FIRST_TYPE + 1) == 0)
                for_builtin(context, tilerow_builtin_name(i), type, rows, width, check);
    }
}

bool check_same_results(const char *file, int line, const tilerow_context *context, op_call call,
                        const op_call *done) {
    bool same = check_status(file, line, run(context, &call), TILEROW_OK, NULL);
    for (size_t i = 0; same && i < call.info->result_count; i++)
        same = check_same_bits(file, line, call.outputs[i], done->outputs[i]);
    return same;
}

tilerow_isa isa_of(const tilerow_context *context) {
    tilerow_isa isa = TILEROW_ISA_AUTO;
    REQUIRE(tilerow_context_get_isa(context, &isa) == TILEROW_OK);
    return isa;
}

int threads_of(const tilerow_context *context) {
    int threads = 0;
    REQUIRE(tilerow_context_get_threads(context, &threads) == TILEROW_OK);
    return threads;
}
