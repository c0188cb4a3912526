// Made-up tensors for every parameter and result of an op, to time it on.
#ifndef TILEROW_CLI_WORKLOAD_H
#define TILEROW_CLI_WORKLOAD_H

#include "op_call.h"
#include "timing/baseline.h"

typedef struct workload {
    op_call call;
    size_t bytes;       // that a call must move: each input read once, each result written once
    baseline yardstick; // over the memory of the full tensors
    unsigned char *memory;
} workload;

// Call workload_free whatever the status.
exit_status workload_create(workload *load, loaded_op op, tilerow_dtype dtype, int rank,
                            const int64_t *shape);
void workload_free(workload *load);

#endif
