// The OpenCL file that tilerow_op_emit gives, launched as its first comment says.
#include "double/opencl.h"
#include "support/gradients.h"

static void a_users_op_runs_from_its_file(void) {
    if (!opencl_is_available()) {
        skip("opencl", "PoCL is not installed (Debian's pocl-opencl-icd)");
        return;
    }
    const tilerow_op *op = compile("def spread(x, gain: PerColumn, add: PerRow, cut: Scalar):\n"
                                   "    return (x - min(x)) * gain + add, max(x) - cut\n");
    const double gain = 2;
    const double cut = 0.5;
    char *text = NULL;
    CHECK_OK(tilerow_op_emit(op, TILEROW_TARGET_OPENCL, TILEROW_F32,
                             (const double *[]){NULL, &gain}, 2, &text));
    defer(tilerow_free, text);

    const int64_t rows = 3;
    const int64_t width = 10;
    const tilerow_tensor x = matrix_of(TILEROW_F32, rows, width, VALUES(3, 1, 4, 1, 5));
    const tilerow_tensor add = matrix_of(TILEROW_F32, rows, 1, VALUES(10));
    const tilerow_tensor full = new_like(x);
    const tilerow_tensor peaks = new_like(add);
    const opencl_argument arguments[] = {
        {&rows, 8, false}, {&width, 8, false},     {x.data, 120, true},   {add.data, 12, true},
        {&cut, 8, false},  {full.data, 120, true}, {peaks.data, 12, true}};
    opencl_run(opencl_build(text, "tilerow_spread_f32"), arguments, COUNT(arguments), 2, 2, 2);
    CHECK_VALUES(full, 0, VALUES(14, 10, 16, 10, 18));
    CHECK_VALUES(peaks, 0, VALUES(4.5));
}

// Two groups of two teams take nine rows in three turns.
static void column_sums_take_a_workspace_and_a_join(void) {
    if (!opencl_is_available()) {
        skip("opencl", "PoCL is not installed (Debian's pocl-opencl-icd)");
        return;
    }
    const tilerow_op *op = compile("def totals(x): return column_sum(x - min(x)), x + 1");
    char *text = NULL;
    CHECK_OK(tilerow_op_emit(op, TILEROW_TARGET_OPENCL, TILEROW_F32, NULL, 0, &text));
    defer(tilerow_free, text);
    CHECK(has_word(text, "needs G * R * 96 * ceil(width / 8) bytes"));

    const int64_t rows = 9;
    const int64_t teams = 4;
    const int64_t width = 10;
    const tilerow_tensor x = matrix_of(TILEROW_F32, rows, width, VALUES(3, 1, 4, 1, 5));
    const tilerow_tensor sums = new_vector(TILEROW_F32, width);
    const tilerow_tensor full = new_like(x);
    const tilerow_tensor workspace = new_vector(TILEROW_F64, 768 / 8);
    opencl_argument arguments[] = {{&rows, 8, false},      {&width, 8, false},
                                   {x.data, 360, true},    {sums.data, 40, true},
                                   {full.data, 360, true}, {workspace.data, 768, true}};
    opencl_run(opencl_build(text, "tilerow_totals_f32"), arguments, COUNT(arguments), 2, 2, 2);
    arguments[0].value = &teams;
    opencl_run(opencl_build(text, "tilerow_totals_f32_join"), arguments, COUNT(arguments), 3, 256,
               1);
    CHECK_VALUES(sums, 0, VALUES(18, 0, 27, 0, 36));
    CHECK_VALUES(full, 0, VALUES(4, 2, 5, 2, 6));
}

