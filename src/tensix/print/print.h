// Prints the files of a TTNN package. files/ has the parts that do not depend on the op.
#ifndef TILEROW_TENSIX_PRINT_PRINT_H
#define TILEROW_TENSIX_PRINT_PRINT_H

#include "tensix/program/launch.h"

enum { FORMAT_COUNT = TILE_F32 + 1 };

struct package {
    struct arena *arena;
    const struct graph *source;
    const struct program *programs[FORMAT_COUNT]; // by tile_format
};

// The text of a file in files/.
const char *fixed_file(const char *name);

// ---- kernel.c

const char *print_kernel(const struct package *package, enum role role);

// For each variable, whether this kernel needs it. Its run-time arguments are those that it needs,
// in the program's order, and are the same for both formats.
const bool *variables_needed(const struct program *program, enum role role);

// ---- python.c

const char *print_init_py(const struct package *package);
const char *print_op_py(const struct package *package);
const char *print_plan_py(const struct package *package);
const char *print_reference_py(const struct package *package);

// ---- analysis.c and documents.c

// An op's formula, as the built-in ops that it contains and the operations that it adds to them.
struct analysis {
    const char *document;
    const char *summary; // one line
};

struct analysis print_analysis(const struct package *package);
const char *print_specification(const struct package *package);
const char *print_kernel_design(const struct package *package);

#endif
