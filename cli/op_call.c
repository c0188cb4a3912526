// Holds tensors in the counted arrays of pointers that tilerow_op_run_axes takes.
#include "op_call.h"

#include <stdlib.h>

#include "allocate.h"

op_call op_call_create(loaded_op op) {
    const size_t parameters = op.info->parameter_count;
    const size_t results = op.info->result_count;
    const op_call call = {.op = op,
                          .arguments = allocate(parameters, sizeof(tilerow_tensor)),
                          .outputs = allocate(results, sizeof(tilerow_tensor)),
                          .argument_list = allocate(parameters, sizeof(tilerow_tensor *)),
                          .output_list = allocate(results, sizeof(tilerow_tensor *))};
    for (size_t i = 0; i < results; i++)
        call.output_list[i] = &call.outputs[i];
    return call;
}

void op_call_free(op_call *call) {
    free(call->arguments);
    free(call->outputs);
    free(call->argument_list);
    free(call->output_list);
}

tilerow_tensor *op_call_argument(op_call *call, size_t parameter) {
    call->argument_list[parameter] = &call->arguments[parameter];
    return &call->arguments[parameter];
}

tilerow_status op_call_run(const op_call *call, const tilerow_context *context) {
    const tilerow_op_info *info = call->op.info;
    static const row_axes last = {.count = 1, .list = {-1}};
    const row_axes *axes = call->axes.count > 0 ? &call->axes : &last;
    const tilerow_status status = tilerow_op_run_axes(
        context, call->op.handle, call->axes.are_all ? NULL : axes->list, axes->count,
        call->argument_list, info->parameter_count, call->output_list, info->result_count);
    if (status == TILEROW_OK)
        report_library_warning();
    return status;
}

tilerow_tensor layout_of_kind(tilerow_kind kind, tilerow_dtype dtype, int rank,
                              const int64_t *shape, const row_axes *axes) {
    int64_t extents[TILEROW_MAX_RANK] = {0};
    int count = 0;
    for (int axis = 0; kind != TILEROW_SCALAR && axis < rank; axis++) {
        const bool is_along_row = is_row_axis(axes, rank, axis);
        if (kind != TILEROW_PER_COLUMN || is_along_row)
            extents[count++] = kind == TILEROW_PER_ROW && is_along_row ? 1 : shape[axis];
    }
    return tilerow_dense(NULL, dtype, count, extents);
}
