// Runs an SFPU function on the model's DEST. Where the chip's code approximates, this uses libm.
#ifndef TILEROW_TENSIX_SIMULATE_LANES_H
#define TILEROW_TENSIX_SIMULATE_LANES_H

#include "tensix/model/model.h"
#include "tensix/program/lane_function.h"

struct vector {
    uint32_t lanes[VECTOR_LANES];
};

// `values` has room for one for each step.
void run_lane_function(struct model *model, const struct lane_function *function,
                       const int64_t *variables, struct vector *values);

// As lanes::spread_row does.
void run_spread_row(struct model *model, uint32_t slot, uint32_t rows);

#endif
