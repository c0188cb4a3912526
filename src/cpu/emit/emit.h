// Prints an op as C over the headers in cpu/kernel/. The text is the same for every instruction
// set.
#ifndef TILEROW_CPU_EMIT_EMIT_H
#define TILEROW_CPU_EMIT_EMIT_H

#include "base/text.h"
#include "cpu/variant.h"

// The `struct kernel` that emit_loadable_file exports.
#define LOADABLE_KERNEL_SYMBOL "tilerow_kernel"

// A kernel takes dense rows, or rows that lie across memory, one in each lane of a vector. A dense
// one may bring the other along, as its `in_lanes`.
enum kernel_form { KERNEL_DENSE, KERNEL_IN_LANES, KERNEL_WITH_TWIN };

// Appends one kernel, all of it static, and returns the initializer of its `struct kernel`.
const char *emit_kernel(struct text *out, const struct graph *graph,
                        const struct kernel_types *types, enum kernel_form form);

// A whole file, for the runtime to compile and load.
const char *emit_loadable_file(struct arena *arena, const struct graph *graph,
                               const struct kernel_types *types, bool in_lanes);

// A whole file for a user, with one plain function. It leaves out the parameters in `fixed`.
const char *emit_standalone_file(struct arena *arena, const struct graph *graph,
                                 tilerow_dtype dtype, const double *const *fixed,
                                 size_t fixed_count);

#endif
