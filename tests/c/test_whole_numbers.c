// Labels and indices keep their digits, also where f32 has too few.
#include "support/calls.h"

#include <math.h>

#define BEYOND_F32 (0x1p24 + 1)

static void integers_meet_each_other_exactly(tilerow_context *context) {
    const tilerow_op *op =
        compile("def meet(x, ids, other: PerColumn, start: PerRow, pad: Scalar):\n"
                "    return ids == other, ids - start, ids == pad, int64(ids + other)");
    op_call call = new_call(op, matrix_of(TILEROW_BF16, 2, 3, VALUES(0)));
    call.arguments[1] =
        matrix_of(TILEROW_I64, 2, 3, VALUES(1, 2, 3, 0x1p24, BEYOND_F32, 0x1p40 + 1));
    call.arguments[2] = new_vector(TILEROW_I32, 3);
    for (int64_t i = 0; i < 3; i++)
        set_value(&call.arguments[2], i, i < 2 ? BEYOND_F32 : 3);
    call.arguments[3] = matrix_of(TILEROW_I64, 2, 1, VALUES(1, BEYOND_F32));
    call.arguments[4] = new_number(BEYOND_F32);
    call.outputs[1] = new_matrix(TILEROW_I64, 2, 3);
    call.outputs[3] = new_matrix(TILEROW_I64, 2, 3);
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    CHECK_VALUES(call.outputs[0], 0, VALUES(0, 0, 1, 0, 1, 0));
    CHECK_VALUES(call.outputs[1], 0, VALUES(0, 1, 2, -1, 0, 0x1p40 - 0x1p24));
    CHECK_VALUES(call.outputs[2], 0, VALUES(0, 0, 0, 0, 1, 0));
    CHECK_VALUES(
        call.outputs[3], 0,
        VALUES(BEYOND_F32 + 1, BEYOND_F32 + 2, 6, BEYOND_F32 + 0x1p24, 2 * BEYOND_F32, 0x1p40 + 4));
}

static void an_integer_stays_exact_beside_a_mask_or_a_default(tilerow_context *context) {
    const tilerow_op *op =
        compile("def f(x, ids, mask, step: PerColumn, pad=1, start: PerRow = 2):\n"
                "    return int64(ids * mask + step + pad - start)");
    op_call call = new_call(op, matrix_of(TILEROW_F32, 1, 2, VALUES(0)));
    call.arguments[1] = matrix_of(TILEROW_I64, 1, 2, VALUES(BEYOND_F32, BEYOND_F32));
    call.arguments[2] = matrix_of(TILEROW_BOOL, 1, 2, VALUES(1, 0));
    call.arguments[3] = matrix_of(TILEROW_U8, 1, 2, VALUES(5, 7));
    call.outputs[0] = new_matrix(TILEROW_I64, 1, 2);
    const tilerow_tensor *given[] = {&call.arguments[0], &call.arguments[1], &call.arguments[2],
                                     &call.arguments[3]};
    const tilerow_tensor *out = &call.outputs[0];
    CHECK_OK(tilerow_op_run(context, op, given, COUNT(given), &out, 1));
    CHECK_VALUES(*out, 0, VALUES(BEYOND_F32 + 4, 6));
}

static void a_label_meets_the_columns_of_a_shard_exactly(tilerow_context *context) {
    const tilerow_op *op =
        compile("def f(x, label: PerRow, start: Scalar): return column(x) + start == label");
    op_call call = new_call(op, matrix_of(TILEROW_F32, 2, 3, VALUES(0)));
    call.arguments[1] = matrix_of(TILEROW_I64, 2, 1, VALUES(BEYOND_F32, BEYOND_F32 + 2));
    call.arguments[2] = new_number(BEYOND_F32);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1, 0, 0, 0, 0, 1));
}

static void a_label_beyond_f32_picks_its_own_column(void) {
    if (skip_if_brief("a row of 2^24 columns"))
        return;
    const int64_t label = (int64_t)BEYOND_F32;
    const tilerow_tensor x =
        tilerow_matrix(allocate((size_t)label + 2, 2), TILEROW_BF16, 1, label + 2);
    const tilerow_tensor labels = tilerow_vector(&label, TILEROW_I64, 1);
    const tilerow_tensor out = new_matrix(TILEROW_F64, 1, 1);
    const tilerow_tensor index = new_matrix(TILEROW_I64, 1, 1);
    set_value(&x, label, 64);
    CHECK_OK(tilerow_cross_entropy(NULL, &x, &labels, -100, 0, 0, &out));
    CHECK_VALUES(out, 1e-6, VALUES(0));
    CHECK_OK(tilerow_argmax(NULL, &x, &index));
    CHECK_VALUES(index, 0, VALUES(BEYOND_F32));
}

