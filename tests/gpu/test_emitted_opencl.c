// The OpenCL file that tilerow_op_emit gives, launched as its first comment says.
#include "double/opencl.h"
#include "support/calls.h"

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

int main(int argc, char **argv) {
    const test tests[] = {TEST(a_users_op_runs_from_its_file)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
