// Sound tile programs, broken by hand. The verifier has to catch each, and without it the model has
// to.
#include "support/calls.h"

#undef PRINTF_LIKE
#include "base/float_formats.h"
#include "lang/lower.h"
#include "tensix/plan/plan.h"
#include "tensix/plan/planner.h"
#include "tensix/simulate/simulate.h"
#include "tensix/verify/verify.h"

#include <string.h>

// Each of the 64 cores gets two tile-rows of three blocks.
enum { ROWS = 2 * 64 * 32, WIDTH = 300 };

struct trial {
    void (*damage)(struct program *program);
    bool verifies;
    struct simulation simulation;
};

struct search {
    const char *text;
    struct instruction *found;
};

static struct arena *current_arena;

static void match(struct instruction *instruction, void *argument) {
    struct search *search = argument;
    if (!search->found && instruction->kind == INSTRUCTION_CALL &&
        strstr(instruction_text(current_arena, instruction), search->text))
        search->found = instruction;
}

// The compute kernel's first call whose C++ holds `text`.
static struct instruction *find(struct program *program, const char *text) {
    struct search search = {text, NULL};
    current_arena = program->arena;
    code_visit(&program->kernels[ROLE_COMPUTE], match, &search);
    REQUIRE(search.found);
    return search.found;
}

static void drop(struct instruction *call) {
    *call =
        (struct instruction){.kind = INSTRUCTION_IF, .value = quantity_number(current_arena, 0)};
}

static struct buffer *buffer_named(struct program *program, const char *name) {
    struct buffer *buffer = program->buffers;
    while (strcmp(buffer->name, name) != 0)
        buffer++;
    return buffer;
}

static void nothing(struct program *program) {
    (void)program;
}

static void drop_a_pop(struct program *program) {
    drop(find(program, "cb_pop_front(cb_offset"));
}

static void pop_too_early(struct program *program) {
    struct instruction pop = *find(program, "cb_pop_front(cb_offset");
    drop(find(program, "cb_pop_front(cb_offset"));
    // It now comes right after the value is made.
    struct instruction *earlier = find(program, "cb_wait_front(cb_offset");
    struct instruction *both = ARENA_NEW(program->arena, struct instruction, 2);
    both[0] = *earlier;
    both[1] = pop;
    *earlier = (struct instruction){
        .kind = INSTRUCTION_IF, .value = quantity_number(program->arena, 1), .body = {both, 2}};
}

static void turn_a_broadcast(struct program *program) {
    find(program, "unary_bcast_init<BroadcastType::COL>(cb_offset")->call = CALL_BCAST_ROW_INIT;
    find(program, "unary_bcast<BroadcastType::COL>(cb_offset")->call = CALL_BCAST_ROW;
    find(program, "unary_bcast_uninit<BroadcastType::COL>(cb_offset")->call = CALL_BCAST_ROW_UNINIT;
}

static void broadcast_from_bf16(struct program *program) {
    buffer_named(program, "cb_mask")->format = TILE_BF16;
    insert_inits(program);
}

static void shrink_a_buffer(struct program *program) {
    buffer_named(program, "cb_x")->tiles = quantity_number(program->arena, 8);
}

static void size_a_buffer_unevenly(struct program *program) {
    buffer_named(program, "cb_sticks_in")->tiles = quantity_number(program->arena, 6);
}

static void drop_an_init(struct program *program) {
    drop(find(program, "rsqrt_tile_init"));
}

static void drop_an_uninit(struct program *program) {
    drop(find(program, "unary_bcast_uninit<BroadcastType::COL>(cb_offset"));
}

static void drop_a_format_change(struct program *program) {
    drop(find(program, "pack_reconfig_data_format(cb_running_sum"));
}

static void overrun_dest(struct program *program) {
    find(program, "rsqrt_tile(")->arguments[0] = quantity_number(program->arena, 4);
}

static void alias_live_buffers(struct program *program) {
    struct buffer *offset = buffer_named(program, "cb_offset");
    buffer_named(program, "cb_inverse_std")->region = offset->region;
}

