// Calls on CUDA memory. The package describes each array itself, so that no export has to wait for
// a stream, and names the stream that the array's library is working on.
#include "extension.h"

tilerow_status run_on_stream(const struct kernel_object *kernel, const struct views *views,
                             int axis, void *stream) {
    tilerow_context *context = NULL;
    tilerow_status status = tilerow_context_create(&context);
    if (status == TILEROW_OK)
        status = tilerow_context_set_stream(context, stream);
    if (status == TILEROW_OK)
        status = tilerow_op_run_axis(context, kernel->op, axis, views->inputs,
                                     kernel->info->parameter_count, views->outputs,
                                     kernel->info->result_count);
    tilerow_context_free(context);
    return status;
}

bool cuda_view(tilerow_tensor *tensor, PyObject *description) {
    unsigned long long address = 0;
    PyObject *shape = NULL;
    PyObject *strides = NULL;
    *tensor = (tilerow_tensor){.device.kind = TILEROW_DEVICE_CUDA};
    if (!PyArg_ParseTuple(description, "KiiO!O!", &address, &tensor->dtype, &tensor->device.index,
                          &PyTuple_Type, &shape, &PyTuple_Type, &strides))
        return false;
    tensor->data = (void *)(uintptr_t)address;
    tensor->rank = (int32_t)PyTuple_Size(shape);
    for (int axis = 0; axis < tensor->rank && axis < TILEROW_MAX_RANK; axis++) {
        PyObject *stride = PyTuple_GetItem(strides, axis);
        if (!stride || !PyArg_Parse(stride, "L", &tensor->strides[axis]) ||
            !PyArg_Parse(PyTuple_GetItem(shape, axis), "L", &tensor->shape[axis]))
            return false;
    }
    return true;
}
