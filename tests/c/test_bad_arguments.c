// A bad argument gets its status and a message that names it, and the outputs stay untouched.
#include "support/calls.h"

#include <limits.h>
#include <string.h>

// The tensors of add_layer_norm, which has one of each sort.
enum { X, RESIDUAL, WEIGHT, BIAS, EPS, OUT, OUT_TOTAL, TENSOR_COUNT };

// An output may go by the name of the C function's parameter, or by that of the op's result.
static const char *const names[TENSOR_COUNT][2] = {
    {"x", "x"},     {"residual", "residual"}, {"weight", "weight"},   {"bias", "bias"},
    {"eps", "eps"}, {"out", "normalized"},    {"out_total", "total"},
};

static op_call sound_call(void) {
    op_call call = sample_call(builtin("add_layer_norm"), TILEROW_F32, 4, 8);
    *argument(&call, "eps") = new_number(1e-5);
    return call;
}

static tilerow_tensor *tensor_at(op_call *call, int position) {
    return position < OUT ? &call->arguments[position] : &call->outputs[position - OUT];
}

static void check_untouched(const op_call *call) {
    CHECK_UNTOUCHED(call->outputs[0]);
    CHECK_UNTOUCHED(call->outputs[1]);
}

// Runs the call with `bad` in one position.
static void check_refused(op_call call, int position, tilerow_tensor bad, tilerow_status want) {
    op_call spoiled = call;
    *tensor_at(&spoiled, position) = bad;
    name_case("%s of type %d and rank %d, [%lld, %lld]", names[position][0], bad.dtype, bad.rank,
              (long long)bad.shape[0], (long long)bad.shape[1]);
    tilerow_status status = run(NULL, &spoiled);
    bool by_result_name = has_word(tilerow_last_error(), names[position][1]);
    CHECK_ERROR(status, want, names[position][by_result_name]);
    check_untouched(&call);
}

// Spoils each tensor from `first` to `last` in turn.
static void check_each(int first, int last, void (*spoil)(tilerow_tensor *tensor, int64_t value),
                       int64_t value, tilerow_status want) {
    for (int position = first; position <= last; position++) {
        op_call call = sound_call();
        tilerow_tensor bad = *tensor_at(&call, position);
        spoil(&bad, value);
        check_refused(call, position, bad, want);
    }
}

static void check_shape(int position, int rank, const int64_t *shape) {
    tilerow_tensor bad = new_guarded(TILEROW_F32, rank, shape, GUARD_AFTER);
    check_refused(sound_call(), position, bad, TILEROW_ERROR_VALUE);
}

static void set_type(tilerow_tensor *tensor, int64_t value) {
    tensor->dtype = (int32_t)value;
}

static void set_rank(tilerow_tensor *tensor, int64_t value) {
    tensor->rank = (int32_t)value;
}

static void set_first_size(tilerow_tensor *tensor, int64_t value) {
    tensor->shape[0] = value;
}

static void set_first_stride(tilerow_tensor *tensor, int64_t value) {
    tensor->strides[0] = value;
}

static void set_device_kind(tilerow_tensor *tensor, int64_t value) {
    tensor->device.kind = (int32_t)value;
}

static void clear_data(tilerow_tensor *tensor, int64_t unused) {
    (void)unused;
    tensor->data = NULL;
}

static void the_call_that_these_tests_spoil_is_sound(void) {
    op_call call = sound_call();
    CHECK_OK(run(NULL, &call));
}

static void a_missing_tensor_is_refused(void) {
    static const int required[] = {X, RESIDUAL, OUT, OUT_TOTAL};
    for (size_t i = 0; i < COUNT(required); i++)
        check_refused(sound_call(), required[i], (tilerow_tensor){0}, TILEROW_ERROR_TYPE);
}

static void a_tensor_without_data_is_refused(void) {
    check_each(X, OUT_TOTAL, clear_data, 0, TILEROW_ERROR_VALUE);
}

static void an_unknown_type_is_refused(void) {
    check_each(X, OUT_TOTAL, set_type, 0, TILEROW_ERROR_TYPE);
    check_each(X, OUT_TOTAL, set_type, 99, TILEROW_ERROR_TYPE);
    check_each(X, OUT_TOTAL, set_type, -1, TILEROW_ERROR_TYPE);
}

