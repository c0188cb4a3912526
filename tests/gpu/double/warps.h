// Runs a kernel's CUDA text on the host, with a fiber for each thread. It is for what OpenCL cannot
// show: that the CUDA prelude's shuffles and barriers are right, and that no access is misaligned.
#ifndef TESTS_GPU_WARPS_H
#define TESTS_GPU_WARPS_H

enum meeting { MEET_SHUFFLE, MEET_ANY, MEET_WARP, MEET_BLOCK, MEET_END };

typedef struct triple {
    unsigned x, y, z;
} triple;

// What a kernel sees of the thread that is running.
typedef struct warps_host {
    triple thread;
    triple block;
    triple block_size;
    triple grid_size;
    unsigned long long (*meet)(enum meeting kind, int distance, unsigned long long value);
    float (*widen_f16)(unsigned short bits);
    unsigned short (*narrow_to_f16)(float value);
} warps_host;

// These end the program on failure.
void *warps_build(const char *source, const char *name);
void warps_run(void *kernel, const void *call, unsigned blocks, unsigned block_x, unsigned block_y);

#endif
