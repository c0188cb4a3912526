// Interleaved DRAM, and what the data movers do: transfers over the NoC, and stores to L1.
//
// A NoC address has the address within a bank in its low half. Where the chip has the bank's
// coordinates, the high half has the page, so that an offset cannot stray into another unnoticed.
#include "tensix/model/state.h"

#include <stdlib.h>
#include <string.h>

// ---- DRAM

uint32_t model_dram_allocate(struct model *model, uint32_t pages, uint32_t page_bytes) {
    uint64_t alignment = model->setup.chip->dram_read_alignment;
    uint64_t banks = (uint64_t)model->setup.chip->dram_banks;
    uint64_t stride = (page_bytes + alignment - 1) / alignment * alignment;
    // The gap gives an empty tensor an address of its own.
    uint64_t end = model->next_dram_address + (pages + banks - 1) / banks * stride + alignment;
    if (stride > UINT32_MAX || end > UINT32_MAX)
        return 0;
    struct model_tensor *tensors =
        realloc(model->tensors, (model->tensor_count + 1) * sizeof *tensors);
    if (!tensors)
        return 0;
    model->tensors = tensors;
    unsigned char *bytes = calloc(pages ? pages : 1, page_bytes ? page_bytes : 1);
    if (!bytes)
        return 0;
    model_poison(bytes, (size_t)pages * page_bytes);
    uint32_t address = model->next_dram_address;
    tensors[model->tensor_count++] =
        (struct model_tensor){address, pages, page_bytes, (uint32_t)stride, bytes};
    model->next_dram_address = (uint32_t)end;
    return address;
}

// The last tensor that starts at or below `address`, if it has that page.
static const struct model_tensor *tensor_with_page(struct model *model, const char *call,
                                                   uint32_t address, uint32_t page) {
    size_t count = model->tensor_count;
    while (count > 0 && model->tensors[count - 1].address > address)
        count--;
    if (count == 0) {
        model_fail(model, "%s at DRAM address %#x, which is in no tensor", call, address);
        return NULL;
    }
    const struct model_tensor *tensor = &model->tensors[count - 1];
    if (page < tensor->pages)
        return tensor;
    model_fail(model, "%s for page %u of a tensor that has %u", call, page, tensor->pages);
    return NULL;
}

static const struct model_tensor *tensor_starting_at(struct model *model, const char *call,
                                                     uint32_t address, uint32_t page) {
    const struct model_tensor *tensor = tensor_with_page(model, call, address, page);
    if (!tensor || tensor->address == address)
        return tensor;
    model_fail(model, "%s at DRAM address %#x, where no tensor starts", call, address);
    return NULL;
}

static uint32_t address_in_bank(const struct model *model, const struct model_tensor *tensor,
                                uint32_t page) {
    return tensor->address + page / (uint32_t)model->setup.chip->dram_banks * tensor->stride;
}

void *model_dram_page(struct model *model, uint32_t address, uint32_t page) {
    const struct model_tensor *tensor = tensor_starting_at(model, "model_dram_page", address, page);
    return tensor ? tensor->bytes + (size_t)page * tensor->page_bytes : NULL;
}

static unsigned char *dram_bytes(struct model *model, const char *call, uint64_t noc_address,
                                 uint32_t bytes) {
    uint32_t page = (uint32_t)(noc_address >> 32);
    const struct model_tensor *tensor = tensor_with_page(model, call, (uint32_t)noc_address, page);
    if (!tensor)
        return NULL;
    uint32_t offset = (uint32_t)noc_address - address_in_bank(model, tensor, page);
    if (offset <= tensor->page_bytes && bytes <= tensor->page_bytes - offset)
        return tensor->bytes + (size_t)page * tensor->page_bytes + offset;
    model_fail(model, "%s of %u bytes at offset %u leaves DRAM page %u, which has %u", call, bytes,
               offset, page, tensor->page_bytes);
    return NULL;
}

// ---- Transfers

static bool in_data_mover(struct model *model, const char *call) {
    if (model->running == ROLE_COMPUTE)
        model_fail(model, "%s is for a data mover", call);
    return model_in_kernel(model, call);
}

