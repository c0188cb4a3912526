// NumPy arrays are read through NumPy's own API. That is several times quicker than either
// protocol, and it reaches ml_dtypes' bfloat16, which speaks neither.
#include "extension.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

bool numpy_import(void) {
    return PyArray_ImportNumPyAPI() == 0;
}

bool numpy_is_array(PyObject *object) {
    return PyArray_CheckExact(object);
}

// A type that a package registers gets its number at run time.
static bool is_bfloat16(const PyArray_Descr *type) {
    static int known_number = -1;
    if (type->type_num >= NPY_USERDEF && known_number < 0) {
        PyObject *name = PyType_GetName(type->typeobj);
        if (!name)
            PyErr_Clear();
        else if (PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0)
            known_number = type->type_num;
        Py_XDECREF(name);
    }
    return known_number >= 0 && type->type_num == known_number;
}

static tilerow_dtype dtype_of(const PyArray_Descr *type) {
    switch (type->type_num) {
    case NPY_FLOAT:
        return TILEROW_F32;
    case NPY_DOUBLE:
        return TILEROW_F64;
    case NPY_HALF:
        return TILEROW_F16;
    default:
        return is_bfloat16(type) ? TILEROW_BF16 : 0;
    }
}

bool numpy_view(tilerow_tensor *tensor, PyObject *object, bool is_output) {
    PyArrayObject *array = (PyArrayObject *)object;
    tilerow_dtype dtype = dtype_of(PyArray_DESCR(array));
    if (!dtype || !PyArray_ISNOTSWAPPED(array) || (is_output && !PyArray_ISWRITEABLE(array)))
        return false;
    const int shift = __builtin_ctzl(tilerow_dtype_size(dtype));
    tensor->data = PyArray_DATA(array);
    tensor->dtype = (int32_t)dtype;
    tensor->device = (tilerow_device){TILEROW_DEVICE_CPU, 0};
    tensor->rank = PyArray_NDIM(array);
    for (int axis = 0; axis < tensor->rank && axis < TILEROW_MAX_RANK; axis++) {
        npy_intp bytes = PyArray_STRIDE(array, axis);
        if (bytes & ((1 << shift) - 1))
            return false;
        tensor->shape[axis] = PyArray_DIM(array, axis);
        tensor->strides[axis] = bytes >> shift;
    }
    return true;
}

PyObject *numpy_new_result(PyObject *first, const tilerow_tensor *view, tilerow_kind kind,
                           int axis) {
    PyArrayObject *array = (PyArrayObject *)first;
    bool is_broadcast = false;
    for (int i = 0; i < view->rank; i++)
        is_broadcast |= view->strides[i] == 0;
    if (kind == TILEROW_FULL && !is_broadcast)
        return PyArray_NewLikeArray(array, NPY_KEEPORDER, NULL, 0);
    const struct shape shape = result_shape(view, kind, axis);
    npy_intp sizes[TILEROW_MAX_RANK];
    for (int i = 0; i < shape.rank; i++)
        sizes[i] = shape.sizes[i];
    Py_INCREF((PyObject *)PyArray_DESCR(array));
    return PyArray_Empty(shape.rank, sizes, PyArray_DESCR(array), 0);
}
