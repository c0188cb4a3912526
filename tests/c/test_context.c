// Contexts keep what they are told, refuse what makes no sense, and do not affect each other.
#include "support/calls.h"

static tilerow_context *new_context(void) {
    return context_or_skip(TILEROW_ISA_AUTO);
}

static void the_running_version_is_the_headers(void) {
    CHECK_TEXT(tilerow_version(), format_text("%d.%d.%d", TILEROW_VERSION_MAJOR,
                                              TILEROW_VERSION_MINOR, TILEROW_VERSION_PATCH));
}

static void instruction_sets_have_their_names(void) {
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_EVALUATOR), "evaluator");
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_PORTABLE), "portable");
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_AVX2), "avx2");
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_AVX512), "avx512");
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_AVX512_BF16), "avx512_bf16");
    CHECK_TEXT(tilerow_isa_name(TILEROW_ISA_NEON), "neon");
    CHECK(tilerow_isa_name((tilerow_isa)-1) == NULL);
}

static void a_thread_count_is_kept_and_zero_restores_the_default(void) {
    tilerow_context *context = new_context();
    int initial = threads_of(context);
    CHECK(initial >= 1);
    CHECK_OK(tilerow_context_set_threads(context, initial + 3));
    CHECK_EQUAL(threads_of(context), initial + 3);
    CHECK_OK(tilerow_context_set_threads(context, 0));
    CHECK_EQUAL(threads_of(context), initial);
}

static void auto_restores_the_first_instruction_set(void) {
    tilerow_context *context = new_context();
    tilerow_isa initial = isa_of(context);
    CHECK(initial != TILEROW_ISA_AUTO);
    CHECK_OK(tilerow_context_set_isa(context, TILEROW_ISA_EVALUATOR));
    CHECK_EQUAL(isa_of(context), TILEROW_ISA_EVALUATOR);
    CHECK_OK(tilerow_context_set_isa(context, TILEROW_ISA_AUTO));
    CHECK_EQUAL(isa_of(context), initial);
}

static void a_refused_setting_changes_nothing(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_PORTABLE);
    CHECK_OK(tilerow_context_set_threads(context, 3));
    CHECK_ERROR(tilerow_context_set_threads(context, -1), TILEROW_ERROR_VALUE, "threads");
    CHECK_ERROR(tilerow_context_set_isa(context, (tilerow_isa)99), TILEROW_ERROR_VALUE, "99");
    CHECK_EQUAL(threads_of(context), 3);
    CHECK_EQUAL(isa_of(context), TILEROW_ISA_PORTABLE);
}

static void an_instruction_set_is_either_taken_or_refused_by_name(void) {
    tilerow_context *context = new_context();
    for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++) {
        tilerow_isa before = isa_of(context);
        tilerow_status status = tilerow_context_set_isa(context, isa);
        if (status != TILEROW_OK)
            CHECK_ERROR(status, TILEROW_ERROR_UNSUPPORTED, tilerow_isa_name(isa));
        CHECK_EQUAL(isa_of(context), status == TILEROW_OK ? isa : before);
    }
}

static void the_default_context_is_set_through_null_and_affects_no_other(void) {
    tilerow_isa initial_isa = isa_of(NULL);
    int initial_threads = threads_of(NULL);
    CHECK_OK(tilerow_context_set_isa(NULL, TILEROW_ISA_EVALUATOR));
    CHECK_OK(tilerow_context_set_threads(NULL, initial_threads + 1));
    result_of(NULL, "sum", matrix_of(TILEROW_F32, 1, 4, VALUES(1)));
    CHECK_EQUAL(tilerow_last_isa(), TILEROW_ISA_EVALUATOR);
    CHECK_EQUAL(threads_of(NULL), initial_threads + 1);

    const tilerow_context *other = new_context();
    CHECK_EQUAL(isa_of(other), initial_isa);
    CHECK_EQUAL(threads_of(other), initial_threads);
    CHECK_OK(tilerow_context_set_isa(NULL, TILEROW_ISA_AUTO));
    CHECK_OK(tilerow_context_set_threads(NULL, 0));
}

static void cpu_ops_ignore_the_stream(void) {
    tilerow_context *context = new_context();
    int not_a_stream = 0;
    CHECK_OK(tilerow_context_set_stream(context, &not_a_stream));
    CHECK_VALUES(result_of(context, "sum", matrix_of(TILEROW_F32, 1, 4, VALUES(1))), 0, VALUES(4));
}

static void freeing_null_or_a_built_in_op_does_no_harm(void) {
    tilerow_op *sum = NULL;
    CHECK_OK(tilerow_op_builtin("sum", &sum));
    tilerow_op_free(sum);
    tilerow_op_free(NULL);
    tilerow_context_free(NULL);
    tilerow_free(NULL);
    op_call call = new_call(sum, matrix_of(TILEROW_F32, 1, 4, VALUES(1)));
    CHECK_OK(run(NULL, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(4));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_running_version_is_the_headers),
        TEST(instruction_sets_have_their_names),
        TEST(a_thread_count_is_kept_and_zero_restores_the_default),
        TEST(auto_restores_the_first_instruction_set),
        TEST(a_refused_setting_changes_nothing),
        TEST(an_instruction_set_is_either_taken_or_refused_by_name),
        TEST(the_default_context_is_set_through_null_and_affects_no_other),
        TEST(cpu_ops_ignore_the_stream),
        TEST(freeing_null_or_a_built_in_op_does_no_harm),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
