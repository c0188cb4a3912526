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

// Rows that run across a file are read and written in runs, which should not be much below a page.
enum { LEAST_RUN_ELEMENTS = 512 };

static int64_t count_full_tensors(const job *work) {
    const tilerow_op_info *info = work->op.info;
    int64_t count = 1; // the input
    for (size_t i = 1; i < info->parameter_count; i++)
        count += work->arguments[i].reader.file && info->parameters[i]->kind == TILEROW_FULL;
    for (size_t i = 0; i < info->result_count; i++)
        count += info->results[i]->kind == TILEROW_FULL;
    return count;
}

// The product of a shape's sizes along the rows, or across them.
static int64_t count_along(const job *work, const int64_t *shape, bool along_rows) {
    int64_t count = 1;
    for (int axis = 0; axis < job_input(work)->rank; axis++)
        count *= job_is_row_axis(work, axis) == along_rows ? shape[axis] : 1;
    return count;
}

// The fewest rows that give a slab long runs in a file in C order.
static int64_t rows_for_long_runs(const job *work) {
    const stored_array *input = job_input(work);
    int64_t rows = 1;
    int64_t run = 1;
    for (int axis = input->rank - 1; axis >= 0 && run < LEAST_RUN_ELEMENTS; axis--) {
        const int64_t wanted = (LEAST_RUN_ELEMENTS - 1) / run + 1;
        if (!job_is_row_axis(work, axis))
            rows *= input->shape[axis] < wanted ? input->shape[axis] : wanted;
        run *= input->shape[axis];
    }
    return rows;
}

// A slab grows for the sake of its runs, but only while its tensors, as f64, take at most a quarter
// of the machine's memory. The input has rows.
static int64_t choose_slab_rows(const job *work) {
    const int64_t tensors = count_full_tensors(work);
    const int64_t width = count_along(work, job_input(work)->shape, true);
    const int64_t usual = SLAB_ELEMENTS / tensors / width;
    const double room = installed_memory() / 4 / sizeof(double) / (double)tensors / (double)width;
    const int64_t wanted = rows_for_long_runs(work);
    const int64_t grown = (double)wanted < room ? wanted : (int64_t)room;
    const int64_t rows = usual > grown ? usual : grown;
    return rows > 0 ? rows : 1;
}

// The largest box from `first_row` on whose rows are consecutive, and are at most `most_rows`.
static region slab_at(const job *work, int64_t first_row, int64_t most_rows) {
    const stored_array *input = job_input(work);
    region slab = {0};
    for (int axis = input->rank - 1; axis >= 0; axis--) {
        if (job_is_row_axis(work, axis)) {
            slab.shape[axis] = input->shape[axis];
            continue;
        }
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
                                               job_input(work)->rank, slab->shape, &work->axes);
        output.data = call->outputs[i].data;
        if (!output.data)
            output.data = allocate((size_t)count_elements(output.rank, output.shape),
                                   tilerow_dtype_size(dtype));
        call->outputs[i] = output;
    }
}

// Hands a slab's part of a result over, in the runs that are unbroken in the whole result.
static exit_status hand_over(const job *work, const region *slab, size_t result,
                             const tilerow_tensor *part, row_receiver receive, void *receiver) {
    const tilerow_tensor *whole = &work->results[result];
    int cut = part->rank - 1;
    while (cut >= 0 && part->shape[cut] == whole->shape[cut])
        cut--;
    if (cut < 0)
        return receive(receiver, result, 0, part);

    const int64_t length = count_elements(part->rank - cut, part->shape + cut);
    const int64_t count = count_elements(cut, part->shape);
    tilerow_tensor run = tilerow_vector(part->data, (tilerow_dtype)part->dtype, length);
    exit_status status = EXIT_OK;
    for (int64_t index = 0; index < count && status == EXIT_OK; index++) {
        int64_t first = slab->start[cut] * whole->strides[cut];
        int64_t rest = index;
        for (int axis = cut - 1; axis >= 0; axis--) {
            first += (slab->start[axis] + rest % part->shape[axis]) * whole->strides[axis];
            rest /= part->shape[axis];
        }
        status = receive(receiver, result, first, &run);
        run.data = (char *)run.data + (size_t)length * tilerow_dtype_size((tilerow_dtype)run.dtype);
    }
    return status;
}

static exit_status run_slab(job *work, const region *slab, op_call *call, row_receiver receive,
                            void *receiver) {
    shape_outputs(work, slab, call);
    exit_status status = job_read_arguments(work, slab, call);
    if (status == EXIT_OK)
        status = work->device == TILEROW_DEVICE_CUDA ? device_run(call)
                                                     : check_library(op_call_run(call, NULL));
    for (size_t i = 0; i < work->op.info->result_count && status == EXIT_OK; i++)
        status = hand_over(work, slab, i, &call->outputs[i], receive, receiver);
    return status;
}

static exit_status run_each_slab(job *work, op_call *call, row_receiver receive, void *receiver) {
    const int64_t rows = count_along(work, job_input(work)->shape, false);
    const int64_t most_rows = rows > 0 ? choose_slab_rows(work) : 0;

    exit_status status = EXIT_OK;
    progress_start();
    for (int64_t row = 0; row < rows && status == EXIT_OK;) {
        const region slab = slab_at(work, row, most_rows);
        status = run_slab(work, &slab, call, receive, receiver);
        row += count_along(work, slab.shape, false);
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
    call.axes = work->axes;
    const exit_status status = has_result_of_all_rows(work->op.info)
                                   ? run_whole(work, &call, receive, receiver)
                                   : run_each_slab(work, &call, receive, receiver);
    for (size_t i = 0; i < work->op.info->result_count; i++)
        free(call.outputs[i].data);
    op_call_free(&call);
    return status;
}
