// A simulation's tensors in the model's DRAM, in either layout.
#ifndef TILEROW_TENSIX_SIMULATE_DRAM_H
#define TILEROW_TENSIX_SIMULATE_DRAM_H

#include "evaluator/evaluator.h"
#include "tensix/program/launch.h"

struct dram_tensor {
    const struct launch *launch;
    struct model *model;
    int64_t rows;
    int64_t columns;
    int64_t height;   // of each batch
    uint32_t address; // 0 if there was no room for it
};

// Its padding stays poisoned.
struct dram_tensor dram_allocate(const struct launch *launch, struct model *model,
                                 tilerow_kind kind);

// Both round to the type that they store in. A tensor of one row gives it for every `row`.
void dram_write_row(const struct dram_tensor *tensor, int64_t row, struct row_view from);
void dram_read_row(const struct dram_tensor *tensor, int64_t row, struct row_view to);

#endif
