// Turns a number, an array or a DLPack producer into a tensor view, without a copy.
#include "extension.h"

bool operand_view_plain(struct viewed *operand, PyObject *object, bool is_output) {
    if (numpy_is_array(object))
        return numpy_view(&operand->tensor, object, is_output);
    if (is_output || !(PyFloat_CheckExact(object) || PyLong_CheckExact(object)))
        return false;
    operand->number = PyFloat_AsDouble(object);
    if (operand->number == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    operand->tensor = tilerow_number(&operand->number);
    return true;
}

bool operand_view(struct viewed *operand, PyObject *object, bool is_output, const char *op_name,
                  const char *name) {
    if (operand_view_plain(operand, object, is_output))
        return true;
    if (PyTuple_Check(object))
        return cuda_view(&operand->tensor, object);
    bool read_only = false;
    if (!numpy_is_array(object) && !dlpack_view(operand, object, &read_only))
        return false;
    if (numpy_is_array(object) || !operand->tensor.dtype)
        PyErr_Format(PyExc_TypeError, "%s: %s holds values of a type that tilerow lacks", op_name,
                     name);
    else if (is_output && read_only)
        PyErr_Format(PyExc_ValueError, "%s: %s is read-only", op_name, name);
    return !PyErr_Occurred();
}
