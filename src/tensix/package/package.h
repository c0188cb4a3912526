// Writes an op's tile programs out as a Python package for TTNN. package/ has its fixed files.
#ifndef TILEROW_TENSIX_PACKAGE_PACKAGE_H
#define TILEROW_TENSIX_PACKAGE_PACKAGE_H

#include "base/embedded.h"
#include "tensix/program/launch.h"

enum { FORMAT_COUNT = TILE_F32 + 1 };

struct package {
    struct arena *arena;
    const struct graph *source;
    const struct program *programs[FORMAT_COUNT]; // by tile_format
};

// Plans and verifies the op for both formats. The list ends with a NULL name.
const struct embedded_file *package_files(struct arena *arena, const struct graph *source,
                                          const struct chip *chip);

// The text of a file in package/.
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

const char *print_analysis(const struct package *package);
const char *print_specification(const struct package *package);
const char *print_kernel_design(const struct package *package);

#endif
