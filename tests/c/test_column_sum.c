// What column_sum gives, where its results may go, and what the language allows around it.
#include "accuracy/judge.h"
#include "support/tally.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char plain_text[] = "def totals(x): return column_sum(x)";

// ---- Values

// Within `share` of the sum of the terms' magnitudes, and one rounding.
static void check_sum(const tilerow_tensor *sums, int64_t index, long double exact,
                      long double size, double share) {
    double bound = (double)(share * size);
    CHECK_THAT(fraction_of_bound(type_of(sums), get_bits(sums, index), exact, bound) <= 1,
               "element %lld is %.17g, not %.17Lg", (long long)index, get_value(sums, index),
               exact);
}

// `divisors` has one for each row, or is NULL.
static void check_column_sums(const tilerow_tensor *sums, const tilerow_tensor *terms,
                              const long double *divisors, double share) {
    int64_t width = width_of(terms);
    for (int64_t column = 0; column < width; column++) {
        long double exact = 0;
        long double size = 0;
        for (int64_t row = 0; row < terms->shape[0]; row++) {
            long double term = get_value(terms, row * width + column);
            term /= divisors ? divisors[row] : 1;
            exact += term;
            size += fabsl(term);
        }
        check_sum(sums, column, exact, size, share);
    }
}

static void check_tally(const tilerow_context *context, const op_call *call) {
    const tilerow_tensor *x = &call->arguments[0];
    const tilerow_tensor *y = &call->arguments[1];
    int64_t width = width_of(x);
    name_case("%s [%lld, %lld]", format_of(type_of(x))->name, (long long)x->shape[0],
              (long long)width);
    if (!CHECK_OK(run(context, call)))
        return;
    CHECK_RAN_AS_ASKED(context);
    long double *rms = allocate((size_t)x->shape[0], sizeof *rms);
    long double total = 0;
    long double size = 0;
    for (int64_t i = 0; i < element_count(x); i++) {
        long double value = get_value(x, i);
        rms[i / width] += value * value / (long double)width;
        total += get_value(y, i);
        size += fabs(get_value(y, i));
    }
    for (int64_t row = 0; row < x->shape[0]; row++)
        rms[row] = sqrtl(rms[row]);
    double share = type_of(x) == TILEROW_F64 ? 2e-14 : 2e-6;
    check_column_sums(&call->outputs[NORMALIZED_SUMS], x, rms, share);
    check_column_sums(&call->outputs[Y_SUMS], y, NULL, share);
    check_sum(&call->outputs[Y_TOTAL], 0, total, size, share);
}

static void check_shape(const tilerow_context *context, tilerow_dtype type, int64_t rows,
                        int64_t width) {
    size_t scope = open_scope();
    op_call call = tally_call(type, rows, width);
    check_tally(context, &call);
    close_scope(scope);
}

static void each_column_is_summed_over_any_number_of_rows(tilerow_context *context) {
    static const int64_t counts[] = {1, 2, 3, 7, 8, 9, 63, 64, 65, 257, 1025, 5000};
    for (size_t i = 0; i < COUNT(counts); i++) {
        check_shape(context, TILEROW_F32, counts[i], 1);
        check_shape(context, TILEROW_F32, counts[i], 19);
    }
    check_shape(context, TILEROW_F32, 70, 1100);
}

static void a_row_may_end_anywhere_in_a_vector(tilerow_context *context) {
    for (int64_t width = 1; width <= 131; width++) {
        check_shape(context, TILEROW_F32, 5, width);
        check_shape(context, TILEROW_BF16, 5, width);
    }
    check_shape(context, TILEROW_BF16, 40, 1001);
}

static void f16_and_f64_are_summed_too(void) {
    for (tilerow_dtype type = TILEROW_F16; type <= TILEROW_F64; type++) {
        check_shape(NULL, type, 3000, 5);
        check_shape(NULL, type, 50, 333);
    }
}

