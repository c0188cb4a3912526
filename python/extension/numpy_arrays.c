// NumPy arrays are read through NumPy's own API. That is several times quicker than either
// protocol, and it reaches ml_dtypes' types, which speak neither.
#include "extension.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

bool numpy_import(void) {
    return PyArray_ImportNumPyAPI() == 0;
}

bool numpy_is_array(PyObject *object) {
    return PyArray_CheckExact(object);
}

static const char *const ml_dtypes_names[DTYPE_END] = {[TILEROW_BF16] = "bfloat16",
                                                       [TILEROW_F8_E4M3] = "float8_e4m3fn",
                                                       [TILEROW_F8_E5M2] = "float8_e5m2"};

// A type that a package registers gets its number at run time.
static tilerow_dtype registered_dtype_of(const PyArray_Descr *type) {
    static int known_numbers[DTYPE_END];
    for (int dtype = 0; dtype < DTYPE_END; dtype++)
        if (known_numbers[dtype] == type->type_num)
            return (tilerow_dtype)dtype;
    PyObject *name = PyType_GetName(type->typeobj);
    if (!name)
        PyErr_Clear();
    tilerow_dtype found = 0;
    for (int dtype = 0; name && dtype < DTYPE_END; dtype++)
        if (ml_dtypes_names[dtype] &&
            PyUnicode_CompareWithASCIIString(name, ml_dtypes_names[dtype]) == 0) {
            known_numbers[dtype] = type->type_num;
            found = (tilerow_dtype)dtype;
        }
    Py_XDECREF(name);
    return found;
}

static tilerow_dtype dtype_of(const PyArray_Descr *type) {
    switch (type->type_num) {
    case NPY_FLOAT:
        return TILEROW_F32;
    case NPY_DOUBLE:
        return TILEROW_F64;
    case NPY_HALF:
        return TILEROW_F16;
    case NPY_BYTE:
        return TILEROW_I8;
    case NPY_UBYTE:
        return TILEROW_U8;
    case NPY_INT:
        return TILEROW_I32;
    case NPY_LONG:
        return sizeof(long) == sizeof(int64_t) ? TILEROW_I64 : TILEROW_I32;
    case NPY_LONGLONG:
        return TILEROW_I64;
    case NPY_BOOL:
        return TILEROW_BOOL;
    default:
        return type->type_num >= NPY_USERDEF ? registered_dtype_of(type) : 0;
    }
}

// Never raises. Gives NULL if ml_dtypes is missing, or too old to have the type.
static PyArray_Descr *import_type(const char *name) {
    PyArray_Descr *type = NULL;
    PyObject *module = PyImport_ImportModule("ml_dtypes");
    PyObject *scalar_class = module ? PyObject_GetAttrString(module, name) : NULL;
    if (!scalar_class || !PyArray_DescrConverter(scalar_class, &type))
        PyErr_Clear();
    Py_XDECREF(scalar_class);
    Py_XDECREF(module);
    return type;
}

// Borrowed, or NULL as from import_type.
static PyArray_Descr *type_for(tilerow_dtype dtype) {
    static const int own_numbers[DTYPE_END] = {
        [TILEROW_F32] = NPY_FLOAT, [TILEROW_F16] = NPY_HALF, [TILEROW_F64] = NPY_DOUBLE,
        [TILEROW_I8] = NPY_INT8,   [TILEROW_U8] = NPY_UINT8, [TILEROW_I32] = NPY_INT32,
        [TILEROW_I64] = NPY_INT64, [TILEROW_BOOL] = NPY_BOOL};
    static PyArray_Descr *types[DTYPE_END];
    if (!types[dtype])
        types[dtype] = ml_dtypes_names[dtype] ? import_type(ml_dtypes_names[dtype])
                                              : PyArray_DescrFromType(own_numbers[dtype]);
    return types[dtype];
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

PyObject *numpy_new_result(PyObject *first, const tilerow_tensor *view,
                           const tilerow_result_info *result, const struct shape *shape) {
    PyArrayObject *array = (PyArrayObject *)first;
    const tilerow_dtype dtype = tilerow_result_dtype(result, (tilerow_dtype)view->dtype);
    PyArray_Descr *type = (int32_t)dtype == view->dtype ? PyArray_DESCR(array) : type_for(dtype);
    if (!type)
        return Py_NewRef(Py_None);
    Py_INCREF((PyObject *)type); // which NumPy takes over
    bool is_broadcast = false;
    for (int i = 0; i < view->rank; i++)
        is_broadcast |= view->strides[i] == 0;
    if (result->kind == TILEROW_FULL && !is_broadcast)
        return PyArray_NewLikeArray(array, NPY_KEEPORDER, type, 0);
    npy_intp sizes[TILEROW_MAX_RANK];
    for (int i = 0; i < shape->rank; i++)
        sizes[i] = shape->sizes[i];
    return PyArray_Empty(shape->rank, sizes, type, 0);
}

PyObject *numpy_scalar_if_single(PyObject *array) {
    return PyArray_Return((PyArrayObject *)array);
}
