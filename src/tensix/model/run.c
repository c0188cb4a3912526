// Runs the cores' kernels against each other, in an order that a seed decides.
#include "tensix/model/state.h"

// A lagging core stays so for about this many bursts.
enum { LAG_BURSTS = 64 };

struct scheduler {
    uint64_t random;
    int lagging; // a core that runs only when no other can, so that the others get far ahead of it
};

// SplitMix64, for which neighbouring seeds give unrelated orders.
static uint64_t next_choice(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    uint64_t mixed = (*state ^ *state >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

static void reset_core(struct model *model) {
    model_reset_buffers(model);
    model_reset_semaphores(model);
    model->core->compute = (struct model_compute){0};
    model->core->moves = 1;
    for (int role = 0; role < ROLE_COUNT; role++) {
        model->core->kernels[role].phase = NULL;
        model->core->kernels[role].done = false;
        model->core->kernels[role].blocked_at = 0;
    }
}

// Kernels are numbered through the cores.
static bool can_go_on(const struct model *model, int number) {
    const struct model_core *core = model->cores[number / ROLE_COUNT];
    const struct model_kernel *kernel = &core->kernels[number % ROLE_COUNT];
    return !kernel->done && kernel->blocked_at != core->moves;
}

// One that can go on and is not on the core `skipped`; or -1.
static int draw_kernel(const struct model *model, uint64_t *random, int skipped) {
    const int kernels = model->core_count * ROLE_COUNT;
    uint64_t count = 0;
    for (int number = 0; number < kernels; number++)
        count += number / ROLE_COUNT != skipped && can_go_on(model, number);
    uint64_t left = count ? next_choice(random) % count : 0;
    for (int number = 0; number < kernels; number++)
        if (number / ROLE_COUNT != skipped && can_go_on(model, number) && left-- == 0)
            return number;
    return -1;
}

static int choose_kernel(const struct model *model, struct scheduler *scheduler) {
    uint64_t *random = &scheduler->random;
    // Half of the draws name no core, and then none lags.
    if (model->core_count > 1 && (scheduler->lagging < 0 || next_choice(random) % LAG_BURSTS == 0))
        scheduler->lagging = (int)(next_choice(random) % (2 * (uint64_t)model->core_count));
    const int number = draw_kernel(model, random, scheduler->lagging);
    return number >= 0 ? number : draw_kernel(model, random, -1);
}

// From one call to thousands, so that kernels both alternate closely and run far ahead.
static uint64_t choose_burst(uint64_t *random) {
    uint64_t longest = (uint64_t)1 << next_choice(random) % 13;
    return 1 + next_choice(random) % longest;
}

static void finish_kernel(struct model *model) {
    model_running_kernel(model)->done = true;
    model_check_barriers(model);
    if (model->running == ROLE_COMPUTE) {
        model_dest_is(model, "the kernel's end", MODEL_DEST_RELEASED);
        model_check_uninits(model);
    }
}

static void run_burst(struct model *model, model_step *step, void *argument, uint64_t calls) {
    struct model_kernel *kernel = model_running_kernel(model);
    enum progress progress = PROGRESS_MADE;
    kernel->blocked_on = NULL;
    kernel->wants_value = false;
    for (; calls > 0 && progress == PROGRESS_MADE && !model->fault[0]; calls--)
        progress = step(argument);
    if (progress == PROGRESS_BLOCKED)
        kernel->blocked_at = model->core->moves;
    if (progress == PROGRESS_DONE)
        finish_kernel(model);
}

static void for_each_core(struct model *model, void (*visit)(struct model *model)) {
    for (int i = 0; i < model->core_count; i++) {
        model->core = model->cores[i];
        visit(model);
    }
    model->core = model->cores[0];
}

void model_run(struct model *model, model_step *step, void *const *kernels, uint64_t seed) {
    if (model->fault[0])
        return;
    struct scheduler scheduler = {seed, -1};
    for_each_core(model, reset_core);
    while (!model->fault[0]) {
        const int number = choose_kernel(model, &scheduler);
        if (number < 0)
            break;
        model->core = model->cores[number / ROLE_COUNT];
        model->running = (enum role)(number % ROLE_COUNT);
        run_burst(model, step, kernels[number], choose_burst(&scheduler.random));
    }
    model->running = ROLE_COUNT;
    if (!model->fault[0])
        model_report_hang(model);
    for_each_core(model, model_finish_buffers);
}
