// From a graph to a tile program.
#ifndef TILEROW_TENSIX_PLAN_PLAN_H
#define TILEROW_TENSIX_PLAN_PLAN_H

#include "tensix/program/program.h"

// Plans an op for a chip. `graph` comes from the language, with any fixed parameters put in. It
// fails the arena, with the reason, for an op that no tile program can compute. In the program's
// graph, a PerColumn result's node is the term that a row adds to it.
struct program *plan_program(struct arena *arena, const struct graph *graph,
                             const struct chip *chip, enum tile_format format,
                             enum tensor_layout layout);

#endif
