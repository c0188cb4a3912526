// The model's fault: the first misuse or hang, in words.
#include "tensix/model/state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CORES_IN_HANG = 3 };

const char *model_fault(const struct model *model) {
    return model->fault[0] ? model->fault : NULL;
}

bool model_is_out_of_memory(const struct model *model) {
    return model->is_out_of_memory;
}

void model_phase(struct model *model, const char *name) {
    if (model->running != ROLE_COUNT)
        model->core->kernels[model->running].phase = name;
}

__attribute__((format(printf, 2, 3))) static void extend_fault(struct model *model,
                                                               const char *format, ...) {
    size_t used = strlen(model->fault);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->fault + used, sizeof model->fault - used, format, arguments);
    va_end(arguments);
}

static void name_core_in_fault(struct model *model, const struct model_core *core) {
    if (model->core_count > 1)
        extend_fault(model, "on core (%u, %u), ", core->place.x, core->place.y);
}

static void name_kernel_in_fault(struct model *model, const struct model_core *core,
                                 enum role role) {
    extend_fault(model, "the %s kernel", role_name(role));
    if (core->kernels[role].phase)
        extend_fault(model, " in phase '%s'", core->kernels[role].phase);
}

void model_fail(struct model *model, const char *format, ...) {
    if (model->fault[0])
        return;
    name_core_in_fault(model, model->core);
    if (model->running != ROLE_COUNT) {
        name_kernel_in_fault(model, model->core, model->running);
        extend_fault(model, ": ");
    }
    size_t used = strlen(model->fault);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(model->fault + used, sizeof model->fault - used, format, arguments);
    va_end(arguments);
}

void model_fail_for_memory(struct model *model) {
    model->is_out_of_memory = true;
    model_fail(model, "the model ran out of memory");
}

bool model_in_kernel(struct model *model, const char *call) {
    if (model->running != ROLE_COUNT)
        return !model->fault[0];
    model_fail(model, "%s is called outside a kernel", call);
    return false;
}

bool model_in_data_mover(struct model *model, const char *call) {
    if (model->running == ROLE_COMPUTE)
        model_fail(model, "%s is for a data mover", call);
    return model_in_kernel(model, call);
}

// ---- Hangs

static void describe_wait(struct model *model, const struct model_core *core, enum role role) {
    const struct model_kernel *kernel = &core->kernels[role];
    const struct model_ring *ring = kernel->blocked_on;
    if (kernel->done) {
        extend_fault(model, "the %s kernel has finished", role_name(role));
        return;
    }
    name_kernel_in_fault(model, core, role);
    if (kernel->wants_value)
        extend_fault(model, " waits for semaphore %u to be %u, but it is %u", kernel->semaphore,
                     kernel->wanted_value, kernel->found_value);
    else if (!ring)
        extend_fault(model, " is blocked, but on no buffer");
    else
        extend_fault(model, " waits for %u %s%s in '%s', which has %u of %u", kernel->wanted_pages,
                     kernel->wants_room ? "free page" : "page",
                     kernel->wanted_pages == 1 ? "" : "s", ring->buffer.name,
                     kernel->wants_room ? ring->capacity - ring->held : ring->held, ring->capacity);
}

// A core that hangs by itself is likelier to be the cause than one that waits for a signal.
enum hang { HANGS_BY_ITSELF, HANGS_FOR_SIGNAL, HAS_FINISHED };

static enum hang hang_of(const struct model_core *core) {
    enum hang hang = HAS_FINISHED;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (!core->kernels[role].done && hang != HANGS_FOR_SIGNAL)
            hang = core->kernels[role].wants_value ? HANGS_FOR_SIGNAL : HANGS_BY_ITSELF;
    return hang;
}

void model_report_hang(struct model *model) {
    int count = 0;
    for (enum hang hang = HANGS_BY_ITSELF; hang < HAS_FINISHED; hang++) {
        for (int i = 0; i < model->core_count; i++) {
            const struct model_core *core = model->cores[i];
            if (hang_of(core) != hang || ++count > MOST_CORES_IN_HANG)
                continue;
            extend_fault(model, count == 1 ? "hang: " : "; ");
            name_core_in_fault(model, core);
            for (enum role role = ROLE_READER; role < ROLE_COUNT; role++) {
                extend_fault(model, "%s", role == ROLE_READER ? "" : "; ");
                describe_wait(model, core, role);
            }
        }
    }
    if (count > MOST_CORES_IN_HANG)
        extend_fault(model, "; %d cores hang in all", count);
}
