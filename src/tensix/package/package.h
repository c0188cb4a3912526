// Gathers an op's tile programs into a Python package for TTNN.
#ifndef TILEROW_TENSIX_PACKAGE_PACKAGE_H
#define TILEROW_TENSIX_PACKAGE_PACKAGE_H

#include "base/embedded.h"
#include "tensix/program/program.h"

// Plans and verifies the op for both formats and both layouts. The list ends with a NULL name.
const struct embedded_file *package_files(struct arena *arena, const struct graph *source,
                                          const struct chip *chip);

#endif
