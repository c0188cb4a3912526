// Calls on CUDA memory. The package describes each array itself, so that no export has to wait for
// a stream, and names the stream that the array's library is working on.
#include "extension.h"

// The array's library, as the context's allocator.
struct lender {
    PyObject *allocate;
    PyObject *loans;         // a list, which keeps the memory until all the work is queued
    PyThreadState *released; // the caller's
};

static void *borrow(void *host, size_t bytes, tilerow_device device, void *stream) {
    (void)device;
    (void)stream;
    struct lender *lender = host;
    unsigned long long address = 0;
    PyObject *owner = NULL;
    PyEval_RestoreThread(lender->released);
    PyObject *loan = PyObject_CallFunction(lender->allocate, "K", (unsigned long long)bytes);
    const bool is_lent =
        loan &&
        PyArg_Parse(loan, "(KO);an allocator gives an address and its owner", &address, &owner) &&
        PyList_Append(lender->loans, owner) == 0;
    Py_XDECREF(loan);
    lender->released = PyEval_SaveThread();
    return is_lent ? (void *)(uintptr_t)address : NULL;
}

static void keep_until_the_end(void *host, void *memory, tilerow_device device, void *stream) {
    (void)host;
    (void)memory;
    (void)device;
    (void)stream;
}

static tilerow_status run_in_new_context(const struct kernel_object *kernel,
                                         const struct views *views, const struct axes *axes,
                                         void *stream, struct lender *lender) {
    tilerow_context *context = NULL;
    tilerow_status status = tilerow_context_create(&context);
    if (status == TILEROW_OK)
        status = tilerow_context_set_stream(context, stream);
    if (status == TILEROW_OK && lender->allocate)
        status = tilerow_context_set_allocator(context, borrow, keep_until_the_end, lender);
    if (status == TILEROW_OK)
        status = tilerow_op_run_axes(context, kernel->op, axes->list, axes->count, views->inputs,
                                     kernel->info->parameter_count, views->outputs,
                                     kernel->info->result_count);
    tilerow_context_free(context);
    return status;
}

bool run_on_stream(const struct kernel_object *kernel, const struct views *views,
                   const struct axes *axes, void *stream, PyObject *allocate) {
    struct lender lender = {allocate, allocate ? PyList_New(0) : NULL, NULL};
    if (allocate && !lender.loans)
        return false;
    lender.released = PyEval_SaveThread();
    const tilerow_status status = run_in_new_context(kernel, views, axes, stream, &lender);
    PyEval_RestoreThread(lender.released);
    // The library's own exception is kept, since callers catch PyTorch's OutOfMemoryError by name.
    if (status != TILEROW_OK && !PyErr_Occurred())
        raise_status(status);
    Py_XDECREF(lender.loans);
    return status == TILEROW_OK;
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
