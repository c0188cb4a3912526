// Wrong op text: each mistake gets its place and a message that names it.
#include "support/calls.h"

#include <stdio.h>
#include <string.h>

static const char *error_of(const char *text, size_t length) {
    tilerow_op *op = NULL;
    CHECK_EQUAL(tilerow_op_compile(text, length, "f.row", NULL, &op), TILEROW_ERROR_SOURCE);
    CHECK(op == NULL);
    tilerow_op_free(op);
    return tilerow_last_error();
}

static void check_refused(const char *text, const char *place, const char *words) {
    name_case("%.200s", text);
    const char *message = error_of(text, strlen(text));
    CHECK_THAT(strstr(message, format_text("f.row:%s", place)) == message && strstr(message, words),
               "wanted '%s' at %s, but the message is: %s", words, place, message);
}

static void an_error_shows_its_line_a_caret_and_a_suggestion(void) {
    const char text[] = "def norm(x, eps: Scalar = 1e-5):\n"
                        "    centered = centralize(x)\n"
                        "    return centered * rsqr(variance(x) + eps)\n";
    CHECK_TEXT(error_of(text, strlen(text)),
               "f.row:3:23: error: unknown function 'rsqr'; did you mean 'rsqrt'?\n"
               "    return centered * rsqr(variance(x) + eps)\n"
               "                      ^~~~");
}

static void a_caret_lines_up_after_a_bom_tabs_and_wide_characters(void) {
    const char text[] = "\xef\xbb\xbf"
                        "def f(x):\r\n\t\"\xc3\xa9\"; return y\r\n";
    CHECK_TEXT(error_of(text, strlen(text)), "f.row:2:14: error: unknown name 'y'\n"
                                             "\t\"\xc3\xa9\"; return y\n"
                                             "\t            ^");
}

