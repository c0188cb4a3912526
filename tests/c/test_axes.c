// Rows that run along several axes have the bits of the same rows laid out densely.
#include "support/axes.h"
#include "support/hosts.h"

static const axes_case small_cases[] = {{"12", "0123", {2, 5, 7, 3}},
                                        {"023", "0123", {3, 4, 5, 6}},
                                        {"123", "0231", {2, 19, 5, 7}},
                                        {"023", "0231", {3, 4, 5, 6}},
                                        {"0123", "0123", {2, 3, 4, 5}},
                                        {"01", "10", {37, 41}},
                                        {"02", "0123", {5, 3, 7, 20}},
                                        {"13", "0123", {2, 40, 5, 2}},
                                        {"02", "012", {1, 4, 9}},
                                        {"02", "012", {1, 4, 1}},
                                        {"02", "012", {3, 0, 2}},
                                        {"0246", "75310246", {2, 2, 3, 2, 2, 3, 2, 2}},
                                        {"01234567", "76543210", {2, 2, 3, 2, 2, 3, 2, 2}}};

// Each is several slabs: of narrow rows, of rows side by side, cut across two axes, and of wide
// rows.
static const axes_case large_cases[] = {{"02", "012", {3, 2101, 17}},
                                        {"02", "0123", {31, 2, 29, 150}},
                                        {"13", "0123", {3, 20, 130, 21}},
                                        {"023", "0123", {3, 5, 110, 111}}};

static void check_call(const tilerow_context *context, const axes_case *each, const op_call *call) {
    name_case("%s along %s of order %s", call->info->name, each->axes, each->order);
    const op_call twin = run_twin(context, each, call);
    CHECK_OK(run_case(context, each, call));
    CHECK_RAN_AS_ASKED(context);
    check_same_as_twin(each, call, &twin);
}

static void check_cases(const tilerow_context *context, const axes_case *cases, size_t count,
                        const tilerow_op *op, tilerow_dtype type) {
    for (size_t i = 0; i < count; i++) {
        const size_t scope = open_scope();
        const op_call call = call_of_case(&cases[i], op, type);
        check_call(context, &cases[i], &call);
        close_scope(scope);
    }
}

static void any_axes_in_any_order_of_memory(tilerow_context *context) {
    check_cases(context, small_cases, COUNT(small_cases), builtin("add_layer_norm"), TILEROW_F32);
    check_cases(context, small_cases, COUNT(small_cases), builtin("mean_variance"), TILEROW_BF16);
    check_cases(context, small_cases, COUNT(small_cases), builtin("argmax"), TILEROW_F64);
}

static void slabs_and_threads_leave_no_trace(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    for (int threads = 1; threads <= 3; threads += 2) {
        CHECK_OK(tilerow_context_set_threads(context, threads));
        check_cases(context, large_cases, COUNT(large_cases), builtin("layer_norm"), TILEROW_F32);
        check_cases(context, large_cases, COUNT(large_cases), builtin("variance"), TILEROW_F64);
        check_cases(context, large_cases, COUNT(large_cases), builtin("softmax"), TILEROW_BF16);
    }
}

static void the_hosts_threads_take_the_slabs(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    size_t tasks = 0;
    CHECK_OK(tilerow_context_set_threads(context, 2));
    CHECK_OK(tilerow_context_set_parallel_for(context, run_tasks_in_reverse, &tasks));
    const op_call call = call_of_case(&large_cases[0], builtin("layer_norm"), TILEROW_F32);
    const op_call twin = run_twin(NULL, &large_cases[0], &call);
    CHECK_OK(run_case(context, &large_cases[0], &call));
    CHECK(tasks > 0);
    check_same_as_twin(&large_cases[0], &call, &twin);
}

