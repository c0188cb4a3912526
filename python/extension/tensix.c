// A Kernel's methods for Tenstorrent chips: its plan, and a run on the model.
#include "extension.h"

// Axes past the last that fits are counted only, for the library to refuse.
static bool read_shape(PyObject *sizes, int *rank, int64_t *shape) {
    const Py_ssize_t count = PyTuple_Size(sizes);
    *rank = count < INT_MAX ? (int)count : INT_MAX;
    for (int axis = 0; axis < *rank && axis < TILEROW_MAX_RANK; axis++) {
        shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(sizes, axis));
        if (PyErr_Occurred())
            return false;
    }
    return true;
}

// A converter for PyArg_ParseTuple, of a chip, a type and a layout.
static int read_placement(PyObject *numbers, void *placement) {
    int chip = 0;
    int dtype = 0;
    int layout = 0;
    if (!PyArg_ParseTuple(numbers, "iii", &chip, &dtype, &layout))
        return 0;
    *(tilerow_placement *)placement =
        (tilerow_placement){sizeof(tilerow_placement), (tilerow_chip)chip, (tilerow_dtype)dtype,
                            (tilerow_layout)layout};
    return 1;
}

static bool read_fixed(PyObject *items, size_t count, double *numbers, const double **fixed) {
    for (size_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, (Py_ssize_t)i);
        if (item && item != Py_None) {
            numbers[i] = PyFloat_AsDouble(item);
            fixed[i] = &numbers[i];
        }
        if (PyErr_Occurred())
            return false;
    }
    return true;
}

PyObject *kernel_plan(PyObject *self, PyObject *arguments) {
    const struct kernel_object *kernel = (struct kernel_object *)self;
    tilerow_placement placement;
    PyObject *sizes = NULL;
    PyObject *items = NULL;
    int as_json = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!O!p", read_placement, &placement, &PyTuple_Type, &sizes,
                          &PyTuple_Type, &items, &as_json))
        return NULL;
    const size_t count = kernel->info->parameter_count;
    int rank = 0;
    int64_t shape[TILEROW_MAX_RANK] = {0};
    double numbers[MAX_PARAMETERS];
    const double *fixed[MAX_PARAMETERS] = {0};
    if (!read_shape(sizes, &rank, shape) || !read_fixed(items, count, numbers, fixed))
        return NULL;

    char *report = NULL;
    PyThreadState *released = PyEval_SaveThread();
    const tilerow_status status =
        tilerow_op_plan_placed(kernel->op, &placement, rank, shape, fixed, count,
                               as_json ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT, &report);
    PyEval_RestoreThread(released);
    PyObject *text = status == TILEROW_OK ? PyUnicode_FromString(report) : raise_status(status);
    tilerow_free(report);
    return text;
}

static PyObject *simulate_views(const struct kernel_object *kernel,
                                const tilerow_placement *placement, uint64_t seed,
                                const struct views *views, bool wants_trace) {
    char *report = NULL;
    char *trace = NULL;
    PyThreadState *released = PyEval_SaveThread();
    const tilerow_status status = tilerow_op_simulate_placed(
        kernel->op, placement, seed, views->inputs, kernel->info->parameter_count, views->outputs,
        kernel->info->result_count, TILEROW_REPORT_JSON, &report, wants_trace ? &trace : NULL);
    PyEval_RestoreThread(released);
    PyObject *texts =
        status == TILEROW_OK ? Py_BuildValue("(sy)", report, trace) : raise_status(status);
    tilerow_free(report);
    tilerow_free(trace);
    return texts;
}

PyObject *kernel_simulate(PyObject *self, PyObject *arguments) {
    const struct kernel_object *kernel = (struct kernel_object *)self;
    tilerow_placement placement;
    unsigned long long seed = 0;
    PyObject *inputs = NULL;
    PyObject *outputs = NULL;
    int wants_trace = 0;
    if (!PyArg_ParseTuple(arguments, "O&KOOp", read_placement, &placement, &seed, &inputs, &outputs,
                          &wants_trace))
        return NULL;
    struct views views;
    size_t used = 0;
    PyObject *texts = NULL;
    if (kernel_view_call(kernel, inputs, outputs, &views, &used))
        texts = simulate_views(kernel, &placement, seed, &views, wants_trace);
    views_release(&views, used);
    return texts;
}