static void wide_rows_may_be_shared_among_threads(tilerow_context *context) {
    CHECK_OK(tilerow_context_set_threads(context, 4));
    check_shape(context, TILEROW_F32, 3, 16385);
    check_shape(context, TILEROW_BF16, 2, 70001);
    if (!skip_if_brief("the widest rows"))
        check_shape(context, TILEROW_F32, 2, 300007);
}

// Small whole numbers add up exactly. A scale of 1e30 or 1e-30 takes a row's squares out of range.
static void a_row_that_is_redone_counts_once(tilerow_context *context) {
    enum { ROWS = 203, WIDTH = 38 };
    static const double scales[] = {1, 1e30, 1, 1, 1e-30, 1e30, 1e30};
    for (size_t period = 1; period <= COUNT(scales); period++) {
        name_case("the first %zu scales in turn", period);
        op_call call = tally_call(TILEROW_F32, ROWS, WIDTH);
        for (int64_t i = 0; i < ROWS * WIDTH; i++) {
            double scale = scales[(size_t)(i / WIDTH) % period];
            set_value(&call.arguments[0], i, i % 2 ? -scale : scale);
            set_value(&call.arguments[1], i, i % 2 ? 3 : 1);
        }
        CHECK_OK(run(context, &call));
        CHECK_VALUES(call.outputs[NORMALIZED_SUMS], 2e-6 * ROWS, VALUES(ROWS, -ROWS));
        CHECK_VALUES(call.outputs[Y_SUMS], 0, VALUES(ROWS, 3 * ROWS));
        CHECK_VALUES(call.outputs[Y_TOTAL], 0, VALUES(2 * ROWS * WIDTH));
    }
}

static void no_rows_give_zeros(tilerow_context *context) {
    op_call call = tally_call(TILEROW_F32, 0, 21);
    CHECK_OK(run(context, &call));
    for (size_t i = NORMALIZED_SUMS; i <= Y_TOTAL; i++)
        CHECK_VALUES(call.outputs[i], 0, VALUES(0));
}

static void check_plain_sums(const tilerow_context *context, tilerow_tensor x) {
    op_call call = new_call(compile(plain_text), x);
    if (CHECK_OK(run(context, &call)))
        check_column_sums(&call.outputs[0], &x, NULL, 2e-6);
}

static void finite_terms_near_the_largest_f32_may_cancel(tilerow_context *context) {
    for (int64_t run_length = 1; run_length <= 200; run_length = 3 * run_length - 1) {
        name_case("%lld rows of each sign", (long long)run_length);
        op_call call = tally_call(TILEROW_F32, 2 * run_length, 21);
        tilerow_tensor y = call.arguments[1];
        fill_random(slice(y, 0, 0, run_length, 1), 0, FLT_MAX, 0);
        fill_random(slice(y, 0, run_length, run_length, 1), 0, -FLT_MAX, 0);
        check_plain_sums(context, y);
        check_tally(context, &call);
    }
}

static void terms_far_below_the_first_are_not_lost(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 20000, 3, VALUES(0.98 * 0x1p-24));
    fill_random(slice(x, 0, 0, 1, 1), 0, 1, 0);
    check_plain_sums(context, x);
}

static void a_nan_or_an_infinity_spoils_its_own_column_alone(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 100, 4, VALUES(1));
    set_value(&x, 4 * 7 + 0, NAN);
    set_value(&x, 4 * 8 + 1, INFINITY);
    set_value(&x, 4 * 9 + 2, INFINITY);
    set_value(&x, 4 * 99 + 2, -INFINITY);
    op_call call = new_call(compile(plain_text), x);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(NAN, INFINITY, NAN, 100));
}

// ---- After the sum