uint64_t model_get_noc_addr(struct model *model, uint32_t tensor_address, uint32_t page) {
    if (!in_data_mover(model, "get_noc_addr"))
        return 0;
    const struct model_tensor *tensor =
        tensor_starting_at(model, "get_noc_addr", tensor_address, page);
    return tensor ? (uint64_t)page << 32 | address_in_bank(model, tensor, page) : 0;
}

static bool transfer_is_aligned(struct model *model, const char *call, uint64_t noc_address,
                                uint32_t l1_address, uint32_t alignment) {
    uint32_t remote = (uint32_t)noc_address % alignment;
    uint32_t local = (l1_address - model->setup.l1_address) % alignment;
    if (remote != local)
        model_fail(model, "%s is misaligned: modulo %u, the DRAM address is %u but the L1 one %u",
                   call, alignment, remote, local);
    return remote == local;
}

static void enqueue_transfer(struct model *model, struct model_queue *queue,
                             struct model_transfer transfer) {
    if (queue->count == queue->capacity) {
        size_t capacity = queue->capacity ? 2 * queue->capacity : 64;
        struct model_transfer *grown = realloc(queue->transfers, capacity * sizeof *grown);
        if (!grown) {
            model->is_out_of_memory = true;
            model_fail(model, "the model ran out of memory");
            return;
        }
        queue->transfers = grown;
        queue->capacity = capacity;
    }
    queue->transfers[queue->count++] = transfer;
}

// Gives the bytes moved.
static uint64_t complete_transfers(struct model_queue *queue) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < queue->count; i++) {
        memcpy(queue->transfers[i].to, queue->transfers[i].from, queue->transfers[i].bytes);
        bytes += queue->transfers[i].bytes;
    }
    queue->count = 0;
    return bytes;
}

void model_noc_async_read(struct model *model, uint64_t from, uint32_t to, uint32_t bytes) {
    const char *call = "noc_async_read";
    if (!in_data_mover(model, call))
        return;
    const unsigned char *source = dram_bytes(model, call, from, bytes);
    unsigned char *target = model_l1_bytes(model, call, to, bytes);
    if (source && target &&
        transfer_is_aligned(model, call, from, to, model->setup.chip->dram_read_alignment))
        enqueue_transfer(model, &model->kernels[model->running].reads,
                         (struct model_transfer){source, target, bytes});
}

void model_noc_async_write(struct model *model, uint32_t from, uint64_t to, uint32_t bytes) {
    const char *call = "noc_async_write";
    if (!in_data_mover(model, call))
        return;
    unsigned char *target = dram_bytes(model, call, to, bytes);
    const unsigned char *source = model_l1_bytes(model, call, from, bytes);
    if (source && target && transfer_is_aligned(model, call, to, from, DRAM_WRITE_ALIGNMENT))
        enqueue_transfer(model, &model->kernels[model->running].writes,
                         (struct model_transfer){source, target, bytes});
}

void model_noc_async_read_barrier(struct model *model) {
    if (in_data_mover(model, "noc_async_read_barrier"))
        model->counts.dram_bytes_read += complete_transfers(&model->kernels[model->running].reads);
}

void model_noc_async_write_barrier(struct model *model) {
    if (in_data_mover(model, "noc_async_write_barrier"))
        model->counts.dram_bytes_written +=
            complete_transfers(&model->kernels[model->running].writes);
}

void model_check_barriers(struct model *model) {
    const struct model_kernel *kernel = &model->kernels[model->running];
    if (kernel->reads.count > 0)
        model_fail(model, "it ends with reads that lack a noc_async_read_barrier");
    if (kernel->writes.count > 0)
        model_fail(model, "it ends with writes that lack a noc_async_write_barrier");
}

static unsigned char *word_at(struct model *model, const char *access, uint32_t address) {
    if (!in_data_mover(model, access))
        return NULL;
    if (address % sizeof(uint32_t) == 0)
        return model_l1_bytes(model, access, address, sizeof(uint32_t));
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
