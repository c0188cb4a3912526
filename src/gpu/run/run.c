// Once its kernel is loaded, a call only launches it: it takes no memory and waits for nothing, so
// a stream capture can record it.
#include "gpu/run/run.h"

#include "gpu/run/plan.h"

enum { LARGEST_GRID = INT32_MAX };

static tilerow_status launch(const struct cuda_device *device, void *function,
                             struct gpu_plan *plan, void *stream) {
    const struct gpu_geometry *geometry = &plan->geometry;
    struct gpu_call *call = &plan->call;
    tilerow_status status = TILEROW_OK;
    while (call->first_row < call->rows && status == TILEROW_OK) {
        int64_t blocks = (call->rows - call->first_row - 1) / geometry->rows + 1;
        blocks = blocks < LARGEST_GRID ? blocks : LARGEST_GRID;
        status = cuda_launch(device, function, (unsigned)blocks, (unsigned)geometry->team,
                             (unsigned)geometry->rows, stream, call);
        call->first_row += blocks * geometry->rows;
    }
    return status;
}

tilerow_status run_on_cuda(struct cuda_kernels *kernels, const struct layout *layout, void *stream,
                           const char **warning) {
    struct gpu_plan plan;
    const struct cuda_device *device = NULL;
    const struct cuda_kernel *kernel = NULL;
    bool pushed = false;
    plan_gpu_call(kernels->graph, layout, &plan);
    tilerow_status status = cuda_find_device(layout->device.index, &device);
    if (status == TILEROW_OK)
        status = cuda_enter(device, &pushed);
    if (status == TILEROW_OK)
        status = cuda_find_kernel(kernels, device, &plan.variant, &kernel);
    if (status == TILEROW_OK) {
        *warning = kernel->warning;
        status = launch(device, kernel->function, &plan, stream);
    }
    cuda_leave(device, pushed);
    if (status != TILEROW_OK)
        return fail(status, "%s: %s", kernels->graph->info->name, tilerow_last_error());
    return TILEROW_OK;
}
