// What a GPU kernel is called with. The host, CUDA and OpenCL all read this file, so every member
// has 8 bytes. Whoever includes it defines GPU_TENSOR_COUNT.
#ifndef TILEROW_GPU_KERNEL_CALL_H
#define TILEROW_GPU_KERNEL_CALL_H

#ifdef __OPENCL_VERSION__
typedef long i64;
typedef unsigned long u64;
#else
typedef long long i64;
typedef unsigned long long u64;
#endif

// The values of tilerow_dtype, and a number that is passed in place of an address.
enum {
    GPU_NUMBER,
    GPU_F32,
    GPU_BF16,
    GPU_F16,
    GPU_F64,
    GPU_F8_E4M3,
    GPU_F8_E5M2,
    GPU_I8,
    GPU_U8,
    GPU_I32,
    GPU_I64,
    GPU_BOOL
};

enum { GPU_ROW_AXES = 7 };

// Steps are in bytes.
struct gpu_tensor {
    u64 address; // for GPU_NUMBER, the bits of an f64
    i64 format;
    i64 column_step;
    i64 steps[GPU_ROW_AXES];
};

struct gpu_call {
    i64 first_row; // of this launch
    i64 rows;      // of the whole call
    i64 width;
    i64 rank;
    i64 shape[GPU_ROW_AXES];
    struct gpu_tensor tensors[GPU_TENSOR_COUNT]; // the inputs, the outputs, and any workspace
};

#endif
