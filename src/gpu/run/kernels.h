// Finds an op's kernel for a device: among those it has used, those that the process has loaded,
// those in the kernel cache, or else by compiling it.
#ifndef TILEROW_GPU_RUN_KERNELS_H
#define TILEROW_GPU_RUN_KERNELS_H

#include "api/op.h"
#include "gpu/run/driver.h"
#include "gpu/variant.h"

// An entry in an op's list.
struct cuda_kernel {
    struct cuda_kernel *next;
    struct gpu_variant variant;
    int device;
    void *function;
    char warning[];
};

// The device's context must be current.
tilerow_status cuda_find_kernel(const tilerow_op *op, const struct cuda_device *device,
                                const struct gpu_variant *variant,
                                const struct cuda_kernel **kernel);

// Frees an op's list. The code stays on the device, for the next op with the same formula.
void cuda_forget_kernels(struct cuda_kernel *list);

#endif
