#include "axes.h"

#include <string.h>

static int rank_of(const axes_case *each) {
    return (int)strlen(each->order);
}

static bool is_along_row(const axes_case *each, int axis) {
    return strchr(each->axes, '0' + axis) != NULL;
}

static tilerow_tensor new_in_order(const axes_case *each, tilerow_dtype type) {
    tilerow_tensor tensor = new_guarded(type, rank_of(each), each->shape, GUARD_AFTER);
    int64_t stride = 1;
    for (int place = tensor.rank - 1; place >= 0; place--) {
        const int axis = each->order[place] - '0';
        tensor.strides[axis] = stride;
        stride *= tensor.shape[axis];
    }
    return tensor;
}

tilerow_tensor new_of_case(const axes_case *each, tilerow_kind kind, tilerow_dtype type) {
    if (kind == TILEROW_FULL)
        return new_in_order(each, type);
    int64_t shape[TILEROW_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; kind != TILEROW_SCALAR && axis < rank_of(each); axis++) {
        if (kind == TILEROW_PER_ROW)
            shape[rank++] = is_along_row(each, axis) ? 1 : each->shape[axis];
        else if (is_along_row(each, axis))
            shape[rank++] = each->shape[axis];
    }
    return new_guarded(type, rank, shape, GUARD_AFTER);
}

op_call call_of_case(const axes_case *each, const tilerow_op *op, tilerow_dtype type) {
    op_call call = {.op = op, .info = info_of(op)};
    for (size_t i = 0; i < call.info->parameter_count; i++) {
        const tilerow_kind kind = call.info->parameters[i]->kind;
        if (kind != TILEROW_SCALAR)
            call.arguments[i] = fill_random(new_of_case(each, kind, type), i, 3, 5);
    }
    for (size_t i = 0; i < call.info->result_count; i++) {
        const tilerow_result_info *result = call.info->results[i];
        call.outputs[i] = new_of_case(each, result->kind, tilerow_result_dtype(result, type));
    }
    return call;
}

// A copy of a tensor that has the shape of its kind, with a matrix's rows and columns.
static tilerow_tensor twin_of(const axes_case *each, tilerow_kind kind, tilerow_tensor tensor) {
    if (kind == TILEROW_SCALAR)
        return tensor;
    tilerow_tensor moved = tensor;
    int64_t counts[2] = {1, 1};
    for (int along = 0, place = 0; kind != TILEROW_PER_COLUMN && along < 2; along++) {
        for (int axis = 0; axis < tensor.rank; axis++) {
            if (is_along_row(each, axis) != along)
                continue;
            moved.shape[place] = tensor.shape[axis];
            moved.strides[place++] = tensor.strides[axis];
            counts[along] *= tensor.shape[axis];
        }
    }
    const tilerow_tensor twin = kind == TILEROW_PER_COLUMN
                                    ? new_vector(type_of(&tensor), element_count(&tensor))
                                    : new_matrix(type_of(&tensor), counts[0], counts[1]);
    for (int64_t i = 0, count = element_count(&twin); i < count; i++)
        set_bits(&twin, i, get_bits(&moved, i));
    return twin;
}

op_call run_twin(const tilerow_context *context, const axes_case *each, const op_call *call) {
    op_call twin = *call;
    for (size_t i = 0; i < call->info->parameter_count; i++)
        twin.arguments[i] = twin_of(each, call->info->parameters[i]->kind, call->arguments[i]);
    for (size_t i = 0; i < call->info->result_count; i++)
        twin.outputs[i] = new_like(twin_of(each, call->info->results[i]->kind, call->outputs[i]));
    CHECK_OK(run(context, &twin));
    return twin;
}

void check_same_as_twin(const axes_case *each, const op_call *call, const op_call *twin) {
    for (size_t i = 0; i < call->info->result_count; i++)
        CHECK_SAME_BITS(twin_of(each, call->info->results[i]->kind, call->outputs[i]),
                        twin->outputs[i]);
}

tilerow_status run_along_axes(const tilerow_context *context, const op_call *call, const int *axes,
                              size_t count) {
    const tilerow_tensor *arguments[MOST_TENSORS];
    const tilerow_tensor *outputs[MOST_TENSORS];
    for (int i = 0; i < MOST_TENSORS; i++) {
        arguments[i] = is_given(&call->arguments[i]) ? &call->arguments[i] : NULL;
        outputs[i] = &call->outputs[i];
    }
    return tilerow_op_run_axes(context, call->op, axes, count, arguments,
                               call->info->parameter_count, outputs, call->info->result_count);
}

tilerow_status run_case(const tilerow_context *context, const axes_case *each,
                        const op_call *call) {
    int axes[TILEROW_MAX_RANK] = {0};
    const size_t count = strlen(each->axes);
    for (size_t i = 0; i < count; i++)
        axes[i] = each->axes[i] - '0';
    return run_along_axes(context, call, axes, count);
}
