// Runs kernels on an OpenCL device that shares the host's memory, as PoCL's CPU does.
#ifndef TESTS_GPU_OPENCL_H
#define TESTS_GPU_OPENCL_H

#include <stdbool.h>
#include <stddef.h>

typedef struct opencl_argument {
    const void *value;
    size_t size;
    bool is_array; // `value` is then memory that the kernel gets a pointer to
} opencl_argument;

bool opencl_is_available(void);

// These end the program on failure. Running waits for the kernel.
void *opencl_build(const char *source, const char *name);
void opencl_run(void *kernel, const opencl_argument *arguments, unsigned count, size_t groups,
                size_t local_x, size_t local_y);

#endif
