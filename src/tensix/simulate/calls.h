// Makes a tile program's calls on the model.
#ifndef TILEROW_TENSIX_SIMULATE_CALLS_H
#define TILEROW_TENSIX_SIMULATE_CALLS_H

#include "tensix/program/walker.h"

// The walker's call, which has no lane function. False if it would block. `links` are the core's.
bool make_call(struct model *model, const struct program *program, const struct walker *walker,
               const uint32_t *links, int64_t *result);

#endif
