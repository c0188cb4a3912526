// What tilerow_op_gradient gives, and what it refuses.
#include "support/gradients.h"

#include <string.h>

static const char text[] = "def f(x, y, r: PerRow, w: PerColumn = 2, *, s: Scalar = 3):\n"
                           "    scaled = x * y * w + r * s\n"
                           "    return scaled, sum(x)\n";

static const char *results_of(const tilerow_op *op) {
    static const char *const kinds[] = {"Scalar", "PerRow", "PerColumn", "full"};
    const tilerow_op_info *info = info_of(op);
    const char *list = "";
    for (size_t i = 0; i < info->result_count; i++)
        list = format_text("%s%s%s: %s", list, i ? ", " : "", info->results[i]->name,
                           kinds[info->results[i]->kind]);
    return list;
}

static void it_has_the_ops_parameters_and_a_keyword_for_each_result(void) {
    const tilerow_op *op = compile(text);
    const tilerow_op_info *forward = info_of(op);
    const tilerow_op_info *backward = info_of(gradient_of(op));
    if (!CHECK_EQUAL(backward->parameter_count, forward->parameter_count + forward->result_count))
        return;
    for (size_t i = 0; i < forward->parameter_count; i++) {
        const tilerow_parameter_info *got = backward->parameters[i];
        const tilerow_parameter_info *want = forward->parameters[i];
        CHECK_TEXT(got->name, want->name);
        CHECK(got->kind == want->kind && got->keyword_only == want->keyword_only);
        CHECK(got->has_default == want->has_default && got->default_value == want->default_value);
    }
    for (size_t i = 0; i < forward->result_count; i++) {
        const tilerow_parameter_info *got = backward->parameters[forward->parameter_count + i];
        CHECK_TEXT(got->name, format_text("d_%s", forward->results[i]->name));
        CHECK(got->kind == forward->results[i]->kind && got->keyword_only);
    }
}

static void by_default_it_is_by_every_parameter_but_the_scalars(void) {
    CHECK_TEXT(results_of(gradient_of(compile(text))),
               "d_x: full, d_y: full, d_r: PerRow, d_w: PerColumn");
}

static void its_results_are_in_the_order_of_the_parameters(void) {
    CHECK_TEXT(results_of(gradient_by(compile(text), NAMES("s", "w", "y"))),
               "d_y: full, d_w: PerColumn, d_s: Scalar");
}

static void it_may_outlive_its_op(void) {
    tilerow_op *op = NULL;
    REQUIRE(tilerow_op_compile(text, strlen(text), NULL, NULL, &op) == TILEROW_OK);
    const tilerow_op *gradient = gradient_by(op, NAMES("x", "r", "w", "s"));
    tilerow_op_free(op);

    op_call call =
        new_call_of_any_kinds(gradient, matrix_of(TILEROW_F32, 2, 2, VALUES(1, 2, 3, 4)));
    *argument(&call, "y") = matrix_of(TILEROW_F32, 2, 2, VALUES(5, 6));
    *argument(&call, "r") = matrix_of(TILEROW_F32, 2, 1, VALUES(7, 8));
    *argument(&call, "d_scaled") = new_number(1);
    *argument(&call, "d_result1") = matrix_of(TILEROW_F32, 2, 1, VALUES(100, 200));
    CHECK_OK(run(context_or_skip(TILEROW_ISA_EVALUATOR), &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(110, 112, 210, 212));
    CHECK_VALUES(call.outputs[1], 0, VALUES(6));
    CHECK_VALUES(call.outputs[2], 0, VALUES(20, 36));
    CHECK_VALUES(call.outputs[3], 0, VALUES(30));
}

static void check_refused(const tilerow_op *op, const char *const *names, size_t count,
                          tilerow_status status, const char *word) {
    tilerow_op *gradient = NULL;
    CHECK_ERROR(tilerow_op_gradient(op, names, count, &gradient), status, word);
    CHECK(gradient == NULL);
}

static void an_unknown_or_repeated_name_is_refused(void) {
    const tilerow_op *op = builtin("layer_norm");
    check_refused(op, NAMES("x", "wieght"), TILEROW_ERROR_VALUE, "wieght");
    check_refused(op, NAMES("d_result0"), TILEROW_ERROR_VALUE, "d_result0");
    check_refused(op, NAMES(""), TILEROW_ERROR_VALUE, NULL);
    check_refused(op, NAMES("bias", "x", "bias"), TILEROW_ERROR_VALUE, "bias");
}

static void null_is_refused(void) {
    const tilerow_op *op = builtin("layer_norm");
    tilerow_op *gradient = NULL;
    CHECK(tilerow_op_gradient(NULL, NULL, 0, &gradient) != TILEROW_OK);
    CHECK(tilerow_op_gradient(op, NULL, 1, &gradient) != TILEROW_OK);
    CHECK(tilerow_op_gradient(op, NAMES("x", NULL), &gradient) != TILEROW_OK);
    CHECK(tilerow_op_gradient(op, NULL, 0, NULL) != TILEROW_OK);
    CHECK(gradient == NULL);
}

static void a_gradient_in_which_a_column_sum_would_meet_a_row_is_refused(void) {
    const tilerow_op *op = compile("def f(x, w: PerColumn): return sqrt(column_sum(x)) * w");
    check_refused(op, NULL, 0, TILEROW_ERROR_UNSUPPORTED, "column_sum");
    CHECK_TEXT(results_of(gradient_by(op, NAMES("w"))), "d_w: PerColumn");
}

static void a_gradient_with_too_many_results_is_refused(void) {
    const char *parameters = "x";
    const char *terms = "x";
    for (int i = 0; i < 20; i++) {
        parameters = format_text("%s, p%d", parameters, i);
        terms = format_text("%s * p%d", terms, i);
    }
    const tilerow_op *op = compile(format_text("def f(%s): return %s", parameters, terms));
    tilerow_op *gradient = NULL;
    CHECK(tilerow_op_gradient(op, NULL, 0, &gradient) != TILEROW_OK && gradient == NULL);
    CHECK_THAT(has_word(tilerow_last_error(), "16"), "%s", tilerow_last_error());
    CHECK_TEXT(results_of(gradient_by(op, NAMES("p19"))), "d_p19: full");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(it_has_the_ops_parameters_and_a_keyword_for_each_result),
        TEST(by_default_it_is_by_every_parameter_but_the_scalars),
        TEST(its_results_are_in_the_order_of_the_parameters),
        TEST(it_may_outlive_its_op),
        TEST(an_unknown_or_repeated_name_is_refused),
        TEST(null_is_refused),
        TEST(a_gradient_in_which_a_column_sum_would_meet_a_row_is_refused),
        TEST(a_gradient_with_too_many_results_is_refused),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
