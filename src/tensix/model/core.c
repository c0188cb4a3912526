// The model's life, its fault, and the running of three kernels against each other.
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

static void report_hang(struct model *model) {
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

// ---- Running

// SplitMix64, for which neighbouring seeds give unrelated orders.
static uint64_t next_choice(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    uint64_t mixed = (*state ^ *state >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

static void reset_core(struct model *model) {
    model_reset_buffers(model);
    model->compute = (struct model_compute){0};
    model->moves = 1;
    for (int role = 0; role < ROLE_COUNT; role++) {
        model->kernels[role].phase = NULL;
        model->kernels[role].done = false;
        model->kernels[role].blocked_at = 0;
    }
}

// ROLE_COUNT if none can go on.
static enum role choose_kernel(const struct model *model, uint64_t *random) {
    enum role ready[ROLE_COUNT];
    size_t count = 0;
    for (enum role role = ROLE_READER; role < ROLE_COUNT; role++)
        if (!model->kernels[role].done && model->kernels[role].blocked_at != model->moves)
            ready[count++] = role;
    return count ? ready[next_choice(random) % count] : ROLE_COUNT;
}

// From one call to thousands, so that kernels both alternate closely and run far ahead.
static uint64_t choose_burst(uint64_t *random) {
    uint64_t longest = (uint64_t)1 << next_choice(random) % 13;
    return 1 + next_choice(random) % longest;
}

static void finish_kernel(struct model *model) {
    model->kernels[model->running].done = true;
    model_check_barriers(model);
    if (model->running == ROLE_COMPUTE) {
        model_dest_is(model, "the kernel's end", MODEL_DEST_RELEASED);
        model_check_uninits(model);
    }
}

static void run_burst(struct model *model, model_step *step, void *argument, uint64_t calls) {
    struct model_kernel *kernel = &model->kernels[model->running];
    enum progress progress = PROGRESS_MADE;
    kernel->blocked_on = NULL;
    for (; calls > 0 && progress == PROGRESS_MADE && !model->fault[0]; calls--)
        progress = step(argument);
    if (progress == PROGRESS_BLOCKED)
        kernel->blocked_at = model->moves;
    if (progress == PROGRESS_DONE)
        finish_kernel(model);
}

void model_run(struct model *model, model_step *step, void *const kernels[ROLE_COUNT],
               uint64_t seed) {
    if (model->fault[0])
        return;
    reset_core(model);
    while (!model->fault[0]) {
        model->running = choose_kernel(model, &seed);
        if (model->running == ROLE_COUNT)
            break;
        run_burst(model, step, kernels[model->running], choose_burst(&seed));
    }
    model->running = ROLE_COUNT;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (!model->kernels[role].done && !model->fault[0])
            report_hang(model);
    model_check_buffers_empty(model);
}