static struct row_view find_row(const void *tensors, int operand, int64_t row) {
    static double eps = 1e-5;
    const tilerow_tensor *x = tensors;
    if (operand == 3)
        return (struct row_view){(char *)&eps, 0, FORMAT_F64};
    return (struct row_view){(char *)x->data + row * WIDTH * 4, 4, FORMAT_F32};
}

static void run_trial(struct arena *arena, void *argument) {
    struct trial *trial = argument;
    const char text[] = "def f(x, weight: PerColumn, bias: PerColumn, eps: Scalar):\n"
                        "    return layer_norm(x, weight, bias, eps)";
    trial->simulation.source = lower_text(arena, "f.row", text, strlen(text), NULL);
    struct program *program = plan_program(arena, trial->simulation.source, &chips[0], TILE_BF16);
    trial->damage(program);
    struct launch launch = launch_program(program, ROWS, WIDTH);
    trial->simulation.launch = &launch;
    if (trial->verifies)
        verify_launch(&launch);
    else
        simulate(&trial->simulation);
    trial->simulation.launch = NULL;
}

// Returns "" if nothing was found wrong.
static const char *complaint_of(void (*damage)(struct program *), bool verifies) {
    tilerow_tensor x = fill_random(new_matrix(TILEROW_F32, ROWS, WIDTH), 1, 2, 1);
    struct arena arena = {0};
    struct trial trial = {damage, verifies, {.seed = 1, .find_row = find_row, .tensors = &x}};
    tilerow_status status = arena_run(&arena, run_trial, &trial);
    model_free(trial.simulation.model);
    arena_free(&arena);
    if (status != TILEROW_OK)
        return format_text("%s", tilerow_last_error());
    return trial.simulation.relative_errors[0] > 0.02 ? "a wrong result" : "";
}

static void the_sound_program_passes_both(void) {
    CHECK_TEXT(complaint_of(nothing, true), "");
    CHECK_TEXT(complaint_of(nothing, false), "");
}

static const struct {
    void (*damage)(struct program *);
    const char *place;    // the kernel, the phase and the buffer that the verifier names
    const char *verifier; // its reason
    const char *model;
} cases[] = {
    {drop_a_pop, "compute, in \"per row: compute offset\", on cb_offset", "deadlock", "cb_offset"},
    {pop_too_early, "compute, in \"pass 2: accumulate sum\", on cb_offset", "not popped",
     "cb_offset"},
    {turn_a_broadcast, "compute, in \"pass 2: accumulate sum\", on cb_offset", "not valid",
     "wrong result"},
    {broadcast_from_bf16, "compute, in \"pass 1: accumulate sum\", on cb_mask", "the chip lacks",
     "cb_mask"},
    {shrink_a_buffer, "compute, in \"pass 1: tilize x\", on cb_x", "deadlock", "cb_x"},
    {size_a_buffer_unevenly, "reader, in \"start: read weight\", on cb_sticks_in", "straddle",
     "cb_sticks_in"},
    {drop_an_init, "compute, in \"per row: compute inverse_std\"", "lacks its init", "init"},
    {drop_an_uninit, "compute, in \"pass 2: accumulate sum\", on cb_offset", "lacks its uninit",
     "uninit"},
    {drop_a_format_change, "compute, in \"pass 1: accumulate sum\", on cb_running_sum",
     "data format", "format"},
    {overrun_dest, "compute, in \"per row: compute inverse_std\"", "overruns DEST", "DEST"},
    {alias_live_buffers, "compute, in \"per row: compute inverse_std\", on cb_inverse_std", "alias",
     "cb_offset"},
};

static void the_verifier_names_the_kernel_phase_and_buffer(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *complaint = complaint_of(cases[i].damage, true);
        CHECK_THAT(strstr(complaint, cases[i].place) && strstr(complaint, cases[i].verifier),
                   "case %zu: %s", i, complaint);
    }
}

static void the_model_catches_each_without_the_verifier(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *complaint = complaint_of(cases[i].damage, false);
        CHECK_THAT(strstr(complaint, cases[i].model), "case %zu: %s", i, complaint);
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_sound_program_passes_both),
        TEST(the_verifier_names_the_kernel_phase_and_buffer),
        TEST(the_model_catches_each_without_the_verifier),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
