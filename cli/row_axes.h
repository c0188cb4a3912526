// The axes of the input that rows run along.
#ifndef TILEROW_CLI_ROW_AXES_H
#define TILEROW_CLI_ROW_AXES_H

#include <stdbool.h>
#include <tilerow.h>

// As the user gave them, for the library to judge. All zeros stand for the last axis.
typedef struct row_axes {
    bool are_all;
    size_t count;
    int list[TILEROW_MAX_RANK];
} row_axes;

static inline bool is_row_axis(const row_axes *axes, int rank, int axis) {
    for (size_t i = 0; i < axes->count; i++)
        if (axes->list[i] == axis || axes->list[i] == axis - rank)
            return true;
    return axes->are_all || (axes->count == 0 && axis == rank - 1);
}

#endif
