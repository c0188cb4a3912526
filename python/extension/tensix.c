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

// The names belong to the tuple that it was read from.
struct placed {
    tilerow_placement placement;
    tilerow_named_dtype dtypes[MAX_TENSORS];
};

// A converter for PyArg_ParseTuple, of the tuple that _placement.py makes.
static int read_placement(PyObject *members, void *result) {
    struct placed *placed = result;
    int chip = 0;
    int dtype = 0;
    int layout = 0;
    int sharding = 0;
    int cores = 0;
    long long shard[2] = {0};
    PyObject *named = NULL;
    if (!PyArg_ParseTuple(members, "iiiii(LL)O!", &chip, &dtype, &layout, &sharding, &cores,
                          &shard[0], &shard[1], &PyTuple_Type, &named))
        return 0;
    const size_t count = (size_t)PyTuple_Size(named);
    if (count > MAX_TENSORS) {
        PyErr_SetString(PyExc_ValueError, "dtype names more tensors than an op can have");
        return 0;
    }
    placed->placement = (tilerow_placement){.size = sizeof(tilerow_placement),
                                            .chip = (tilerow_chip)chip,
                                            .dtype = (tilerow_chip_dtype)dtype,
                                            .layout = (tilerow_layout)layout,
                                            .sharding = (tilerow_sharding)sharding,
                                            .cores = cores,
                                            .shard_shape = {shard[0], shard[1]},
                                            .dtypes = placed->dtypes,
                                            .dtype_count = count};
    for (size_t i = 0; i < count; i++) {
        if (!PyArg_ParseTuple(PyTuple_GetItem(named, (Py_ssize_t)i), "si", &placed->dtypes[i].name,
                              &dtype))
            return 0;
        placed->dtypes[i].dtype = (tilerow_chip_dtype)dtype;
    }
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
    struct placed placed;
    PyObject *sizes = NULL;
    PyObject *items = NULL;
    int as_json = 0;
    if (!PyArg_ParseTuple(arguments, "O&O!O!p", read_placement, &placed, &PyTuple_Type, &sizes,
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
        tilerow_op_plan_placed(kernel->op, &placed.placement, rank, shape, fixed, count,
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
    struct placed placed;
    unsigned long long seed = 0;
    PyObject *inputs = NULL;
    PyObject *outputs = NULL;
    int wants_trace = 0;
    if (!PyArg_ParseTuple(arguments, "O&KOOp", read_placement, &placed, &seed, &inputs, &outputs,
                          &wants_trace))
        return NULL;
    struct views views;
    size_t used = 0;
    PyObject *texts = NULL;
    if (kernel_view_call(kernel, inputs, outputs, &views, &used))
        texts = simulate_views(kernel, &placed.placement, seed, &views, wants_trace);
    views_release(&views, used);
    return texts;
}
