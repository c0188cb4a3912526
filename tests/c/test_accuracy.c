// Runs the accuracy table on each of the CPU's instruction sets.
#include "accuracy/reference.h"
#include "accuracy/table.h"

static tilerow_status run_on_cpu(const void *context, const op_call *call) {
    tilerow_status status = run(context, call);
    if (status == TILEROW_OK)
        CHECK_RAN_AS_ASKED(context);
    return status;
}

static void check_on_each_isa(table_part part, tilerow_dtype type) {
    back_end back_ends[16];
    size_t count = 0;
    for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++) {
        REQUIRE(count < COUNT(back_ends));
        const tilerow_context *context = context_if_chosen(isa);
        if (context)
            back_ends[count++] = (back_end){tilerow_isa_name(isa), run_on_cpu, context,
                                            .is_slow = isa == TILEROW_ISA_EVALUATOR, NULL};
    }
    check_accuracy_table(part, type, back_ends, count);
}

static void the_table_covers_every_built_in_op(void) {
    for (size_t i = 0; i < REFERENCE_COUNT; i++)
        CHECK_TEXT(tilerow_builtin_name(i), references[i].name);
    CHECK(tilerow_builtin_name(REFERENCE_COUNT) == NULL);
}

static void results_for_f32_are_within_their_bounds(void) {
    check_on_each_isa(USUAL_PART, TILEROW_F32);
}

static void results_for_bf16_are_within_their_bounds(void) {
    check_on_each_isa(USUAL_PART, TILEROW_BF16);
}

static void results_for_f16_are_within_their_bounds(void) {
    check_on_each_isa(USUAL_PART, TILEROW_F16);
}

static void results_for_f64_are_within_their_bounds(void) {
    check_on_each_isa(USUAL_PART, TILEROW_F64);
}

static void the_long_part_is_within_its_bounds_in_every_type(void) {
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++)
        check_on_each_isa(LONG_PART, type);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_table_covers_every_built_in_op),
        TEST(results_for_f32_are_within_their_bounds),
        TEST(results_for_bf16_are_within_their_bounds),
        TEST(results_for_f16_are_within_their_bounds),
        TEST(results_for_f64_are_within_their_bounds),
        TEST(the_long_part_is_within_its_bounds_in_every_type),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
