// Builds a user's kernel with the C compiler, and keeps it on disk for the next process.
//
// An entry is named by the SHA-256 of the version, the compiler, its flags and the kernel's source.
// It is a shared object followed by the SHA-256 of that object, and it appears by a rename. So
// processes may race, and a damaged entry is built again, never loaded.
#ifndef TILEROW_CPU_RUN_KERNELS_H
#define TILEROW_CPU_RUN_KERNELS_H

#include "api/op.h"
#include "base/text.h"

// NULL only when memory runs out. Any other failure is a result with a warning and no kernel.
struct loaded_kernel *kernel_cache_load(const struct graph *graph, tilerow_isa isa,
                                        enum variant variant);

// Takes NULL.
void kernel_cache_release(struct loaded_kernel *loaded);

// Entries that another compiler has made. Reading appends to `contents`, if there is a whole entry.
// Writing gives NULL, or the reason that it could not be done.
bool kernel_cache_read(const char *name, struct text *contents);
const char *kernel_cache_write(const char *name, const struct text *contents);

#endif