static void an_index_is_refused_a_type_that_lacks_a_column(void) {
    const tilerow_op *by_hand = compile("def first(x): return min(where(x > 0, column(x), inf))");
    static const struct {
        tilerow_dtype type;
        int64_t widest;
    } cases[] = {
        {TILEROW_BF16, 257}, {TILEROW_F16, 2049}, {TILEROW_I8, 128}, {TILEROW_F8_E4M3, 17}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const tilerow_tensor wider = matrix_of(TILEROW_F32, 1, cases[i].widest + 1, VALUES(0));
        const tilerow_tensor x = slice(wider, 1, 0, cases[i].widest, 1);
        const tilerow_tensor out = new_matrix(cases[i].type, 1, 1);
        op_call call = new_call(by_hand, wider);
        call.outputs[0] = out;
        CHECK_ERROR(tilerow_argmax(NULL, &wider, &out), TILEROW_ERROR_TYPE, "dtype");
        CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_TYPE, "dtype");
        CHECK_UNTOUCHED(out);
        set_value(&x, cases[i].widest - 1, 1);
        CHECK_OK(tilerow_argmax(NULL, &x, &out));
        CHECK_VALUES(out, 0, VALUES((double)cases[i].widest - 1));
    }
    const op_call cast =
        new_call(compile("def f(x): return uint8(argmax(x))"), new_matrix(TILEROW_F32, 1, 257));
    CHECK_ERROR(run(NULL, &cast), TILEROW_ERROR_TYPE, "int64");
}

static void only_a_choice_among_columns_is_an_index(void) {
    const op_call call =
        new_call(compile("def f(x):\n    at = argmax(x)\n"
                         "    return at, at + 1, int32(at), sum(where(x == max(x), column(x), 0)), "
                         "minimum(column(x), 8), float32(at), at / 2, "
                         "where(x > 0, column(x), x), sum(column(x) * x)"),
                 new_matrix(TILEROW_F32, 1, 1));
    for (size_t i = 0; i < call.info->result_count; i++)
        CHECK_EQUAL(call.info->results[i]->is_index, i < 4);
}

static void ties_and_nan_give_the_first_column(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_F32, 4, 4,
                                       VALUES(1, 5, 5, 1, 0, INFINITY, NAN, NAN, -INFINITY,
                                              -INFINITY, -INFINITY, -INFINITY, -0.0, 0, -0.0, 0));
    CHECK_VALUES(result_of(context, "argmax", x), 0, VALUES(1, 2, 0, 0));
    CHECK_VALUES(result_of(context, "argmin", x), 0, VALUES(0, 2, 0, 0));
}

static void a_per_row_argument_may_leave_out_the_axis_of_the_row(void) {
    const tilerow_op *op = compile("def f(x, r: PerRow): return x + r");
    op_call call = new_call(op, new_guarded(TILEROW_F32, SHAPE(2, 2, 2), GUARD_AFTER));
    fill_random(call.arguments[0], 0, 0, 0);
    call.arguments[1] = matrix_of(TILEROW_I32, 2, 2, VALUES(1, 2, 3, 4));
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1, 1, 2, 2, 3, 3, 4, 4));
    CHECK_OK(run_along(NULL, &call, 1));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1, 2, 1, 2, 3, 4, 3, 4));
    // One that fits with that axis is taken to have it.
    call.arguments[1] = matrix_of(TILEROW_I32, 2, 1, VALUES(1, 2));
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1, 1, 2, 2));
    call.arguments[1] = new_vector(TILEROW_I32, 3);
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "r");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(integers_meet_each_other_exactly),
        TEST_ON_EACH_ISA(an_integer_stays_exact_beside_a_mask_or_a_default),
        TEST_ON_EACH_ISA(a_label_meets_the_columns_of_a_shard_exactly),
        TEST(a_label_beyond_f32_picks_its_own_column),
        TEST(an_index_is_refused_a_type_that_lacks_a_column),
        TEST(only_a_choice_among_columns_is_an_index),
        TEST_ON_EACH_ISA(ties_and_nan_give_the_first_column),
        TEST(a_per_row_argument_may_leave_out_the_axis_of_the_row),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
