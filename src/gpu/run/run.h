// Queues a checked call on a CUDA stream.
#ifndef TILEROW_GPU_RUN_RUN_H
#define TILEROW_GPU_RUN_RUN_H

#include "call/layout.h"
#include "gpu/run/kernels.h"

// The layout has rows. `warning` lasts as long as the op.
tilerow_status run_on_cuda(struct cuda_kernels *kernels, const struct layout *layout, void *stream,
                           const char **warning);

#endif
