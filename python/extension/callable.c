// The base class of Op. A __call__ written in Python would cost as much as a tiny op does.
#include "extension.h"

static PyObject *try_plain(PyObject *self, PyObject *positional, PyObject *keywords) {
    static PyObject *kernel_name;
    if (!kernel_name)
        kernel_name = PyUnicode_InternFromString("_kernel");
    PyObject *kernel = kernel_name ? PyObject_GetAttr(self, kernel_name) : NULL;
    if (!kernel)
        return NULL;
    PyObject *result = PyType_GetSlot(Py_TYPE(kernel), Py_tp_methods) == kernel_methods
                           ? call_plain(self, (struct kernel_object *)kernel, positional, keywords)
                           : PyErr_Format(PyExc_TypeError, "this op has no kernel");
    Py_DECREF(kernel);
    return result;
}

static PyObject *call_plain_only(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2 || !PyTuple_CheckExact(arguments[0]) || !PyDict_CheckExact(arguments[1]))
        return PyErr_Format(PyExc_TypeError, "_call_plain takes a tuple and a dict");
    return try_plain(self, arguments[0], arguments[1]);
}

static PyObject *call(PyObject *self, PyObject *positional, PyObject *keywords) {
    PyObject *result = try_plain(self, positional, keywords);
    if (result != Py_None)
        return result;
    Py_DECREF(result);
    return PyObject_CallMethod(self, "_call_fully", "ON", positional,
                               keywords ? Py_NewRef(keywords) : PyDict_New());
}

static PyMethodDef methods[] = {
    {"_call_plain", (PyCFunction)(void (*)(void))call_plain_only, METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL}};

static PyType_Slot slots[] = {
    {Py_tp_call, __extension__(void *) call}, {Py_tp_methods, methods}, {0, NULL}};

PyType_Spec callable_spec = {"tilerow._core.Callable", sizeof(PyObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
