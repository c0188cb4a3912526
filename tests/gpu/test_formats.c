// fp8, integers and bool in the dense kernels, which pack them into words; and the general kernel
// against those. The tests that the CPU shares have odd widths, and so meet only the general one.
#include "layouts.h"
#include "support/gradients.h"

#include <math.h>

enum { FIRST_UNUSUAL = TILEROW_F8_E4M3, UNUSUAL_COUNT = TILEROW_BOOL - FIRST_UNUSUAL + 1 };

static tilerow_tensor new_of_type(tilerow_tensor model, tilerow_dtype type) {
    model.dtype = (int32_t)type;
    return new_like(model);
}

// `got` has the values of `source`, as its own type stores them.
static void check_stored(tilerow_tensor source, tilerow_tensor got) {
    name_case("%s as %s", format_of(type_of(&source))->name, format_of(type_of(&got))->name);
    for (int64_t i = 0; i < element_count(&got); i++) {
        const double value = get_value(&source, i);
        const double want = round_to(type_of(&got), value);
        const double found = get_value(&got, i);
        const bool is_right =
            isnan(want) ? isnan(found) : found == want && !signbit(found) == !signbit(want);
        if (!CHECK_THAT(is_right, "%a became %a, not %a", value, found, want))
            return;
    }
}

// Each f16 of 9 digits, between its neighbours in `type`. Those include each value of fp8 and of
// the bytes, and each tie between two. Then the ends of the long integers.
static tilerow_tensor values_and_ties(tilerow_dtype type) {
    static const double ends[] = {0x1p31, -0x1p31, 0x1p31 - 0.5, -0x1p31 - 0.5,
                                  0x1p63, -0x1p63, 1e30,         -1e30};
    enum { HALVES = 1 << 14 };
    const tilerow_tensor values = new_matrix(type, 3, HALVES + COUNT(ends));
    for (int64_t i = 0; i < width_of(&values); i++) {
        const double value =
            i < HALVES ? from_bits(TILEROW_F16, 4 * (uint64_t)i) : ends[i - HALVES];
        const double gap = isfinite(value) ? step_at(type, value) : 0;
        set_value(&values, i, value);
        set_value(&values, i + width_of(&values), value - gap);
        set_value(&values, i + 2 * width_of(&values), value + gap);
    }
    return values;
}

// A chunk of bytes is 4 of them beside f32, 8 beside 16 bits, and 2 beside f64.
static const tilerow_dtype first_types[] = {TILEROW_F32, TILEROW_F16, TILEROW_F64};

static void a_store_rounds_each_tie_and_saturates(void) {
    const tilerow_op *op = compile("def store(x): return x, x, x, x, x, x, x");
    for (size_t i = 0; i < COUNT(first_types); i++) {
        op_call call = new_call(op, values_and_ties(first_types[i]));
        for (int j = 0; j < UNUSUAL_COUNT; j++)
            call.outputs[j] = new_of_type(call.arguments[0], (tilerow_dtype)(FIRST_UNUSUAL + j));
        CHECK_OK(run(NULL, &call));
        for (int j = 0; j < UNUSUAL_COUNT; j++)
            check_stored(call.arguments[0], call.outputs[j]);
    }
}

// Each pattern of a byte, in each lane; or whole numbers of either sign and of every size.
static tilerow_tensor every_pattern(tilerow_dtype type) {
    const tilerow_tensor values = new_matrix(type, 8, 256);
    random_stream stream = {type};
    for (int64_t i = 0; i < element_count(&values); i++) {
        const uint64_t large = random_bits(&stream) >> i % 64;
        if (format_of(type)->size == 1)
            set_bits(&values, i, (uint64_t)(i + i / 256));
        else
            set_bits(&values, i, i % 3 ? large : -large);
    }
    return values;
}

static void a_load_knows_each_bit_pattern(void) {
    const tilerow_op *op = compile("def load(x, a, b, c, d, e, f, g):\n"
                                   "    return a * x, b * x, c * x, d * x, e * x, f * x, g * x");
    for (size_t i = 0; i < COUNT(first_types); i++) {
        op_call call = new_call(op, matrix_of(first_types[i], 8, 256, VALUES(1)));
        for (int j = 0; j < UNUSUAL_COUNT; j++) {
            call.arguments[j + 1] = every_pattern((tilerow_dtype)(FIRST_UNUSUAL + j));
            if (first_types[i] == TILEROW_F16)
                call.outputs[j] = new_of_type(call.outputs[j], TILEROW_F32);
        }
        CHECK_OK(run(NULL, &call));
        for (int j = 0; j < UNUSUAL_COUNT; j++)
            check_stored(call.arguments[j + 1], call.outputs[j]);
    }
}

