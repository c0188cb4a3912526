// Runs a tile program on the model with real data, and compares the results with the evaluator's.
#ifndef TILEROW_TENSIX_SIMULATE_SIMULATE_H
#define TILEROW_TENSIX_SIMULATE_SIMULATE_H

#include "tensix/simulate/dram.h"

// Gives a row of the caller's tensor, numbered through the parameters and then the results.
typedef struct row_view row_finder(const void *tensors, int operand, int64_t row);

struct simulation {
    const struct launch *launch;
    const struct graph *source; // that the program was planned from
    uint64_t seed;
    row_finder *find_row;
    const void *tensors;
    struct text *trace; // or NULL
    // Filled in. The model is the caller's to free, also after a failure.
    struct model *model;
    struct dram_tensor in_dram[MAX_PARAMETERS + MAX_RESULTS];
    double absolute_errors[MAX_RESULTS];
    double relative_errors[MAX_RESULTS]; // to the row's largest exact result; for a sum, to that of
                                         // |terms|
};

// A fault of the model fails the program's arena. The caller's results are not written yet.
void simulate(struct simulation *simulation);

// As the model has counted it.
struct traffic simulation_traffic(const struct simulation *simulation);

// Cannot fail.
void simulation_copy_results(const struct simulation *simulation);

#endif
