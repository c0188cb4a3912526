// fp8, integers and bool: how they are loaded, stored and cast to.
#include "support/calls.h"

#include <math.h>

static const tilerow_dtype cast_types[] = {TILEROW_F32,     TILEROW_BF16,    TILEROW_F16,
                                           TILEROW_F8_E4M3, TILEROW_F8_E5M2, TILEROW_I8,
                                           TILEROW_U8,      TILEROW_I32,     TILEROW_I64};

static const char casts[] = "float32($), bfloat16($), float16($), float8_e4m3($), float8_e5m2($), "
                            "int8($), uint8($), int32($), int64($)";

static const char *with_casts(const char *start, const char *operand, const char *after) {
    const char *text = start;
    for (const char *next = casts; *next; next++)
        text = *next == '$' ? format_text("%s%s", text, operand)
                            : format_text("%s%c%s", text, *next, *next == ')' ? after : "");
    return text;
}

// Each value of fp8 and each small integer, each tie between two, and the neighbours of the ties.
static tilerow_tensor awkward_values(tilerow_dtype type) {
    static const double edges[] = {NAN,   INFINITY, 1e30,  0x1p31,   0x1p31 - 128, 0x1p63,   65520,
                                   61440, 464,      1e-30, 0x1.01p0, 0x1.002p0,    0x1.03p0, 3.7};
    enum { EACH = 8, COUNTS = 3 * 260 };
    const tilerow_tensor values = new_matrix(type, 1, EACH * (COUNTS + (int64_t)COUNT(edges)) + 1);
    int64_t next = 0;
    for (uint64_t i = 0; i < COUNTS + COUNT(edges); i++) {
        const tilerow_dtype fp8 = i % 3 ? TILEROW_F8_E4M3 : TILEROW_F8_E5M2;
        const uint64_t step = i / 3;
        const double low = i % 3 == 2 ? (double)step : from_bits(fp8, step % 128);
        const double high = i % 3 == 2 ? low + 1 : from_bits(fp8, (step + 1) % 128);
        const double tie = i < COUNTS ? (low + high) / 2 : edges[i - COUNTS];
        const double gap = isfinite(tie) ? step_at(type, tie) : 0;
        const double sizes[] = {low, tie, tie - gap, tie + gap};
        for (size_t j = 0; j < EACH; j++)
            set_value(&values, next++, j % 2 ? -sizes[j / 2] : sizes[j / 2]);
    }
    set_value(&values, next, 1);
    return values;
}

// `got` has the values of `source`, as `type` and then its own type would store them.
static void check_cast(tilerow_tensor source, tilerow_dtype type, tilerow_tensor got) {
    name_case("%s as %s, in %s", format_of(type_of(&source))->name, format_of(type)->name,
              format_of(type_of(&got))->name);
    for (int64_t i = 0; i < element_count(&source); i++) {
        const double value = get_value(&source, i);
        const double want = round_to(type_of(&got), round_to(type, value));
        const double found = get_value(&got, i);
        const bool is_right =
            isnan(want) ? isnan(found) : found == want && !signbit(found) == !signbit(want);
        if (!CHECK_THAT(is_right, "%a became %a, not %a", value, found, want))
            return;
    }
}

static tilerow_tensor new_of_type(tilerow_tensor model, tilerow_dtype type) {
    model.dtype = (int32_t)type;
    return new_like(model);
}

static void check_casts(tilerow_context *context, const char *text, bool are_typed, bool per_row) {
    const tilerow_op *op = compile(text);
    for (tilerow_dtype type = TILEROW_F32; type <= TILEROW_F64; type += TILEROW_F64 - TILEROW_F32) {
        const tilerow_tensor x =
            per_row ? transpose(awkward_values(type), 0, 1) : awkward_values(type);
        op_call call = new_call(op, x);
        for (size_t i = 0; i < COUNT(cast_types); i++) {
            CHECK_EQUAL(tilerow_result_dtype(call.info->results[i], type),
                        are_typed ? cast_types[i] : type);
            call.outputs[i] = new_of_type(x, are_typed ? cast_types[i] : type);
        }
        CHECK_OK(run(context, &call));
        CHECK_RAN_AS_ASKED(context);
        for (size_t i = 0; i < COUNT(cast_types); i++)
            check_cast(x, cast_types[i], call.outputs[i]);
    }
}

static void a_result_that_is_a_cast_is_stored_in_that_type(tilerow_context *context) {
    check_casts(context, with_casts("def stored(x): return ", "x", ""), true, false);
}

static void a_cast_within_a_formula_gives_the_stored_value(tilerow_context *context) {
    check_casts(context, with_casts("def cast(x): return ", "x", " * 1"), false, false);
}

static void a_per_row_value_is_cast_as_elements_are(tilerow_context *context) {
    check_casts(context, with_casts("def per_row(x): return ", "max(x)", ""), true, true);
}

static tilerow_tensor every_byte(tilerow_dtype type) {
    const tilerow_tensor values = new_matrix(type, 3, 259);
    for (int64_t i = 0; i < element_count(&values); i++)
        set_bits(&values, i,
                 format_of(type)->size == 1 ? (uint64_t)i
                                            : to_bits(type, 4097.0 * (double)(i - 400)));
    return values;
}

