// Interleaved tensors in DRAM.
//
// A NoC address has the address within a bank in its low half. Where the chip has the bank's
// coordinates, the high half has the page, so that an offset cannot stray into another unnoticed.
#include "tensix/model/state.h"

#include <stdlib.h>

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

unsigned char *model_dram_bytes(struct model *model, const char *call, uint64_t noc_address,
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

uint64_t model_get_noc_addr(struct model *model, uint32_t tensor_address, uint32_t page) {
    if (!model_in_data_mover(model, "get_noc_addr"))
        return 0;
    const struct model_tensor *tensor =
        tensor_starting_at(model, "get_noc_addr", tensor_address, page);
    return tensor ? (uint64_t)page << 32 | address_in_bank(model, tensor, page) : 0;
}
