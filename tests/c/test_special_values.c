// NaN stays in its own row, and infinities give what PyTorch gives.
#include "support/calls.h"

#include <math.h>
#include <string.h>

static void check_nan_in(tilerow_context *context, const op_call *done, int64_t column) {
    const int64_t spoiled_row = 2;
    op_call call = with_new_outputs(*done);
    tilerow_tensor x = call.arguments[0] = new_copy(done->arguments[0], GUARD_AFTER);
    set_value(&x, spoiled_row * width_of(&x) + column, NAN);
    CHECK_OK(run(context, &call));
    for (size_t i = 0; i < call.info->result_count; i++) {
        for (int64_t row = 0; row < x.shape[0]; row++) {
            tilerow_tensor got = slice(call.outputs[i], 0, row, 1, 1);
            if (row != spoiled_row)
                CHECK_SAME_BITS(got, slice(done->outputs[i], 0, row, 1, 1));
            else if (has_word("nanmean nanstd nansum nanvar", call.info->name))
                CHECK(!isnan(get_value(&got, 0)));
            else if (call.info->results[i]->is_index)
                CHECK_VALUES(got, 0, VALUES((double)column));
            else if (call.info->results[i]->cast == TILEROW_I8)
                CHECK_VALUES(got, 0, VALUES(0));
            else if (strcmp(call.info->results[i]->name, "total") == 0 ||
                     has_word("geglu swiglu", call.info->name))
                CHECK(isnan(get_value(&got, column)));
            else
                CHECK_VALUES(got, 0, VALUES(NAN));
        }
    }
}

static void check_nans(tilerow_context *context, const op_call *done) {
    int64_t width = width_of(&done->arguments[0]);
    check_nan_in(context, done, 0);
    check_nan_in(context, done, width / 2);
    check_nan_in(context, done, width - 1);
}

static void a_nan_spoils_its_own_row_alone(tilerow_context *context) {
    for_each_builtin(context, 6, 3, check_nans);
    for_each_builtin(context, 6, 301, check_nans);
}

// The answers hold however often the four values are repeated along the row.
typedef struct infinite_case {
    const char *op;
    double x[4];
    double want[4]; // one value, for a per-row result
} infinite_case;

static const infinite_case infinite_cases[] = {
    {"sum", {1, INFINITY, 2, 3}, {INFINITY}},
    {"sum", {1, 2, 3, -INFINITY}, {-INFINITY}},
    {"sum", {1, INFINITY, -INFINITY, 3}, {NAN}},
    {"mean", {1, INFINITY, 2, 3}, {INFINITY}},
    {"mean", {-INFINITY, 1, 2, 3}, {-INFINITY}},
    {"mean", {1, INFINITY, -INFINITY, 3}, {NAN}},
    {"max", {1, INFINITY, -INFINITY, 3}, {INFINITY}},
    {"max", {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, {-INFINITY}},
    {"min", {1, INFINITY, -INFINITY, 3}, {-INFINITY}},
    {"min", {INFINITY, INFINITY, INFINITY, INFINITY}, {INFINITY}},
    {"mean_variance", {1, INFINITY, 2, 3}, {INFINITY}},
    {"variance", {1, INFINITY, 2, 3}, {NAN}},
    {"std", {1, -INFINITY, 2, 3}, {NAN}},
    {"centralize", {1, INFINITY, 2, 3}, {-INFINITY, NAN, -INFINITY, -INFINITY}},
    {"standardize", {1, INFINITY, 2, 3}, {NAN, NAN, NAN, NAN}},
    {"layer_norm", {1, 2, 3, -INFINITY}, {NAN, NAN, NAN, NAN}},
    {"rms_norm", {1, INFINITY, 2, 3}, {0, NAN, 0, 0}},
    {"l2_normalize", {1, -INFINITY, 2, 3}, {0, NAN, 0, 0}},
    {"log_softmax", {1, INFINITY, 2, 3}, {NAN, NAN, NAN, NAN}},
    {"log_softmax", {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, {NAN, NAN, NAN, NAN}},
    {"logsumexp", {1, INFINITY, -INFINITY, 3}, {INFINITY}},
    {"logsumexp", {-INFINITY, -INFINITY, -INFINITY, -INFINITY}, {-INFINITY}},
    {"logsumexp", {1, INFINITY, NAN, 3}, {NAN}},
};

static void infinities_behave_as_in_pytorch(tilerow_context *context) {
    for (size_t i = 0; i < COUNT(infinite_cases); i++) {
        const infinite_case *row = &infinite_cases[i];
        for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
            for (int64_t width = 4; width <= 2500; width *= 25) {
                size_t scope = open_scope();
                name_case("case %zu, %s, %s, width %lld", i, row->op, format_of(type)->name,
                          (long long)width);
                tilerow_tensor x = matrix_of(type, 1, width, row->x, COUNT(row->x));
                check_values(__FILE__, __LINE__, result_of(context, row->op, x), 0, row->want,
                             COUNT(row->want));
                close_scope(scope);
            }
        }
    }
}

static void a_long_masked_stretch_counts_for_nothing(tilerow_context *context) {
    const int64_t width = 200001;
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        name_case("%s", format_of(type)->name);
        tilerow_tensor x = matrix_of(type, 1, width, VALUES(-INFINITY));
        set_value(&x, width - 1, 5);
        tilerow_tensor odds = result_of(context, "softmax", x);
        CHECK_VALUES(slice(odds, 1, 0, width - 1, 1), 0, VALUES(0));
        CHECK_VALUES(slice(odds, 1, width - 1, 1, 1), 1e-6, VALUES(1));
        tilerow_tensor logs = result_of(context, "log_softmax", x);
        CHECK_VALUES(slice(logs, 1, 0, width - 1, 1), 0, VALUES(-INFINITY));
        CHECK_VALUES(slice(logs, 1, width - 1, 1, 1), 1e-6, VALUES(0));
        CHECK_VALUES(result_of(context, "logsumexp", x), 5e-6, VALUES(5));
    }
}