static op_call call_with_arithmetic(void) {
    const tilerow_op *op = compile("def f(x, weight: PerColumn, gain: Scalar):\n"
                                   "    total = column_sum(x * weight)\n"
                                   "    average = total / column_sum(x == x)\n"
                                   "    shifted = sqrt(average) * gain + weight + column(x)\n"
                                   "    return shifted, sum(total * weight) / width(x) - gain\n");
    op_call call =
        new_call_of_any_kinds(op, matrix_of(TILEROW_F32, 2, 3, VALUES(1, 3, 2, 7, 6, 6)));
    call.arguments[1] = new_vector(TILEROW_F32, 3);
    copy_elements(matrix_of(TILEROW_F32, 1, 3, VALUES(1, 2, 4)), call.arguments[1]);
    call.arguments[2] = new_number(10);
    return call;
}

static void check_arithmetic(const tilerow_context *context, const op_call *call) {
    CHECK_OK(run(context, call));
    CHECK_VALUES(call->outputs[0], 1e-5, VALUES(20 + 1 + 0, 30 + 2 + 1, 40 + 4 + 2));
    CHECK_VALUES(call->outputs[1], 1e-5, VALUES((8 + 36 + 128) / 3.0 - 10));
}

static void arithmetic_and_a_sum_may_follow(void) {
    op_call call = call_with_arithmetic();
    CHECK_EQUAL(call.info->results[0]->kind, TILEROW_PER_COLUMN);
    CHECK_EQUAL(call.info->results[1]->kind, TILEROW_SCALAR);
    check_arithmetic(NULL, &call);
    call = with_new_outputs(call);
    check_arithmetic(context_or_skip(TILEROW_ISA_EVALUATOR), &call);
}

// ---- Outputs

static void an_output_may_be_exactly_a_per_column_input(void) {
    const tilerow_context *contexts[] = {NULL, context_or_skip(TILEROW_ISA_EVALUATOR)};
    for (size_t i = 0; i < COUNT(contexts); i++) {
        op_call call = call_with_arithmetic();
        call.outputs[0] = call.arguments[1];
        check_arithmetic(contexts[i], &call);
    }
}

static void an_output_over_part_of_an_input_is_refused(void) {
    op_call call = tally_call(TILEROW_F32, 4, 8);
    tilerow_tensor before = new_copy(call.arguments[1], GUARD_AFTER);
    call.outputs[Y_SUMS].data = call.arguments[1].data;
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "y");
    call = with_new_outputs(call);
    call.outputs[Y_TOTAL].data = call.arguments[1].data;
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "y");
    CHECK_SAME_BITS(call.arguments[1], before);
    call = with_new_outputs(call);
    call.outputs[Y_SUMS] = call.outputs[NORMALIZED_SUMS];
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "y_sums");
}

static void check_output_refused(size_t result, tilerow_tensor output) {
    op_call call = tally_call(TILEROW_F32, 4, 8);
    call.outputs[result] = output;
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, call.info->results[result]->name);
    for (size_t i = 0; i < call.info->result_count; i++)
        CHECK_UNTOUCHED(call.outputs[i]);
}

static void an_output_of_the_wrong_shape_is_refused(void) {
    check_output_refused(Y_SUMS, new_vector(TILEROW_F32, 7));
    check_output_refused(Y_SUMS, new_vector(TILEROW_F32, 4));
    check_output_refused(Y_SUMS, new_vector(TILEROW_F32, 1));
    check_output_refused(Y_SUMS, new_matrix(TILEROW_F32, 4, 8));
    check_output_refused(Y_SUMS, new_guarded(TILEROW_F32, 0, NULL, GUARD_AFTER));
    check_output_refused(Y_SUMS, slice(new_vector(TILEROW_F32, 8), 0, 0, 8, 0));
    check_output_refused(Y_TOTAL, new_vector(TILEROW_F32, 8));
    check_output_refused(Y_TOTAL, new_matrix(TILEROW_F32, 4, 1));
}

