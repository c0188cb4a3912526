// The whole table of accuracy cases, on the device.
#include "accuracy/table.h"

static tilerow_status run_on_device(const void *unused, const op_call *call) {
    (void)unused;
    return run(NULL, call);
}

static void check_table(tilerow_dtype type, const char *only_ops) {
    check_accuracy_table(USUAL_PART, type,
                         &(back_end){"cuda", run_on_device, NULL, false, only_ops}, 1);
}

static void results_for_f32_are_within_their_bounds(void) {
    check_table(TILEROW_F32, NULL);
}

static void results_for_bf16_are_within_their_bounds(void) {
    check_table(TILEROW_BF16, NULL);
}

static void results_for_f16_are_within_their_bounds(void) {
    check_table(TILEROW_F16, NULL);
}

static void results_for_f64_are_within_their_bounds(void) {
    check_table(TILEROW_F64, NULL);
}

// For where each kernel takes seconds to compile.
static void results_of_two_ops_are_within_their_bounds(void) {
    check_table(TILEROW_F32, "layer_norm softmax");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(results_for_f32_are_within_their_bounds),
        TEST(results_for_bf16_are_within_their_bounds),
        TEST(results_for_f16_are_within_their_bounds),
        TEST(results_for_f64_are_within_their_bounds),
        TEST(results_of_two_ops_are_within_their_bounds),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