static tilerow_tensor filled(tilerow_tensor tensor, uint64_t seed) {
    random_stream stream = {seed};
    for (int64_t i = 0; i < element_count(&tensor); i++)
        set_value(&tensor, i, (double)(random_bits(&stream) % 9) - 3);
    return tensor;
}

// The numbers are small and whole, so that only the stores round.
static void check_every_kind(const tilerow_op *op, tilerow_dtype type, int64_t width) {
    enum { ROWS = 5 };
    const size_t scope = open_scope();
    op_call call = new_call(op, filled(new_matrix(type, ROWS, width), 1));
    call.arguments[1] = filled(new_vector(type, width), 2);
    call.arguments[2] = filled(new_matrix(type, ROWS, 1), 3);
    const tilerow_tensor full = new_matrix(TILEROW_F64, ROWS, width);
    const tilerow_tensor row_sums = matrix_of(TILEROW_F64, ROWS, 1, VALUES(0));
    const tilerow_tensor column_sums = matrix_of(TILEROW_F64, 1, width, VALUES(0));
    for (int64_t i = 0; i < ROWS * width; i++) {
        const double y =
            get_value(&call.arguments[0], i) * get_value(&call.arguments[1], i % width) +
            get_value(&call.arguments[2], i / width) + 1;
        set_value(&full, i, y);
        ((double *)row_sums.data)[i / width] += y;
        ((double *)column_sums.data)[i % width] += y;
    }
    if (CHECK_OK(run(NULL, &call))) {
        check_stored(full, call.outputs[0]);
        check_stored(row_sums, call.outputs[1]);
        check_stored(column_sums, call.outputs[2]);
        CHECK_SAME_RESULTS(NULL, in_layout(call, at_an_odd_byte), &call);
        CHECK_SAME_RESULTS(NULL, in_layout(call, backwards), &call);
    }
    close_scope(scope);
}

static void each_type_may_be_that_of_every_tensor(void) {
    const tilerow_op *op = compile("def kinds(x, weight: PerColumn, start: PerRow):\n"
                                   "    y = x * weight + start + 1\n"
                                   "    return y, sum(y), column_sum(y)\n");
    for (int i = 0; i < UNUSUAL_COUNT; i++) {
        check_every_kind(op, (tilerow_dtype)(FIRST_UNUSUAL + i), 24);
        check_every_kind(op, (tilerow_dtype)(FIRST_UNUSUAL + i), 1528);
    }
    check_every_kind(op, TILEROW_F8_E4M3, 20000);
    check_every_kind(op, TILEROW_I8, 20000);
}

static void a_bool_mask_gives_the_bits_of_a_float_one(void) {
    const tilerow_op *op = compile("def masked(x, mask): return softmax(where(mask, x, -inf))");
    op_call floats = sample_call(op, TILEROW_BF16, 6, 1000);
    floats.arguments[1] = matrix_of(TILEROW_BF16, 6, 1000, VALUES(1, 0, 1, 1, 0, 0, 1));
    CHECK_OK(run(NULL, &floats));
    CHECK_VALUES(slice(slice(floats.outputs[0], 0, 0, 1, 1), 1, 1, 100, 7), 0, VALUES(0));
    op_call call = with_new_outputs(floats);
    call.arguments[1] = matrix_of(TILEROW_BOOL, 6, 1000, VALUES(1, 0, 1, 1, 0, 0, 1));
    CHECK_SAME_RESULTS(NULL, call, &floats);
}

// The first row stays in f32. The second is redone, as its numbers have too many digits for that.
static void whole_numbers_are_exact_in_a_dense_kernel(void) {
    const double large = 0x1p24 + 1;
    op_call call = new_call(compile("def meet(x, ids, start: PerRow):\n"
                                    "    return ids - start, sum(x * (ids == start))"),
                            matrix_of(TILEROW_F32, 2, 4, VALUES(1, 2, 4, 8)));
    call.arguments[1] =
        matrix_of(TILEROW_I64, 2, 4, VALUES(-1, 5, 6, 0, large - 1, large + 1, large, 0x1p40));
    call.arguments[2] = matrix_of(TILEROW_I32, 2, 1, VALUES(5, large));
    call.outputs[0] = new_matrix(TILEROW_I64, 2, 4);
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(-6, 0, 1, -5, -1, 1, 0, 0x1p40 - large));
    CHECK_VALUES(call.outputs[1], 0, VALUES(2, 4));
}

