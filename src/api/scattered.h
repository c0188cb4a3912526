// A checked call on the CPU in which some tensor's columns are scattered (call/columns.h).
#ifndef TILEROW_API_SCATTERED_H
#define TILEROW_API_SCATTERED_H

#include "api/op.h"
#include "call/columns.h"
#include "host/settings.h"

tilerow_status run_scattered(const tilerow_op *op, const struct layout *layout,
                             const struct columns *columns, const struct settings *settings);

#endif
