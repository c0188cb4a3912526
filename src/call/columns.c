#include "call/columns.h"

static bool is_scattered(const struct columns *columns, const int64_t *steps) {
    for (int axis = 1; axis < columns->rank; axis++)
        if (steps[axis - 1] != steps[axis] * columns->shape[axis])
            return true;
    return false;
}

void columns_take(struct columns *columns, struct layout *layout, axis_set axes,
                  const int64_t *shape) {
    columns->rank = 0;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (!has_axis(axes, axis) || shape[axis] == 1)
            continue;
        for (int i = 0; i < layout->count; i++) {
            struct view *view = &layout->views[i];
            columns->steps[i][columns->rank] = view->column_step = view->steps[axis];
            view->steps[axis] = 0;
        }
        columns->shape[columns->rank++] = shape[axis];
    }
    for (int i = 0; i < layout->count; i++)
        columns->is_scattered[i] = is_scattered(columns, columns->steps[i]);
}

int columns_find_scattered(const struct columns *columns, const struct layout *layout) {
    for (int i = 0; i < layout->count; i++)
        if (columns->is_scattered[i])
            return i;
    return -1;
}
