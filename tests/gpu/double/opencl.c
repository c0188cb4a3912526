#include "opencl.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 16, MOST_ARGUMENTS = 64, LOG_BYTES = 8192 };

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void require(cl_int status, const char *what) {
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "OpenCL could not %s: error %d\n", what, status);
    abort();
}

static void start(void) {
    // Or PoCL compiles a kernel again for each shape of block.
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS && !device; i++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcmp(name, "Portable Computing Language") == 0)
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    }
    if (!device)
        return;
    cl_int status = CL_SUCCESS;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "make a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "make a queue");
}

bool opencl_is_available(void) {
    pthread_once(&once, start);
    return device != NULL;
}

void *opencl_build(const char *source, const char *name) {
    require(opencl_is_available() ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "find PoCL");
    cl_int status = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    require(status, "read the source");
    status = clBuildProgram(program, 1, &device, "-cl-std=CL1.2 -Werror", NULL, NULL);
    if (status != CL_SUCCESS) {
        char log[LOG_BYTES] = "";
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fprintf(stderr, "%s: %s\n", name, log);
    }
    require(status, "build the kernel");
    cl_kernel kernel = clCreateKernel(program, name, &status);
    require(status, "find the kernel");
    pthread_mutex_unlock(&lock);
    return kernel;
}

void opencl_run(void *kernel, const opencl_argument *arguments, unsigned count, size_t groups,
                size_t local_x, size_t local_y) {
    cl_mem arrays[MOST_ARGUMENTS] = {0};
    pthread_mutex_lock(&lock);
    for (unsigned i = 0; i < count; i++) {
        const opencl_argument *given = &arguments[i];
        cl_int status = CL_SUCCESS;
        if (given->is_array)
            arrays[i] = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, given->size,
                                       (void *)(uintptr_t)given->value, &status);
        require(status, "make a buffer");
        require(given->is_array ? clSetKernelArg(kernel, i, sizeof(cl_mem), &arrays[i])
                                : clSetKernelArg(kernel, i, given->size, given->value),
                "set an argument");
    }
    const size_t global[] = {groups * local_x, local_y};
    const size_t local[] = {local_x, local_y};
    require(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL),
            "queue the kernel");
    require(clFinish(queue), "run the kernel");
    for (unsigned i = 0; i < count; i++)
        if (arrays[i])
            clReleaseMemObject(arrays[i]);
    pthread_mutex_unlock(&lock);
}
