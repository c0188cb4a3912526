// A sound tile program for several cores, with what passes between them broken by hand. The
// verifier has to catch each.
#include "support/damage.h"

#include "base/formats.h"
#include "lang/lower.h"
#include "tensix/plan/plan.h"
#include "tensix/simulate/simulate.h"
#include "tensix/verify/verify.h"

#include <string.h>

// Three teams of five cores, with two tile-rows each. The second team is no rectangle.
enum { ROWS = 6 * 32, WIDTH = 280, SHARD_HEIGHT = 2, SHARD_WIDTH = 2 };

typedef void damage(struct program *program);

struct trial {
    damage *damage;
    bool verifies;
    struct simulation simulation;
};

static struct instruction *find(struct program *program, const char *after, const char *text) {
    return find_call(program, ROLE_WRITER, after, text);
}

static void nothing(struct program *program) {
    (void)program;
}

static void drop_an_arrival(struct program *program) {
    drop(find(program, NULL, "noc_semaphore_inc("));
}

static void drop_the_answer(struct program *program) {
    drop(find(program, NULL, "noc_semaphore_set_multicast("));
}

static void wait_for_one_too_many(struct program *program) {
    find(program, NULL, "wait(word_at(arrived)")->arguments[1] = quantity_number(program->arena, 5);
}

static void wait_for_none(struct program *program) {
    find(program, NULL, "wait(word_at(arrived)")->arguments[1] = quantity_number(program->arena, 0);
}

static void wait_for_one_too_few(struct program *program) {
    find(program, NULL, "wait(word_at(arrived)")->arguments[1] = quantity_number(program->arena, 3);
}

static void keep_the_count(struct program *program) {
    drop(find(program, NULL, "set(word_at(gathered), 0"));
}

// Each arrival is signalled once more, after the answer.
static void signal_twice(struct program *program) {
    const struct instruction signal = *find(program, NULL, "noc_semaphore_inc(");
    const struct instruction barrier = *find(program, NULL, "atomic_barrier");
    struct instruction *set = find(program, NULL, "set(word_at(gathered), 0");
    replace(set, (struct instruction[]){*set, signal, barrier}, 3);
}

static void miscount_a_multicast(struct program *program) {
    find(program, NULL, "noc_async_write_multicast(")->arguments[3] =
        quantity_number(program->arena, 9);
}

static void turn_a_multicast(struct program *program) {
    quantity *corners = find(program, NULL, "get_noc_multicast_addr(")->arguments;
    const quantity right = corners[0];
    corners[0] = corners[2];
    corners[2] = right;
}

static void drop_the_multicasts_barrier(struct program *program) {
    drop(find(program, "noc_async_write_multicast(", "write_barrier"));
}

static void drop_the_wait_for_the_answer(struct program *program) {
    drop(find(program, NULL, "wait(word_at(gathered)"));
}

static void send_sums_unasked(struct program *program) {
    drop(find(program, NULL, "wait(word_at(asked)"));
    drop(find(program, NULL, "set(word_at(asked)"));
}

static void drop_the_signal_to_the_parent(struct program *program) {
    drop(find(program, "cb_pop_front(cb_sums_out", "noc_semaphore_inc("));
}

static struct row_view find_row(const void *tensors, int operand, int64_t row) {
    const tilerow_tensor *x = tensors;
    (void)operand;
    return (struct row_view){(char *)x->data + row * WIDTH * 4, 4, FORMAT_F32};
}

static void run_trial(struct arena *arena, void *argument) {
    struct trial *trial = argument;
    const char text[] = "def f(x):\n    return x / sum(x * x), column_sum(x)";
    trial->simulation.source = lower_text(arena, "f.row", text, strlen(text), NULL);
    struct program *program =
        plan_program(arena, trial->simulation.source, &chips[0], TILE_BF16, LAYOUT_TILE);
    trial->damage(program);
    struct tensors tensors = {ROWS,         ROWS,       WIDTH, .sharding = SHARDING_BLOCK,
                              SHARD_HEIGHT, SHARD_WIDTH};
    set_usual_forms(arena, program->graph, ELEMENT_BF16, LAYOUT_TILE, &tensors);
    const struct launch launch = launch_tensors(program, &tensors);
    trial->simulation.launch = &launch;
    if (trial->verifies)
        verify_launch(&launch);
    else
        simulate(&trial->simulation);
    trial->simulation.launch = NULL;
}

// Returns "" if nothing was found wrong.
static const char *complaint_of(damage *change, bool verifies) {
    tilerow_tensor x = fill_random(new_matrix(TILEROW_F32, ROWS, WIDTH), 1, 2, 1);
    struct arena arena = {0};
    struct trial trial = {change, verifies, {.seed = 1, .find_row = find_row, .tensors = &x}};
    const tilerow_status status = arena_run(&arena, run_trial, &trial);
    model_free(trial.simulation.model);
    arena_free(&arena);
    if (status != TILEROW_OK)
        return format_text("%s", tilerow_last_error());
    const double *errors = trial.simulation.relative_errors;
    return errors[0] > 0.02 || errors[1] > 0.02 ? "a wrong result" : "";
}

static void the_sound_program_passes_both(void) {
    CHECK_TEXT(complaint_of(nothing, true), "");
    CHECK_TEXT(complaint_of(nothing, false), "");
}

static const struct {
    damage *damage;
    const char *reason;
} cases[] = {
    {drop_an_arrival, "deadlock: the writer waits for 'arrived' to be 4, and it is 0"},
    {drop_the_answer, "deadlock: the writer waits for 'arrived' to be 4, and it is 0"},
    {wait_for_one_too_many, "deadlock: the writer waits for 'arrived' to be 5, and it is 4"},
    {wait_for_one_too_few, "deadlock: the writer waits for 'arrived' to be 3, and it is 4"},
    {wait_for_none, "with no signal that it is free"},
    {keep_the_count, "on cb_parts: writes to it on core 11, with no signal that it is free"},
    {signal_twice, "with no signal that it is free"},
    {miscount_a_multicast, "its multicast reaches 4 cores, but it counts on 9"},
    {turn_a_multicast, "its multicast reaches 0 cores"},
    {drop_the_multicasts_barrier, "before the write barrier"},
    {drop_the_wait_for_the_answer, "with no signal that it is free"},
    {send_sums_unasked, "on cb_sums_in: writes to it on core 0, with no signal that it is free"},
    {drop_the_signal_to_the_parent, "deadlock: the writer waits for 'asked' to be 1, and it is 0"},
};

static void the_verifier_names_the_core_and_the_reason(void) {
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *complaint = complaint_of(cases[i].damage, true);
        CHECK_THAT(strstr(complaint, "unsound: core ") && strstr(complaint, cases[i].reason),
                   "case %zu: %s", i, complaint);
    }
}

static void the_model_catches_each_without_the_verifier(void) {
    for (size_t i = 0; i < COUNT(cases); i++)
        CHECK_THAT(*complaint_of(cases[i].damage, false), "case %zu passes", i);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_sound_program_passes_both),
        TEST(the_verifier_names_the_core_and_the_reason),
        TEST(the_model_catches_each_without_the_verifier),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
