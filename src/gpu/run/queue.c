#include "gpu/run/queue.h"

#include "base/error.h"
#include "gpu/kernel/geometry.h"

tilerow_status cuda_queue_open(struct cuda_queue *queue, int device) {
    queue->has_pushed = false;
    const tilerow_status status = cuda_find_device(device, &queue->device);
    return status == TILEROW_OK ? cuda_enter(queue->device, &queue->has_pushed) : status;
}

void cuda_queue_close(struct cuda_queue *queue) {
    cuda_leave(queue->device, queue->has_pushed);
}

static tilerow_device device_of(const struct cuda_queue *queue) {
    return (tilerow_device){TILEROW_DEVICE_CUDA, queue->device->index};
}

tilerow_status cuda_queue_allocate(const struct cuda_queue *queue, size_t bytes, void **memory) {
    const struct cuda_allocator *allocator = &queue->allocator;
    *memory = NULL;
    if (!allocator->allocate)
        return cuda_allocate(queue->device, bytes, queue->stream, memory);
    void *given = allocator->allocate(allocator->host, bytes, device_of(queue), queue->stream);
    if (!given)
        return fail(TILEROW_ERROR_MEMORY, "the context's allocator has no workspace of %zu bytes",
                    bytes);
    if ((uintptr_t)given % GPU_CHUNK_BYTES != 0) {
        cuda_queue_release(queue, given);
        return fail(TILEROW_ERROR_VALUE,
                    "the context's allocator gave the address %p, which is no multiple of %d",
                    given, GPU_CHUNK_BYTES);
    }
    *memory = given;
    return TILEROW_OK;
}

void cuda_queue_release(const struct cuda_queue *queue, void *memory) {
    const struct cuda_allocator *allocator = &queue->allocator;
    if (memory && allocator->release)
        allocator->release(allocator->host, memory, device_of(queue), queue->stream);
    else if (memory)
        cuda_release(queue->device, memory, queue->stream);
}
