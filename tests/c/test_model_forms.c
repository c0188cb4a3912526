// A planned program on the model, with its tensors in each form. The data are whole numbers that
// every type holds, so the results are exact.
#include "support/harness.h"

#undef PRINTF_LIKE // the library has its own

#include "lang/lower.h"
#include "tensix/plan/plan.h"
#include "tensix/simulate/simulate.h"

// Two batches, each with a ragged tile-row, and a row that ends within a tile.
enum { HEIGHT = 37, ROWS = 2 * HEIGHT, WIDTH = 70 };

struct trial {
    struct tensors tensors;
    struct simulation simulation;
    double x[ROWS][WIDTH];
    double labels[ROWS];
    double picked[ROWS];
    double sums[WIDTH];
};

static struct row_view find_row(const void *tensors, int operand, int64_t row) {
    struct trial *trial = (struct trial *)tensors;
    double *const rows[] = {trial->x[row], &trial->labels[row], &trial->picked[row], trial->sums};
    return row_of_doubles(rows[operand]);
}

static void run_trial(struct arena *arena, void *argument) {
    struct trial *trial = argument;
    const char text[] = "def f(x, label: PerRow):\n"
                        "    return sum(where(column(x) == label, x, 0)), column_sum(x)";
    const struct graph *graph = lower_text(arena, "f.row", text, strlen(text), NULL);
    const struct program *program = plan_program(
        arena, graph, &chips[0], arithmetic_for(arena, graph, &trial->tensors),
        trial->tensors.forms[0].storage == STORED_IN_STICKS ? LAYOUT_ROW_MAJOR : LAYOUT_TILE);
    const struct launch launch = launch_tensors(program, &trial->tensors);
    trial->simulation = (struct simulation){&launch, graph, .find_row = find_row, .tensors = trial};
    simulate(&trial->simulation);
    simulation_copy_results(&trial->simulation);
    trial->simulation.launch = NULL;
}

static tilerow_status run(struct trial *trial) {
    struct arena arena = {0};
    const tilerow_status status = arena_run(&arena, run_trial, trial);
    model_free(trial->simulation.model);
    arena_free(&arena);
    return status;
}

// The per-row result has the label's type, and the per-column one its layout.
static struct trial *new_trial(struct tensor_form x, struct tensor_form label) {
    struct trial *trial = allocate(1, sizeof *trial);
    const enum storage storage = label.storage == STORED_FLAT ? STORED_IN_STICKS : label.storage;
    trial->tensors =
        (struct tensors){ROWS, HEIGHT, WIDTH,
                         .sharding = x.storage == STORED_IN_SHARDS ? SHARDING_BLOCK : SHARDING_NONE,
                         .forms = {x, label, {label.type, storage}, {ELEMENT_F32, storage}}};
    for (int row = 0; row < ROWS; row++) {
        trial->labels[row] = row * 11 % WIDTH;
        for (int column = 0; column < WIDTH; column++)
            trial->x[row][column] = (row * 7 + column * 3) % 101;
    }
    return trial;
}

static void check_results(const struct trial *trial) {
    for (int row = 0; row < ROWS; row++)
        CHECK(trial->picked[row] == trial->x[row][(int)trial->labels[row]]);
    for (int column = 0; column < WIDTH; column++) {
        double sum = 0;
        for (int row = 0; row < ROWS; row++)
            sum += trial->x[row][column];
        CHECK(trial->sums[column] == sum);
    }
    CHECK(trial->simulation.absolute_errors[0] == 0 && trial->simulation.absolute_errors[1] == 0);
}

static void labels_and_sums_are_exact_in_every_form(void) {
    const struct tensor_form full[] = {{ELEMENT_BF16, STORED_IN_STICKS},
                                       {ELEMENT_F32, STORED_IN_TILES},
                                       {ELEMENT_BFLOAT8_B, STORED_IN_SHARDS}};
    const enum element_type types[] = {ELEMENT_BF16, ELEMENT_F32, ELEMENT_INT32, ELEMENT_UINT32};
    const enum storage storages[] = {STORED_IN_STICKS, STORED_IN_TILES, STORED_FLAT};
    for (size_t i = 0; i < COUNT(full) * COUNT(types) * COUNT(storages); i++) {
        const struct tensor_form x = full[i / COUNT(storages) / COUNT(types)];
        const struct tensor_form label = {types[i / COUNT(storages) % COUNT(types)],
                                          storages[i % COUNT(storages)]};
        name_case("x is %s, and the label %s in storage %d", element_type_name(x.type),
                  element_type_name(label.type), (int)label.storage);
        struct trial *trial = new_trial(x, label);
        if (CHECK_OK(run(trial)))
            check_results(trial);
    }
}

static tilerow_status run_with_label(enum element_type type, double label) {
    struct trial *trial = new_trial((struct tensor_form){ELEMENT_BF16, STORED_IN_TILES},
                                    (struct tensor_form){type, STORED_IN_TILES});
    trial->labels[ROWS - 1] = label;
    return run(trial);
}

static void a_label_is_refused_only_if_its_type_would_change_it(void) {
    CHECK_ERROR(run_with_label(ELEMENT_BF16, 257), TILEROW_ERROR_UNSUPPORTED, "257");
    CHECK_ERROR(run_with_label(ELEMENT_UINT32, -100), TILEROW_ERROR_UNSUPPORTED, "label");
    CHECK_OK(run_with_label(ELEMENT_INT32, -257));
    CHECK_OK(run_with_label(ELEMENT_F32, 257));
}

static void a_sum_over_no_rows_is_zero(void) {
    const struct tensor_form form = {ELEMENT_BF16, STORED_IN_TILES};
    struct trial *trial = new_trial(form, form);
    trial->tensors.rows = 0;
    trial->sums[0] = trial->sums[WIDTH - 1] = 1;
    CHECK_OK(run(trial));
    CHECK(trial->sums[0] == 0 && trial->sums[WIDTH - 1] == 0);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(labels_and_sums_are_exact_in_every_form),
        TEST(a_label_is_refused_only_if_its_type_would_change_it),
        TEST(a_sum_over_no_rows_is_zero),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
