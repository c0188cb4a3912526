// The library leaves device memory to its caller, so the command asks the CUDA driver for it.
#include "device.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "formats/array.h"

typedef unsigned long long device_address;

// As in cuda.h. Each gives 0 for success.
static struct {
    int (*init)(unsigned flags);
    int (*error_text)(int error, const char **text);
    int (*device)(int *device, int index);
    int (*retain_context)(void **context, int device);
    int (*set_context)(void *context);
    int (*allocate)(device_address *address, size_t bytes);
    int (*release)(device_address address);
    int (*upload)(device_address to, const void *from, size_t bytes);
    int (*download)(void *to, device_address from, size_t bytes);
} driver;

static exit_status check(int error, const char *action) {
    const char *text = NULL;
    if (error == 0)
        return EXIT_OK;
    driver.error_text(error, &text);
    return report_failure("the CUDA driver could not %s: %s (%d)", action,
                          text ? text : "unknown error", error);
}

exit_status device_open(void) {
    const struct {
        const char *name;
        void *function;
    } symbols[] = {{"cuInit", &driver.init},
                   {"cuGetErrorString", &driver.error_text},
                   {"cuDeviceGet", &driver.device},
                   {"cuDevicePrimaryCtxRetain", &driver.retain_context},
                   {"cuCtxSetCurrent", &driver.set_context},
                   {"cuMemAlloc_v2", &driver.allocate},
                   {"cuMemFree_v2", &driver.release},
                   {"cuMemcpyHtoD_v2", &driver.upload},
                   {"cuMemcpyDtoH_v2", &driver.download}};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return report_failure("there is no CUDA driver: %s", dlerror());
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return report_failure("the CUDA driver is too old: it lacks %s", symbols[i].name);
        memcpy(symbols[i].function, &address, sizeof address);
    }
    int device = 0;
    void *context = NULL;
    int error = driver.init(0);
    error = error ? error : driver.device(&device, 0);
    error = error ? error : driver.retain_context(&context, device);
    error = error ? error : driver.set_context(context);
    return check(error, "start");
}

// From the first element to the end of the last.
static size_t span_of(const tilerow_tensor *tensor) {
    if (count_elements(tensor->rank, tensor->shape) == 0)
        return 0;
    int64_t last = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        last += (tensor->shape[axis] - 1) * tensor->strides[axis];
    return (size_t)(last + 1) * tilerow_dtype_size((tilerow_dtype)tensor->dtype);
}

// A number stays on the host, where the library reads it. The driver allocates no empty block.
static exit_status mirror(const tilerow_tensor *host, bool is_input, tilerow_tensor *copy) {
    *copy = *host;
    if (is_input && host->rank == 0)
        return EXIT_OK;
    const size_t bytes = span_of(host);
    device_address address = 0;
    if (check(driver.allocate(&address, bytes ? bytes : 1), "allocate memory") != EXIT_OK)
        return EXIT_FAILED;
    copy->data = (void *)(uintptr_t)address;
    copy->device = (tilerow_device){TILEROW_DEVICE_CUDA, 0};
    return is_input ? check(driver.upload(address, host->data, bytes), "copy an input") : EXIT_OK;
}

static void release_each(const tilerow_tensor *copies, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (copies[i].device.kind == TILEROW_DEVICE_CUDA)
            driver.release((uintptr_t)copies[i].data);
}

exit_status device_run(const op_call *call) {
    const tilerow_op_info *info = call->op.info;
    op_call copies = op_call_create(call->op);
    copies.axes = call->axes;
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < info->parameter_count && status == EXIT_OK; i++)
        if (call->argument_list[i])
            status = mirror(&call->arguments[i], true, op_call_argument(&copies, i));
    for (size_t i = 0; i < info->result_count && status == EXIT_OK; i++)
        status = mirror(&call->outputs[i], false, &copies.outputs[i]);
    if (status == EXIT_OK)
        status = check_library(op_call_run(&copies, NULL));
    // The op is on the default stream, which these copies wait for.
    for (size_t i = 0; i < info->result_count && status == EXIT_OK; i++)
        status = check(driver.download(call->outputs[i].data, (uintptr_t)copies.outputs[i].data,
                                       span_of(&call->outputs[i])),
                       "run the op and copy its result");
    release_each(copies.arguments, info->parameter_count);
    release_each(copies.outputs, info->result_count);
    op_call_free(&copies);
    return status;
}
