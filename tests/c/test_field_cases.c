// Faults that users have reported against other libraries, each on a small input with a known
// answer. Where the answer is given to six decimals, the tolerance allows for the seventh.
#include "support/calls.h"

#include <math.h>

static op_call run_with_residual(const tilerow_context *context, const char *name, tilerow_tensor x,
                                 tilerow_tensor residual) {
    op_call call = new_call(builtin(name), x);
    *argument(&call, "residual") = residual;
    CHECK_OK(run(context, &call));
    return call;
}

// pytorch#51102
static void a_large_mean_does_not_cancel_the_variance(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 4, VALUES(2000, 2000.5, 2001, 2001.5));
    CHECK_VALUES(result_of(context, "layer_norm", x), 1.5e-6,
                 VALUES(-1.341619, -0.447206, 0.447206, 1.341619));
}

// onnxruntime#21935
static void a_constant_row_normalizes_to_exact_zeros(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 256, VALUES(1234));
    CHECK_VALUES(result_of(context, "layer_norm", x), 0, VALUES(0));
}

// numpy#21941
static void sums_of_f16_do_not_overflow(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F16, 1, 100000, VALUES(1, -1));
    CHECK_VALUES(result_of(context, "variance", x), 0, VALUES(1));
}

// pytorch#32137
static void an_f16_norm_neither_loses_eps_nor_overflows(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F16, 2, 2, VALUES(0, 0, 600, 800));
    CHECK_SAME_BITS(result_of(context, "l2_normalize", x),
                    matrix_of(TILEROW_F16, 2, 2, VALUES(0, 0, 0.6, 0.8)));
}

// tt-metal#45231
static void f32_keeps_all_its_bits_through_the_add(tilerow_context *context) {
    op_call call = run_with_residual(context, "add_layer_norm",
                                     matrix_of(TILEROW_F32, 32, 64, VALUES(1000000, 1000002)),
                                     matrix_of(TILEROW_F32, 32, 64, VALUES(0)));
    CHECK_VALUES(call.outputs[0], 1e-6, VALUES(-0.999995, 0.999995));
    CHECK_VALUES(call.outputs[1], 0, VALUES(1000000, 1000002));
}

// pytorch#55056, tt-metal#56056
static void masked_rows_of_a_softmax_are_zero_or_nan(tilerow_context *context) {
    const double rows[] = {-INFINITY, 0,        0, -INFINITY, -INFINITY, -INFINITY,
                           0,         INFINITY, 0, 0,         0,         NAN};
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        name_case("%s", format_of(type)->name);
        tilerow_tensor y = result_of(context, "softmax", matrix_of(type, 4, 3, rows, COUNT(rows)));
        CHECK_VALUES(slice(y, 0, 0, 1, 1), 0, VALUES(0, 0.5, 0.5));
        CHECK_VALUES(slice(y, 0, 1, 3, 1), 0, VALUES(NAN));
    }
}

// vllm#52104
static void the_norm_sees_the_sum_before_it_is_rounded(tilerow_context *context) {
    op_call call =
        run_with_residual(context, "add_rms_norm", matrix_of(TILEROW_BF16, 1, 2, VALUES(1, 3)),
                          matrix_of(TILEROW_BF16, 1, 2, VALUES(0x1p-8, 0)));
    CHECK_VALUES(call.outputs[0], 0, VALUES(0.44921875, 1.34375));
    CHECK_VALUES(call.outputs[1], 0, VALUES(1, 3));
}

// tt-metal#28365
static void a_width_need_not_be_a_multiple_of_32(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_BF16, 1, 2, VALUES(1, 0));
    CHECK_VALUES(result_of(context, "layer_norm", x), 0, VALUES(1, -1));
}

// tt-metal#41465
static void stale_memory_around_a_tensor_stays_out_of_its_sums(tilerow_context *context) {
    tilerow_tensor tiles = new_guarded(TILEROW_F32, SHAPE(1, 1, 64, 96), GUARD_AFTER);
    tilerow_tensor x = slice(slice(tiles, 2, 0, 37, 1), 3, 0, 72, 1);
    copy_elements(matrix_of(TILEROW_F32, 37, 72, VALUES(1)), x);
    CHECK_VALUES(result_of(context, "sum", x), 0, VALUES(72));
}

// tt-metal#18997
static void a_softmax_may_be_as_wide_as_a_vocabulary(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 32, 32000, VALUES(0));
    CHECK_VALUES(result_of(context, "softmax", x), 1e-6 / 32000, VALUES(1.0 / 32000));
}

// llama.cpp#27901
static void there_may_be_more_than_65535_rows(tilerow_context *context) {
    tilerow_tensor ones = matrix_of(TILEROW_F32, 65536, 4, VALUES(1));
    tilerow_tensor x = tilerow_dense(ones.data, TILEROW_F32, SHAPE(65536, 1, 4));
    CHECK_VALUES(result_of(context, "rms_norm", x), 1e-6, VALUES(1 / sqrt(1 + 1e-6)));
}

