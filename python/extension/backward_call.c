// The short way for the backward pass of a plain call. It needs each input that gets a gradient to
// have the very shape of its kind, and declines all else, as the plain call does.
#include "extension.h"

struct backward_call {
    const tilerow_op_info *info; // the gradient's
    PyObject *sources;           // for each of the op's inputs, the index of its result, or None
    PyObject *tensors;           // for each of them, a tensor or None
    Py_ssize_t input_count;
    struct axes axes; // one
    bool is_grad_enabled;
    Py_ssize_t models[MAX_RESULTS]; // for each result, an input that it is made like
    struct views views;
};

// The forward call has seen that no saved tensor is a negated view.
static bool view_tensor(struct backward_call *call, Py_ssize_t position, PyObject *tensor) {
    return torch_is_tensor(tensor) && !(call->is_grad_enabled && torch_requires_grad(tensor)) &&
           torch_view_plain(&call->views.operands[position].tensor, tensor,
                            position < call->input_count);
}

static bool view_inputs(struct backward_call *call, PyObject *numbers, PyObject *incoming) {
    static const double zero = 0;
    for (Py_ssize_t i = 0; i < (Py_ssize_t)call->info->parameter_count; i++) {
        struct viewed *operand = &call->views.operands[i];
        const bool is_incoming = i >= call->input_count;
        PyObject *tensor = is_incoming ? PyTuple_GetItem(incoming, i - call->input_count)
                                       : PyTuple_GetItem(call->tensors, i);
        call->views.inputs[i] = &operand->tensor;
        if (tensor != Py_None) {
            if (!view_tensor(call, i, tensor))
                return false;
        } else if (is_incoming) {
            operand->tensor = tilerow_number(&zero);
        } else if (!operand_view_plain(operand, PyTuple_GetItem(numbers, i), false)) {
            call->views.inputs[i] = NULL;
        }
    }
    return call->views.inputs[0] != NULL;
}

static bool has_shape(const tilerow_tensor *view, struct shape shape) {
    bool is_same = view->rank == shape.rank;
    for (int i = 0; is_same && i < shape.rank; i++)
        is_same = view->shape[i] == shape.sizes[i];
    return is_same;
}

// Inputs that share a result have to agree in type too. A number on the CPU is no model for a
// result on a device.
static bool find_models(struct backward_call *call) {
    const tilerow_tensor *const *inputs = call->views.inputs;
    size_t found = 0;
    for (Py_ssize_t i = 0; i < call->input_count; i++) {
        PyObject *source = PyTuple_GetItem(call->sources, i);
        if (source == Py_None)
            continue;
        const size_t result = PyLong_AsSize_t(source);
        if (result > found || result >= call->info->result_count || !inputs[i])
            return false;
        if (result == found)
            call->models[found++] = i;
        const tilerow_kind kind = call->info->results[result]->kind;
        if (!has_shape(inputs[i], result_shape(inputs[0], kind, &call->axes)) ||
            inputs[i]->device.kind != inputs[0]->device.kind ||
            inputs[i]->dtype != inputs[call->models[result]]->dtype)
            return false;
    }
    return found == call->info->result_count;
}

// As autograd takes them: None for the call itself, and then one for each input.
static PyObject *new_gradients(const struct backward_call *call) {
    PyObject *gradients = PyTuple_New(1 + call->input_count);
    for (Py_ssize_t i = -1; gradients && i < call->input_count; i++) {
        PyObject *source = i < 0 ? Py_None : PyTuple_GetItem(call->sources, i);
        PyObject *gradient = NULL;
        if (source == Py_None) {
            gradient = Py_NewRef(Py_None);
        } else {
            const Py_ssize_t model = call->models[PyLong_AsSize_t(source)];
            gradient = model == i ? torch_new_like(PyTuple_GetItem(call->tensors, i))
                                  : Py_NewRef(PyTuple_GetItem(gradients, 1 + model));
        }
        if (!gradient || PyTuple_SetItem(gradients, 1 + i, gradient) < 0)
            Py_CLEAR(gradients);
    }
    return gradients;
}

static bool view_outputs(struct backward_call *call, PyObject *gradients) {
    for (size_t i = 0; i < call->info->result_count; i++) {
        tilerow_tensor *view = &call->views.operands[call->info->parameter_count + i].tensor;
        PyObject *gradient = PyTuple_GetItem(gradients, 1 + call->models[i]);
        if (!torch_is_tensor(gradient) || !torch_view_plain(view, gradient, true))
            return false;
        torch_advise_huge_pages(view);
        call->views.outputs[i] = view;
    }
    return true;
}

PyObject *kernel_call_backward(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    const struct kernel_object *kernel = (struct kernel_object *)self;
    if (count != 5 || !PyTuple_CheckExact(arguments[0]) || !PyTuple_CheckExact(arguments[1]) ||
        !PyTuple_CheckExact(arguments[2]) || !PyTuple_CheckExact(arguments[3]) ||
        !PyLong_CheckExact(arguments[4]))
        return PyErr_Format(PyExc_TypeError, "call_backward takes four tuples and an axis");
    struct backward_call call;
    call.info = kernel->info;
    call.sources = arguments[0];
    call.tensors = arguments[1];
    PyObject *numbers = arguments[2];
    PyObject *incoming = arguments[3];
    call.axes = one_axis((int)PyLong_AsLong(arguments[4]));
    call.input_count = PyTuple_Size(call.sources);
    if (PyTuple_Size(call.tensors) != call.input_count ||
        PyTuple_Size(numbers) != call.input_count ||
        call.input_count + PyTuple_Size(incoming) != (Py_ssize_t)call.info->parameter_count)
        return PyErr_Format(PyExc_TypeError, "%s: these are not its arguments", call.info->name);
    call.views.inputs[0] = NULL;
    call.is_grad_enabled = torch_is_grad_enabled();
    if (!torch_is_quiet(false) || !view_inputs(&call, numbers, incoming) ||
        !resolve_axes(call.views.inputs[0], &call.axes) || !find_models(&call))
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);

    PyObject *gradients = new_gradients(&call);
    if (gradients && !view_outputs(&call, gradients)) {
        Py_DECREF(gradients);
        return Py_NewRef(Py_None);
    }
    if (gradients &&
        !kernel_run_views(kernel, &call.views, &call.axes, PyTuple_GetItem(call.tensors, 0)))
        Py_CLEAR(gradients);
    return gradients;
}