// The second row's squares overflow f32, so it is redone. In both, x / rms is +-1.
static void a_gradient_runs_from_its_file(void) {
    if (!opencl_is_available()) {
        skip("opencl", "PoCL is not installed (Debian's pocl-opencl-icd)");
        return;
    }
    const double weight = 2;
    const double eps = 0;
    char *text = NULL;
    CHECK_OK(tilerow_op_emit(gradient_of(builtin("rms_norm")), TILEROW_TARGET_OPENCL, TILEROW_F32,
                             (const double *[]){NULL, &weight, &eps}, 3, &text));
    defer(tilerow_free, text);

    const int64_t rows = 2;
    const int64_t teams = 1;
    const int64_t width = 2;
    const tilerow_tensor x = matrix_of(TILEROW_F32, rows, width, VALUES(4, -4, 0x1p100, 0x1p100));
    const tilerow_tensor incoming = matrix_of(TILEROW_F32, rows, width, VALUES(1, 3, 5, 9));
    const tilerow_tensor d_x = new_like(x);
    const tilerow_tensor d_weight = new_vector(TILEROW_F32, width);
    const tilerow_tensor workspace = new_vector(TILEROW_F64, 96 / 8);
    opencl_argument arguments[] = {{&rows, 8, false},         {&width, 8, false},
                                   {x.data, 16, true},        {incoming.data, 16, true},
                                   {d_x.data, 16, true},      {d_weight.data, 8, true},
                                   {workspace.data, 96, true}};
    opencl_run(opencl_build(text, "tilerow_rms_norm_gradient_f32"), arguments, COUNT(arguments), 1,
               2, 1);
    arguments[0].value = &teams;
    opencl_run(opencl_build(text, "tilerow_rms_norm_gradient_f32_join"), arguments,
               COUNT(arguments), 1, 256, 1);
    CHECK_VALUES(d_x, 0, VALUES(1, 1, -0x1p-98, 0x1p-98));
    CHECK_VALUES(d_weight, 0, VALUES(6, 6));
}

static void each_result_has_its_own_type(void) {
    if (!opencl_is_available()) {
        skip("opencl", "PoCL is not installed (Debian's pocl-opencl-icd)");
        return;
    }
    const tilerow_op *op =
        compile("def typed(x):\n"
                "    return int8(x), float8_e4m3(x), argmin(x), float32(max(x) / 3)");
    char *text = NULL;
    CHECK_OK(tilerow_op_emit(op, TILEROW_TARGET_OPENCL, TILEROW_F16, NULL, 0, &text));
    defer(tilerow_free, text);
    CHECK(has_word(text, "__global signed char *result0_out0"));
    CHECK(has_word(text, "__global long *result2_out2"));
    CHECK(has_word(text, "[rows, width], of f8_e4m3"));

    const int64_t rows = 2;
    const int64_t width = 6;
    const tilerow_tensor x =
        matrix_of(TILEROW_F16, rows, width, VALUES(0.5, 1.5, 2.5, -3.7, 127.8, -300));
    const tilerow_tensor wholes = new_matrix(TILEROW_I8, rows, width);
    const tilerow_tensor floats = new_matrix(TILEROW_F8_E4M3, rows, width);
    const tilerow_tensor indices = new_matrix(TILEROW_I64, rows, 1);
    const tilerow_tensor thirds = new_matrix(TILEROW_F32, rows, 1);
    const opencl_argument arguments[] = {{&rows, 8, false},       {&width, 8, false},
                                         {x.data, 24, true},      {wholes.data, 12, true},
                                         {floats.data, 12, true}, {indices.data, 16, true},
                                         {thirds.data, 8, true}};
    opencl_run(opencl_build(text, "tilerow_typed_f16"), arguments, COUNT(arguments), 1, 2, 2);
    CHECK_VALUES(wholes, 0, VALUES(0, 2, 2, -4, 127, -128));
    CHECK_VALUES(floats, 0, VALUES(0.5, 1.5, 2.5, -3.75, 128, -288));
    CHECK_VALUES(indices, 0, VALUES(5));
    CHECK_VALUES(thirds, 0, VALUES(round_to(TILEROW_F32, 127.8125 / 3)));
}

int main(int argc, char **argv) {
    const test tests[] = {TEST(a_users_op_runs_from_its_file),
                          TEST(column_sums_take_a_workspace_and_a_join),
                          TEST(a_gradient_runs_from_its_file), TEST(each_result_has_its_own_type)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
