// Rows that lie across memory have kernels of their own, and get the bits of dense rows.
#include "support/calls.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// A matrix whose columns are dense, with `gap` unused elements after each.
static tilerow_tensor across(tilerow_tensor model, int64_t gap) {
    const tilerow_tensor room = new_matrix(type_of(&model), model.shape[1], model.shape[0] + gap);
    return transpose(slice(room, 1, gap, model.shape[0], 1), 0, 1);
}

static op_call in_lanes(op_call call, int64_t gap) {
    for (size_t i = 0; i < call.info->parameter_count; i++) {
        const tilerow_tensor dense = call.arguments[i];
        if (dense.rank == 2 && dense.strides[0] != 0 && dense.strides[1] != 0)
            copy_elements(dense, call.arguments[i] = across(dense, gap));
    }
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] =
            call.outputs[i].rank == 2 ? across(call.outputs[i], gap) : new_like(call.outputs[i]);
    return call;
}

// With no gap a strip of few rows is packed.
static void check_both_ways(tilerow_context *context, const op_call *done) {
    CHECK_SAME_RESULTS(context, in_lanes(*done, 0), done);
    op_call apart = in_lanes(*done, 3);
    CHECK_SAME_RESULTS(context, apart, done);
    CHECK_RAN_AS_ASKED(context);
    if (apart.info->results[0]->kind == TILEROW_FULL &&
        apart.outputs[0].dtype == apart.arguments[0].dtype) {
        apart.outputs[0] = apart.arguments[0];
        CHECK_SAME_RESULTS(context, apart, done);
    }
}

// In a sample call, every third row overflows.
enum rows { ORDINARY_ROWS, SOME_ROWS_OVERFLOW };

static void check_call(tilerow_context *context, op_call call) {
    if (CHECK_OK(run(context, &call)))
        check_both_ways(context, &call);
}

static void check_shape(tilerow_context *context, const tilerow_op *op, tilerow_dtype type,
                        int64_t rows, int64_t width, enum rows kind) {
    const size_t scope = open_scope();
    const op_call call = sample_call(op, type, rows, width);
    name_case("%s, %s [%lld, %lld]", call.info->name, format_of(type)->name, (long long)rows,
              (long long)width);
    if (kind == ORDINARY_ROWS)
        fill_random(call.arguments[0], 7, 1, 3);
    check_call(context, call);
    close_scope(scope);
}

// On so small a call, only those have their rows in lanes that were built for it ahead of time.
static void built_in_ops_give_the_bits_of_dense_rows(tilerow_context *context) {
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        check_shape(context, builtin(tilerow_builtin_name(i)), TILEROW_F32, 37, 23, ORDINARY_ROWS);
        check_shape(context, builtin(tilerow_builtin_name(i)), TILEROW_F32, 3, 611,
                    SOME_ROWS_OVERFLOW);
    }
}

// A user's op has its rows in lanes from the first call on.
static const tilerow_op *as_a_users_op(const char *name) {
    const tilerow_op_info *info = NULL;
    REQUIRE(tilerow_op_describe(builtin(name), &info) == TILEROW_OK);
    char text[4096];
    REQUIRE(snprintf(text, sizeof text, "def own_%s", info->text + strlen("def ")) <
            (int)sizeof text);
    return compile(text);
}

static void the_formula_of_every_built_in_op_gives_them_too(void) {
    const size_t step = skip_if_brief("most ops") ? 9 : 1;
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        if (i % step != 0)
            continue;
        const char *name = tilerow_builtin_name(i);
        const op_call done =
            sample_call(builtin(name), i % 2 ? TILEROW_F32 : TILEROW_BF16, 41, 333);
        name_case("%s", name);
        CHECK_OK(run(NULL, &done));
        op_call own = in_lanes(done, 0);
        own.op = as_a_users_op(name);
        CHECK_SAME_RESULTS(NULL, own, &done);
    }
}

static const tilerow_dtype orders[] = {TILEROW_F32, TILEROW_BF16, TILEROW_F64};

