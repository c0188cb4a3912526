// The short way for the usual call: numbers, and either NumPy arrays or PyTorch tensors, with at
// most `out` and `axis`. It declines all else, mistakes included, and the package's Python code
// then takes the call.
#include "extension.h"

// Borrowed: the parameters' values, then the options'. NULL for what is left out or None.
typedef PyObject *bound_values[MAX_PARAMETERS + OPTION_COUNT];

static bool bind(const struct kernel_object *kernel, PyObject *positional, PyObject *keywords,
                 bound_values values) {
    const size_t count = kernel->info->parameter_count;
    const size_t given = (size_t)PyTuple_Size(positional);
    if (given > count || (given > 0 && kernel->info->parameters[given - 1]->keyword_only))
        return false;
    for (size_t i = 0; i < count + OPTION_COUNT; i++) {
        PyObject *value = i < given ? PyTuple_GetItem(positional, (Py_ssize_t)i) : NULL;
        values[i] = value == Py_None ? NULL : value;
    }
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t cursor = 0; keywords && PyDict_Next(keywords, &cursor, &name, &value);) {
        PyObject *found = PyDict_GetItem(kernel->keywords, name);
        size_t position = found ? PyLong_AsSize_t(found) : 0;
        if (!found || position < given || (value == Py_None && position >= count + OPTION_AXIS))
            return false;
        values[position] = value == Py_None ? NULL : value;
    }
    return true;
}

static bool read_options(PyObject *const *options, int *axis) {
    int overflow = 0;
    PyObject *given = options[OPTION_AXIS];
    if (given && !PyLong_CheckExact(given))
        return false;
    long number = given ? PyLong_AsLongAndOverflow(given, &overflow) : -1;
    *axis = (int)number;
    return !overflow && number == *axis && !options[OPTION_DTYPE] &&
           (!options[OPTION_KEEPDIMS] || options[OPTION_KEEPDIMS] == Py_True);
}

struct plain_call {
    const tilerow_op_info *info;
    bool on_tensors;
    bool needs_gradient;
    struct views views;
};

static bool view(struct plain_call *call, size_t index, PyObject *object, bool is_new) {
    struct viewed *operand = &call->views.operands[index];
    const bool is_output = index >= call->info->parameter_count;
    if (call->on_tensors && torch_is_tensor(object)) {
        if (!is_new && !call->needs_gradient && torch_requires_grad(object))
            call->needs_gradient = torch_is_grad_enabled();
        return (is_new || !is_output || !call->needs_gradient) &&
               torch_view_plain(&operand->tensor, object, is_new);
    }
    return !(call->on_tensors && is_output) && operand_view_plain(operand, object, is_output);
}

static bool view_inputs(struct plain_call *call, const bound_values values, bool has_out) {
    call->on_tensors = values[0] && torch_is_tensor(values[0]);
    call->needs_gradient = false;
    if (call->on_tensors ? !torch_is_quiet(has_out) : !values[0] || !numpy_is_array(values[0]))
        return false;
    bool has_array = false;
    for (size_t i = 0; i < call->info->parameter_count; i++) {
        call->views.inputs[i] = values[i] ? &call->views.operands[i].tensor : NULL;
        if (values[i] && !view(call, i, values[i], false))
            return false;
        has_array |= values[i] && numpy_is_array(values[i]);
    }
    // Autograd could not tell if an array changed before the backward pass.
    return !call->needs_gradient || !(has_out || has_array || torch_func_is_at_work());
}

// `results` is what the call returns: an array, or a tuple of several.
static bool view_outputs(struct plain_call *call, PyObject *results, bool are_new) {
    const size_t count = call->info->result_count;
    if (count > 1 && (!PyTuple_CheckExact(results) || (size_t)PyTuple_Size(results) != count))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t index = call->info->parameter_count + i;
        call->views.outputs[i] = &call->views.operands[index].tensor;
        if (!view(call, index, count > 1 ? PyTuple_GetItem(results, (Py_ssize_t)i) : results,
                  are_new))
            return false;
        if (are_new && call->on_tensors)
            torch_advise_huge_pages(call->views.outputs[i]);
    }
    return true;
}

static PyObject *new_result(const struct plain_call *call, PyObject *first, size_t index,
                            int axis) {
    const tilerow_result_info *result = call->info->results[index];
    return call->on_tensors ? torch_new_result(first, call->views.inputs[0], result, axis)
                            : numpy_new_result(first, call->views.inputs[0], result, axis);
}

static PyObject *new_results(const struct plain_call *call, PyObject *first, int axis) {
    const tilerow_op_info *info = call->info;
    if (info->result_count == 1)
        return new_result(call, first, 0, axis);
    PyObject *results = PyTuple_New((Py_ssize_t)info->result_count);
    for (size_t i = 0; results && i < info->result_count; i++) {
        PyObject *result = new_result(call, first, i, axis);
        if (!result || PyTuple_SetItem(results, (Py_ssize_t)i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *call_plain(PyObject *op, const struct kernel_object *kernel, PyObject *positional,
                     PyObject *keywords) {
    bound_values values;
    values[0] = NULL;
    PyObject *const *options = values + kernel->info->parameter_count;
    struct plain_call call;
    call.info = kernel->info;
    int axis = -1;
    if (!bind(kernel, positional, keywords, values) || !read_options(options, &axis) ||
        !view_inputs(&call, values, options[OPTION_OUT] != NULL) ||
        !resolve_axis(call.views.inputs[0], &axis))
        return Py_NewRef(Py_None);
    if (call.needs_gradient && call.views.inputs[0]->shape[axis] >= LEAST_HANDOVER_WIDTH &&
        kernel_may_hand_over(kernel))
        return Py_NewRef(Py_None);

    PyObject *out = options[OPTION_OUT];
    PyObject *results = out ? Py_NewRef(out) : new_results(&call, values[0], axis);
    if (results && !view_outputs(&call, results, !out)) {
        Py_DECREF(results);
        return Py_NewRef(Py_None);
    }
    if (results && (!kernel_run_views(kernel, &call.views, axis, values[0]) ||
                    (out && call.on_tensors && !torch_mark_written(out))))
        Py_CLEAR(results);
    if (!results || !call.needs_gradient)
        return results;
    PyObject *recorded = torch_record(op, values, call.info->parameter_count, axis, results);
    Py_DECREF(results);
    return recorded;
}
