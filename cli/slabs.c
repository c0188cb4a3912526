// Cuts the input into slabs. A row's bits never depend on its batch, so the cuts leave no trace.
// Those of a sum over rows do, so an op with such a result has the whole input for its one slab.
#include "slabs.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "device.h"
#include "op_call.h"
#include "progress.h"

// Among all of a slab's full tensors: enough to repay starting the threads, and 32 MiB in f64.
enum { SLAB_ELEMENTS = 1 << 22 };

static int64_t count_full_tensors(const job *work) {
    const tilerow_op_info *info = work->op.info;
    int64_t count = 1; // the input
    for (size_t i = 1; i < info->parameter_count; i++)
        count += work->arguments[i].reader.file && info->parameters[i]->kind == TILEROW_FULL;
    for (size_t i = 0; i < info->result_count; i++)
        count += info->results[i]->kind == TILEROW_FULL;
    return count;
}

// The largest box from `first_row` on whose rows are consecutive, and are at most `most_rows`.
static region slab_at(const stored_array *input, int64_t first_row, int64_t most_rows) {
    region slab = {0};
    slab.shape[input->rank - 1] = input->shape[input->rank - 1];
    for (int axis = input->rank - 2; axis >= 0; axis--) {
        const int64_t extent = input->shape[axis];
        slab.start[axis] = first_row % extent;
        const int64_t left = extent - slab.start[axis];
        slab.shape[axis] = left < most_rows ? left : most_rows;
        most_rows = slab.shape[axis] == extent ? most_rows / extent : 1;
        first_row /= extent;
    }
    return slab;
}

// No slab is larger than the first, so the first one's buffers serve them all.
static void shape_outputs(const job *work, const region *slab, op_call *call) {
    for (size_t i = 0; i < work->op.info->result_count; i++) {
        const tilerow_dtype dtype = (tilerow_dtype)work->results[i].dtype;
        tilerow_tensor output = layout_of_kind(work->op.info->results[i]->kind, dtype,
                                               job_input(work)->rank, slab->shape);
        output.data = call->outputs[i].data;
        if (!output.data)
            output.data = allocate((size_t)count_elements(output.rank, output.shape),
                                   tilerow_dtype_size(dtype));
        call->outputs[i] = output;
    }
}

static exit_status run_slab(job *work, const region *slab, op_call *call, row_receiver receive,
                            void *receiver) {
    shape_outputs(work, slab, call);
    exit_status status = job_read_arguments(work, slab, call);
    if (status == EXIT_OK)
        status = work->device == TILEROW_DEVICE_CUDA ? device_run(call)
                                                     : check_library(op_call_run(call, NULL));
    for (size_t i = 0; i < work->op.info->result_count && status == EXIT_OK; i++)
        status = receive(receiver, i, &call->outputs[i]);
    return status;
}

static exit_status run_each_slab(job *work, op_call *call, row_receiver receive, void *receiver) {
    const stored_array *input = job_input(work);
    const int64_t rows = count_elements(input->rank - 1, input->shape);
    const int64_t fitting =
        SLAB_ELEMENTS / count_full_tensors(work) / input->shape[input->rank - 1];

    exit_status status = EXIT_OK;
    progress_start();
    for (int64_t row = 0; row < rows && status == EXIT_OK;) {
        const region slab = slab_at(input, row, fitting > 0 ? fitting : 1);
        status = run_slab(work, &slab, call, receive, receiver);
        row += count_elements(input->rank - 1, slab.shape);
        progress_update(row, rows);
    }
    progress_erase();
    return status;
}

static bool has_result_of_all_rows(const tilerow_op_info *info) {
    for (size_t i = 0; i < info->result_count; i++)
        if (info->results[i]->kind == TILEROW_PER_COLUMN ||
            info->results[i]->kind == TILEROW_SCALAR)
            return true;
    return false;
}

static exit_status run_whole(job *work, op_call *call, row_receiver receive, void *receiver) {
    double bytes = 0;
    for (size_t i = 0; i < work->op.info->result_count; i++) {
        const tilerow_tensor *result = &work->results[i];
        bytes += (double)count_elements(result->rank, result->shape) *
                 (double)tilerow_dtype_size((tilerow_dtype)result->dtype);
    }
    if (bytes > installed_memory())
        return report_failure("%s sums over all rows, so its results must fit in memory together; "
                              "they need %.1f GB, and this machine has %.1f GB",
                              work->op.info->name, bytes / 1e9, installed_memory() / 1e9);

    region whole = {0};
    memcpy(whole.shape, job_input(work)->shape, sizeof whole.shape);
    return run_slab(work, &whole, call, receive, receiver);
}

exit_status run_in_slabs(job *work, row_receiver receive, void *receiver) {
    op_call call = op_call_create(work->op);
    const exit_status status = has_result_of_all_rows(work->op.info)
                                   ? run_whole(work, &call, receive, receiver)
                                   : run_each_slab(work, &call, receive, receiver);
    for (size_t i = 0; i < work->op.info->result_count; i++)
        free(call.outputs[i].data);
    op_call_free(&call);
    return status;
}