// The order of summation changes at each multiple of a vector, a block and a chain.
static void check_widths(tilerow_context *context, const tilerow_op *op, tilerow_dtype type) {
    const int64_t step = skip_if_brief("most widths") ? 13 : 1;
    for (int64_t width = 2; width < 600; width += width < 140 ? step : 7 * step)
        check_shape(context, op, type, 256 / width + 3, width, ORDINARY_ROWS);
}

static void every_width_is_summed_in_the_order_of_a_dense_row(tilerow_context *context) {
    check_widths(context, builtin("layer_norm"), TILEROW_F32);
    check_widths(context, builtin("layer_norm"), TILEROW_BF16);
    check_widths(context, builtin("mean_variance"), TILEROW_F64);
    check_widths(context, builtin("softmax"), TILEROW_F32);
}

// The sums of its mean have f64 partial results, and the last sum has f32 ones.
static void a_wide_sum_is_taken_in_the_order_of_a_dense_row(tilerow_context *context) {
    const tilerow_op *op = compile("def masked(x, m):\n"
                                   "    return (x - sum(x * m) / sum(m)) * m, sum(x * m * x)\n");
    check_widths(context, op, TILEROW_BF16);
    if (!skip_if_brief("f32"))
        check_widths(context, op, TILEROW_F32);
}

static void threads_share_a_tall_table_by_segments(tilerow_context *context) {
    for (int threads = 1; threads <= 3; threads += 2) {
        CHECK_OK(tilerow_context_set_threads(context, threads));
        check_shape(context, builtin("softmax"), TILEROW_F32, 5, 70001, ORDINARY_ROWS);
        check_shape(context, builtin("layer_norm"), TILEROW_BF16, 5, 33000, ORDINARY_ROWS);
        check_shape(context, builtin("variance"), TILEROW_F64, 5, 32771, ORDINARY_ROWS);
        check_shape(context, builtin("max"), TILEROW_F32, 2, 16385, ORDINARY_ROWS);
        check_shape(context, builtin("layer_norm"), TILEROW_F32, 3, 33000, SOME_ROWS_OVERFLOW);
    }
}

static void a_wide_table_is_cut_into_strips(tilerow_context *context) {
    CHECK_OK(tilerow_context_set_threads(context, 2));
    check_shape(context, builtin("softmax"), TILEROW_F32, 9001, 5, ORDINARY_ROWS);
    check_shape(context, builtin("variance"), TILEROW_F32, 700, 300, SOME_ROWS_OVERFLOW);
}

// One row each is summed again about a better mean, is probed, and is redone.
static void a_few_hard_rows_among_many_get_their_own_passes(tilerow_context *context) {
    enum { ROWS = 250, WIDTH = 300 };
    const op_call call = sample_call(builtin("layer_norm"), TILEROW_F32, ROWS, WIDTH);
    const tilerow_tensor x = fill_random(call.arguments[0], 3, 0, 1);
    fill_random(slice(slice(x, 0, 17, 1, 1), 1, 0, 64, 1), 4, 1000, 1);
    fill_random(slice(x, 0, 100, 1, 1), 5, 7, 0);
    fill_random(slice(x, 0, ROWS - 1, 1, 1), 6, 0, 1e30);
    check_call(context, call);
}

static void the_sign_of_a_zero_maximum_is_that_of_the_dense_row(tilerow_context *context) {
    static const int64_t widths[] = {9, 70, 1000};
    for (size_t i = 0; i < COUNT(widths); i++) {
        const tilerow_tensor x = fill_random(new_matrix(TILEROW_F32, 40, widths[i]), i, 0, 1);
        for (int64_t j = 0; j < element_count(&x); j++)
            set_value(&x, j, fabs(get_value(&x, j)) < 0.2 ? copysign(0, get_value(&x, j)) : -1);
        check_call(context, new_call(builtin("max"), x));
    }
}

static void full_arguments_may_be_broadcast_either_way(tilerow_context *context) {
    for (int axis = 0; axis < 2; axis++) {
        op_call call = sample_call(builtin("weighted_mean_variance"), TILEROW_F32, 21, 300);
        call.arguments[1].strides[axis] = 0;
        call.arguments[1].strides[!axis] = 1;
        check_call(context, call);
    }
    op_call call = sample_call(builtin("weighted_mean_variance"), TILEROW_F64, 21, 300);
    call.arguments[1] = new_number(0.5);
    check_call(context, call);
}