static void each_type_is_read_in_place(tilerow_context *context) {
    const tilerow_op *op = compile("def read(x, a, b, c, d, e, f, g):\n"
                                   "    return a * x, b * x, c * x, d * x, e * x, f * x, g * x");
    op_call call = new_call(op, matrix_of(TILEROW_F32, 3, 259, VALUES(1)));
    for (tilerow_dtype type = LAST_TYPE + 1; type <= TILEROW_BOOL; type++)
        call.arguments[type - LAST_TYPE] = every_byte(type);
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    for (size_t i = 0; i < call.info->result_count; i++)
        check_cast(call.arguments[i + 1], TILEROW_F32, call.outputs[i]);

    // One value for the row, one for all, and a column-major tensor take other ways to the kernel.
    for (int way = 0; way < 3; way++) {
        op_call other = with_new_outputs(call);
        for (size_t i = 1; i < call.info->parameter_count; i++) {
            tilerow_tensor *tensor = &other.arguments[i];
            tensor->strides[0] = way == 2 ? 1 : way ? 0 : 259;
            tensor->strides[1] = way == 2 ? 3 : 0;
            tensor->data =
                (char *)tensor->data + (way == 1 ? 77 * format_of(type_of(tensor))->size : 0);
        }
        CHECK_OK(run(context, &other));
        for (size_t i = 0; i < call.info->result_count; i++)
            check_cast(other.arguments[i + 1], TILEROW_F32, other.outputs[i]);
    }
}

static void any_type_converts_to_any_other(tilerow_context *context) {
    for (tilerow_dtype from = FIRST_TYPE; from <= TILEROW_BOOL; from++) {
        const tilerow_tensor source = from > LAST_TYPE ? every_byte(from) : awkward_values(from);
        for (tilerow_dtype to = FIRST_TYPE; to <= TILEROW_BOOL; to++) {
            const tilerow_tensor out = new_of_type(source, to);
            const tilerow_tensor turned = transpose(new_of_type(transpose(source, 0, 1), to), 0, 1);
            if (from == to || !CHECK_OK(tilerow_convert(context, &source, &out)))
                continue;
            check_cast(source, to, out);
            CHECK_OK(tilerow_convert(context, &source, &turned));
            check_cast(source, to, turned);
        }
    }
}

static void a_first_argument_may_have_any_type(tilerow_context *context) {
    const tilerow_result_info plain = {.name = "y", .kind = TILEROW_FULL};
    for (tilerow_dtype type = LAST_TYPE + 1; type <= TILEROW_BOOL; type++) {
        const tilerow_tensor x = matrix_of(type, 2, 70, VALUES(1, 0));
        const tilerow_tensor out = new_matrix(tilerow_result_dtype(&plain, type), 2, 70);
        CHECK_EQUAL(out.dtype, type < TILEROW_I8 ? TILEROW_F32 : TILEROW_F64);
        CHECK_OK(tilerow_centralize(context, &x, &out));
        CHECK_VALUES(out, 0, VALUES(0.5, -0.5));
    }
}

static void a_sum_across_rows_may_be_stored_as_an_integer(tilerow_context *context) {
    op_call call = new_call(compile("def count(x): return column_sum(x)"),
                            matrix_of(TILEROW_F32, 33, 21, VALUES(0x1p19 + 1, -4, 0.5)));
    call.outputs[0] = new_vector(TILEROW_I64, 21);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(33 * (0x1p19 + 1), -132, 16));
    call.outputs[0] = new_vector(TILEROW_I8, 21);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(127, -128, 16));
}

// A huge row is redone, so both ways to a result are taken.
static void quantized_values_are_the_same_in_their_own_type(tilerow_context *context) {
    static const char *const names[] = {"quantize_int8", "quantize_fp8"};
    for (size_t i = 0; i < 2 * COUNT(names); i++) {
        op_call call =
            sample_call(builtin(names[i / 2]), i % 2 ? TILEROW_BF16 : TILEROW_F32, 5, 333);
        CHECK_OK(run(context, &call));
        op_call typed = call;
        for (size_t j = 0; j < 2; j++)
            typed.outputs[j] =
                new_of_type(call.outputs[j], (tilerow_dtype)call.info->results[j]->cast);
        CHECK_OK(run(context, &typed));
        check_cast(typed.outputs[0], TILEROW_F32, call.outputs[0]);
        check_cast(typed.outputs[1], TILEROW_F32, call.outputs[1]);
    }
}

static void a_zero_row_is_quantized_to_zeros(tilerow_context *context) {
    const tilerow_tensor x = matrix_of(TILEROW_F32, 2, 40, VALUES(0));
    const tilerow_tensor values = new_matrix(TILEROW_F8_E4M3, 2, 40);
    const tilerow_tensor scale = new_matrix(TILEROW_F32, 2, 1);
    CHECK_OK(tilerow_quantize_fp8(context, &x, &values, &scale));
    CHECK_VALUES(values, 0, VALUES(0));
    CHECK_VALUES(scale, 0, VALUES(0));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(a_result_that_is_a_cast_is_stored_in_that_type),
        TEST_ON_EACH_ISA(a_cast_within_a_formula_gives_the_stored_value),
        TEST_ON_EACH_ISA(a_per_row_value_is_cast_as_elements_are),
        TEST_ON_EACH_ISA(each_type_is_read_in_place),
        TEST_ON_EACH_ISA(any_type_converts_to_any_other),
        TEST_ON_EACH_ISA(a_first_argument_may_have_any_type),
        TEST_ON_EACH_ISA(a_sum_across_rows_may_be_stored_as_an_integer),
        TEST_ON_EACH_ISA(quantized_values_are_the_same_in_their_own_type),
        TEST_ON_EACH_ISA(a_zero_row_is_quantized_to_zeros),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
