// What op text means, on the evaluator, and the passes that the compiler makes of it.
#include "support/calls.h"

#include <math.h>
#include <string.h>

// The first element of the first result, for the row (3, 1, 8).
static double value_of(const char *text) {
    double row[] = {3, 1, 8};
    name_case("%s", text);
    op_call call = new_call(compile(text), tilerow_vector(row, TILEROW_F64, 3));
    CHECK_OK(run(context_or_skip(TILEROW_ISA_EVALUATOR), &call));
    return get_value(&call.outputs[0], 0);
}

static void check_value(const char *text, double want) {
    double got = value_of(text);
    CHECK_THAT(got == want || (isnan(got) && isnan(want)), "got %.17g, not %.17g", got, want);
}

static void expressions_mean_what_they_do_in_python(void) {
    static const struct {
        const char *expression;
        double value;
    } cases[] = {
        {"x - 1 - 1", 1},
        {"36 / x / 2", 6},
        {"1 + x * 2", 7},
        {"-x ** 2", -9},
        {"2 ** x ** 2", 512},
        {"2 ** -x", 0.125},
        {"(x + 1) ** -2", 0.0625},
        {"(x + 1) ** 0.5", 2},
        {"x ** 0", 1},
        {"- + - x", 3},
        {"x + 1 > 3", 1},
        {"(x >= 3) + (x <= 3) + (x == 3) + (x != 3) + (x < 3) + (x > 3)", 3},
        {"x * 1_000.5e-1", 3 * 100.05},
        {"x + .5 + 1. + 1E2 + 00", 104.5},
        {"x + 0x1F + 0o17 + 0b1_1", 52},
        {"x * 1e999", INFINITY},
        {"x * 1e-999", 0},
        {"0 * (x * inf)", NAN},
        {"(x * inf - inf) != (x * inf - inf)", 1},
        {"1 / (x * -0.0 + 0)", INFINITY},
        {"where(x > 0, x, log(-x))", 3},
        {"where(y=1, x=x, condition=x - 3)", 1},
        {"maximum(log(-x), 1)", NAN},
        {"minimum(1, log(-x))", NAN},
        {"sum(x * column(x)) + width(x)", 20},
        {"sum(x ** 0)", 3},
        {"mean(x) - x", 1},
        {"max(x) - min(x)", 7},
        {"variance(x, correction=1,)", 13},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_value(format_text("def f(x): return %s", cases[i].expression), cases[i].value);
}

static void calls_are_inlined_by_pythons_rules(void) {
    check_value("def f(x):\n m, v = mean_variance(x, correction=1)\n return v - m", 9);
    check_value("def f(x):\n (a, b) = (x, 2 * x)\n a, b = b, a\n return a - b", 3);
    check_value("def f(x): return mean_variance(x)", 4);
    check_value("def g(a, b=10, *, c): return a + b * c\ndef f(x): return g(c=2, a=x)", 23);
    check_value("def twice(s: Scalar): return 2 * s\ndef f(x): return twice(x) + twice(5)", 16);
    check_value("def g(x, w: PerColumn = 2**-1): return sum(w)\ndef f(x): return g(x)", 1.5);
    check_value("def f(x): return layer_norm(x, 0 * x, x)", 3);
}

static void a_files_own_names_shadow_built_in_ones(void) {
    check_value("def exp(x): return x + 1\ndef f(x): return exp(x)", 4);
    check_value("def f(x, softmax: Scalar = 2):\n inf = x\n return inf * softmax", 6);
    // A built-in op goes on calling the built-in one.
    check_value("def mean(x): return x\ndef f(x): return centralize(x)", -1);
}

static void layout_and_encoding_do_not_matter(void) {
    static const char *const texts[] = {
        "def f(x):\r\n    y = x + 1\r\n    return y\r\n",
        "def f(x):\r    y = x + 1\r    return y",
        "\xef\xbb\xbf# caf\xc3\xa9\ndef f(x):\n\ty = x + 1  # \xe2\x88\x91\n\n \n#\n\treturn y",
        "'''Module.'''\ndef f(\n  x,\n):\n  r'''a \\''' b'''\n  return (x +  # one\n 1)\n  ",
        "def f(x): y = x \\\n + 1; return y;\n\f\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        check_value(texts[i], 4);
}

static void a_docstring_loses_its_margins(void) {
    const tilerow_op_info *info = NULL;
    CHECK_OK(tilerow_op_describe(
        compile("def f(x):\n    \"\"\"One.\n\n    Two,\n      three.\n    \"\"\"\n    return x"),
        &info));
    CHECK_TEXT(info->doc, "One.\n\nTwo,\n  three.");
}

static void results_have_distinct_names(void) {
    static const char *const names[] = {"y", "result1", "result2", "x"};
    const tilerow_op_info *info = NULL;
    CHECK_OK(tilerow_op_describe(
        compile("def f(x):\n y = -x\n result1 = x\n return y, y, result1, (x)"), &info));
    for (size_t i = 0; i < COUNT(names); i++)
        CHECK_TEXT(info->results[i]->name, names[i]);
}

// How often `part` stands in the op's own part of its C code.
static int count_in_code(const tilerow_op *op, const char *part) {
    char *code = NULL;
    int count = 0;
    REQUIRE(tilerow_op_emit(op, TILEROW_TARGET_C, TILEROW_F32, NULL, 0, &code) == TILEROW_OK);
    for (const char *at = strstr(code, "// ---- "); (at = strstr(at + 1, part));)
        count++;
    tilerow_free(code);
    return count;
}

static void independent_reductions_share_a_pass(void) {
    const char *pass = ", over the row:";
    CHECK_EQUAL(count_in_code(builtin("mean_variance"), pass), 1);
    CHECK_EQUAL(count_in_code(builtin("layer_norm"), pass), 1);
    CHECK_EQUAL(count_in_code(builtin("softmax"), pass), 2);
    CHECK_EQUAL(count_in_code(compile("def f(x, y): return max(x) - min(y) + std(x * y)"), pass),
                1);
    CHECK_EQUAL(count_in_code(compile("def f(x): return 2 * x"), pass), 0);
}

static void a_value_is_computed_once(void) {
    CHECK_EQUAL(count_in_code(compile("def f(x, y): return erf(x + y) * erf(y + x)"), "vf_erf("),
                1);
    CHECK_EQUAL(count_in_code(compile("def f(x): return x * erf(1 + 2)"), "erf("), 0);
    CHECK_EQUAL(count_in_code(builtin("softmax"), "restores ? vf_load"), 1);
    CHECK_EQUAL(count_in_code(builtin("add_rms_norm"), "row->kept"), 0);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(expressions_mean_what_they_do_in_python), TEST(calls_are_inlined_by_pythons_rules),
        TEST(a_files_own_names_shadow_built_in_ones),  TEST(layout_and_encoding_do_not_matter),
        TEST(a_docstring_loses_its_margins),           TEST(results_have_distinct_names),
        TEST(independent_reductions_share_a_pass),     TEST(a_value_is_computed_once),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
