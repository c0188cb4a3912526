// Queues a checked call on a CUDA stream. All that may run short is found first, so that a caller
// with two jobs can prepare both before either writes anything.
#ifndef TILEROW_GPU_RUN_RUN_H
#define TILEROW_GPU_RUN_RUN_H

#include "gpu/run/kernels.h"
#include "gpu/run/plan.h"
#include "gpu/run/queue.h"

struct cuda_job {
    const struct layout *layout;
    struct gpu_plan plan;
    const struct cuda_kernel *kernel; // NULL if there are no rows
    const struct cuda_kernel *join;   // NULL if there are no column sums
    const char *warning;              // lasts as long as the op
};

// Loads the kernels. The queue is open, and the layout outlasts the job.
tilerow_status cuda_job_prepare(struct cuda_job *job, const struct cuda_queue *queue,
                                struct cuda_kernels *kernels, const struct layout *layout);

// Takes a workspace if the job needs one, launches the kernels, and gives it back. A job runs once.
tilerow_status cuda_job_run(struct cuda_job *job, const struct cuda_queue *queue);

#endif
