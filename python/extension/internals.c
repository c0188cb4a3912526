// What the package needs that is no part of the C API. This is the one file of the extension that
// looks inside the library.
#include "extension.h"

#include "api/op.h"
#include "derive/derive.h"
#include "lang/library.h"

#include <string.h>

// derive(kinds, used)
PyObject *kernel_derive(PyObject *self, PyObject *arguments) {
    const struct kernel_object *kernel = (struct kernel_object *)self;
    PyObject *kinds = NULL;
    PyObject *used = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &kinds, &PyTuple_Type, &used))
        return NULL;
    const tilerow_op_info *info = kernel->info;
    if ((size_t)PyTuple_Size(kinds) != info->parameter_count ||
        (size_t)PyTuple_Size(used) != info->result_count)
        return PyErr_Format(PyExc_ValueError, "%s: has no such gradient", info->name);
    struct gradient_request request = {0};
    for (size_t i = 0; i < info->parameter_count; i++) {
        PyObject *item = PyTuple_GetItem(kinds, (Py_ssize_t)i);
        const tilerow_kind own = info->parameters[i]->kind;
        int kind = (int)own;
        if (item != Py_None && !PyArg_Parse(item, "i", &kind))
            return NULL;
        if (kind & ~(int)own)
            return PyErr_Format(PyExc_ValueError, "%s: has no such gradient", info->name);
        request.is_wanted[i] = item != Py_None;
        request.kinds[i] = (tilerow_kind)kind;
    }
    for (int i = 0; i < graph_result_count(kernel->op->graph); i++) {
        PyObject *flag = PyTuple_GetItem(used, i);
        request.incoming[i] = flag == Py_True   ? INCOMING_GIVEN
                              : flag == Py_None ? INCOMING_LEFT_OUT
                                                : INCOMING_ZERO;
    }
    tilerow_op *gradient = NULL;
    const tilerow_status status = op_derive(kernel->op, &request, &gradient);
    return kernel_wrap(Py_TYPE(self), status, gradient, false);
}

bool kernel_may_hand_over(const struct kernel_object *kernel) {
    return kernel->op->may_hand_over;
}

PyObject *kernel_handover(PyObject *self, PyObject *unused) {
    (void)unused;
    const tilerow_op *op = ((struct kernel_object *)self)->op;
    tilerow_op *made = NULL;
    tilerow_status status =
        op->may_hand_over ? op_hand_over(op, HANDOVER_BACKWARD, &made) : TILEROW_ERROR_UNSUPPORTED;
    if (status == TILEROW_ERROR_UNSUPPORTED)
        return Py_NewRef(Py_None);
    PyObject *backward = kernel_wrap(Py_TYPE(self), status, made, false);
    if (!backward)
        return NULL;
    made = NULL;
    status = op_hand_over(op, HANDOVER_FORWARD, &made);
    return Py_BuildValue("(NN)", kernel_wrap(Py_TYPE(self), status, made, false), backward);
}

PyObject *kernel_result_values(PyObject *self, PyObject *unused) {
    (void)unused;
    const struct graph *graph = ((struct kernel_object *)self)->op->graph;
    PyObject *values = PyTuple_New(graph_result_count(graph));
    for (int i = 0; values && i < graph_result_count(graph); i++) {
        PyObject *id = PyLong_FromLong(graph->results[i]);
        if (!id || PyTuple_SetItem(values, i, id) < 0)
            Py_CLEAR(values);
    }
    return values;
}

PyObject *kernel_has_plain_sums(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(!((struct kernel_object *)self)->op->totals.finish);
}

static void append_function(PyObject **functions, const char *name, const char *doc, size_t length,
                            tilerow_dtype cast) {
    PyObject *item = Py_BuildValue("(ss#i)", name, doc, (Py_ssize_t)length, (int)cast);
    if (!item || PyList_Append(*functions, item) < 0)
        Py_CLEAR(*functions);
    Py_XDECREF(item);
}

// The reductions reach Python as built-in ops.
PyObject *export_unary_functions(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    PyObject *functions = PyList_New(0);
    for (int i = 0; functions && i < PRIMITIVE_COUNT; i++) {
        const struct primitive_info *info = &primitives[i];
        if (info->doc && info->arity <= 1 && info->class != CLASS_REDUCTION)
            append_function(&functions, info->name, info->doc, strlen(info->doc), info->cast);
    }
    static const char before_doc[] = "(x):\n    \"\"\"";
    for (const struct embedded_file *file = language_functions; functions && file->name; file++) {
        const char *found = strstr(file->text, before_doc);
        const char *doc = found ? found + strlen(before_doc) : NULL;
        if (doc)
            append_function(&functions, file->name, doc, strcspn(doc, "\""), 0);
    }
    return functions;
}