static void check_quantized_row(const op_call *call, int64_t row, double largest) {
    const int64_t width = width_of(&call->arguments[0]);
    const tilerow_dtype type = type_of(&call->outputs[0]);
    double *exact = allocate((size_t)width, sizeof *exact);
    double squares = 0;
    double peak = 0;
    for (int64_t i = 0; i < width; i++) {
        const double sum = get_value(&call->arguments[0], row * width + i) +
                           get_value(&call->arguments[1], row * width + i);
        squares += sum * sum;
        exact[i] = sum * get_value(&call->arguments[2], i);
        peak = fmax(peak, fabs(exact[i]));
    }
    const double scale = peak / largest / sqrt(squares / (double)width + 1e-6);
    CHECK_VALUES(slice(call->outputs[1], 0, row, 1, 1), 1e-6 * scale, VALUES(scale));
    for (int64_t i = 0; i < width; i++) {
        const double value = exact[i] / peak * largest;
        const double found = get_value(&call->outputs[0], row * width + i);
        if (!CHECK_THAT(found == round_to(type, value * (1 - 1e-6)) ||
                            found == round_to(type, value * (1 + 1e-6)),
                        "%.9g became %g", value, found))
            return;
    }
}

// The second row is so large that it is redone.
static void check_norm_and_quantization(const char *name, double largest, int64_t width) {
    const tilerow_op *op = compile(format_text("def fused(x, residual, weight: PerColumn):\n"
                                               "    return %s(rms_norm(x + residual, weight))",
                                               name));
    name_case("%s, width %lld", name, (long long)width);
    const op_call call = with_default_types(sample_call(op, TILEROW_BF16, 3, width));
    if (!CHECK_OK(run(NULL, &call)))
        return;
    for (int64_t row = 0; row < 3; row++)
        check_quantized_row(&call, row, largest);
    CHECK_SAME_RESULTS(NULL, in_layout(call, at_an_odd_byte), &call);
}

static void a_norm_is_quantized_in_its_own_kernel(void) {
    check_norm_and_quantization("quantize_int8", 127, 4096);
    check_norm_and_quantization("quantize_fp8", 448, 16384);
}

// The row is streamed. The gradient is softmax(x), less 1 at the label.
static void a_vocabulary_has_exact_indices_and_labels(void) {
    enum { WIDTH = 49152, PEAK = 36885 };
    const tilerow_tensor x = matrix_of(TILEROW_BF16, 1, WIDTH, VALUES(0));
    set_value(&x, PEAK, 8);
    CHECK_VALUES(result_of(NULL, "argmax", x), 0, VALUES(PEAK));

    const double total = WIDTH - 1 + exp(8);
    op_call call = with_default_types(new_call(builtin("cross_entropy"), x));
    call.arguments[1] = matrix_of(TILEROW_I64, 1, 1, VALUES(PEAK));
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 1e-6, VALUES(log(total) - 8));

    op_call back = new_call(gradient_by(call.op, NAMES("x")), x);
    back.arguments[1] = call.arguments[1];
    *argument(&back, "d_loss") = matrix_of(TILEROW_F32, 1, 1, VALUES(1));
    back.outputs[0] = new_of_type(x, TILEROW_F32);
    CHECK_OK(run(NULL, &back));
    CHECK_VALUES(slice(back.outputs[0], 1, 0, PEAK, 1), 2e-6 / total, VALUES(1 / total));
    CHECK_VALUES(slice(back.outputs[0], 1, PEAK, 1, 1), 2e-6, VALUES(exp(8) / total - 1));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(a_store_rounds_each_tie_and_saturates),
        TEST(a_load_knows_each_bit_pattern),
        TEST(each_type_may_be_that_of_every_tensor),
        TEST(a_bool_mask_gives_the_bits_of_a_float_one),
        TEST(whole_numbers_are_exact_in_a_dense_kernel),
        TEST(a_norm_is_quantized_in_its_own_kernel),
        TEST(a_vocabulary_has_exact_indices_and_labels),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
