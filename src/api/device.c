#include "api/device.h"

#include "api/context.h"
#include "api/totals.h"
#include "gpu/run/run.h"

static tilerow_status queue_rows(const tilerow_op *op, const struct layout *layout,
                                 const struct cuda_queue *queue, const char **warning) {
    struct cuda_job job;
    const tilerow_status status = cuda_job_prepare(&job, queue, op->cuda_kernels, layout);
    *warning = job.warning;
    return status == TILEROW_OK ? cuda_job_run(&job, queue) : status;
}

static tilerow_status queue_rows_and_finish(const tilerow_op *op, const struct layout *layout,
                                            const struct cuda_queue *queue, const char **warning) {
    void *sums = NULL;
    tilerow_status status =
        cuda_queue_allocate(queue, totals_sum_bytes(&op->totals, layout), &sums);
    if (status != TILEROW_OK)
        return status;
    struct layout rows;
    struct layout finish;
    struct cuda_job job;
    totals_rows_layout(&op->totals, layout, sums, &rows);
    totals_finish_layout(&op->totals, layout, sums, &finish);
    status = cuda_job_prepare(&job, queue, op->cuda_finish_kernels, &finish);
    if (status == TILEROW_OK)
        status = queue_rows(op, &rows, queue, warning);
    if (status == TILEROW_OK)
        status = cuda_job_run(&job, queue);
    cuda_queue_release(queue, sums);
    return status;
}

tilerow_status queue_on_device(const tilerow_op *op, const struct layout *layout,
                               const tilerow_context *context, const char **warning) {
    if (layout->rows == 0 && !layout_has_totals(layout))
        return TILEROW_OK;
    struct cuda_queue queue = context_queue(context);
    tilerow_status status = cuda_queue_open(&queue, layout->device.index);
    if (status == TILEROW_OK)
        status =
            (op->totals.finish ? queue_rows_and_finish : queue_rows)(op, layout, &queue, warning);
    cuda_queue_close(&queue);
    if (status != TILEROW_OK)
        return fail(status, "%s: %s", op->graph->info->name, tilerow_last_error());
    return TILEROW_OK;
}
