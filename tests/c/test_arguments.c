// Arguments that are accepted: broadcasts, numbers, defaults, every rank, and empty batches.
#include "support/calls.h"

static tilerow_tensor random_tensor(uint64_t seed, int rank, const int64_t *shape) {
    return fill_random(new_guarded(TILEROW_F32, rank, shape, GUARD_AFTER), seed, 1, 2);
}

// NumPy's rule, element by element: axes line up from the last, and one of size 1 repeats.
static tilerow_tensor written_out(tilerow_tensor small, tilerow_tensor model) {
    tilerow_tensor full = new_like(model);
    for (int64_t i = 0; i < element_count(&full); i++) {
        int64_t rest = i;
        int64_t index = 0;
        int64_t stride = 1;
        for (int back = 1; back <= small.rank; back++) {
            int64_t size = small.shape[small.rank - back];
            index += rest % full.shape[full.rank - back] % size * stride;
            rest /= full.shape[full.rank - back];
            stride *= size;
        }
        set_value(&full, i, get_value(&small, index));
    }
    return full;
}

static op_call layer_norm_call(void) {
    op_call call = new_call(builtin("add_layer_norm"), random_tensor(1, SHAPE(2, 3, 37)));
    *argument(&call, "residual") = random_tensor(2, SHAPE(2, 3, 37));
    *argument(&call, "weight") = random_tensor(3, SHAPE(37));
    *argument(&call, "bias") = random_tensor(4, SHAPE(37));
    return call;
}

static void check_broadcast(const tilerow_context *context, const char *name,
                            tilerow_tensor small) {
    op_call done = layer_norm_call();
    name_case("%s of rank %d, %lld elements", name, small.rank, (long long)element_count(&small));
    *argument(&done, name) = written_out(small, *argument(&done, name));
    CHECK_OK(run(context, &done));
    op_call call = with_new_outputs(done);
    *argument(&call, name) = small;
    CHECK_SAME_RESULTS(context, call, &done);
}

static void a_residual_broadcasts_as_in_numpy(tilerow_context *context) {
    check_broadcast(context, "residual", random_tensor(5, SHAPE(37)));
    check_broadcast(context, "residual", random_tensor(5, SHAPE(3, 37)));
    check_broadcast(context, "residual", random_tensor(5, SHAPE(3, 1)));
    check_broadcast(context, "residual", random_tensor(5, SHAPE(2, 1, 37)));
    check_broadcast(context, "residual", random_tensor(5, SHAPE(2, 1, 1)));
    check_broadcast(context, "residual", random_tensor(5, SHAPE(1)));
}

static void a_single_element_fits_a_per_column_parameter(tilerow_context *context) {
    check_broadcast(context, "weight", random_tensor(5, SHAPE(1)));
    check_broadcast(context, "bias", random_tensor(5, 0, NULL));
}

static void a_number_fits_any_kind(tilerow_context *context) {
    check_broadcast(context, "residual", new_number(-2.5));
    check_broadcast(context, "weight", new_number(0.75));
    check_broadcast(context, "bias", new_number(3));
}

static void a_stride_of_zero_repeats_an_input(tilerow_context *context) {
    tilerow_tensor row = random_tensor(5, SHAPE(1, 37));
    tilerow_tensor column = random_tensor(5, SHAPE(4, 1));
    tilerow_tensor model = new_matrix(TILEROW_F32, 4, 37);
    CHECK_SAME_BITS(result_of(context, "softmax", slice(row, 0, 0, 4, 0)),
                    result_of(context, "softmax", written_out(row, model)));
    CHECK_SAME_BITS(result_of(context, "sum", slice(column, 1, 0, 37, 0)),
                    result_of(context, "sum", written_out(column, model)));
}

static void a_scalar_may_have_any_float_type(tilerow_context *context) {
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        op_call call = new_call(builtin("standardize"), matrix_of(TILEROW_F32, 1, 2, VALUES(0, 2)));
        *argument(&call, "eps") = fill_random(new_guarded(type, 0, NULL, GUARD_AFTER), 0, 3, 0);
        CHECK_OK(run(context, &call));
        CHECK_VALUES(call.outputs[0], 5e-7, VALUES(-0.5, 0.5));
    }
}

static void an_argument_left_out_takes_its_default(tilerow_context *context) {
    op_call done = new_call(builtin("layer_norm"), random_tensor(1, SHAPE(3, 37)));
    *argument(&done, "weight") = fill_random(new_vector(TILEROW_F32, 37), 0, 1, 0);
    *argument(&done, "bias") = fill_random(new_vector(TILEROW_F32, 37), 0, 0, 0);
    *argument(&done, "eps") = new_number(1e-5);
    CHECK_OK(run(context, &done));
    for (size_t i = 1; i < done.info->parameter_count; i++) {
        op_call call = with_new_outputs(done);
        call.arguments[i] = (tilerow_tensor){0};
        CHECK_SAME_RESULTS(context, call, &done);
    }

    const tilerow_tensor out = new_like(done.outputs[0]);
    const tilerow_tensor *only_x[] = {&done.arguments[0]};
    const tilerow_tensor *outputs[] = {&out};
    CHECK_OK(tilerow_op_run(context, done.op, only_x, 1, outputs, 1));
    CHECK_SAME_BITS(out, done.outputs[0]);
}