static void python_outside_the_subset_is_named(void) {
    static const char *const cases[][2] = {
        {"if x > 0:\n        return x", "branches"},
        {"return x if x > 0 else 0", "branches"},
        {"for i in x:\n        pass", "loops"},
        {"while x:\n        pass", "loops"},
        {"return sum(v for v in x)", "comprehensions"},
        {"return x[0]", "subscripts"},
        {"return [x]", "lists"},
        {"return x.mean()", "attributes"},
        {"return np.mean(x)", "attributes"},
        {"return x % 2", "remainders"},
        {"return x // 2", "floor divisions"},
        {"return x @ x", "matrix products"},
        {"return (x > 0) & (x < 1)", "bitwise"},
        {"return x > 0 and x < 1", "logical"},
        {"return not x", "logical"},
        {"return 0 < x < 1", "chained comparisons"},
        {"x += 1\n    return x", "augmented assignments"},
        {"a = b = x\n    return a", "chained assignments"},
        {"y: float = x\n    return y", "annotated assignments"},
        {"g = lambda v: v\n    return x", "lambda"},
        {"def g(v): return v\n    return x", "nested functions"},
        {"import math\n    return x", "imports"},
        {"assert x\n    return x", "assert"},
        {"return x * True", "booleans"},
        {"return x * 1j", "complex"},
        {"return x * 'a'", "strings"},
        {"return maximum(*x)", "starred"},
        {"return (y := x)", "assignment expressions"},
        {"return f(x)", "recursion"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(format_text("def f(x):\n    %s\n", cases[i][0]), "2:", cases[i][1]);
}

static void each_mistake_gets_its_place_and_cause(void) {
    static const char *const cases[][3] = {
        {"", "1:1", "no op here"},
        {"# only a comment", "1:1", "no op here"},
        {"import numpy\n", "1:1", "imports"},
        {"EPS = 1\n", "1:1", "outside an op"},
        {"@op\ndef f(x): return x", "1:1", "decorators"},
        {"def f(x) -> float: return x", "1:10", "return annotations"},
        {"def f(x, *rest): return x", "1:10", "*args"},
        {"def f(x, **rest): return x", "1:10", "**kwargs"},
        {"def f(x)\n    return x", "1:9", "expected ':'"},
        {"def f(x):\nreturn x", "2:1", "indented"},
        {"def f(x):\n    y = x\n  return y", "3:3", "not indented like"},
        {"def f(x):\n    y = x\n\treturn y", "3:2", "not indented like"},
        {"def f(x):\n    y = x", "1:5", "no return"},
        {"def f(x):\n    return x\n    y = x", "3:5", "after the return"},
        {"def f(x):\n    y = (x + 1\n    return y", "2:9", "never closed"},
        {"def f(x): return x)", "1:19", "closes nothing"},
        {"def f(x):\n    '''open\n    return x", "2:5", "never closed"},
        {"def f(x): return x +", "1:21", "expected a value"},
        {"def f(x): return x ? 1", "1:20", "unexpected character '?'"},
        {"def f(x): return x \xe2\x88\x92 1", "1:20", "not ASCII"},
        {"def f(x): return x * 012", "1:22", "cannot start with 0"},
        {"def f(x): return 2x", "1:18", "not a valid number"},
        {"def f(x): return x * 1__0", "1:22", "not a valid number"},
        {"def f(x): mean(x)\n", "1:11", "never used"},
        {"def f(x): x + 1 = x; return x", "1:11", "only names"},
        {"def f(x, x): return x", "1:10", "two parameters"},
        {"def f(x, axis): return x", "1:10", "cannot name a parameter"},
        {"def f(x, a=1, b): return x", "1:15", "needs a default"},
        {"def f(x, a=x): return x", "1:12", "must be a number"},
        {"def f(x, a: PerCol): return x", "1:13", "unknown kind"},
        {"def f(x, a: scalar): return x", "1:13", "did you mean 'Scalar'?"},
        {"def f(a: Scalar, x): return x", "1:7", "first parameter"},
        {"def f(): return 1", "1:5", "first parameter"},
        {"def f(x, weight): return x * wieght", "1:30", "did you mean 'weight'?"},
        {"def f(x): return layernorm(x)", "1:18", "did you mean 'layer_norm'?"},
        {"def f(x): return x - mean", "1:22", "is a function"},
        {"def f(x): a = b; b = x; return a", "1:15", "before it is assigned"},
        {"def f(x): mean = mean(x); return mean", "1:18", "is a variable"},
        {"def f(x): return g(x)\ndef g(x): return x", "1:18", "defined below"},
        {"def f(x): return x\ndef f(x): return x", "2:5", "defined twice"},
        {"def f(x): return max(x, 0)", "1:25", "use maximum"},
        {"def f(x): return mean(x, axis=-1)", "1:26", "along the row"},
        {"def f(x): return variance(x, 1)", "1:30", "correction=..."},
        {"def f(x): return layer_norm(x, esp=1)", "1:32", "did you mean 'eps'?"},
        {"def f(x): return layer_norm(x, x=x)", "1:32", "given twice"},
        {"def f(x): return layer_norm(eps=1, x)", "1:36", "cannot follow"},
        {"def f(x): return where(x, 1)", "1:18", "lacks the argument 'y'"},
        {"def f(x): return x + mean_variance(x)", "1:22", "unpack it"},
        {"def f(x): m = mean_variance(x); return m", "1:15", "into 2 names"},
        {"def f(x): a, b = mean(x); return a", "1:18", "cannot be unpacked"},
        {"def f(x): return sum(mean(x))", "1:22", "PerRow"},
        {"def f(x, s: Scalar): return x * max(s)", "1:37", "Scalar"},
        {"def f(x): return variance(mean(x))", "1:18", "in 'variance'"},
        {"def f(x): return x - column_sum(x)", "1:20", "only after the last row"},
        {"def f(x): return column_sum(sum(x))", "1:29", "needs a full value"},
        {"def g(x): return nothing\ndef f(x): return x", "1:18", "unknown name"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(cases[i][0], cases[i][1], cases[i][2]);
}

static void text_that_is_not_utf8_is_refused(void) {
    CHECK(strstr(error_of("\xff\xfe\x64\0\x65\0", 6), "UTF-16"));
    CHECK(strstr(error_of("def\0f", 5), "NUL"));
}

// In `piece`, '#' stands for its number, counted from 1, and '$' for the number before.
static const char *repeat(const char *start, const char *piece, int count, const char *end) {
    char *text =
        allocate((size_t)count * (strlen(piece) + 16) + strlen(start) + strlen(end) + 1, 1);
    char *next = stpcpy(text, start);
    for (int i = 1; i <= count; i++) {
        for (const char *letter = piece; *letter; letter++) {
            if (*letter == '#' || *letter == '$')
                next += sprintf(next, "%d", *letter == '#' ? i : i - 1);
            else
                *next++ = *letter;
        }
    }
    stpcpy(next, end);
    return text;
}

static void text_beyond_a_limit_is_refused(void) {
    const char *start = "def f0(x): return x + 1\n";
    check_refused(repeat("def f(x): return ", "(", 5000, "x"), "1:", "nested deeper");
    check_refused(repeat("def f(x): return ", "-", 5000, "x"), "1:", "nested deeper");
    check_refused(repeat("def f(x): return x", " + #", 5000, ""), "1:", "too large");
    check_refused(repeat("def f(x", ", a#", 40, "): return x"), "1:", "at most 32 parameters");
    check_refused(repeat("def f(x): return x", ", x", 20, ""), "1:", "at most 16 results");
    check_refused(repeat("def f(x): return x", " + sum(x + #)", 300, ""), "1:", "reductions");
    check_refused(repeat("def f(", "a", 300, "): return 1"), "1:", "longer than");
    check_refused(repeat(start, "def f#(x): return f$(x)\n", 200, ""), "", "nested deeper");
    check_refused(repeat(start, "def f#(x): return f$(x) + f$(x)\n", 60, ""), "", "too large");
    check_refused(repeat(start, "                    \n", 60000, ""), "", "limit");
}

static void an_unknown_op_name_lists_the_files_ops(void) {
    const char text[] = "def first(x): return x\ndef second(x): return x\n";
    tilerow_op *op = NULL;
    CHECK_ERROR(tilerow_op_compile(text, strlen(text), NULL, "third", &op), TILEROW_ERROR_SOURCE,
                "first, second");
    CHECK_ERROR(tilerow_op_builtin("sofmax", &op), TILEROW_ERROR_VALUE, "softmax");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(an_error_shows_its_line_a_caret_and_a_suggestion),
        TEST(a_caret_lines_up_after_a_bom_tabs_and_wide_characters),
        TEST(python_outside_the_subset_is_named),
        TEST(each_mistake_gets_its_place_and_cause),
        TEST(text_that_is_not_utf8_is_refused),
        TEST(text_beyond_a_limit_is_refused),
        TEST(an_unknown_op_name_lists_the_files_ops),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
