// What is particular to GPU kernels: each class of width, the general kernel against the dense
// ones, and rows that share a warp but not a path.
#include "accuracy/judge.h"
#include "accuracy/rows.h"
#include "layouts.h"

#include <string.h>

static void check_in_layout(const op_call *done, tilerow_tensor (*arrange)(tilerow_tensor)) {
    op_call call = in_layout(*done, arrange);
    if (width_of(&call.outputs[0]) == width_of(&call.arguments[0]))
        call.outputs[0] = call.arguments[0];
    CHECK_SAME_RESULTS(NULL, call, done);
}

static void check_accuracy(const op_call *done, const row_batch *rows) {
    const reference *op = references;
    while (strcmp(op->name, done->info->name) != 0)
        op++;
    const judge room = new_judge(width_of(&rows->x));
    verdict worst;
    judge_calls(&room, op, done, 1, &worst);
    CHECK_THAT(worst.fraction <= 1, "the row '%s' is %.3g bounds off", rows->names[worst.row],
               worst.fraction);
}

// The general kernel, in place, has to give the bits of the dense one.
static void check_case(const char *name, tilerow_dtype type, int64_t width) {
    const size_t scope = open_scope();
    name_case("%s, %s, width %lld", name, format_of(type)->name, (long long)width);
    const row_batch rows = make_rows(width > 1024 ? HARD_ROWS : EVERY_ROW, width, type, type);
    op_call call = new_call(builtin(name), rows.x);
    for (size_t i = 1; i < call.info->parameter_count; i++)
        if (call.info->parameters[i]->kind == TILEROW_FULL)
            call.arguments[i] = rows.residual;
    give_rows(&call, &rows);
    if (argument(&call, "label"))
        *argument(&call, "label") = new_labels(rows.x);
    if (column_weight(&call))
        *column_weight(&call) = fill_random(new_vector(TILEROW_F32, width), 1, 0.5, 2);
    if (CHECK_OK(run(NULL, &call))) {
        check_accuracy(&call, &rows);
        check_in_layout(&call, at_an_odd_byte);
        check_in_layout(&call, backwards);
    }
    close_scope(scope);
}

// In chunks: a thread; part of a warp; a warp; three warps; then a wide row, and a streamed one.
static const int64_t chunk_counts[] = {1, 9, 125, 380, 2049, 8200};

static void check_classes(const char *name, tilerow_dtype type, size_t count) {
    for (size_t i = 0; i < count; i++)
        check_case(name, type, chunk_counts[i] * 16 / (int64_t)format_of(type)->size);
}

static void each_op_is_right_in_one_of_the_types(void) {
    for (size_t i = 0; tilerow_builtin_name(i); i++)
        check_classes(tilerow_builtin_name(i), (tilerow_dtype)(FIRST_TYPE + (i + 1) % 4), 4);
}

static void each_class_of_width_is_right(void) {
    check_classes("add_layer_norm", TILEROW_BF16, COUNT(chunk_counts));
    check_classes("softmax", TILEROW_F32, COUNT(chunk_counts));
}

static void a_norm_is_right_on_every_kind_of_row(void) {
    check_classes("layer_norm", TILEROW_F32, 4);
}

static void rows_may_be_numbered_by_seven_axes(void) {
    tilerow_tensor whole = new_guarded(TILEROW_F32, SHAPE(3, 3, 3, 3, 3, 3, 3, 8), GUARD_AFTER);
    tilerow_tensor x = fill_random(whole, 1, 0, 1);
    for (int axis = 0; axis < 7; axis++)
        x = slice(x, axis, axis % 2 ? 2 : 0, 2, axis % 2 ? -1 : 1);
    CHECK_SAME_BITS(result_of(NULL, "softmax", x),
                    result_of(NULL, "softmax", new_copy(x, GUARD_AFTER)));
}

// With no reduction before it, only a barrier keeps the result from the team's slower warps.
static void a_per_row_result_may_replace_what_the_team_reads(void) {
    op_call call = new_call(compile("def f(x, step: PerRow): return x + step, 2 * step"),
                            matrix_of(TILEROW_F32, 4, 4096, VALUES(1)));
    call.outputs[1] = *argument(&call, "step") = matrix_of(TILEROW_F32, 4, 1, VALUES(3));
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(4));
    CHECK_VALUES(call.outputs[1], 0, VALUES(6));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(each_op_is_right_in_one_of_the_types),
        TEST(each_class_of_width_is_right),
        TEST(a_norm_is_right_on_every_kind_of_row),
        TEST(rows_may_be_numbered_by_seven_axes),
        TEST(a_per_row_result_may_replace_what_the_team_reads),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
