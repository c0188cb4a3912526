// Prints an op as a GPU kernel over the headers in gpu/kernel/. Its body is the same text in CUDA
// and in OpenCL.
#ifndef TILEROW_GPU_EMIT_EMIT_H
#define TILEROW_GPU_EMIT_EMIT_H

#include "base/text.h"
#include "gpu/variant.h"

// The name of the kernel in a loadable file, which is what profilers show.
const char *gpu_kernel_name(struct arena *arena, const struct graph *graph,
                            const struct gpu_variant *variant);

// A whole file for the runtime, whose one kernel takes a `struct gpu_call`. It has both preludes,
// so the very text that NVRTC compiles also runs on OpenCL.
const char *gpu_emit_loadable_file(struct arena *arena, const struct graph *graph,
                                   const struct gpu_variant *variant);

// A whole file for a user, with plain arguments. It leaves out the parameters in `fixed`.
const char *gpu_emit_standalone_file(struct arena *arena, const struct graph *graph,
                                     tilerow_target target, tilerow_dtype dtype,
                                     const double *const *fixed, size_t fixed_count);

#endif