static void a_rank_out_of_range_is_refused(void) {
    check_each(X, OUT_TOTAL, set_rank, -1, TILEROW_ERROR_VALUE);
    check_each(X, OUT_TOTAL, set_rank, TILEROW_MAX_RANK + 1, TILEROW_ERROR_VALUE);
    check_each(X, OUT_TOTAL, set_rank, INT32_MAX, TILEROW_ERROR_VALUE);
    check_each(X, X, set_rank, 0, TILEROW_ERROR_VALUE);
}

static void a_negative_size_is_refused(void) {
    check_each(X, BIAS, set_first_size, -1, TILEROW_ERROR_VALUE);
    check_each(OUT, OUT_TOTAL, set_first_size, INT64_MIN, TILEROW_ERROR_VALUE);
}

static void sizes_and_strides_that_overflow_are_refused(void) {
    check_each(X, X, set_first_size, INT64_MAX, TILEROW_ERROR_VALUE);
    check_each(X, BIAS, set_first_stride, INT64_MAX / 4, TILEROW_ERROR_VALUE);
    check_each(OUT, OUT_TOTAL, set_first_stride, INT64_MIN, TILEROW_ERROR_VALUE);

    // This one spans a single element, but has 2^80 of them.
    op_call call = sound_call();
    tilerow_tensor x = call.arguments[X];
    x = slice(slice(x, 0, 0, INT64_C(1) << 40, 0), 1, 0, INT64_C(1) << 40, 0);
    check_refused(call, X, x, TILEROW_ERROR_VALUE);
}

static void an_unknown_device_is_refused(void) {
    check_each(X, OUT_TOTAL, set_device_kind, 99, TILEROW_ERROR_VALUE);
}

static void a_gpu_tensor_among_cpu_ones_is_refused(void) {
    op_call call = sound_call();
    argument(&call, "weight")->device.kind = TILEROW_DEVICE_CUDA;
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "weight");
    check_untouched(&call);
}

static void rows_without_columns_are_refused(void) {
    for (int64_t rows = 0; rows <= 4; rows += 4) {
        tilerow_tensor x = new_matrix(TILEROW_F32, rows, 0);
        tilerow_tensor out = new_matrix(TILEROW_F32, rows, 1);
        CHECK_ERROR(tilerow_sum(NULL, &x, &out), TILEROW_ERROR_VALUE, "x");
        CHECK_UNTOUCHED(out);
    }
}

static void an_input_that_does_not_broadcast_is_refused(void) {
    check_shape(RESIDUAL, SHAPE(4, 7));
    check_shape(RESIDUAL, SHAPE(3, 8));
    check_shape(RESIDUAL, SHAPE(4));
    check_shape(RESIDUAL, SHAPE(0, 8));
    check_shape(RESIDUAL, SHAPE(2, 4, 8));
    check_shape(WEIGHT, SHAPE(7));
    check_shape(WEIGHT, SHAPE(4, 8));
    check_shape(BIAS, SHAPE(9));
    check_shape(BIAS, SHAPE(0));
    check_shape(EPS, SHAPE(8));
}

static void an_output_must_have_exactly_its_shape(void) {
    check_shape(OUT, SHAPE(4, 1));
    check_shape(OUT, SHAPE(8, 4));
    check_shape(OUT, SHAPE(32));
    check_shape(OUT_TOTAL, SHAPE(1, 8));
    check_shape(OUT_TOTAL, SHAPE(5, 8));
    check_shape(OUT_TOTAL, SHAPE(4, 8, 1));
}

static void a_per_row_output_must_keep_its_last_axis(void) {
    op_call call = sound_call();
    const tilerow_tensor wrong[] = {new_vector(TILEROW_F32, 4), new_matrix(TILEROW_F32, 4, 8)};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        CHECK_ERROR(tilerow_sum(NULL, &call.arguments[X], &wrong[i]), TILEROW_ERROR_VALUE, "sum");
        CHECK(strstr(tilerow_last_error(), "out") != NULL);
        CHECK_UNTOUCHED(wrong[i]);
    }
}

