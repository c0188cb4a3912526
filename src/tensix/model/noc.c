// What the data movers do: transfers over the NoC, and loads and stores in L1.
#include "tensix/model/state.h"

#include <stdlib.h>
#include <string.h>

static unsigned char *own_bytes(struct model *model, const char *call, uint32_t address,
                                uint32_t bytes) {
    return model_l1_bytes(model, call, model->core, model_position(model, address), bytes);
}

// ---- Starting a transfer

// The far end of a transfer is in `other`, or in DRAM if that is NULL.
static unsigned char *far_bytes(struct model *model, const char *call,
                                const struct model_core *other, uint64_t noc_address,
                                uint32_t bytes) {
    if (model->fault[0])
        return NULL;
    return other ? model_l1_bytes(model, call, other, (uint32_t)noc_address, bytes)
                 : model_dram_bytes(model, call, noc_address, bytes);
}

static const struct model_core *far_core(struct model *model, const char *call,
                                         uint64_t noc_address) {
    return model_is_core_address(noc_address) ? model_addressed_core(model, call, noc_address)
                                              : NULL;
}

static bool transfer_is_aligned(struct model *model, const char *call, uint64_t noc_address,
                                uint32_t l1_address, uint32_t dram_alignment) {
    const bool is_in_l1 = model_is_core_address(noc_address);
    const uint32_t alignment = is_in_l1 ? MODEL_L1_ALIGNMENT : dram_alignment;
    const uint32_t remote = (uint32_t)noc_address % alignment;
    const uint32_t local = model_position(model, l1_address) % alignment;
    if (remote != local)
        model_fail(model, "%s is misaligned: modulo %u, the %s address is %u but the L1 one %u",
                   call, alignment, is_in_l1 ? "NoC" : "DRAM", remote, local);
    return remote == local;
}

// A write may land at any time from its call to its barrier, so this is asked at both.
static bool lands_in_free_pages(struct model *model, const char *call,
                                const struct model_transfer *write) {
    const struct model_core *core = write->other;
    const struct model_ring *holder =
        core ? model_holder_of(core, (uint32_t)(write->to - core->l1), write->bytes) : NULL;
    if (holder)
        model_fail(model, "%s lands in pages of '%s' that core (%u, %u) has pushed and not popped",
                   call, holder->buffer.name, core->place.x, core->place.y);
    return !holder;
}

static void enqueue_transfer(struct model *model, struct model_queue *queue,
                             struct model_transfer transfer) {
    if (queue->count == queue->capacity) {
        size_t capacity = queue->capacity ? 2 * queue->capacity : 64;
        struct model_transfer *grown = realloc(queue->transfers, capacity * sizeof *grown);
        if (!grown) {
            model_fail_for_memory(model);
            return;
        }
        queue->transfers = grown;
        queue->capacity = capacity;
    }
    queue->transfers[queue->count++] = transfer;
}

void model_noc_async_read(struct model *model, uint64_t from, uint32_t to, uint32_t bytes) {
    const char *call = "noc_async_read";
    if (!model_in_data_mover(model, call))
        return;
    const struct model_core *other = far_core(model, call, from);
    const unsigned char *source = far_bytes(model, call, other, from, bytes);
    unsigned char *target = own_bytes(model, call, to, bytes);
    if (source && target &&
        transfer_is_aligned(model, call, from, to, model->setup.chip->dram_read_alignment))
        enqueue_transfer(model, &model_running_kernel(model)->reads,
                         (struct model_transfer){source, target, bytes, other});
}

static void start_write(struct model *model, const char *call, uint32_t from,
                        const struct model_core *other, uint64_t to, uint32_t bytes) {
    unsigned char *target = far_bytes(model, call, other, to, bytes);
    const struct model_transfer write = {own_bytes(model, call, from, bytes), target, bytes, other};
    if (write.from && write.to &&
        transfer_is_aligned(model, call, to, from, DRAM_WRITE_ALIGNMENT) &&
        lands_in_free_pages(model, call, &write))
        enqueue_transfer(model, &model_running_kernel(model)->writes, write);
}

void model_noc_async_write(struct model *model, uint32_t from, uint64_t to, uint32_t bytes) {
    const char *call = "noc_async_write";
    if (model_in_data_mover(model, call))
        start_write(model, call, from, far_core(model, call, to), to, bytes);
}

void model_noc_async_write_multicast(struct model *model, uint32_t from, uint64_t to,
                                     uint32_t bytes, uint32_t cores) {
    const char *call = "noc_async_write_multicast";
    if (!model_in_data_mover(model, call) || !model_can_multicast(model, call, to, cores))
        return;
    for (int i = 0; i < model->core_count; i++)
        if (model_receives(model, model->cores[i], to))
            start_write(model, call, from, model->cores[i], to, bytes);
}

// ---- Barriers

// Gives the bytes moved to or from DRAM.
static uint64_t complete_transfers(struct model_queue *queue) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < queue->count; i++) {
        const struct model_transfer *transfer = &queue->transfers[i];
        memmove(transfer->to, transfer->from, transfer->bytes);
        bytes += transfer->other ? 0 : transfer->bytes;
    }
    queue->count = 0;
    return bytes;
}

void model_noc_async_read_barrier(struct model *model) {
    if (model_in_data_mover(model, "noc_async_read_barrier"))
        model->counts.dram_bytes_read += complete_transfers(&model_running_kernel(model)->reads);
}

void model_noc_async_write_barrier(struct model *model) {
    if (!model_in_data_mover(model, "noc_async_write_barrier"))
        return;
    struct model_kernel *kernel = model_running_kernel(model);
    for (size_t i = 0; i < kernel->writes.count; i++)
        if (!lands_in_free_pages(model, "a write, at its barrier,", &kernel->writes.transfers[i]))
            return;
    model->counts.dram_bytes_written += complete_transfers(&kernel->writes);
    kernel->sent_semaphores = 0;
}

void model_check_barriers(struct model *model) {
    const struct model_kernel *kernel = model_running_kernel(model);
    if (kernel->reads.count > 0)
        model_fail(model, "it ends with reads that lack a noc_async_read_barrier");
    if (kernel->writes.count > 0 || kernel->sent_semaphores)
        model_fail(model, "it ends with writes that lack a noc_async_write_barrier");
    if (kernel->has_open_atomics)
        model_fail(model, "it ends with a noc_semaphore_inc that lacks a noc_async_atomic_barrier");
}

// ---- Words

static unsigned char *word_at(struct model *model, const char *access, uint32_t address) {
    if (!model_in_data_mover(model, access))
        return NULL;
    if (address % sizeof(uint32_t) == 0)
        return own_bytes(model, access, address, sizeof(uint32_t));
    model_fail(model, "%s of a word at L1 address %#x is misaligned", access, address);
    return NULL;
}

uint32_t model_load_word(struct model *model, uint32_t address) {
    uint32_t word = 0;
    const unsigned char *source = word_at(model, "a load", address);
    if (source)
        memcpy(&word, source, sizeof word);
    return word;
}

void model_store_word(struct model *model, uint32_t address, uint32_t word) {
    unsigned char *target = word_at(model, "a store", address);
    if (target)
        memcpy(target, &word, sizeof word);
}
