// Runs an SFPU function on the model's DEST. Where the chip's code approximates, this uses libm.
#ifndef TILEROW_TENSIX_SIMULATE_LANES_H
#define TILEROW_TENSIX_SIMULATE_LANES_H

#include "tensix/model/model.h"
#include "tensix/program/lane_function.h"

enum { ROW_LANES = 8 };

struct vector {
    uint32_t lanes[VECTOR_LANES];
};

// One part of a group of rows, in DEST.
struct vector vector_load(struct model *model, uint32_t slot, uint32_t rows, int part);
void vector_store(struct model *model, uint32_t slot, uint32_t rows, int part,
                  struct vector vector);

// An operation of one or two operands, which works lane by lane.
struct vector vector_compute(enum lane_operation operation, struct vector a, struct vector b);

// One of its four rows, in all four.
struct vector vector_of_row(struct vector vector, int row);

// `values` has room for one for each step.
void run_lane_function(struct model *model, const struct lane_function *function,
                       const int64_t *variables, struct vector *values);

// As their namesakes in print/files/lanes.h do.
void run_spread_row(struct model *model, uint32_t slot, uint32_t rows);
void run_clear_padding(struct model *model, uint32_t slot, uint32_t real_columns);

#endif