static void integers_are_read_where_they_lie(tilerow_context *context) {
    static const tilerow_dtype types[] = {TILEROW_U8, TILEROW_I32, TILEROW_I64};
    for (size_t i = 0; i < COUNT(types) && !(i > 0 && skip_if_brief("the long integers")); i++) {
        const tilerow_tensor x = new_matrix(types[i], 21, 300);
        op_call call = new_call(builtin("mean"), fill_random(x, i, 100, i > 0 ? 2e9 : 100));
        call.outputs[0] = new_matrix(TILEROW_F64, 21, 1);
        op_call own = in_lanes(call, 0);
        own.op = as_a_users_op("mean");
        if (CHECK_OK(run(context, &call)))
            CHECK_SAME_RESULTS(context, own, &call);
    }
}

static void sums_across_rows_keep_their_bits(tilerow_context *context) {
    CHECK_OK(tilerow_context_set_threads(context, 2));
    tilerow_op *gradient = NULL;
    REQUIRE(tilerow_op_gradient(builtin("layer_norm"), NULL, 0, &gradient) == TILEROW_OK);
    for (size_t i = 0; i < COUNT(orders) && !(orders[i] == TILEROW_F64 && skip_if_brief("f64"));
         i++) {
        check_shape(context, gradient, orders[i], 7, 333, ORDINARY_ROWS);
        check_shape(context, gradient, orders[i], 301, 37, ORDINARY_ROWS);
        check_shape(context, gradient, orders[i], 70, 19, SOME_ROWS_OVERFLOW);
    }
    check_shape(context, gradient, TILEROW_F32, 19, 33001, ORDINARY_ROWS);
    tilerow_op_free(gradient);
}

// After 2^28 elements, an op with no such kernel compiles one.
static void check_many_calls(const tilerow_op *op) {
    enum { SIDE = 512, CALLS = (1 << 28) / (SIDE * SIDE) };
    const op_call done = sample_call(op, TILEROW_F32, SIDE, SIDE);
    fill_random(done.arguments[0], 1, 0, 1);
    const op_call strided = in_lanes(done, 0);
    bool ran = CHECK_OK(run(NULL, &done));
    for (int i = 0; ran && i < CALLS; i++)
        ran = run(NULL, &strided) == TILEROW_OK;
    CHECK(ran);
    CHECK_SAME_RESULTS(NULL, in_lanes(done, 0), &done);
}

static void bits_stay_when_a_built_in_op_stops_copying(void) {
    if (skip_if_brief("a thousand calls"))
        return;
    tilerow_op *gradient = NULL;
    REQUIRE(tilerow_op_gradient(builtin("rms_norm"), NULL, 0, &gradient) == TILEROW_OK);
    check_many_calls(builtin("rms_norm"));
    check_many_calls(gradient);
    tilerow_op_free(gradient);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(built_in_ops_give_the_bits_of_dense_rows),
        TEST(the_formula_of_every_built_in_op_gives_them_too),
        TEST_ON_EACH_ISA(every_width_is_summed_in_the_order_of_a_dense_row),
        TEST_ON_EACH_ISA(a_wide_sum_is_taken_in_the_order_of_a_dense_row),
        TEST_ON_EACH_ISA(threads_share_a_tall_table_by_segments),
        TEST_ON_EACH_ISA(a_wide_table_is_cut_into_strips),
        TEST_ON_EACH_ISA(a_few_hard_rows_among_many_get_their_own_passes),
        TEST_ON_EACH_ISA(the_sign_of_a_zero_maximum_is_that_of_the_dense_row),
        TEST_ON_EACH_ISA(full_arguments_may_be_broadcast_either_way),
        TEST_ON_EACH_ISA(integers_are_read_where_they_lie),
        TEST_ON_EACH_ISA(sums_across_rows_keep_their_bits),
        TEST(bits_stay_when_a_built_in_op_stops_copying),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