static void sums_across_rows_keep_their_bits(void) {
    const tilerow_op *gradient = gradient_of(builtin("layer_norm"));
    check_cases(NULL, small_cases, COUNT(small_cases), gradient, TILEROW_F32);
    check_cases(NULL, large_cases, COUNT(large_cases), gradient, TILEROW_F32);
    check_cases(NULL, large_cases, 1, gradient_by(builtin("layer_norm"), NAMES("x")), TILEROW_F32);
    check_cases(NULL, small_cases, COUNT(small_cases),
                compile("def f(x): return sum(column_sum(x)), column_sum(x * x) / 2"), TILEROW_F32);
}

static void per_column_tensors_may_have_any_strides(void) {
    static const axes_case cases[] = {{"12", "012", {9, 6, 6}}, {"12", "012", {0, 6, 6}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        op_call call = call_of_case(&cases[i], gradient_of(builtin("rms_norm")), TILEROW_F32);
        call.arguments[1] = slice(call.arguments[1], 0, 5, 6, -1);
        call.outputs[1] = transpose(call.outputs[1], 0, 1);
        check_call(NULL, &cases[i], &call);
    }
}

// Runs with one argument cut down to size 1 along an axis, and with its other strides as they are.
static void check_broadcast(const axes_case *each, const char *name, int axis) {
    op_call call = call_of_case(each, builtin("add_layer_norm"), TILEROW_F32);
    argument(&call, name)->strides[axis] = 0;
    const op_call twin = run_twin(NULL, each, &call);
    argument(&call, name)->shape[axis] = 1;
    name_case("%s is broadcast along %d", name, axis);
    CHECK_OK(run_case(NULL, each, &call));
    check_same_as_twin(each, &call, &twin);
}

static void arguments_broadcast_along_any_axis(void) {
    for (int axis = 0; axis < 4; axis++)
        check_broadcast(&large_cases[2], "residual", axis);
    for (int axis = 0; axis < 2; axis++) {
        check_broadcast(&large_cases[2], "weight", axis);
        check_broadcast(&small_cases[0], "weight", axis);
    }
}

static void a_per_row_argument_may_leave_out_the_rows_axes(void) {
    const axes_case *each = &large_cases[2];
    op_call call =
        call_of_case(each, compile("def f(x, shift: PerRow): return x - shift"), TILEROW_F32);
    const op_call twin = run_twin(NULL, each, &call);
    call.arguments[1] = tilerow_matrix(call.arguments[1].data, TILEROW_F32, 3, 130);
    CHECK_OK(run_case(NULL, each, &call));
    check_same_as_twin(each, &call, &twin);
}

static void an_output_may_be_an_input(void) {
    for (size_t i = 0; i < COUNT(large_cases); i++) {
        op_call call = call_of_case(&large_cases[i], builtin("add_layer_norm"), TILEROW_F32);
        call.outputs[0] = call.arguments[1];
        call.outputs[1] = call.arguments[0];
        check_call(NULL, &large_cases[i], &call);
    }
}

static void a_row_is_in_c_order_whatever_the_order_of_the_list(void) {
    const tilerow_tensor values = matrix_of(TILEROW_F32, 1, 8, VALUES(0, 9, 0, 0, 0, 0, 8, 0));
    op_call call = {.op = builtin("argmax"), .info = info_of(builtin("argmax"))};
    call.arguments[0] = tilerow_dense(values.data, TILEROW_F32, SHAPE(2, 2, 2));
    call.outputs[0] = new_guarded(TILEROW_F64, SHAPE(1, 2, 1), GUARD_AFTER);
    CHECK_OK(run_along_axes(NULL, &call, AXES(-1, 0)));
    CHECK_VALUES(call.outputs[0], 0, VALUES(1, 2));

    call.arguments[0] = transpose(call.arguments[0], 0, 2);
    call.outputs[0] = new_guarded(TILEROW_F64, SHAPE(1, 1, 1), GUARD_AFTER);
    CHECK_OK(run_along_axes(NULL, &call, NULL, 0));
    CHECK_VALUES(call.outputs[0], 0, VALUES(4));
}

static void wrong_lists_of_axes_are_refused(void) {
    const op_call call = call_of_case(&small_cases[1], builtin("softmax"), TILEROW_F32);
    CHECK_ERROR(run_along_axes(NULL, &call, AXES(0, 2, -2)), TILEROW_ERROR_VALUE, "twice");
    CHECK_ERROR(run_along_axes(NULL, &call, AXES(0, 4)), TILEROW_ERROR_VALUE, "range");
    CHECK_ERROR(run_along_axes(NULL, &call, AXES(-5, 1)), TILEROW_ERROR_VALUE, "range");
    CHECK_ERROR(run_along_axes(NULL, &call, (const int[]){0}, 0), TILEROW_ERROR_VALUE, "empty");
    CHECK_ERROR(tilerow_op_run_axes(NULL, NULL, NULL, 0, NULL, 0, NULL, 0), TILEROW_ERROR_TYPE,
                "NULL");
    CHECK_UNTOUCHED(call.outputs[0]);
}

static void errors_have_the_callers_shapes(void) {
    const axes_case *each = &small_cases[1];
    op_call call = call_of_case(each, builtin("rms_norm"), TILEROW_F32);
    call.arguments[1] = new_vector(TILEROW_F32, 90);
    CHECK_EQUAL(run_case(NULL, each, &call), TILEROW_ERROR_VALUE);
    CHECK_TEXT(tilerow_last_error(), "rms_norm: weight has shape [90], but must have one value for "
                                     "each column of x: shape [3, 5, 6]");

    call = call_of_case(each, builtin("mean"), TILEROW_F32);
    call.outputs[0] = new_vector(TILEROW_F32, 4);
    CHECK_EQUAL(run_case(NULL, each, &call), TILEROW_ERROR_VALUE);
    CHECK_TEXT(tilerow_last_error(), "mean: out has shape [4], but must have shape [1, 4, 1, 1], "
                                     "one value for each row of x");

    call.arguments[0].shape[2] = 0;
    CHECK_ERROR(run_case(NULL, each, &call), TILEROW_ERROR_VALUE, "columns");
    call.arguments[0] = tilerow_dense(NULL, TILEROW_F32, SHAPE(INT64_MAX, 0, INT64_MAX, 1));
    CHECK_ERROR(run_case(NULL, each, &call), TILEROW_ERROR_VALUE, "large");
}

static void an_output_that_is_an_input_in_another_order_is_refused(void) {
    const axes_case each = {"02", "012", {4, 3, 4}};
    op_call call = call_of_case(&each, builtin("softmax"), TILEROW_F32);
    const tilerow_tensor before = new_copy(call.arguments[0], GUARD_AFTER);
    call.outputs[0] = transpose(call.arguments[0], 0, 2);
    CHECK_ERROR(run_case(NULL, &each, &call), TILEROW_ERROR_VALUE, "overlaps");
    CHECK_SAME_BITS(call.arguments[0], before);
}

static void a_device_refuses_axes_that_do_not_join(void) {
    op_call call = call_of_case(&small_cases[1], builtin("mean"), TILEROW_F32);
    call.arguments[0].device.kind = call.outputs[0].device.kind = TILEROW_DEVICE_CUDA;
    CHECK_ERROR(run_case(NULL, &small_cases[1], &call), TILEROW_ERROR_UNSUPPORTED, "join");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(any_axes_in_any_order_of_memory),
        TEST(slabs_and_threads_leave_no_trace),
        TEST(the_hosts_threads_take_the_slabs),
        TEST(sums_across_rows_keep_their_bits),
        TEST(per_column_tensors_may_have_any_strides),
        TEST(arguments_broadcast_along_any_axis),
        TEST(a_per_row_argument_may_leave_out_the_rows_axes),
        TEST(an_output_may_be_an_input),
        TEST(a_row_is_in_c_order_whatever_the_order_of_the_list),
        TEST(wrong_lists_of_axes_are_refused),
        TEST(errors_have_the_callers_shapes),
        TEST(an_output_that_is_an_input_in_another_order_is_refused),
        TEST(a_device_refuses_axes_that_do_not_join),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
