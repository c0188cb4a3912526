// Plans a checked call for a GPU: which kernel, in what geometry, with what arguments. It knows no
// driver.
#ifndef TILEROW_GPU_RUN_PLAN_H
#define TILEROW_GPU_RUN_PLAN_H

#include "call/layout.h"
#include "gpu/variant.h"

#define GPU_TENSOR_COUNT MAX_TENSORS
#include "gpu/kernel/call.h"
#include "gpu/kernel/geometry.h"

struct gpu_plan {
    struct gpu_variant variant;
    struct gpu_geometry geometry;
    struct gpu_call call; // set only as far as the op has tensors
};

void plan_gpu_call(const struct graph *graph, const struct layout *layout, struct gpu_plan *plan);

#endif