static void a_size_mismatch_names_the_op_and_both_sizes(void) {
    tilerow_tensor x = new_matrix(TILEROW_F32, 2, 768);
    tilerow_tensor weight = new_vector(TILEROW_F32, 512);
    CHECK_ERROR(tilerow_layer_norm(NULL, &x, &weight, NULL, 1e-5, &x), TILEROW_ERROR_VALUE,
                "layer_norm");
    CHECK(has_word(tilerow_last_error(), "512") && has_word(tilerow_last_error(), "768"));
}

static void an_axis_out_of_range_is_refused(void) {
    static const int axes[] = {2, -3, INT_MAX, INT_MIN};
    op_call call = sound_call();
    for (size_t i = 0; i < COUNT(axes); i++)
        CHECK_ERROR(run_along(NULL, &call, axes[i]), TILEROW_ERROR_VALUE, "axis");
    check_untouched(&call);
}

static void wrong_counts_are_refused(void) {
    op_call call = sound_call();
    const tilerow_tensor *given = call.arguments;
    const tilerow_tensor spare = new_like(given[X]);
    const tilerow_tensor *arguments[] = {&given[X],    &given[RESIDUAL], &given[WEIGHT],
                                         &given[BIAS], &given[EPS],      &given[EPS]};
    const tilerow_tensor *outputs[] = {&call.outputs[0], &call.outputs[1], &spare};
    const tilerow_status wrong = TILEROW_ERROR_TYPE;
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 0, outputs, 2), wrong, "x");
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 1, outputs, 2), wrong, "residual");
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 6, outputs, 2), wrong, "6");
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 5, outputs, 1), wrong, "2");
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 5, outputs, 3), wrong, "3");
    CHECK_ERROR(tilerow_op_run(NULL, call.op, NULL, 5, outputs, 2), wrong, NULL);
    CHECK_ERROR(tilerow_op_run(NULL, call.op, arguments, 5, NULL, 2), wrong, NULL);
    check_untouched(&call);
}

static void a_null_pointer_is_refused_everywhere_else_too(void) {
    op_call call = sound_call();
    const tilerow_status missing = TILEROW_ERROR_TYPE;
    const char text[] = "def copy(x):\n    return x\n";
    const tilerow_op_info *info = NULL;
    tilerow_op *op = NULL;
    CHECK_ERROR(tilerow_op_compile(NULL, 5, NULL, NULL, &op), missing, "text");
    CHECK_ERROR(tilerow_op_compile(text, strlen(text), NULL, NULL, NULL), missing, "op");
    CHECK_ERROR(tilerow_op_builtin(NULL, &op), missing, "name");
    CHECK_ERROR(tilerow_op_builtin("sum", NULL), missing, "op");
    CHECK_ERROR(tilerow_op_describe(NULL, &info), missing, "op");
    CHECK_ERROR(tilerow_op_describe(call.op, NULL), missing, "info");
    CHECK_ERROR(tilerow_context_create(NULL), missing, "context");
    CHECK_ERROR(tilerow_context_get_threads(NULL, NULL), missing, "threads");
    CHECK_ERROR(tilerow_context_get_isa(NULL, NULL), missing, "isa");
    call.op = NULL;
    CHECK_ERROR(run(NULL, &call), missing, "op");
    check_untouched(&call);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_call_that_these_tests_spoil_is_sound),
        TEST(a_missing_tensor_is_refused),
        TEST(a_tensor_without_data_is_refused),
        TEST(an_unknown_type_is_refused),
        TEST(a_rank_out_of_range_is_refused),
        TEST(a_negative_size_is_refused),
        TEST(sizes_and_strides_that_overflow_are_refused),
        TEST(an_unknown_device_is_refused),
        TEST(a_gpu_tensor_among_cpu_ones_is_refused),
        TEST(rows_without_columns_are_refused),
        TEST(an_input_that_does_not_broadcast_is_refused),
        TEST(an_output_must_have_exactly_its_shape),
        TEST(a_per_row_output_must_keep_its_last_axis),
        TEST(a_size_mismatch_names_the_op_and_both_sizes),
        TEST(an_axis_out_of_range_is_refused),
        TEST(wrong_counts_are_refused),
        TEST(a_null_pointer_is_refused_everywhere_else_too),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
