// The model's life, and its fault.
#include "tensix/model/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Not 0, which means failure; and aligned for every chip.
enum { FIRST_DRAM_ADDRESS = 4096 };

struct model *model_create(const struct model_setup *setup) {
    struct model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->setup = *setup;
    model->running = ROLE_COUNT;
    model->next_dram_address = FIRST_DRAM_ADDRESS;
    model->l1 = setup->l1;
    if (!setup->l1) {
        model->setup.l1_address = 0;
        model->l1 = calloc(setup->chip->l1_bytes, 1);
    }
    if (!model->l1) {
        free(model);
        return NULL;
    }
    return model;
}

void model_free(struct model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->tensor_count; i++)
        free(model->tensors[i].bytes);
    free(model->tensors);
    for (int role = 0; role < ROLE_COUNT; role++) {
        free(model->kernels[role].reads.transfers);
        free(model->kernels[role].writes.transfers);
    }
    if (!model->setup.l1)
        free(model->l1);
    free(model);
}

struct model_counts model_totals(const struct model *model) {
    return model->counts;
}

void model_poison(unsigned char *bytes, size_t count) {
    uint32_t block[16];
    for (int i = 0; i < 16; i++)
        block[i] = MODEL_POISON_WORD;
    size_t done = 0;
    for (; count - done >= sizeof block; done += sizeof block)
        memcpy(bytes + done, block, sizeof block);
    memcpy(bytes + done, block, count - done);
}

// ---- Faults

const char *model_fault(const struct model *model) {
    return model->fault[0] ? model->fault : NULL;
}

bool model_is_out_of_memory(const struct model *model) {
    return model->is_out_of_memory;
}

void model_phase(struct model *model, const char *name) {
    if (model->running != ROLE_COUNT)
        model->kernels[model->running].phase = name;
}

__attribute__((format(printf, 2, 3))) static void extend_fault(struct model *model,
                                                               const char *format, ...) {
    size_t used = strlen(model->fault);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->fault + used, sizeof model->fault - used, format, arguments);
    va_end(arguments);
}

static void name_kernel_in_fault(struct model *model, enum role role) {
    extend_fault(model, "the %s kernel", role_name(role));
    if (model->kernels[role].phase)
        extend_fault(model, " in phase '%s'", model->kernels[role].phase);
}

void model_fail(struct model *model, const char *format, ...) {
    if (model->fault[0])
        return;
    if (model->running != ROLE_COUNT) {
        name_kernel_in_fault(model, model->running);
        extend_fault(model, ": ");
    }
    size_t used = strlen(model->fault);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->fault + used, sizeof model->fault - used, format, arguments);
    va_end(arguments);
}

bool model_in_kernel(struct model *model, const char *call) {
    if (model->running != ROLE_COUNT)
        return !model->fault[0];
    model_fail(model, "%s is called outside a kernel", call);
    return false;
}

void model_report_hang(struct model *model) {
    for (enum role role = ROLE_READER; role < ROLE_COUNT; role++) {
        const struct model_kernel *kernel = &model->kernels[role];
        const struct model_ring *ring = kernel->blocked_on;
        extend_fault(model, role == ROLE_READER ? "hang: " : "; ");
        if (kernel->done) {
            extend_fault(model, "the %s kernel has finished", role_name(role));
            continue;
        }
        name_kernel_in_fault(model, role);
        if (!ring) {
            extend_fault(model, " is blocked, but on no buffer");
            continue;
        }
        extend_fault(model, " waits for %u %s%s in '%s', which has %u of %u", kernel->wanted_pages,
                     kernel->wants_room ? "free page" : "page",
                     kernel->wanted_pages == 1 ? "" : "s", ring->buffer.name,
                     kernel->wants_room ? ring->capacity - ring->held : ring->held, ring->capacity);
    }
}
