// Hands Python an op's graph, to be differentiated, and the language's functions. Neither is part
// of the C API, so this is the one file of the extension that looks inside the library.
#include "extension.h"

#include "api/op.h"

static PyObject *export_ids(const node_id *ids, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *id = PyLong_FromLong(ids[i]);
        if (!id || PyTuple_SetItem(tuple, i, id) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *kernel_export_graph(PyObject *self, PyObject *unused) {
    (void)unused;
    const struct graph *graph = ((struct kernel_object *)self)->op->graph;
    PyObject *nodes = PyTuple_New(graph->count);
    for (node_id id = 0; nodes && id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        PyObject *item = Py_BuildValue("(siNd)", primitives[node->primitive].name, (int)node->kind,
                                       export_ids(node->operands, node_arity(node)), node->number);
        if (!item || PyTuple_SetItem(nodes, id, item) < 0)
            Py_CLEAR(nodes);
    }
    return Py_BuildValue("(NN)", nodes, export_ids(graph->results, graph_result_count(graph)));
}

PyObject *kernel_has_plain_sums(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(!((struct kernel_object *)self)->op->totals.finish);
}

// The reductions reach Python as built-in ops.
PyObject *export_unary_functions(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    PyObject *functions = PyList_New(0);
    for (int i = 0; functions && i < PRIMITIVE_COUNT; i++) {
        const struct primitive_info *info = &primitives[i];
        if (!info->doc || info->arity > 1 || info->class == CLASS_REDUCTION)
            continue;
        PyObject *item = Py_BuildValue("(ss)", info->name, info->doc);
        if (!item || PyList_Append(functions, item) < 0)
            Py_CLEAR(functions);
        Py_XDECREF(item);
    }
    return functions;
}