// Row r of x holds r, r + 1, ... along `axis`, where r counts the rows in row-major order.
static void check_row_sums(const tilerow_context *context, tilerow_tensor x, int axis) {
    int last = x.rank - 1;
    int along = axis < 0 ? axis + x.rank : axis;
    tilerow_tensor rows = transpose(x, along, last);
    int64_t width = width_of(&rows);
    for (int64_t row = 0; row < element_count(&x) / width; row++)
        for (int64_t column = 0; column < width; column++)
            set_value(&rows, row * width + column, (double)(row + column));

    op_call call = new_call(builtin("sum"), x);
    call.outputs[0] = new_like(slice(x, along, 0, 1, 1));
    CHECK_OK(run_along(context, &call, axis));
    tilerow_tensor sums = transpose(call.outputs[0], along, last);
    for (int64_t row = 0; row < element_count(&sums); row++)
        CHECK_EQUAL(2 * get_value(&sums, row), width * (2 * row + width - 1));
}

static void rows_may_run_along_any_axis_of_rank_1_to_8(tilerow_context *context) {
    const int64_t shape[] = {3, 2, 1, 4, 2, 3, 2, 5};
    for (int rank = 1; rank <= TILEROW_MAX_RANK; rank++) {
        for (int axis = -rank; axis < rank; axis++) {
            name_case("rank %d, axis %d", rank, axis);
            tilerow_tensor x = new_guarded(TILEROW_F32, rank, shape, GUARD_AFTER);
            check_row_sums(context, x, axis);
            check_row_sums(context, transpose(x, 0, rank / 2), axis);
        }
    }
}

static void the_stride_of_an_axis_of_size_1_is_ignored(void) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 3, VALUES(1, 2, 3));
    tilerow_tensor out = new_matrix(TILEROW_F32, 1, 1);
    x.strides[0] = INT64_MAX;
    out.strides[0] = 0;
    out.strides[1] = INT64_MIN;
    CHECK_OK(tilerow_sum(NULL, &x, &out));
    CHECK(*(const float *)out.data == 6);
}

static void an_empty_batch_needs_no_memory(void) {
    tilerow_tensor x = tilerow_dense(NULL, TILEROW_F32, SHAPE(4, 0, 8));
    tilerow_tensor sums = tilerow_dense(NULL, TILEROW_F32, SHAPE(4, 0, 1));
    CHECK_OK(tilerow_softmax(NULL, &x, &x));
    CHECK_OK(tilerow_sum(NULL, &x, &sums));
}

static void gaps_between_an_outputs_elements_stay_untouched(tilerow_context *context) {
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        name_case("%s", format_of(type)->name);
        tilerow_tensor x = fill_random(new_matrix(type, 5, 37), 1, 0, 1);

        tilerow_tensor padded = new_matrix(type, 5, 40);
        tilerow_tensor out = slice(padded, 1, 1, 37, 1);
        CHECK_OK(tilerow_softmax(context, &x, &out));
        CHECK_UNTOUCHED(slice(padded, 1, 0, 1, 1));
        CHECK_UNTOUCHED(slice(padded, 1, 38, 2, 1));

        tilerow_tensor spaced = new_matrix(type, 5, 74);
        out = slice(spaced, 1, 0, 37, 2);
        CHECK_OK(tilerow_softmax(context, &x, &out));
        CHECK_UNTOUCHED(slice(spaced, 1, 1, 37, 2));

        tilerow_tensor pairs = new_matrix(type, 5, 2);
        out = slice(pairs, 1, 0, 1, 1);
        CHECK_OK(tilerow_sum(context, &x, &out));
        CHECK_UNTOUCHED(slice(pairs, 1, 1, 1, 1));
    }
}

static void the_view_makers_describe_row_major_memory(void) {
    float data[24] = {0};
    tilerow_tensor dense = tilerow_dense(data, TILEROW_F32, SHAPE(2, 3, 4));
    CHECK(dense.data == data && dense.dtype == TILEROW_F32 && dense.rank == 3);
    CHECK(dense.device.kind == TILEROW_DEVICE_CPU && dense.device.index == 0);
    CHECK(dense.strides[0] == 12 && dense.strides[1] == 4 && dense.strides[2] == 1);
    tilerow_tensor matrix = tilerow_matrix(data, TILEROW_F16, 6, 8);
    CHECK(matrix.rank == 2 && matrix.shape[0] == 6 && matrix.shape[1] == 8);
    CHECK(matrix.strides[0] == 8 && matrix.strides[1] == 1);
    tilerow_tensor vector = tilerow_vector(data, TILEROW_F64, 12);
    CHECK(vector.rank == 1 && vector.shape[0] == 12 && vector.strides[0] == 1);
    tilerow_tensor number = new_number(2);
    CHECK(number.rank == 0 && number.dtype == TILEROW_F64);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(a_residual_broadcasts_as_in_numpy),
        TEST_ON_EACH_ISA(a_single_element_fits_a_per_column_parameter),
        TEST_ON_EACH_ISA(a_number_fits_any_kind),
        TEST_ON_EACH_ISA(a_stride_of_zero_repeats_an_input),
        TEST_ON_EACH_ISA(a_scalar_may_have_any_float_type),
        TEST_ON_EACH_ISA(an_argument_left_out_takes_its_default),
        TEST_ON_EACH_ISA(rows_may_run_along_any_axis_of_rank_1_to_8),
        TEST(the_stride_of_an_axis_of_size_1_is_ignored),
        TEST(an_empty_batch_needs_no_memory),
        TEST_ON_EACH_ISA(gaps_between_an_outputs_elements_stay_untouched),
        TEST(the_view_makers_describe_row_major_memory),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
