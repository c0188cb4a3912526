// Runs the gradients' accuracy table on each of the CPU's instruction sets. A kernel that is not
// built ahead of time takes seconds to compile, so those are left to a slow test.
#include "accuracy/gradient_reference.h"
#include "accuracy/gradient_table.h"

enum { MOST_ISAS = 16 };

// For f32 and bf16.
static const char built_ahead[] =
    "add_layer_norm add_rms_norm cross_entropy geglu l2_normalize layer_norm "
    "log_softmax logsumexp rms_norm softmax standardize swiglu";

static bool is_built_ahead(const char *name, tilerow_dtype type) {
    return (type == TILEROW_F32 || type == TILEROW_BF16) && has_word(built_ahead, name);
}

static tilerow_status run_on_cpu(const void *context, const op_call *call) {
    tilerow_status status = run(context, call);
    if (status == TILEROW_OK)
        CHECK_RAN_AS_ASKED(context);
    return status;
}

// Gives whether it is to be run.
static bool choose(back_end *target, tilerow_isa isa, const char *only_ops) {
    const tilerow_context *context = context_if_chosen(isa);
    *target = (back_end){tilerow_isa_name(isa), run_on_cpu, context,
                         .is_slow = isa == TILEROW_ISA_EVALUATOR, only_ops};
    return context != NULL;
}

static void check_with_no_compiler(tilerow_dtype type) {
    back_end back_ends[MOST_ISAS];
    size_t count = choose(back_ends, TILEROW_ISA_EVALUATOR, NULL);
    if (is_built_ahead("softmax", type))
        for (tilerow_isa isa = TILEROW_ISA_PORTABLE; tilerow_isa_name(isa); isa++)
            count += choose(&back_ends[count], isa, built_ahead);
    if (count > 0)
        check_gradient_table(type, back_ends, count);
}

static void the_table_covers_every_built_in_op(void) {
    for (size_t i = 0; i < REFERENCE_COUNT; i++)
        CHECK_TEXT(tilerow_builtin_name(i), gradient_references[i].name);
    CHECK(tilerow_builtin_name(REFERENCE_COUNT) == NULL);
}

static void gradients_for_f32_are_within_their_bounds(void) {
    check_with_no_compiler(TILEROW_F32);
}

static void gradients_for_bf16_are_within_their_bounds(void) {
    check_with_no_compiler(TILEROW_BF16);
}

static void gradients_for_f16_are_within_their_bounds(void) {
    check_with_no_compiler(TILEROW_F16);
}

static void gradients_for_f64_are_within_their_bounds(void) {
    check_with_no_compiler(TILEROW_F64);
}

// In a brief run, the pairs of a type and an instruction set take turns at the ops.
static const char *ops_to_compile(tilerow_dtype type, tilerow_isa isa, bool is_brief) {
    enum { BRIEF_TURNS = 11 };
    const char *names = "";
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        const char *name = gradient_references[op].name;
        bool has_turn = !is_brief || (op + 3 * (size_t)type + isa) % BRIEF_TURNS == 0;
        if (has_turn && !is_built_ahead(name, type))
            names = format_text("%s %s", names, name);
    }
    return names;
}

static void kernels_compiled_on_first_use_are_within_their_bounds(void) {
    bool is_brief = skip_if_brief("most ops in each type on each instruction set");
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        back_end back_ends[MOST_ISAS];
        size_t count = 0;
        for (tilerow_isa isa = TILEROW_ISA_PORTABLE; tilerow_isa_name(isa); isa++)
            count += choose(&back_ends[count], isa, ops_to_compile(type, isa, is_brief));
        if (count > 0)
            check_gradient_table(type, back_ends, count);
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_table_covers_every_built_in_op),
        TEST(gradients_for_f32_are_within_their_bounds),
        TEST(gradients_for_bf16_are_within_their_bounds),
        TEST(gradients_for_f16_are_within_their_bounds),
        TEST(gradients_for_f64_are_within_their_bounds),
        TEST(kernels_compiled_on_first_use_are_within_their_bounds),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
