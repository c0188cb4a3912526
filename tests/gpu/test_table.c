// The whole tables of accuracy cases, for the ops and for their gradients, on the device.
#include "accuracy/gradient_table.h"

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

static void check_gradients(tilerow_dtype type) {
    check_gradient_table(type, &(back_end){"cuda", run_on_device, NULL, false, NULL}, 1);
}

static void gradients_in_f32_are_within_their_bounds(void) {
    check_gradients(TILEROW_F32);
}

static void gradients_in_bf16_are_within_their_bounds(void) {
    check_gradients(TILEROW_BF16);
}

static void gradients_in_f16_are_within_their_bounds(void) {
    check_gradients(TILEROW_F16);
}

static void gradients_in_f64_are_within_their_bounds(void) {
    check_gradients(TILEROW_F64);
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
        TEST(gradients_in_f32_are_within_their_bounds),
        TEST(gradients_in_bf16_are_within_their_bounds),
        TEST(gradients_in_f16_are_within_their_bounds),
        TEST(gradients_in_f64_are_within_their_bounds),
        TEST(results_of_two_ops_are_within_their_bounds),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
