// Users' ops: their descriptions, every kind of parameter and result, and text that would be
// dangerous if it reached the C compiler or a shell as it stands.
#include "support/calls.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static const char kinds_text[] =
    "def kinds(x, label: PerRow, slope: PerColumn = 2, *, shift: Scalar = 0.5):\n"
    "    \"\"\"Use each kind.\"\"\"\n"
    "    line = x * slope + label + shift\n"
    "    picked = sum(where(column(x) == label, x, 0))\n"
    "    totals = sum(x + 1) + sum(slope) + mean(column(x)) + width(x)\n"
    "    return line, picked, totals, max(-1 - x) + 1000 * min(x + 1), exp(label / 64)\n";

static void an_op_describes_its_parameters_and_results(void) {
    static const tilerow_parameter_info parameters[] = {
        {"x", TILEROW_FULL, 0, 0, 0},
        {"label", TILEROW_PER_ROW, 0, 0, 0},
        {"slope", TILEROW_PER_COLUMN, 0, 1, 2},
        {"shift", TILEROW_SCALAR, 1, 1, 0.5},
    };
    static const char *const results[] = {"line", "picked", "totals", "result3", "result4"};
    const tilerow_op_info *info = NULL;
    CHECK_OK(tilerow_op_describe(compile(kinds_text), &info));
    CHECK_TEXT(info->name, "kinds");
    CHECK_TEXT(info->signature, "kinds(x, label, slope=2, *, shift=0.5)");
    CHECK_TEXT(info->doc, "Use each kind.");
    CHECK_TEXT(info->text, kinds_text);
    REQUIRE(info->parameter_count == COUNT(parameters) && info->result_count == COUNT(results));
    for (size_t i = 0; i < COUNT(parameters); i++) {
        const tilerow_parameter_info *got = info->parameters[i];
        CHECK_TEXT(got->name, parameters[i].name);
        CHECK_EQUAL(got->kind, parameters[i].kind);
        CHECK_EQUAL(got->keyword_only, parameters[i].keyword_only);
        CHECK_EQUAL(got->has_default, parameters[i].has_default);
        CHECK(!got->has_default || got->default_value == parameters[i].default_value);
    }
    for (size_t i = 0; i < COUNT(results); i++) {
        CHECK_TEXT(info->results[i]->name, results[i]);
        CHECK_EQUAL(info->results[i]->kind, i == 0 ? TILEROW_FULL : TILEROW_PER_ROW);
    }
}

static double value_or(const tilerow_tensor *tensor, int64_t index, double otherwise) {
    return is_given(tensor) ? get_value(tensor, index % element_count(tensor)) : otherwise;
}

// Inputs are small whole numbers, so all but exp is exact. Lanes past the row's end would show in
// each reduction, as none of its terms is 0 where x is.
static void check_kinds_row(const op_call *done, int64_t row) {
    const tilerow_tensor *x = &done->arguments[0];
    int64_t width = width_of(x);
    double label = value_or(&done->arguments[1], row, NAN);
    double shift = value_or(&done->arguments[3], 0, 0.5);
    double totals = (double)(width - 1) / 2 + (double)width;
    double least = INFINITY;
    for (int64_t column = 0; column < width; column++) {
        double value = get_value(x, row * width + column);
        double slope = value_or(&done->arguments[2], column, 2);
        CHECK(get_value(&done->outputs[0], row * width + column) == value * slope + label + shift);
        totals += value + 1 + slope;
        least = fmin(least, value);
    }
    CHECK(get_value(&done->outputs[1], row) == get_value(x, row * width + (int64_t)label));
    CHECK(get_value(&done->outputs[2], row) == totals);
    CHECK(get_value(&done->outputs[3], row) == -1 - least + 1000 * (least + 1));
    double growth = exp(label / 64);
    CHECK(fabs(get_value(&done->outputs[4], row) - growth) <= 4 * step_at(type_of(x), growth));
}

static void check_kinds(const tilerow_context *context, op_call call) {
    call = with_new_outputs(call);
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    for (int64_t row = 0; row < call.arguments[0].shape[0]; row++)
        check_kinds_row(&call, row);
}

static void each_kind_of_parameter_and_result_works(tilerow_context *context) {
    static const tilerow_dtype types[] = {TILEROW_F32, TILEROW_F64};
    static const int64_t widths[] = {3, 77, 20001};
    const tilerow_op *op = compile(kinds_text);
    for (size_t t = 0; t < COUNT(types); t++) {
        for (size_t w = 0; w < COUNT(widths); w++) {
            int64_t width = widths[w];
            name_case("%s, width %lld", format_of(types[t])->name, (long long)width);
            op_call call = new_call(op, matrix_of(types[t], 3, width, VALUES(3, 1, 4, 1, 5, 9, 2)));
            double far_label = fmin((double)width - 1, 1024);
            *argument(&call, "label") = matrix_of(types[t], 3, 1, VALUES(2, 0, far_label));
            check_kinds(context, call);

            tilerow_tensor slopes = matrix_of(types[t], 1, width, VALUES(2, -7, 1, 8, 3));
            *argument(&call, "slope") = tilerow_vector(slopes.data, types[t], width);
            *argument(&call, "shift") = new_number(-3);
            check_kinds(context, call);
            *argument(&call, "label") = new_number(1);
            check_kinds(context, call);
        }
    }
}

