// Runs a job a slab of rows at a time, so that its memory does not grow with the number of rows.
#ifndef TILEROW_CLI_SLABS_H
#define TILEROW_CLI_SLABS_H

#include "job.h"

// Takes each result's rows in order, dense, and valid only during the call.
typedef exit_status (*row_receiver)(void *receiver, size_t result, const tilerow_tensor *rows);

exit_status run_in_slabs(job *work, row_receiver receive, void *receiver);

#endif
