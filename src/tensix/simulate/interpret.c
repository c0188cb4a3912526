#include "tensix/simulate/interpret.h"

#include "tensix/program/walker.h"
#include "tensix/simulate/lanes.h"

#include <inttypes.h>

// Cores do alike, and a viewer slows down long before memory runs out.
enum { TRACED_CORES = 4, LARGEST_TRACE_BYTES = 32 << 20 };

// Time is counted in calls, since the model knows no cycles.
struct timeline {
    struct text *events;
    int core;
    int64_t now;
};

struct running_kernel {
    const struct program *program;
    struct model *model;
    struct timeline *timeline;
    enum role role;
    struct walker walker;
    struct vector *vectors; // for the steps of any SFPU function
    const char *doing;      // the phase or the buffer waited for, on the timeline
    bool waits;
    int64_t since;
};

static void note_activity(struct running_kernel *kernel, const char *doing, bool waits) {
    struct timeline *timeline = kernel->timeline;
    timeline->now += !waits;
    if (doing == kernel->doing)
        return;
    if (kernel->doing && timeline->events && timeline->events->length < LARGEST_TRACE_BYTES)
        text_print(timeline->events,
                   ",\n{\"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": %" PRId64
                   ", \"dur\": %" PRId64 ", \"name\": \"%s%s\"}",
                   timeline->core + 1, timeline->core * ROLE_COUNT + (int)kernel->role + 1,
                   kernel->since, timeline->now - kernel->since, kernel->waits ? "wait for " : "",
                   kernel->doing);
    kernel->doing = doing;
    kernel->waits = waits;
    kernel->since = timeline->now;
}

static void name_core(const struct timeline *timeline) {
    const char *format = ",\n{\"ph\": \"M\", \"pid\": %d, \"tid\": %d, \"name\": \"%s_name\", "
                         "\"args\": {\"name\": \"%s\"}}";
    const int first = timeline->core * ROLE_COUNT + 1;
    text_print(timeline->events, format, timeline->core + 1, first, "process",
               arena_print(timeline->events->arena, "core %d", timeline->core));
    for (enum role role = 0; role < ROLE_COUNT; role++)
        text_print(timeline->events, format, timeline->core + 1, first + (int)role, "thread",
                   role_name(role));
}

