// The columns of a row that runs along several axes. They are counted in C order.
#ifndef TILEROW_CALL_COLUMNS_H
#define TILEROW_CALL_COLUMNS_H

#include "call/layout.h"

// Bit i stands for axis i of the first argument.
typedef unsigned axis_set;

static inline bool has_axis(axis_set axes, int axis) {
    return axes >> axis & 1;
}

// Axes of size 1 are left out. Steps are in bytes.
struct columns {
    int rank;
    int64_t shape[TILEROW_MAX_RANK];
    int64_t steps[MAX_TENSORS][TILEROW_MAX_RANK];
    // Whether no one step leads from each of a view's columns to the next. Its `column_step` then
    // means nothing.
    bool is_scattered[MAX_TENSORS];
};

// Moves the steps along `axes` out of the layout's views, and gives each view its `column_step`.
// `shape` is the first argument's.
void columns_take(struct columns *columns, struct layout *layout, axis_set axes,
                  const int64_t *shape);

// The first view that is scattered, or -1.
int columns_find_scattered(const struct columns *columns, const struct layout *layout);

#endif
