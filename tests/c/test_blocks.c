// Kernels take different paths by width, by position in a block and by what else is in the group.
// Each has to give what the formula says, element by element.
#include "support/calls.h"

#include <math.h>

// Around the ends of narrow rows, of their blocks, and of whole blocks, on every instruction set.
static const int64_t widths[] = {8, 15, 24, 33, 48, 64, 65, 97, 128, 129, 160, 300, 4100};

static const char mixed_text[] =
    "def f(x, weight: PerColumn):\n"
    "    odds = exp(x - max(x))\n"
    "    return where(column(x) < 7 * width(x) / 8, weight, x), odds * (1 / mean(odds * weight))\n";

static void check_mixed_row(const op_call *call, int64_t row) {
    const int64_t width = width_of(&call->arguments[0]);
    const tilerow_tensor x = slice(call->arguments[0], 0, row, 1, 1);
    double peak = -INFINITY;
    double mean = 0;
    for (int64_t i = 0; i < width; i++)
        peak = fmax(peak, get_value(&x, i));
    for (int64_t i = 0; i < width; i++)
        mean += exp(get_value(&x, i) - peak) * get_value(&call->arguments[1], i) / (double)width;
    for (int64_t i = 0; i < width; i++) {
        double picked = get_value(8 * i < 7 * width ? &call->arguments[1] : &x, i);
        CHECK_EQUAL(get_bits(&call->outputs[0], row * width + i), to_bits(TILEROW_BF16, picked));
        double want = exp(get_value(&x, i) - peak) / mean;
        uint64_t got = get_bits(&call->outputs[1], row * width + i);
        CHECK(error_before_rounding(TILEROW_BF16, got, want) <= 2e-6 * want);
    }
}

static void bf16_elements_meet_their_own_column_weight_and_kept_value(tilerow_context *context) {
    const tilerow_op *op = compile(mixed_text);
    for (size_t i = 0; i < COUNT(widths); i++) {
        op_call call = new_call(op, fill_random(new_matrix(TILEROW_BF16, 3, widths[i]), i, 0, 2));
        call.arguments[1] = fill_random(new_vector(TILEROW_F32, widths[i]), 99, 2, 1);
        set_value(&call.arguments[0], widths[i], NAN); // so that the middle row is redone
        CHECK_OK(run(context, &call));
        CHECK_RAN_AS_ASKED(context);
        check_mixed_row(&call, 0);
        check_mixed_row(&call, 2);
    }
}

static void bf16_results_round_to_even_and_keep_every_nan(tilerow_context *context) {
    static const uint32_t singles[] = {0x3f808000, 0x3f818000, 0x3f808001, 0x3f817fff, 0xbf818000,
                                       0x3fffffff, 0x7f7f8000, 0x7f7f7fff, 0xff800000, 0x80000000,
                                       0x7fffffff, 0xffffffff, 0x7f800001};
    enum { WIDTH = 400 };
    const tilerow_op *op =
        compile("def f(x, weight: PerColumn): return -1 * where(x > 0, -weight, x)");
    op_call call = new_call(op, matrix_of(TILEROW_BF16, 1, WIDTH, VALUES(1)));
    call.arguments[1] = new_vector(TILEROW_F32, WIDTH);
    for (int64_t i = 0; i < WIDTH; i++)
        set_bits(&call.arguments[1], i, singles[(size_t)i % COUNT(singles)]);
    CHECK_OK(run(context, &call));
    for (int64_t i = 0; i < WIDTH; i++) {
        double want = get_value(&call.arguments[1], i);
        if (isnan(want))
            CHECK(isnan(get_value(&call.outputs[0], i)));
        else
            CHECK_EQUAL(get_bits(&call.outputs[0], i), to_bits(TILEROW_BF16, want));
    }
}

static void a_per_row_result_is_rounded_once_to_16_bits(tilerow_context *context) {
    // Just above a tie, by less than f32 could hold.
    static const double ties[] = {[TILEROW_BF16] = 1 + 0x1p-8, [TILEROW_F16] = 1 + 0x1p-11};
    for (tilerow_dtype type = TILEROW_BF16; type <= TILEROW_F16; type++) {
        op_call call =
            new_call(builtin("max"), matrix_of(TILEROW_F64, 41, 2, VALUES(ties[type] + 0x1p-40)));
        call.outputs[0] = new_matrix(type, 41, 1);
        CHECK_OK(run(context, &call));
        CHECK_VALUES(call.outputs[0], 0, VALUES(2 * ties[type] - 1));
    }
}

static void check_each_row_alone(tilerow_context *context, const op_call *done) {
    for (int64_t row = 0; row < done->arguments[0].shape[0]; row++) {
        op_call alone = *done;
        for (size_t i = 0; i < alone.info->parameter_count; i++)
            if (alone.arguments[i].rank == 2)
                alone.arguments[i] = slice(alone.arguments[i], 0, row, 1, 1);
        for (size_t i = 0; i < alone.info->result_count; i++)
            alone.outputs[i] = slice(alone.outputs[i], 0, row, 1, 1);
        CHECK_SAME_RESULTS(context, with_new_outputs(alone), &alone);
    }
}

static void every_row_of_a_large_group_gets_its_own_values(tilerow_context *context) {
    static const char *const names[] = {"add_layer_norm", "log_softmax", "mean_variance"};
    for (size_t i = 0; i < COUNT(names); i++)
        for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++)
            for_builtin(context, names[i], type, 75, 10, check_each_row_alone);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(bf16_elements_meet_their_own_column_weight_and_kept_value),
        TEST_ON_EACH_ISA(bf16_results_round_to_even_and_keep_every_nan),
        TEST_ON_EACH_ISA(a_per_row_result_is_rounded_once_to_16_bits),
        TEST_ON_EACH_ISA(every_row_of_a_large_group_gets_its_own_values),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
