// Semaphores, which are words in the reserved part of L1. A signal arrives at once, the earliest
// that the chip allows, so one that is sent before its data's barrier overtakes that data.
#include "tensix/model/state.h"

#include <string.h>

enum { FIRST_SEMAPHORE = L1_RESERVED_BYTES / 2 };

static uint32_t semaphore_position(uint32_t id) {
    return FIRST_SEMAPHORE + id * MODEL_L1_ALIGNMENT;
}

static bool has_semaphore(const struct model_core *core, uint32_t id) {
    return id < MODEL_SEMAPHORES && (core->semaphores >> id & 1);
}

static uint32_t semaphore_value(const struct model_core *core, uint32_t id) {
    uint32_t value;
    memcpy(&value, core->l1 + semaphore_position(id), sizeof value);
    return value;
}

static void store_semaphore(struct model_core *core, uint32_t id, uint32_t value) {
    memcpy(core->l1 + semaphore_position(id), &value, sizeof value);
    core->moves++;
}

// ---- The host's side

void model_add_semaphore(struct model *model, uint32_t id, uint32_t initial_value) {
    if (id >= MODEL_SEMAPHORES)
        model_fail(model, "a semaphore has id %u, but a core has %d", id, MODEL_SEMAPHORES);
    else if (has_semaphore(model->core, id))
        model_fail(model, "two semaphores have id %u", id);
    if (model->fault[0])
        return;
    model->core->semaphores |= 1U << id;
    model->core->initial_values[id] = initial_value;
}

void model_reset_semaphores(struct model *model) {
    for (uint32_t id = 0; id < MODEL_SEMAPHORES; id++)
        if (has_semaphore(model->core, id))
            store_semaphore(model->core, id, model->core->initial_values[id]);
}

// ---- The kernels' side

static bool find_semaphore(struct model *model, const char *call, const struct model_core *core,
                           uint32_t position, uint32_t *id) {
    *id = (position - FIRST_SEMAPHORE) / MODEL_L1_ALIGNMENT;
    if (model_in_data_mover(model, call) &&
        !(has_semaphore(core, *id) && position == semaphore_position(*id)))
        model_fail(model, "%s at L1 address %#x, where core (%u, %u) has no semaphore", call,
                   model->core->place.l1_address + position, core->place.x, core->place.y);
    return !model->fault[0];
}

static bool find_own_semaphore(struct model *model, const char *call, uint32_t address,
                               uint32_t *id) {
    return find_semaphore(model, call, model->core, model_position(model, address), id);
}

// A multicast may read its source as late as its barrier.
static void change_semaphore(struct model *model, const char *call, struct model_core *core,
                             uint32_t id, uint32_t value) {
    for (int role = 0; role < ROLE_COUNT; role++)
        if ((core->kernels[role].sent_semaphores >> id & 1) && value != semaphore_value(core, id))
            model_fail(model, "%s changes semaphore %u before the write barrier of its multicast",
                       call, id);
    store_semaphore(core, id, value);
}

uint32_t model_get_semaphore(struct model *model, uint32_t id) {
    if (model_in_data_mover(model, "get_semaphore") && !has_semaphore(model->core, id))
        model_fail(model, "get_semaphore names semaphore %u, which does not exist", id);
    // Even after a fault, a kernel may make a pointer of the result.
    return model->core->place.l1_address + semaphore_position(id % MODEL_SEMAPHORES);
}

void model_noc_semaphore_set(struct model *model, uint32_t address, uint32_t value) {
    const char *call = "noc_semaphore_set";
    uint32_t id;
    if (find_own_semaphore(model, call, address, &id))
        change_semaphore(model, call, model->core, id, value);
}

bool model_noc_semaphore_wait(struct model *model, uint32_t address, uint32_t value) {
    uint32_t id;
    if (!find_own_semaphore(model, "noc_semaphore_wait", address, &id))
        return false;
    struct model_kernel *kernel = model_running_kernel(model);
    kernel->found_value = semaphore_value(model->core, id);
    kernel->wants_value = kernel->found_value != value;
    kernel->semaphore = id;
    kernel->wanted_value = value;
    return !kernel->wants_value;
}

void model_noc_semaphore_inc(struct model *model, uint64_t to, uint32_t amount) {
    const char *call = "noc_semaphore_inc";
    struct model_core *core = model_addressed_core(model, call, to);
    uint32_t id;
    if (!core || !find_semaphore(model, call, core, (uint32_t)to, &id))
        return;
    change_semaphore(model, call, core, id, semaphore_value(core, id) + amount);
    model_running_kernel(model)->has_open_atomics = true;
}

void model_noc_semaphore_set_multicast(struct model *model, uint32_t from, uint64_t to,
                                       uint32_t cores) {
    const char *call = "noc_semaphore_set_multicast";
    uint32_t source;
    if (!find_own_semaphore(model, call, from, &source) ||
        !model_can_multicast(model, call, to, cores))
        return;
    for (int i = 0; i < model->core_count; i++) {
        struct model_core *core = model->cores[i];
        uint32_t id;
        if (model_receives(model, core, to) && find_semaphore(model, call, core, (uint32_t)to, &id))
            store_semaphore(core, id, semaphore_value(model->core, source));
    }
    model_running_kernel(model)->sent_semaphores |= 1U << source;
}

void model_noc_async_atomic_barrier(struct model *model) {
    if (model_in_data_mover(model, "noc_async_atomic_barrier"))
        model_running_kernel(model)->has_open_atomics = false;
}
