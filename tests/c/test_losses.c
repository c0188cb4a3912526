// The losses and the gates on rows that the accuracy table lacks, such as ignored and masked ones.
#include "support/gradients.h"

#include <math.h>

#define LN2 0.69314718055994531

static op_call run_gradient(const tilerow_context *context, const char *name, tilerow_tensor x,
                            const tilerow_tensor *second) {
    const char *const wrt[] = {"x"};
    op_call call = new_call(gradient_by(builtin(name), wrt, 1), x);
    if (second)
        call.arguments[1] = *second;
    call.arguments[call.info->parameter_count - 1] =
        matrix_of(TILEROW_F32, x.shape[0], 1, VALUES(1));
    CHECK_OK(run(context, &call));
    return call;
}

static void an_ignored_row_gives_zeros_whatever_it_holds(tilerow_context *context) {
    const tilerow_tensor x =
        matrix_of(TILEROW_F32, 3, 2, VALUES(1, 2, NAN, 0, -INFINITY, -INFINITY));
    const tilerow_tensor labels = matrix_of(TILEROW_I64, 3, 1, VALUES(-100));
    const tilerow_tensor out = new_matrix(TILEROW_F32, 3, 1);
    CHECK_OK(tilerow_cross_entropy(context, &x, &labels, -100, 0.1, 1e-4, &out));
    CHECK_VALUES(out, 0, VALUES(0));
    CHECK_VALUES(run_gradient(context, "cross_entropy", x, &labels).outputs[0], 0, VALUES(0));
}

static void a_label_out_of_range_gives_nan(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_F32, 3, 5, VALUES(0));
    const tilerow_tensor labels = matrix_of(TILEROW_I64, 3, 1, VALUES(5, -1, 0x1p32));
    const tilerow_tensor fractions = matrix_of(TILEROW_F32, 3, 1, VALUES(0.5, NAN, INFINITY));
    const tilerow_tensor out = new_matrix(TILEROW_F32, 3, 1);
    CHECK_OK(tilerow_cross_entropy(context, &x, &labels, -100, 0, 0, &out));
    CHECK_VALUES(out, 0, VALUES(NAN));
    CHECK_OK(tilerow_cross_entropy(context, &x, &fractions, -100, 0, 0, &out));
    CHECK_VALUES(out, 0, VALUES(NAN));
    CHECK_VALUES(run_gradient(context, "cross_entropy", x, &labels).outputs[0], 0, VALUES(NAN));
}

static void a_masked_class_adds_nothing(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_F32, 2, 4, VALUES(LN2, 0, 0, -INFINITY));
    const tilerow_tensor labels = matrix_of(TILEROW_I64, 2, 1, VALUES(1, 3));
    const tilerow_tensor target =
        matrix_of(TILEROW_F32, 2, 4, VALUES(0, 0, -INFINITY, -INFINITY, 0, 0, 0, 0));
    const tilerow_tensor out = new_matrix(TILEROW_F32, 2, 1);
    CHECK_OK(tilerow_cross_entropy(context, &x, &labels, -100, 0, 0, &out));
    CHECK_VALUES(out, 1e-6, VALUES(2 * LN2, INFINITY));
    CHECK_VALUES(run_gradient(context, "cross_entropy", x, &labels).outputs[0], 1e-6,
                 VALUES(0.5, -0.75, 0.25, 0, 0.5, 0.25, 0.25, -1));
    CHECK_VALUES(result_of(context, "entropy", x), 1e-6, VALUES(1.5 * LN2));
    CHECK_VALUES(run_gradient(context, "entropy", x, NULL).outputs[0], 1e-6,
                 VALUES(-LN2 / 4, LN2 / 8, LN2 / 8, 0));
    CHECK_OK(tilerow_kl_divergence(context, &x, &target, &out));
    CHECK_VALUES(out, 1e-6, VALUES(LN2 / 2, INFINITY));
    CHECK_VALUES(run_gradient(context, "kl_divergence", x, &target).outputs[0], 1e-6,
                 VALUES(0, -0.25, 0.25, 0, 0.25, 0, 0, -0.25));
}

static void odds_that_underflow_count_beside_a_huge_gap(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_F32, 1, 2, VALUES(0, -0x1p127));
    const tilerow_tensor target = matrix_of(TILEROW_F32, 1, 2, VALUES(0, -90));
    const tilerow_tensor out = new_matrix(TILEROW_F32, 1, 1);
    CHECK_OK(tilerow_kl_divergence(context, &x, &target, &out));
    CHECK_VALUES(out, 1e-6, VALUES(exp(-90) * 0x1p127));
}

static void a_near_certain_label_has_a_tiny_loss_and_not_zero(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_BF16, 1, 3, VALUES(0, -40, -40));
    const tilerow_tensor label = matrix_of(TILEROW_I32, 1, 1, VALUES(0));
    const tilerow_result_info *loss = info_of(builtin("cross_entropy"))->results[0];
    const tilerow_tensor out = new_matrix(tilerow_result_dtype(loss, TILEROW_BF16), 1, 1);
    CHECK_EQUAL(out.dtype, TILEROW_F32);
    CHECK_EQUAL(tilerow_result_dtype(loss, TILEROW_F64), TILEROW_F64);
    CHECK_OK(tilerow_cross_entropy(context, &x, &label, -100, 0, 0, &out));
    CHECK_VALUES(out, 1e-23, VALUES(2 * exp(-40)));
}

// Wide enough that some vectors have such an element, and some have none.
static void a_zero_factor_hides_what_a_gate_holds(tilerow_context *context) {
    op_call call =
        new_call(gradient_of(builtin("swiglu")), matrix_of(TILEROW_F32, 1, 200, VALUES(0)));
    call.arguments[1] = matrix_of(TILEROW_F32, 1, 200, VALUES(4));
    call.arguments[2] = matrix_of(TILEROW_F32, 1, 200, VALUES(1, 0));
    set_value(&call.arguments[0], 1, NAN);
    set_value(&call.arguments[0], 71, INFINITY);
    set_value(&call.arguments[1], 199, INFINITY);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(2, 0));
    CHECK_VALUES(call.outputs[1], 0, VALUES(0));
    set_value(&call.arguments[2], 1, 1);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(slice(call.outputs[0], 1, 0, 3, 1), 0, VALUES(2, NAN, 2));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(an_ignored_row_gives_zeros_whatever_it_holds),
        TEST_ON_EACH_ISA(a_label_out_of_range_gives_nan),
        TEST_ON_EACH_ISA(a_masked_class_adds_nothing),
        TEST_ON_EACH_ISA(odds_that_underflow_count_beside_a_huge_gap),
        TEST_ON_EACH_ISA(a_near_certain_label_has_a_tiny_loss_and_not_zero),
        TEST_ON_EACH_ISA(a_zero_factor_hides_what_a_gate_holds),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
