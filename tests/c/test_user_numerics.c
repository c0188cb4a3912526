// Users' formulas at the edges of f32: the guard, and roundings that must not depend on the path.
#include "support/calls.h"

#include <math.h>

// Ops have several results, since each one costs a run of the C compiler.
static op_call run_text(tilerow_context *context, const tilerow_op *op, const double *row,
                        size_t count) {
    op_call call = new_call(op, matrix_of(TILEROW_F32, 1, (int64_t)count, row, count));
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    return call;
}

static void check_close(const op_call *call, int result, int64_t index, double want) {
    double got = get_value(&call->outputs[result], index);
    CHECK_THAT(fabs(got - want) <= 1e-6 * fabs(want), "result %d is %.9g, not %.9g", result, got,
               want);
}

static void an_underflow_inside_a_term_is_seen(tilerow_context *context) {
    const tilerow_op *fused = compile("def f(x): return sqrt(mean(x**2 + (2 * x)**2))");
    op_call call = run_text(context, fused, VALUES(3e-24, 3e-24));
    check_close(&call, 0, 0, 3e-24 * sqrt(5));
    const tilerow_op *added = compile("def f(x): return log(sum(exp(x) + exp(2 * x)))");
    call = run_text(context, added, VALUES(-120, -120));
    check_close(&call, 0, 0, log(2) - 120);
}

static void an_extreme_that_leaves_the_range_is_seen(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x): return sqrt(min(x * x)), sqrt(max(x * x))");
    op_call call = run_text(context, op, VALUES(3e25, 4e25));
    check_close(&call, 0, 0, 3e25);
    call = run_text(context, op, VALUES(3e-25, 0));
    check_close(&call, 1, 0, 3e-25);
}

static void an_overflow_to_minus_infinity_is_no_mask(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x, scale: Scalar = 2): return softmax(scale * x)");
    CHECK_VALUES(run_text(context, op, VALUES(-3e38, -2e38)).outputs[0], 0, VALUES(0, 1));
    CHECK_VALUES(run_text(context, op, VALUES(-INFINITY, -INFINITY)).outputs[0], 0, VALUES(NAN));
}

static void an_extreme_scale_keeps_the_sign_of_a_centred_value(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x): return (x - mean(x)) * rsqrt(variance(abs(x)))");
    CHECK_VALUES(run_text(context, op, VALUES(1, 1, -1)).outputs[0], 0,
                 VALUES(INFINITY, INFINITY, -INFINITY));
}

static void a_comparison_has_one_answer_on_every_path(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x): return where(x == 0.1, 0, x), sum(x > 0.1), mean(x)");
    op_call call = run_text(context, op, VALUES(0.1, 0.1, 2));
    CHECK_VALUES(call.outputs[1], 0, VALUES(1));
    CHECK_VALUES(run_text(context, op, VALUES(0.1, 0.1, INFINITY)).outputs[1], 0, VALUES(1));
    call.outputs[0] = new_matrix(TILEROW_F64, 1, 3);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(0, 0, 2));
}

static void scaling_by_the_range_ends_at_exactly_one(tilerow_context *context) {
    op_call call = new_call(compile("def f(x): return max((x - min(x)) / (max(x) - min(x)))"),
                            fill_random(new_matrix(TILEROW_F32, 500, 7), 1, 0, 3));
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1));
}

static void an_op_too_large_to_compile_runs_on_the_evaluator_and_says_so(void) {
    const char *text = "def f(x):\n";
    for (int i = 0; i < 36; i++)
        text = format_text("%s    x = centralize(x + %d)\n", text, i);
    op_call call = new_call(compile(format_text("%s    return x", text)),
                            matrix_of(TILEROW_F32, 1, 2, VALUES(1, 3)));
    CHECK_OK(run(context_or_skip(TILEROW_ISA_PORTABLE), &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(-1, 1));
    CHECK_EQUAL(tilerow_last_isa(), TILEROW_ISA_EVALUATOR);
    CHECK(has_word(tilerow_last_warning(), "too long"));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(an_underflow_inside_a_term_is_seen),
        TEST_ON_EACH_ISA(an_extreme_that_leaves_the_range_is_seen),
        TEST_ON_EACH_ISA(an_overflow_to_minus_infinity_is_no_mask),
        TEST_ON_EACH_ISA(an_extreme_scale_keeps_the_sign_of_a_centred_value),
        TEST_ON_EACH_ISA(a_comparison_has_one_answer_on_every_path),
        TEST_ON_EACH_ISA(scaling_by_the_range_ends_at_exactly_one),
        TEST(an_op_too_large_to_compile_runs_on_the_evaluator_and_says_so),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