// In the first two rows, x - max(x) in f32 would be off by 4.2e-7 for every element but the peak.
static void many_values_far_below_the_peak_keep_their_last_bits(tilerow_context *context) {
    static const double rows[][2] = {{8.5, 0.25 + 0x1.cp-22}, {0x1.cp-22, -8.25}, {300.25, 292}};
    const int64_t width = 1 << 17;
    for (size_t i = 0; i < COUNT(rows); i++) {
        const double low = rows[i][1];
        tilerow_tensor x = matrix_of(TILEROW_F32, 1, width, VALUES(low));
        set_value(&x, 0, rows[i][0]);
        const double want = 1 / (1 + (double)(width - 1) * exp(low - rows[i][0]));
        CHECK_VALUES(slice(result_of(context, "softmax", x), 1, 0, 1, 1), 3e-7 * want,
                     VALUES(want));
    }
}

// The peaks lie on both sides of where each instruction set starts to subtract them first.
static const double peaks[] = {0, -0.375, 63.75, -64, 100.5, 16383.5, -16383.75, 16384, 65000.25};

static void every_probability_is_right_beside_itself_at_any_peak(tilerow_context *context) {
    enum { WIDTH = 640 };
    for (size_t i = 0; i < COUNT(peaks); i++) {
        tilerow_tensor x = new_matrix(TILEROW_F32, 1, WIDTH);
        double total = 0;
        for (int column = 0; column < WIDTH; column++) {
            set_value(&x, column, peaks[i] - column / 8.0);
            total += exp(-column / 8.0);
        }
        const tilerow_tensor y = result_of(context, "softmax", x);
        for (int column = 0; column < WIDTH; column++) {
            const double want = exp(-column / 8.0) / total;
            CHECK_VALUES(slice(y, 1, column, 1, 1), 1e-6 * want, VALUES(want));
        }
    }
}

static void a_lone_class_has_exactly_one_at_any_peak(tilerow_context *context) {
    for (size_t i = 0; i < COUNT(peaks); i++) {
        const tilerow_tensor x =
            matrix_of(TILEROW_F32, 1, 4, VALUES(-INFINITY, peaks[i], peaks[i] - 110, -3e38));
        CHECK_VALUES(result_of(context, "softmax", x), 0, VALUES(0, 1, 0, 0));
    }
}

static void a_correction_beyond_the_width_divides_by_zero(tilerow_context *context) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 2, 2, VALUES(1, 2, 3, 3));
    tilerow_tensor out = new_matrix(TILEROW_F32, 2, 1);
    CHECK_OK(tilerow_variance(context, &x, 5, &out));
    CHECK_VALUES(out, 0, VALUES(INFINITY, NAN));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(a_nan_spoils_its_own_row_alone),
        TEST_ON_EACH_ISA(infinities_behave_as_in_pytorch),
        TEST_ON_EACH_ISA(a_long_masked_stretch_counts_for_nothing),
        TEST_ON_EACH_ISA(many_values_far_below_the_peak_keep_their_last_bits),
        TEST_ON_EACH_ISA(every_probability_is_right_beside_itself_at_any_peak),
        TEST_ON_EACH_ISA(a_lone_class_has_exactly_one_at_any_peak),
        TEST_ON_EACH_ISA(a_correction_beyond_the_width_divides_by_zero),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
