// Runs a call on the first CUDA device, on copies of tensors that are in the host's memory.
#ifndef TILEROW_CLI_DEVICE_H
#define TILEROW_CLI_DEVICE_H

#include "op_call.h"
#include "report.h"

exit_status device_open(void);

// The outputs are dense, and no stride is negative. Returns once the outputs have been filled.
exit_status device_run(const op_call *call);

#endif
