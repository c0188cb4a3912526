// Runs a job a slab of rows at a time, so that its memory does not grow with the number of rows.
#ifndef TILEROW_CLI_SLABS_H
#define TILEROW_CLI_SLABS_H

#include "job.h"

// Takes a dense run of a result's elements, from its element `first` on. The run is valid only
// during the call. Each element comes once, in no fixed order.
typedef exit_status (*row_receiver)(void *receiver, size_t result, int64_t first,
                                    const tilerow_tensor *run);

exit_status run_in_slabs(job *work, row_receiver receive, void *receiver);

#endif
