// Faults from the field in which a user's own spelling of a formula lost its accuracy.
#include "support/calls.h"

#include <math.h>

// Ops have several results, since each one costs a run of a compiler.
static op_call run_rows(tilerow_context *context, const tilerow_op *op, tilerow_tensor x,
                        tilerow_tensor other) {
    op_call call = new_call(op, x);
    call.arguments[1] = other;
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    return call;
}

static tilerow_tensor row_of(const double *values, size_t count) {
    return matrix_of(TILEROW_F32, 1, (int64_t)count, values, count);
}

static const tilerow_tensor none = {0};

static void a_mean_is_centred_however_it_is_spelled(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x, m):\n"
                                   "    masked = (x - sum(x * m) / sum(m)) * m\n"
                                   "    times = x - sum(x) * (1 / width(x))\n"
                                   "    return masked, x + -mean(x), times, x - sum(x) / 1000");
    // The mean is 1e6 + 0.3125 / 4, and under the mask 1e6 + 0.0625 / 3. f32 holds neither.
    const op_call call = run_rows(
        context, op,
        matrix_of(TILEROW_F32, 2, 1000, VALUES(1e6 - 1, 1e6 + 1, 1e6 + 0.0625, 1e6 + 0.25)),
        matrix_of(TILEROW_F32, 2, 1000, VALUES(1, 1, 1, 0)));
    CHECK_VALUES(call.outputs[0], 5e-7, VALUES(-1 - 0.0625 / 3, 1 - 0.0625 / 3, 0.125 / 3, 0));
    for (int i = 1; i < 4; i++)
        CHECK_VALUES(call.outputs[i], 5e-7, VALUES(-1.078125, 0.921875, -0.015625, 0.171875));
}

static void a_mean_keeps_its_precision_beside_gaps_and_in_comparisons(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x):\n"
                                   "    count = sum(x == x)\n"
                                   "    middle = sum(where(x == x, x, 0)) / count\n"
                                   "    spread = sum(where(x == x, (x - middle)**2, 0)) / count\n"
                                   "    filled = where(x == x, x, middle)\n"
                                   "    clipped = sum(minimum(filled, middle) == middle)\n"
                                   "    return spread, filled - middle, sum(x < middle), clipped");
    op_call call = run_rows(context, op, row_of(VALUES(1e7, 1e7 + 1, NAN)), none);
    CHECK_VALUES(call.outputs[0], 0, VALUES(0.25));
    CHECK_VALUES(call.outputs[1], 0, VALUES(-0.5, 0.5, 0));
    call = run_rows(context, op, row_of(VALUES(1e7, 1e7, 1e7 + 1)), none);
    CHECK_VALUES(call.outputs[2], 0, VALUES(2));
    CHECK_VALUES(call.outputs[3], 0, VALUES(1));
    call = run_rows(context, compile("def f(x): return sum(x < mean(x))"), call.arguments[0], none);
    CHECK_VALUES(call.outputs[0], 0, VALUES(2));
}

static void care_for_precision_breaks_no_tie_and_no_exact_result(tilerow_context *context) {
    const tilerow_op *ties =
        compile("def f(x, w):\n"
                "    same = (x / 3 <= max(x) / 3) * (x + 0.1 <= max(x) + 0.1)\n"
                "    top = x - mean(x) >= max(x) - mean(x)\n"
                "    height = sqrt(max(abs(x))**2 - x * x)\n"
                "    return same, top, height, x == sum(x * w) / sum(w), x * w");
    op_call call =
        run_rows(context, ties, row_of(VALUES(0.025, 0.05, 0.1)), row_of(VALUES(1, 1, 1)));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1));
    CHECK_VALUES(call.outputs[1], 0, VALUES(0, 0, 1));
    CHECK_VALUES(call.outputs[2], 1e-7, VALUES(sqrt(0.009375), sqrt(0.0075), 0));
    call = run_rows(context, ties, row_of(VALUES(0.1, 0.1, 0.1)), row_of(VALUES(0.3, 0.2, 0.7)));
    CHECK_VALUES(call.outputs[3], 0, VALUES(1));

    const tilerow_op *exact = compile("def f(x, y):\n"
                                      "    spread = sum(y) * sum(y * x * x) - sum(y * x)**2\n"
                                      "    return spread, (x - y) - (mean(x) - mean(y))");
    call = run_rows(context, exact, row_of(VALUES(1, 2, 4)), row_of(VALUES(1, 1, -2)));
    CHECK_VALUES(call.outputs[0], 0, VALUES(-25));
    call = run_rows(context, exact, row_of(VALUES(1e7, -1e7, 0.75)), row_of(VALUES(1e7, -1e7, 0)));
    CHECK_VALUES(call.outputs[1], 1e-7, VALUES(-0.25, -0.25, 0.5));
}

static void a_softmax_is_right_however_it_is_spelled(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x):\n"
                                   "    below = x - logsumexp(x)\n"
                                   "    naive = exp(x) / sum(exp(x))\n"
                                   "    return exp(below), naive, below, log(softmax(x))");
    const double total = log(1 + 2 * exp(-1));
    op_call call = run_rows(context, op, row_of(VALUES(1e4, 1e4 + 1, 1e4)), none);
    for (int i = 0; i < 2; i++) {
        CHECK_VALUES(call.outputs[i], 3e-7, VALUES(exp(-1 - total), exp(-total)));
        CHECK_VALUES(call.outputs[i + 2], 1e-6, VALUES(-1 - total, -total));
    }
    call = run_rows(context, op, row_of(VALUES(0, -90, -100)), none);
    CHECK_VALUES(call.outputs[3], 1e-6, VALUES(0, -90, -100));

    call = run_rows(context, op, row_of(VALUES(1, INFINITY)), none);
    CHECK_VALUES(call.outputs[0], 0, VALUES(0, NAN));
    CHECK_VALUES(call.outputs[1], 0, VALUES(0, NAN));
    CHECK_VALUES(call.outputs[2], 0, VALUES(-INFINITY, NAN));
}

static void an_overflow_or_a_rewrite_makes_no_nan(tilerow_context *context) {
    const tilerow_op *op = compile("def f(x, k: Scalar = 0):\n"
                                   "    c = x - mean(x)\n"
                                   "    return c * rsqrt(k * mean(c*c))");
    op_call call = run_rows(context, op, row_of(VALUES(1, 2, 4)), none);
    CHECK_VALUES(call.outputs[0], 0, VALUES(-INFINITY, -INFINITY, INFINITY));
    call = run_rows(context, compile("def f(x, y): return max(x*x - y*y)"), row_of(VALUES(2e19, 3)),
                    row_of(VALUES(2e19, 1)));
    CHECK_VALUES(call.outputs[0], 0, VALUES(8));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(a_mean_is_centred_however_it_is_spelled),
        TEST_ON_EACH_ISA(a_mean_keeps_its_precision_beside_gaps_and_in_comparisons),
        TEST_ON_EACH_ISA(care_for_precision_breaks_no_tie_and_no_exact_result),
        TEST_ON_EACH_ISA(a_softmax_is_right_however_it_is_spelled),
        TEST_ON_EACH_ISA(an_overflow_or_a_rewrite_makes_no_nan),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
