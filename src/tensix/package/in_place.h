// Finds which results of a tile program may be written over which of its inputs.
#ifndef TILEROW_TENSIX_PACKAGE_IN_PLACE_H
#define TILEROW_TENSIX_PACKAGE_IN_PLACE_H

#include "tensix/program/program.h"

// Whether these two operands may be one tensor, in every mode and every storage.
bool may_overwrite(const struct program *program, int result, int input);

#endif