static void a_per_row_argument_must_have_one_value_for_each_row(void) {
    op_call call = sample_call(compile(kinds_text), TILEROW_F32, 3, 8);
    *argument(&call, "label") = new_matrix(TILEROW_F32, 3, 8);
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "label");
    *argument(&call, "label") = new_vector(TILEROW_F32, 8);
    CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, "label");
    CHECK_UNTOUCHED(call.outputs[0]);
}

static void check_own_layer_norm(tilerow_context *context, const op_call *done) {
    op_call call = with_new_outputs(*done);
    call.op =
        compile("def mine(v, gain: PerColumn = 1, lift: PerColumn = 0, tiny: Scalar = 1e-5):\n"
                "    d = v - mean(v)\n"
                "    return d * rsqrt(mean(d**2) + tiny) * gain + lift\n");
    CHECK_SAME_RESULTS(context, call, done);
    CHECK_RAN_AS_ASKED(context);
}

static void a_users_layer_norm_gives_the_bits_of_the_built_in_one(tilerow_context *context) {
    for_builtin(context, "layer_norm", TILEROW_F32, 6, 77, check_own_layer_norm);
    for_builtin(context, "layer_norm", TILEROW_F32, 3, 140001, check_own_layer_norm);
    for_builtin(context, "layer_norm", TILEROW_BF16, 6, 1100, check_own_layer_norm);
}

static void names_that_mean_something_in_c_are_only_names(void) {
    const tilerow_op *op =
        compile("def main(int, NULL: PerColumn = 2, M_PI: Scalar = 3, width_0: PerRow = 5):\n"
                "    float = int * NULL\n"
                "    row = sum(float) + M_PI\n"
                "    i = float - row\n"
                "    errno = i + width_0\n"
                "    __LINE__ = max(errno)\n"
                "    size_t = errno * __LINE__\n"
                "    sqrtf = sqrt(size_t)\n"
                "    linux = sqrtf * sqrtf\n"
                "    INFINITY = min(linux)\n"
                "    return linux, INFINITY\n");
    op_call call = new_call(op, matrix_of(TILEROW_F32, 2, 3, VALUES(1, 2, 3)));
    CHECK_OK(run(NULL, &call));
    CHECK_RAN_AS_ASKED(NULL);
    CHECK_VALUES(call.outputs[0], 1e-5, VALUES(32, 24, 16));
    CHECK_VALUES(call.outputs[1], 1e-5, VALUES(16));
}

static void docstrings_comments_and_file_names_are_only_text(void) {
    static const char text[] = "def triple(x):\n"
                               "    \"\"\"*/ 'quoted' \"twice\" %s%n $(touch escaped) ?\?/\n"
                               "#error a docstring became code\n"
                               "    /* `touch escaped`\"\"\"\n"
                               "    return 3 * x  # */ #error a comment became code \\\n";
    static const char file_name[] =
        "*/ \"a\" 'b' %s%n $(touch escaped);`touch escaped`\n#error.row\\";
    tilerow_op *op = NULL;
    if (!CHECK_OK(tilerow_op_compile(text, strlen(text), file_name, NULL, &op)))
        return;
    op_call call = new_call(op, matrix_of(TILEROW_F32, 1, 2, VALUES(1, 2)));
    CHECK_OK(run(NULL, &call));
    CHECK_RAN_AS_ASKED(NULL);
    CHECK_VALUES(call.outputs[0], 0, VALUES(3, 6));
    CHECK_THAT(unlink("escaped") != 0, "a shell ran part of the op's text");
    tilerow_op_free(op);
}

static void *run_halving(void *argument) {
    const op_call *call = argument;
    CHECK_OK(run(NULL, call));
    CHECK_RAN_AS_ASKED(NULL);
    CHECK_VALUES(call->outputs[0], 0, VALUES(0.5, 1));
    return NULL;
}

static void many_threads_may_be_the_first_to_run_an_op(void) {
    const tilerow_op *op = compile("def halve(x):\n    return x / 2\n");
    pthread_t threads[4];
    op_call *calls = allocate(COUNT(threads), sizeof *calls);
    for (size_t i = 0; i < COUNT(threads); i++) {
        calls[i] = new_call(op, matrix_of(TILEROW_F32, 2, 40, VALUES(1, 2)));
        REQUIRE(pthread_create(&threads[i], NULL, run_halving, &calls[i]) == 0);
    }
    for (size_t i = 0; i < COUNT(threads); i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(an_op_describes_its_parameters_and_results),
        TEST_ON_EACH_ISA(each_kind_of_parameter_and_result_works),
        TEST(a_per_row_argument_must_have_one_value_for_each_row),
        TEST_ON_EACH_ISA(a_users_layer_norm_gives_the_bits_of_the_built_in_one),
        TEST(names_that_mean_something_in_c_are_only_names),
        TEST(docstrings_comments_and_file_names_are_only_text),
        TEST(many_threads_may_be_the_first_to_run_an_op),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
