// Conversion between the types rounds once, to nearest even: in tilerow_convert, and where a kernel
// loads and stores.
#include "support/calls.h"

#include <math.h>

static const tilerow_dtype narrow_types[] = {TILEROW_BF16, TILEROW_F16};

// Any NaN will do for a NaN, but a zero must keep its sign.
static void check_rounded(tilerow_tensor source, tilerow_tensor got) {
    tilerow_dtype type = type_of(&got);
    name_case("%s to %s", format_of(type_of(&source))->name, format_of(type)->name);
    for (int64_t i = 0; i < element_count(&source); i++) {
        double value = get_value(&source, i);
        bool right =
            isnan(value) ? isnan(get_value(&got, i)) : get_bits(&got, i) == to_bits(type, value);
        CHECK_THAT(right, "%a became %a, not %a", value, get_value(&got, i), round_to(type, value));
    }
}

static void check_conversion(tilerow_tensor source, tilerow_dtype type) {
    tilerow_tensor out = new_guarded(type, source.rank, source.shape, GUARD_AFTER);
    if (CHECK_OK(tilerow_convert(NULL, &source, &out)))
        check_rounded(source, out);
}

static tilerow_tensor every_pattern(tilerow_dtype type) {
    tilerow_tensor patterns = new_matrix(type, 1, 65536);
    for (int64_t i = 0; i < 65536; i++)
        set_bits(&patterns, i, (uint64_t)i);
    return patterns;
}

// Each point half way between neighbours of `narrow`, and the values of `wide` on either side of
// it. Rounding an f64 by way of f32 would turn those into ties.
static tilerow_tensor around_every_tie(tilerow_dtype narrow, tilerow_dtype wide) {
    int64_t count = (int64_t)format_of(narrow)->infinity;
    tilerow_tensor values = new_matrix(wide, 1, count * 6);
    for (int64_t i = 0; i < count; i++) {
        double below = from_bits(narrow, (uint64_t)i);
        uint64_t tie = to_bits(wide, below + step_at(narrow, below) / 2);
        for (int64_t j = 0; j < 6; j++) {
            uint64_t sign = j < 3 ? 0 : format_of(wide)->sign;
            set_bits(&values, i * 6 + j, sign | (tie - 1 + (uint64_t)j % 3));
        }
    }
    return values;
}

static void every_16_bit_pattern_converts_to_every_type(void) {
    for (size_t i = 0; i < COUNT(narrow_types); i++)
        for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++)
            check_conversion(every_pattern(narrow_types[i]), type);
}

static void ties_go_to_even_and_nothing_is_rounded_twice(void) {
    for (size_t i = 0; i < COUNT(narrow_types); i++) {
        check_conversion(around_every_tie(narrow_types[i], TILEROW_F32), narrow_types[i]);
        check_conversion(around_every_tie(narrow_types[i], TILEROW_F64), narrow_types[i]);
    }
}

static void random_patterns_convert_between_all_types(void) {
    random_stream stream = {1};
    for (tilerow_dtype from = FIRST_TYPE; from <= LAST_TYPE; from++) {
        tilerow_tensor source = new_vector(from, 50001);
        for (int64_t i = 0; i < element_count(&source); i++)
            set_bits(&source, i, random_bits(&stream));
        // A NaN whose payload is all in the bits that narrowing drops.
        set_bits(&source, 0, format_of(from)->infinity + 1);
        for (tilerow_dtype to = FIRST_TYPE; to <= LAST_TYPE; to++)
            check_conversion(source, to);
    }
}

// The sum that add_rms_norm returns with a residual of -0 is x itself, in the output's type.
static void check_through_a_kernel(const tilerow_context *context, tilerow_tensor x,
                                   tilerow_dtype type) {
    // A bf16 result below 2^-126 may be 0, so there is nothing to ask of those.
    for (int64_t i = 0; type == TILEROW_BF16 && i < element_count(&x); i++)
        if (fabs(get_value(&x, i)) < 0x1p-126)
            set_value(&x, i, 0);
    x = tilerow_matrix(x.data, type_of(&x), element_count(&x) / 64, 64);
    op_call call = new_call(builtin("add_rms_norm"), x);
    *argument(&call, "residual") = new_number(-0.0);
    call.outputs[1] = new_guarded(type, x.rank, x.shape, GUARD_AFTER);
    if (CHECK_OK(run(context, &call)))
        check_rounded(x, call.outputs[1]);
}

static void kernels_load_and_store_16_bit_values_exactly(tilerow_context *context) {
    for (size_t i = 0; i < COUNT(narrow_types); i++) {
        tilerow_dtype type = narrow_types[i];
        check_through_a_kernel(context, every_pattern(type), type);
        check_through_a_kernel(context, every_pattern(type), TILEROW_F32);
        check_through_a_kernel(context, around_every_tie(type, TILEROW_F32), type);
        check_through_a_kernel(context, around_every_tie(type, TILEROW_F64), type);
    }
}

static void conversion_follows_strides_and_leaves_gaps_alone(void) {
    tilerow_tensor source = transpose(fill_random(new_matrix(TILEROW_F64, 7, 5), 1, 0, 9), 0, 1);
    tilerow_tensor memory = new_matrix(TILEROW_F16, 5, 14);
    tilerow_tensor out = slice(memory, 1, 13, 7, -2);
    CHECK_OK(tilerow_convert(NULL, &source, &out));
    check_rounded(source, out);
    CHECK_UNTOUCHED(slice(memory, 1, 0, 7, 2));
}

static void a_single_number_and_an_empty_tensor_convert(void) {
    check_conversion(new_number(0.1), TILEROW_BF16);
    check_conversion(new_matrix(TILEROW_F32, 0, 8), TILEROW_F16);
}

static void a_bad_conversion_is_refused(void) {
    tilerow_tensor source = new_matrix(TILEROW_F32, 2, 3);
    tilerow_tensor out = new_matrix(TILEROW_F16, 3, 2);
    CHECK_ERROR(tilerow_convert(NULL, &source, &out), TILEROW_ERROR_VALUE, "out");
    CHECK_ERROR(tilerow_convert(NULL, NULL, &out), TILEROW_ERROR_TYPE, "source");
    CHECK_ERROR(tilerow_convert(NULL, &source, NULL), TILEROW_ERROR_TYPE, "out");
    CHECK_UNTOUCHED(out);
}

static void types_have_their_sizes_and_names(void) {
    for (tilerow_dtype type = FIRST_TYPE; type <= TILEROW_BOOL; type++) {
        CHECK_EQUAL(tilerow_dtype_size(type), format_of(type)->size);
        CHECK_TEXT(tilerow_dtype_name(type), format_of(type)->name);
    }
    CHECK_EQUAL(tilerow_dtype_size((tilerow_dtype)0), 0);
    CHECK(tilerow_dtype_name((tilerow_dtype)0) == NULL);
    CHECK_THAT(!tilerow_dtype_name((tilerow_dtype)(TILEROW_BOOL + 1)),
               "a type is not being tested");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(every_16_bit_pattern_converts_to_every_type),
        TEST(ties_go_to_even_and_nothing_is_rounded_twice),
        TEST(random_patterns_convert_between_all_types),
        TEST_ON_EACH_ISA(kernels_load_and_store_16_bit_values_exactly),
        TEST(conversion_follows_strides_and_leaves_gaps_alone),
        TEST(a_single_number_and_an_empty_tensor_convert),
        TEST(a_bad_conversion_is_refused),
        TEST(types_have_their_sizes_and_names),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
