// Runs three kernels against each other, in an order that a seed decides.
#include "tensix/model/state.h"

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
            model_report_hang(model);
    model_check_buffers_empty(model);
}
