// Gathers an op's tile programs into a folder for TTNN: a Python package, or an op in C++.
#ifndef TILEROW_TENSIX_PACKAGE_PACKAGE_H
#define TILEROW_TENSIX_PACKAGE_PACKAGE_H

#include "base/embedded.h"
#include "tensix/program/program.h"

// Plans and verifies the op for both formats and both layouts. The list ends with a NULL name.
const struct embedded_file *package_files(struct arena *arena, const struct graph *source,
                                          const struct chip *chip, tilerow_form form);

#endif
