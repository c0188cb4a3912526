// The axes that a call's rows run along, and the shapes that they give its results.
#include "extension.h"

#include <string.h>

static bool read_axis(int *axis, PyObject *object) {
    if (!PyLong_CheckExact(object))
        return false;
    int overflow = 0;
    const long number = PyLong_AsLongAndOverflow(object, &overflow);
    *axis = (int)number;
    return !overflow && number == *axis;
}

bool axes_read(struct axes *axes, PyObject *object) {
    axes->count = 1;
    if (!PyTuple_CheckExact(object))
        return read_axis(&axes->list[0], object);
    const size_t given = (size_t)PyTuple_Size(object);
    axes->count = given <= TILEROW_MAX_RANK ? given : TILEROW_MAX_RANK + 1;
    for (size_t i = 0; i < axes->count; i++)
        if (!read_axis(&axes->list[i], PyTuple_GetItem(object, (Py_ssize_t)i)))
            return false;
    return true;
}

bool resolve_axis(const tilerow_tensor *first, int *axis) {
    if (first->rank > TILEROW_MAX_RANK || *axis < -first->rank || *axis >= first->rank)
        return false;
    *axis += *axis < 0 ? first->rank : 0;
    return true;
}

bool resolve_axes(const tilerow_tensor *first, struct axes *axes) {
    unsigned seen = 0;
    for (size_t i = 0; i < axes->count; i++) {
        if (!resolve_axis(first, &axes->list[i]) || seen >> axes->list[i] & 1)
            return false;
        seen |= 1U << axes->list[i];
    }
    return seen != 0;
}

static bool is_among(const struct axes *axes, int axis) {
    for (size_t i = 0; i < axes->count; i++)
        if (axes->list[i] == axis)
            return true;
    return false;
}

struct shape result_shape(const tilerow_tensor *first, tilerow_kind kind, const struct axes *axes) {
    struct shape shape = {0};
    for (int axis = 0; kind != TILEROW_SCALAR && axis < first->rank; axis++) {
        const bool is_along_row = is_among(axes, axis);
        if (kind != TILEROW_PER_COLUMN || is_along_row)
            shape.sizes[shape.rank++] =
                kind == TILEROW_PER_ROW && is_along_row ? 1 : first->shape[axis];
    }
    return shape;
}

struct shape shape_without(const tilerow_tensor *first, const struct axes *axes) {
    struct shape shape = {0};
    for (int axis = 0; axis < first->rank; axis++)
        if (!is_among(axes, axis))
            shape.sizes[shape.rank++] = first->shape[axis];
    return shape;
}

bool restore_axes(tilerow_tensor *view, const tilerow_tensor *first, const struct axes *axes) {
    const struct shape wanted = shape_without(first, axes);
    if (view->rank != wanted.rank ||
        memcmp(view->shape, wanted.sizes, (size_t)wanted.rank * sizeof *wanted.sizes) != 0)
        return false;
    for (int axis = first->rank - 1, own = view->rank; axis >= 0; axis--) {
        const bool is_along_row = is_among(axes, axis);
        view->strides[axis] = is_along_row ? 0 : view->strides[--own];
        view->shape[axis] = is_along_row ? 1 : first->shape[axis];
    }
    view->rank = first->rank;
    return true;
}
