// The instruction sets: which this CPU has, and what was built for each.
#ifndef TILEROW_CPU_RUN_ISA_H
#define TILEROW_CPU_RUN_ISA_H

#include "cpu/kernel/call.h"
#include "cpu/run/copy.h"
#include "cpu/variant.h"

enum { ISA_COUNT = TILEROW_ISA_NEON + 1 };

struct built_isa {
    const char *flags; // NULL if this build lacks the set
    copy_function *copy;
    // For each variant, the built-in ops in the library's order, and then `built_gradients`. Only
    // canonical ones are filled in.
    const struct kernel *kernels[VARIANT_COUNT];
};

// Written by the build, from cmake/kernels.cmake.
extern const struct built_isa built_isas[ISA_COUNT];

bool isa_is_available(tilerow_isa isa);
tilerow_isa isa_best(void);

// Whether a large output is better stored past the cache, with this many threads at work.
bool isa_gains_by_streaming(int threads);

// Whether this CPU does best when fetches from memory stop in its L2.
bool isa_prefers_l2(void);

// The first instruction set whose kernels for this variant are the same as those of `isa`.
tilerow_isa isa_canonical(tilerow_isa isa, enum variant variant);

// The C compiler's flags for a kernel, with spaces between them.
const char *isa_compiler_flags(tilerow_isa isa);

// NULL if this build has none ahead of time.
const struct kernel *isa_builtin_kernel(tilerow_isa isa, enum variant variant, int position);
copy_function *isa_copy_function(tilerow_isa isa);

#endif
