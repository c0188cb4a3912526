// Where one call's work goes: a stream of a device, and memory in that stream's order.
#ifndef TILEROW_GPU_RUN_QUEUE_H
#define TILEROW_GPU_RUN_QUEUE_H

#include "gpu/run/driver.h"

// All NULL for the driver's own.
struct cuda_allocator {
    tilerow_allocate allocate;
    tilerow_release release;
    void *host;
};

struct cuda_queue {
    void *stream;
    struct cuda_allocator allocator;
    // While it is open:
    const struct cuda_device *device;
    bool has_pushed;
};

// The device's context is current in between. Close it even if it failed to open.
tilerow_status cuda_queue_open(struct cuda_queue *queue, int device);
void cuda_queue_close(struct cuda_queue *queue);

// The memory is aligned for a chunk, and is NULL on failure. Releasing takes NULL.
tilerow_status cuda_queue_allocate(const struct cuda_queue *queue, size_t bytes, void **memory);
void cuda_queue_release(const struct cuda_queue *queue, void *memory);

#endif