static void make_compute_call(struct model *model, const struct instruction *call,
                              const uint32_t *a) {
    const struct fpu_form form = call->form;
    // clang-format off
    switch (call->call) {
    case CALL_HW_STARTUP: model_compute_kernel_hw_startup(model, a[0], a[1], a[2]); break;
    case CALL_RECONFIG_DATA_FORMAT: model_reconfig_data_format(model, a[0], a[1]); break;
    case CALL_RECONFIG_SRCA: model_reconfig_data_format_srca(model, a[0]); break;
    case CALL_RECONFIG_SRCB: model_reconfig_data_format_srcb(model, a[0]); break;
    case CALL_PACK_RECONFIG_DATA_FORMAT: model_pack_reconfig_data_format(model, a[0]); break;
    case CALL_TILE_REGS_ACQUIRE: model_tile_regs_acquire(model); break;
    case CALL_TILE_REGS_COMMIT: model_tile_regs_commit(model); break;
    case CALL_TILE_REGS_WAIT: model_tile_regs_wait(model); break;
    case CALL_TILE_REGS_RELEASE: model_tile_regs_release(model); break;
    case CALL_PACK_TILE: model_pack_tile(model, a[0], a[1]); break;
    case CALL_COPY_INIT: model_copy_init(model, a[0]); break;
    case CALL_COPY_TILE: model_copy_tile(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_INIT: model_tilize_init(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_BLOCK: model_tilize_block(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_UNINIT: model_tilize_uninit(model, a[0], a[1]); break;
    case CALL_FAST_TILIZE_INIT: model_fast_tilize_init(model, a[0], a[1], a[2]); break;
    case CALL_FAST_TILIZE_BLOCK: model_fast_tilize_block(model, a[0], a[1], a[2]); break;
    case CALL_FAST_TILIZE_UNINIT: model_fast_tilize_uninit(model, a[0], a[1]); break;
    case CALL_UNTILIZE_INIT: model_pack_untilize_init(model, a[1], a[0], a[2]); break;
    case CALL_UNTILIZE_BLOCK: model_pack_untilize_block(model, a[1], a[0], 1, a[2]); break;
    case CALL_UNTILIZE_UNINIT: model_pack_untilize_uninit(model, a[0]); break;
    case CALL_BCAST_COL_INIT: model_unary_bcast_init(model, BROADCAST_COL, a[0]); break;
    case CALL_BCAST_COL: model_unary_bcast(model, BROADCAST_COL, a[0], a[1], a[2]); break;
    case CALL_BCAST_COL_UNINIT: model_unary_bcast_uninit(model, a[0]); break;
    case CALL_FPU_INIT:
        model_bcast_init(model, form.operation, form.broadcast, a[0], a[1], form.accumulates); break;
    case CALL_FPU:
        model_tiles_bcast(model, form.operation, form.broadcast, a[0], a[1], a[2], a[3], a[4], a[5]);
        break;
    case CALL_LANES_INIT: model_lanes_init(model); break;
    default: run_spread_row(model, a[0], a[1]); break;
    }
    // clang-format on
}

// Returns false if the call would block. `wide` has the arguments whole, for NoC addresses.
static bool make_call(struct model *model, const struct instruction *call, const uint32_t *a,
                      const int64_t *wide, int64_t *result) {
    // clang-format off
    switch (call->call) {
    case CALL_CB_RESERVE_BACK: return model_cb_reserve_back(model, a[0], a[1]);
    case CALL_CB_WAIT_FRONT: return model_cb_wait_front(model, a[0], a[1]);
    case CALL_CB_PUSH_BACK: model_cb_push_back(model, a[0], a[1]); break;
    case CALL_CB_POP_FRONT: model_cb_pop_front(model, a[0], a[1]); break;
    case CALL_GET_WRITE_PTR: *result = model_get_write_ptr(model, a[0]); break;
    case CALL_GET_READ_PTR: *result = model_get_read_ptr(model, a[0]); break;
    case CALL_GET_NOC_ADDR: *result = (int64_t)model_get_noc_addr(model, a[0], a[1]); break;
    case CALL_NOC_ASYNC_READ: model_noc_async_read(model, (uint64_t)wide[0], a[1], a[2]); break;
    case CALL_NOC_ASYNC_READ_BARRIER: model_noc_async_read_barrier(model); break;
    case CALL_NOC_ASYNC_WRITE: model_noc_async_write(model, a[0], (uint64_t)wide[1], a[2]); break;
    case CALL_NOC_ASYNC_WRITE_BARRIER: model_noc_async_write_barrier(model); break;
    case CALL_LOAD_WORD: *result = model_load_word(model, a[0]); break;
    case CALL_STORE_WORD: model_store_word(model, a[0], a[1]); break;
    default: make_compute_call(model, call, a); break;
    }
    // clang-format on
    return true;
}

static enum progress step(void *argument) {
    struct running_kernel *kernel = argument;
    struct walker *walker = &kernel->walker;
    const struct instruction *call = walker->call;
    if (!call) {
        note_activity(kernel, NULL, false);
        return PROGRESS_DONE;
    }
    uint32_t arguments[MAX_CALL_ARGUMENTS] = {0};
    for (int i = 0; i < MAX_CALL_ARGUMENTS && call->arguments[i]; i++) {
        const bool is_buffer = call->arguments[i]->kind == QUANTITY_BUFFER;
        arguments[i] = (uint32_t)(is_buffer ? kernel->program->buffers[walker->arguments[i]].index
                                            : walker->arguments[i]);
    }
    int64_t result = 0;
    model_phase(kernel->model, walker->phase);
    if (call->function) {
        run_lane_function(kernel->model, call->function, walker->variables, kernel->vectors);
    } else if (!make_call(kernel->model, call, arguments, walker->arguments, &result)) {
        note_activity(kernel, kernel->program->buffers[walker->arguments[0]].name, true);
        return PROGRESS_BLOCKED;
    }
    note_activity(kernel, walker->phase, false);
    walker_advance(walker, result);
    return PROGRESS_MADE;
}

static void add_buffers(const struct launch *launch, struct model *model) {
    const struct program *program = launch->program;
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        if (buffer->region == i || buffer->index != program->buffers[buffer->region].index)
            model_add_buffer(
                model, &(struct model_buffer){buffer->name, (uint32_t)buffer->index, buffer->format,
                                              buffer->unpacks_to_dest, launch->offsets[i],
                                              (uint32_t)launch_buffer_tiles(launch, i) *
                                                  tile_bytes(buffer->format)});
    }
}

static void note_steps(struct instruction *call, void *most) {
    if (call->function && call->function->step_count > *(int *)most)
        *(int *)most = call->function->step_count;
}

void interpret_launch(const struct launch *launch, struct model *model, uint64_t seed,
                      struct text *trace) {
    const struct program *program = launch->program;
    int64_t *variables = ARENA_NEW(program->arena, int64_t, ROLE_COUNT * program->variable_count);
    int most_steps = 0;
    code_visit(&program->kernels[ROLE_COMPUTE], note_steps, &most_steps);
    struct vector *vectors = ARENA_NEW(program->arena, struct vector, most_steps);
    add_buffers(launch, model);
    if (trace)
        text_print(
            trace,
            "{\"otherData\": {\"time\": \"one microsecond is one call, of any kernel\"}, "
            "\"traceEvents\": [\n"
            "{\"ph\": \"M\", \"pid\": 0, \"name\": \"process_name\", \"args\": {\"name\": \"%s\"}}",
            program->graph->info->name);
    for (int core = 0; core < launch->cores && !model_fault(model); core++) {
        struct timeline timeline = {core < TRACED_CORES ? trace : NULL, core, 0};
        struct running_kernel kernels[ROLE_COUNT];
        if (timeline.events)
            name_core(&timeline);
        launch_select_core(launch, core);
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            kernels[role] = (struct running_kernel){.program = program,
                                                    .model = model,
                                                    .timeline = &timeline,
                                                    .role = role,
                                                    .vectors = vectors};
            walker_start(&kernels[role].walker, launch, role,
                         variables + (int)role * program->variable_count);
        }
        model_run(model, step, (void *[]){&kernels[0], &kernels[1], &kernels[2]},
                  seed + (uint64_t)core);
    }
    if (trace)
        text_print(trace, "\n]}\n");
}
