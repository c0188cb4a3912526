// The part of a call's path that follows its check.
#ifndef TILEROW_API_RUN_H
#define TILEROW_API_RUN_H

#include "api/op.h"
#include "host/settings.h"

tilerow_status run_checked(const tilerow_context *context, const tilerow_op *op,
                           const struct layout *layout);

// The same, for a call on the CPU.
tilerow_status run_with_settings(const tilerow_op *op, const struct layout *layout,
                                 const struct settings *settings);

#endif
