// Sound tile programs, broken by hand. The verifier has to catch each, and without it the model has
// to.
#include "support/damage.h"

#include "base/formats.h"
#include "lang/lower.h"
#include "tensix/plan/plan.h"
#include "tensix/simulate/simulate.h"
#include "tensix/verify/verify.h"

#include <string.h>

// Each core gets two tile-rows of three blocks.
enum { CORES = 2, ROWS = 2 * CORES * 32, WIDTH = 780 };

struct trial {
    void (*damage)(struct program *program);
    bool verifies;
    struct simulation simulation;
};

static struct instruction *find(struct program *program, const char *text) {
    return find_call(program, ROLE_COMPUTE, NULL, text);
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
    drop(find(program, "cb_pop_front(cb_shift,"));
}

static void pop_too_early(struct program *program) {
    struct instruction *pop = find(program, "cb_pop_front(cb_shift,");
    // It now comes right after the value is made.
    struct instruction *wait = find(program, "cb_wait_front(cb_shift,");
    replace(wait, (struct instruction[]){*wait, *pop}, 2);
    drop(pop);
}

static void turn_a_broadcast(struct program *program) {
    find(program, "sub_bcast_cols_init(cb_x, cb_shift")->form.broadcast = BROADCAST_ROW;
    struct instruction *call = find(program, "sub_tiles_bcast_cols(cb_x, cb_shift");
    call->form.broadcast = BROADCAST_ROW;
    call->arguments[5] = quantity_number(program->arena, 0);
}

static struct instruction call_of(enum metalium_call call, quantity a, quantity b, quantity c) {
    return (struct instruction){
        .kind = INSTRUCTION_CALL, .call = call, .arguments = {a, b, c}, .variable = NO_VARIABLE};
}

// Puts a unary_bcast of `buffer`, into a spare slot, ahead of an init of the FPU.
static void broadcast_before(struct arena *arena, struct instruction *init, quantity buffer) {
    const quantity tile = quantity_number(arena, 0);
    const quantity slot = quantity_number(arena, 3);
    const struct instruction calls[] = {call_of(CALL_BCAST_COL_INIT, buffer, NULL, NULL),
                                        call_of(CALL_BCAST_COL, buffer, tile, slot),
                                        call_of(CALL_BCAST_COL_UNINIT, buffer, NULL, NULL), *init};
    replace(init, calls, COUNT(calls));
}

static void broadcast_from_bf16(struct program *program) {
    struct instruction *init = find(program, "add_init(cb_x, cb_x");
    broadcast_before(program->arena, init, init->arguments[0]);
}

// The sum of a pass, which the FPU never reads, is broadcast once it is there. No wait follows.
static void race_for_srcb(struct program *program) {
    const quantity sum = find(program, "copy_init(cb_running_sum2")->arguments[0];
    broadcast_before(program->arena, find(program, "mul_init(cb_shifted"), sum);
    program->buffers[sum->number].unpacks_to_dest = true;
}

static void shrink_a_buffer(struct program *program) {
    buffer_named(program, "cb_x")->tiles = quantity_number(program->arena, 18);
}

static void size_a_buffer_unevenly(struct program *program) {
    buffer_named(program, "cb_sticks_in")->tiles = quantity_number(program->arena, 12);
}

static void drop_an_init(struct program *program) {
    drop(find(program, "mul_init(cb_shifted"));
}

static void drop_the_lanes_init(struct program *program) {
    drop(find(program, "lanes::init"));
}

static void drop_an_uninit(struct program *program) {
    drop(find(program, "fast_tilize_uninit("));
}

static void drop_a_format_change(struct program *program) {
    drop(find(program, "pack_reconfig_data_format(cb_running_sum"));
}

static void overrun_dest(struct program *program) {
    find(program, "copy_tile(cb_running_sum, 0, 0")->arguments[2] =
        quantity_number(program->arena, 4);
}

// The function that makes inverse_std has its sum of squares in slot 1, and nothing in the next.
static void load_squares_from(struct program *program, int slot) {
    const struct lane_function *function = find(program, "lanes::compute_scaled_offset")->function;
    for (int i = 0; i < function->step_count; i++)
        if (function->steps[i].operation == LANE_LOAD && function->steps[i].slot == 1)
            function->steps[i].slot = slot;
}

static void load_an_empty_slot(struct program *program) {
    load_squares_from(program, 2);
}

static void load_beyond_dest(struct program *program) {
    load_squares_from(program, 4);
}

static void alias_live_buffers(struct program *program) {
    struct buffer *shift = buffer_named(program, "cb_shift");
    buffer_named(program, "cb_inverse_std")->region = shift->region;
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
    struct program *program =
        plan_program(arena, trial->simulation.source, &chips[0], TILE_BF16, LAYOUT_ROW_MAJOR);
    trial->damage(program);
    struct tensors tensors = {.rows = ROWS, .height = ROWS, .width = WIDTH, .most_cores = CORES};
    set_usual_forms(arena, program->graph, ELEMENT_BF16, LAYOUT_ROW_MAJOR, &tensors);
    const struct launch launch = launch_tensors(program, &tensors);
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
    {drop_a_pop, "compute, in \"per row: compute shift\", on cb_shift", "deadlock", "cb_shift"},
    {pop_too_early, "compute, in \"pass 2: compute shifted\", on cb_shift", "not popped",
     "cb_shift"},
    {turn_a_broadcast, "compute, in \"pass 2: compute shifted\", on cb_shift", "not valid",
     "wrong result"},
    {broadcast_from_bf16, "compute, in \"pass 1: accumulate sum\", on cb_x", "the chip lacks",
     "'cb_x' goes through SrcB"},
    {race_for_srcb, "compute, in \"pass 2: accumulate sum\", on cb_shifted",
     "races with an earlier unary_bcast", "'cb_shifted' races with an earlier unary_bcast"},
    {shrink_a_buffer, "compute, in \"pass 1: tilize x\", on cb_x", "deadlock", "cb_x"},
    {size_a_buffer_unevenly, "reader, in \"pass 1: read x\", on cb_sticks_in", "straddle",
     "cb_sticks_in"},
    {drop_an_init, "compute, in \"pass 2: accumulate sum\", on cb_shifted", "lacks its init",
     "needs mul_init"},
    {drop_the_lanes_init, "compute, in \"pass 1: accumulate sum\"", "lacks its init",
     "needs lanes::init"},
    {drop_an_uninit, "compute, in \"pass 1: tilize x\", on cb_sticks_in", "lacks its uninit",
     "uninit"},
    {drop_a_format_change, "compute, in \"pass 1: accumulate sum\", on cb_running_sum",
     "data format", "format"},
    {overrun_dest, "compute, in \"per row: compute shift\"", "overruns DEST", "overruns DEST"},
    {load_an_empty_slot, "compute, in \"per row: compute inverse_std", "not valid", "wrong result"},
    {load_beyond_dest, "compute, in \"per row: compute inverse_std", "overruns DEST",
     "a load by the SFPU on slot 4 overruns DEST"},
    {alias_live_buffers,
     "compute, in \"per row: compute inverse_std, scaled_offset\", on cb_inverse_std", "alias",
     "cb_shift"},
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
