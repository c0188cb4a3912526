// Tests the tests: the number formats against published patterns, and the judge against results
// that are known to be right or wrong. No op runs here.
#include "accuracy/judge.h"

#include <math.h>
#include <string.h>

static void known_values_have_their_published_bits(void) {
    static const struct {
        tilerow_dtype type;
        double value;
        uint64_t bits;
    } known[] = {
        {TILEROW_F16, 1, 0x3c00},         {TILEROW_F16, -2, 0xc000},
        {TILEROW_F16, 65504, 0x7bff},     {TILEROW_F16, 0x1p-24, 0x0001},
        {TILEROW_F16, 0x1p-14, 0x0400},   {TILEROW_F16, INFINITY, 0x7c00},
        {TILEROW_BF16, 1, 0x3f80},        {TILEROW_BF16, 3.140625, 0x4049},
        {TILEROW_BF16, 0x1p-133, 0x0001}, {TILEROW_BF16, -0.0, 0x8000},
    };
    for (size_t i = 0; i < COUNT(known); i++) {
        CHECK_EQUAL(to_bits(known[i].type, known[i].value), known[i].bits);
        CHECK(from_bits(known[i].type, known[i].bits) == known[i].value);
    }
}

static void rounding_agrees_with_the_hardware_in_f32(void) {
    random_stream stream = {1};
    for (int i = 0; i < 100000; i++) {
        double value = ldexp(random_signed(&stream), i % 300 - 160);
        CHECK_THAT(round_to(TILEROW_F32, value) == (double)(float)value, "at %a", value);
    }
}

static void one_rounding_is_forgiven_and_no_more(void) {
    // Below 1 the step of f16 is 2^-11, and above it 2^-10.
    CHECK(error_before_rounding(TILEROW_F16, 0x3c00, 1 + 0x1p-11) == 0);
    CHECK(error_before_rounding(TILEROW_F16, 0x3c00, 1 + 0x1p-10) == 0x1p-11);
    CHECK(error_before_rounding(TILEROW_F16, 0x3c00, 1 - 0x1p-11) == 0x1p-12);
    CHECK(error_before_rounding(TILEROW_F16, 0x3c00, -1) > 1.99);
    CHECK(error_before_rounding(TILEROW_F16, 0x7c00, 65520) == 0);
    CHECK(error_before_rounding(TILEROW_F16, 0x7c00, 65519) == 1);
    CHECK(isinf(error_before_rounding(TILEROW_F16, 0x7bff, INFINITY)));
    CHECK(isinf(error_before_rounding(TILEROW_F16, 0x7e00, 1)));
    CHECK(isinf(error_before_rounding(TILEROW_F16, 0x3c00, NAN)));
}

static double fraction_for(const char *name, tilerow_tensor x, tilerow_tensor claimed) {
    const reference *op = references;
    while (strcmp(op->name, name) != 0)
        op++;
    op_call call = new_call(builtin(name), x);
    call.outputs[0] = claimed;
    judge room = new_judge(width_of(&x));
    verdict found;
    judge_calls(&room, op, &call, 1, &found);
    return found.fraction;
}

static void an_error_is_measured_against_its_bound(void) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 2, VALUES(1e7 - 1, 1e7 + 1));
    tilerow_tensor exact = matrix_of(TILEROW_F64, 1, 2, VALUES(-1, 1));
    tilerow_tensor off = matrix_of(TILEROW_F64, 1, 2, VALUES(-1, 1 + 3e-6));
    CHECK(fraction_for("centralize", x, exact) == 0);
    CHECK(fabs(fraction_for("centralize", x, off) - 3) < 1e-6);
}

static void a_constant_row_allows_no_variance_at_all(void) {
    tilerow_tensor x = matrix_of(TILEROW_F64, 1, 1001, VALUES(0.1));
    CHECK(fraction_for("variance", x, matrix_of(TILEROW_F64, 1, 1, VALUES(0))) == 0);
    CHECK(fraction_for("variance", x, matrix_of(TILEROW_F64, 1, 1, VALUES(1e-300))) > 1);
}

static void the_reference_resolves_one_step_in_four_million_f64_values(void) {
    const double width = 4e6;
    const double step = step_at(TILEROW_F64, 0.1);
    tilerow_tensor x = matrix_of(TILEROW_F64, 1, (int64_t)width, VALUES(0.1));
    set_value(&x, 12345, 0.1 + step);
    double variance = step * step * (width - 1) / (width * width);
    CHECK(fraction_for("variance", x, matrix_of(TILEROW_F64, 1, 1, VALUES(variance))) < 0.001);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(known_values_have_their_published_bits),
        TEST(rounding_agrees_with_the_hardware_in_f32),
        TEST(one_rounding_is_forgiven_and_no_more),
        TEST(an_error_is_measured_against_its_bound),
        TEST(a_constant_row_allows_no_variance_at_all),
        TEST(the_reference_resolves_one_step_in_four_million_f64_values),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
