// The base class of Op. A __call__ written in Python would cost as much as a tiny op does.
#include "extension.h"

static PyObject *call(PyObject *self, PyObject *positional, PyObject *keywords) {
    static PyObject *kernel_name;
    if (!kernel_name)
        kernel_name = PyUnicode_InternFromString("_kernel");
    PyObject *kernel = kernel_name ? PyObject_GetAttr(self, kernel_name) : NULL;
    if (!kernel)
        return NULL;
    PyObject *result = PyType_GetSlot(Py_TYPE(kernel), Py_tp_methods) == kernel_methods
                           ? call_plain((struct kernel_object *)kernel, positional, keywords)
                           : PyErr_Format(PyExc_TypeError, "this op has no kernel");
    Py_DECREF(kernel);
    if (result != Py_None)
        return result;
    Py_DECREF(result);
    return PyObject_CallMethod(self, "_call_fully", "ON", positional,
                               keywords ? Py_NewRef(keywords) : PyDict_New());
}

static PyType_Slot slots[] = {{Py_tp_call, __extension__(void *) call}, {0, NULL}};

PyType_Spec callable_spec = {"tilerow._core.Callable", sizeof(PyObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
