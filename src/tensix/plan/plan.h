// From a graph to a tile program.
#ifndef TILEROW_TENSIX_PLAN_PLAN_H
#define TILEROW_TENSIX_PLAN_PLAN_H

#include "tensix/program/program.h"

// Plans an op for a chip. `graph` comes from the language, with any fixed parameters put in.
struct program *plan_program(struct arena *arena, const struct graph *graph,
                             const struct chip *chip, enum tile_format format,
                             enum tensor_layout layout);

#endif