// flashinfer#634
static void a_width_of_3584_is_like_any_other(tilerow_context *context) {
    tilerow_tensor ones = matrix_of(TILEROW_F16, 1, 3584, VALUES(1));
    op_call call = run_with_residual(context, "add_rms_norm", ones, new_copy(ones, GUARD_AFTER));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1));
    CHECK_VALUES(call.outputs[1], 0, VALUES(2));
}

// With no rows, each tensor's pointer is on its guard page: any access at all would crash.
static void check_empty_call(tilerow_context *context, const op_call *done) {
    CHECK_OK(run(context, done));
}

// pytorch#28614
static void an_empty_batch_is_no_error(tilerow_context *context) {
    for_each_builtin(context, 0, 8, check_empty_call);
}

// sglang#32807
static void f32_weights_on_bf16_data_run_in_the_kernel(tilerow_context *context) {
    op_call call = new_call(builtin("rms_norm"), matrix_of(TILEROW_BF16, 4, 128, VALUES(2)));
    *argument(&call, "weight") = fill_random(new_vector(TILEROW_F32, 128), 0, 0.5, 0);
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    CHECK_VALUES(call.outputs[0], 0, VALUES(0.5));
}

// oneDNN#1766
static void a_middle_axis_can_be_normalized(tilerow_context *context) {
    tilerow_tensor values = matrix_of(TILEROW_F32, 2, 3, VALUES(0, 0, 0, 2, 2, 2));
    tilerow_tensor x = tilerow_dense(values.data, TILEROW_F32, SHAPE(1, 2, 3));
    op_call call = new_call(builtin("standardize"), x);
    CHECK_OK(run_along(context, &call, 1));
    CHECK_VALUES(slice(call.outputs[0], 1, 0, 1, 1), 1e-6, VALUES(-0.999995));
    CHECK_VALUES(slice(call.outputs[0], 1, 1, 1, 1), 1e-6, VALUES(0.999995));
}

// xarray#2370
static void a_mean_with_gaps_is_centred(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 3, VALUES(1e7, 1e7 + 1, NAN));
    CHECK_VALUES(result_of(context, "nanvar", x), 0, VALUES(0.25));
    CHECK_VALUES(result_of(context, "nanstd", x), 0, VALUES(0.5));
}

// scipy#8980
static void a_correlation_does_not_leave_the_range(tilerow_context *context) {
    const double scales[] = {1e100, 1e-100, 1e30, 1e-30};
    for (size_t i = 0; i < COUNT(scales); i++) {
        const double scale = scales[i];
        const tilerow_dtype type = i < 2 ? TILEROW_F64 : TILEROW_F32;
        name_case("times %g", scale);
        op_call call = new_call(builtin("correlation"),
                                matrix_of(type, 1, 3, VALUES(scale, 2 * scale, 3 * scale)));
        *argument(&call, "y") = matrix_of(type, 1, 3, VALUES(scale, 3 * scale, 2 * scale));
        CHECK_OK(run(context, &call));
        CHECK_VALUES(call.outputs[0], type == TILEROW_F64 ? 1e-14 : 1e-6, VALUES(0.5));
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(a_large_mean_does_not_cancel_the_variance),
        TEST_ON_EACH_ISA(a_constant_row_normalizes_to_exact_zeros),
        TEST_ON_EACH_ISA(sums_of_f16_do_not_overflow),
        TEST_ON_EACH_ISA(an_f16_norm_neither_loses_eps_nor_overflows),
        TEST_ON_EACH_ISA(f32_keeps_all_its_bits_through_the_add),
        TEST_ON_EACH_ISA(masked_rows_of_a_softmax_are_zero_or_nan),
        TEST_ON_EACH_ISA(the_norm_sees_the_sum_before_it_is_rounded),
        TEST_ON_EACH_ISA(a_width_need_not_be_a_multiple_of_32),
        TEST_ON_EACH_ISA(stale_memory_around_a_tensor_stays_out_of_its_sums),
        TEST_ON_EACH_ISA(a_softmax_may_be_as_wide_as_a_vocabulary),
        TEST_ON_EACH_ISA(there_may_be_more_than_65535_rows),
        TEST_ON_EACH_ISA(a_width_of_3584_is_like_any_other),
        TEST_ON_EACH_ISA(an_empty_batch_is_no_error),
        TEST_ON_EACH_ISA(f32_weights_on_bf16_data_run_in_the_kernel),
        TEST_ON_EACH_ISA(a_middle_axis_can_be_normalized),
        TEST_ON_EACH_ISA(a_mean_with_gaps_is_centred),
        TEST_ON_EACH_ISA(a_correlation_does_not_leave_the_range),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