static void a_sum_is_rounded_once_to_the_type_of_its_output(tilerow_context *context) {
    op_call call = tally_call(TILEROW_BF16, 4099, 3);
    fill_random(call.arguments[1], 0, 1, 0);
    call.outputs[Y_SUMS] = new_vector(TILEROW_F32, 3);
    call.outputs[Y_TOTAL] = new_guarded(TILEROW_F64, 0, NULL, GUARD_AFTER);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[Y_SUMS], 0, VALUES(4099));
    CHECK_VALUES(call.outputs[Y_TOTAL], 0, VALUES(3 * 4099));
}

static void with_an_axis_the_sum_is_over_all_the_others(tilerow_context *context) {
    tilerow_tensor x = new_guarded(TILEROW_F32, SHAPE(2, 3, 4), GUARD_AFTER);
    for (int64_t i = 0; i < element_count(&x); i++)
        set_value(&x, i, (double)i);
    static const double sums[3][4] = {{66, 210}, {60, 92, 124}, {60, 66, 72, 78}};
    op_call call = new_call(compile(plain_text), x);
    for (int axis = 0; axis < 3; axis++) {
        name_case("axis %d", axis);
        call.outputs[0] = new_vector(TILEROW_F32, x.shape[axis]);
        CHECK_OK(run_along(context, &call, axis));
        check_values(__FILE__, __LINE__, call.outputs[0], 0, sums[axis], COUNT(sums[axis]));
    }
}

// ---- The language

static void check_refused(const char *expression) {
    const char *text =
        format_text("def f(x, r: PerRow, w: PerColumn, s: Scalar):\n    return %s\n", expression);
    name_case("%s", expression);
    tilerow_op *op = NULL;
    CHECK_ERROR(tilerow_op_compile(text, strlen(text), "f.row", NULL, &op), TILEROW_ERROR_SOURCE,
                "column_sum");
    CHECK_THAT(strncmp(tilerow_last_error(), "f.row:2:", 8) == 0, "%s", tilerow_last_error());
    tilerow_op_free(op);
}

static void the_operand_must_be_full(void) {
    static const char *const expressions[] = {"column_sum(r)", "column_sum(w)",
                                              "column_sum(s)", "column_sum(mean(x))",
                                              "column_sum(1)", "column_sum(column_sum(x))"};
    for (size_t i = 0; i < COUNT(expressions); i++)
        check_refused(expressions[i]);
}

static void a_column_sum_cannot_meet_a_row_again(void) {
    static const char *const expressions[] = {
        "x - column_sum(x)",
        "r * column_sum(x)",
        "where(x > 0, column_sum(x), 0)",
        "x * sum(column_sum(x))",
        "mean(x) + sum(column_sum(x) * w)",
        "column_sum(x * sqrt(column_sum(x) + s))",
    };
    for (size_t i = 0; i < COUNT(expressions); i++)
        check_refused(expressions[i]);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(each_column_is_summed_over_any_number_of_rows),
        TEST_ON_EACH_ISA(a_row_may_end_anywhere_in_a_vector),
        TEST(f16_and_f64_are_summed_too),
        TEST_ON_EACH_ISA(wide_rows_may_be_shared_among_threads),
        TEST_ON_EACH_ISA(a_row_that_is_redone_counts_once),
        TEST_ON_EACH_ISA(no_rows_give_zeros),
        TEST_ON_EACH_ISA(finite_terms_near_the_largest_f32_may_cancel),
        TEST_ON_EACH_ISA(terms_far_below_the_first_are_not_lost),
        TEST_ON_EACH_ISA(a_nan_or_an_infinity_spoils_its_own_column_alone),
        TEST(arithmetic_and_a_sum_may_follow),
        TEST(an_output_may_be_exactly_a_per_column_input),
        TEST(an_output_over_part_of_an_input_is_refused),
        TEST(an_output_of_the_wrong_shape_is_refused),
        TEST_ON_EACH_ISA(a_sum_is_rounded_once_to_the_type_of_its_output),
        TEST_ON_EACH_ISA(with_an_axis_the_sum_is_over_all_the_others),
        TEST(the_operand_must_be_full),
        TEST(a_column_sum_cannot_meet_a_row_again),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
