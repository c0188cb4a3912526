// Checks a call's arguments, once for every caller and target.
#ifndef TILEROW_CALL_CHECK_H
#define TILEROW_CALL_CHECK_H

#include "call/columns.h"

struct call {
    const tilerow_op_info *info;
    int axis;
    const tilerow_tensor *const *arguments;
    size_t argument_count;
    const tilerow_tensor *const *outputs;
    size_t output_count;
    bool may_be_on_device; // else a tensor that is not on the CPU is refused
    const bool *counts;    // the parameters whose whole numbers have to stay exact; or NULL
};

// On success the layout describes the call. It may have no rows.
tilerow_status check_call(const struct call *call, struct layout *layout);

// The same, along `axes` in place of the call's own axis; or with NULL along all. A call on a
// device that has work to do is refused if any of its columns are scattered.
tilerow_status check_call_along(const struct call *call, const int *axes, size_t axis_count,
                                struct layout *layout, struct columns *columns);

#endif
