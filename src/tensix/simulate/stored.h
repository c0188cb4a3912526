// A simulation's tensors as the chip stores them: in the model's DRAM, or in shards.
#ifndef TILEROW_TENSIX_SIMULATE_STORED_H
#define TILEROW_TENSIX_SIMULATE_STORED_H

#include "base/formats.h"
#include "evaluator/evaluator.h"
#include "tensix/program/launch.h"

struct stored_tensor {
    const struct launch *launch; // NULL if the tensor is not stored
    struct model *model;
    struct tensor_form form;
    int64_t rows;
    int64_t columns;
    int64_t height;        // of each batch
    uint32_t address;      // in DRAM
    unsigned char *shards; // in place of that: each core's in turn
};

// Its padding stays poisoned. It fails the program's arena if there is no room.
struct stored_tensor stored_allocate(const struct launch *launch, struct model *model,
                                     tilerow_kind kind, struct tensor_form form);

unsigned char *stored_shard(const struct stored_tensor *tensor, int core);

static inline struct row_view row_of_doubles(double *row) {
    return (struct row_view){(char *)row, sizeof(double), FORMAT_F64};
}

// Both round to the type that they store in. A tensor of one row gives it for every `row`.
void stored_write_row(const struct stored_tensor *tensor, int64_t row, struct row_view from);
void stored_read_row(const struct stored_tensor *tensor, int64_t row, struct row_view to);

#endif
