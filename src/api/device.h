// A checked call on a CUDA device: one job, or two for an op with a finish (graph/totals.h).
#ifndef TILEROW_API_DEVICE_H
#define TILEROW_API_DEVICE_H

#include "api/op.h"

// `warning` lasts as long as the op. It is not set by a call that ends early.
tilerow_status queue_on_device(const tilerow_op *op, const struct layout *layout,
                               const tilerow_context *context, const char **warning);

#endif
