// TILEROW_ISA and TILEROW_NUM_THREADS set the defaults. The library may read them just once, so
// only child processes call it here.
#include "support/calls.h"

#include <sched.h>
#include <stdlib.h>

typedef struct variable {
    const char *name;
    const char *value;
} variable;

static void set_only(const variable *setting) {
    REQUIRE(unsetenv("TILEROW_ISA") == 0 && unsetenv("TILEROW_NUM_THREADS") == 0);
    if (setting) {
        name_case("%s=%s", setting->name, setting->value);
        REQUIRE(setenv(setting->name, setting->value, 1) == 0);
    }
}

static void check_isa_is_used(const void *argument) {
    const variable *setting = argument;
    set_only(setting);
    result_of(NULL, "sum", matrix_of(TILEROW_F32, 1, 4, VALUES(1)));
    CHECK_TEXT(tilerow_isa_name(tilerow_last_isa()), setting->value);
    CHECK_TEXT(tilerow_isa_name(isa_of(context_or_skip(TILEROW_ISA_AUTO))), setting->value);
}

static void tilerow_isa_forces_the_instruction_set(void) {
    run_in_child(check_isa_is_used, &(variable){"TILEROW_ISA", "portable"});
    run_in_child(check_isa_is_used, &(variable){"TILEROW_ISA", "evaluator"});
}

static void check_five_threads(const void *setting) {
    set_only(setting);
    CHECK_EQUAL(threads_of(NULL), 5);
    CHECK_EQUAL(threads_of(context_or_skip(TILEROW_ISA_AUTO)), 5);
}

static void tilerow_num_threads_sets_the_thread_count(void) {
    run_in_child(check_five_threads, &(variable){"TILEROW_NUM_THREADS", "5"});
}

static void check_best_isa(const void *setting) {
    set_only(setting);
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    tilerow_isa best = TILEROW_ISA_AUTO;
    for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++)
        if (tilerow_context_set_isa(context, isa) == TILEROW_OK)
            best = isa;
    CHECK_EQUAL(isa_of(NULL), best);
#ifdef __x86_64__
    CHECK_EQUAL(best >= TILEROW_ISA_AVX2, __builtin_cpu_supports("avx2") != 0);
    CHECK_EQUAL(best >= TILEROW_ISA_AVX512, __builtin_cpu_supports("avx512bw") != 0);
#elif defined(__aarch64__)
    CHECK_EQUAL(best, TILEROW_ISA_NEON);
#endif
}

static void the_best_instruction_set_is_the_default(void) {
    run_in_child(check_best_isa, NULL);
    run_in_child(check_best_isa, &(variable){"TILEROW_ISA", ""});
}

static void check_one_thread_on_one_cpu(const void *setting) {
    set_only(setting);
#ifdef __linux__
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    REQUIRE(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    CHECK_EQUAL(threads_of(NULL), 1);
#else
    CHECK(threads_of(NULL) >= 1);
#endif
}

static void there_is_one_thread_for_each_usable_cpu(void) {
    run_in_child(check_one_thread_on_one_cpu, NULL);
}

static void check_ops_are_refused(const void *argument) {
    const variable *setting = argument;
    set_only(setting);
    op_call call = sample_call(builtin("softmax"), TILEROW_F32, 2, 8);
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, setting->name);
        CHECK_THAT(has_word(tilerow_last_error(), setting->value), "\"%s\"", tilerow_last_error());
    }
    CHECK_UNTOUCHED(call.outputs[0]);
}

static void a_bad_value_is_an_error_that_quotes_it(void) {
    static const variable bad[] = {
        {"TILEROW_ISA", "avx3"},
        {"TILEROW_NUM_THREADS", "many"},
        {"TILEROW_NUM_THREADS", "-2"},
        {"TILEROW_NUM_THREADS", "4x"},
        {"TILEROW_NUM_THREADS", "99999999999999999999"},
    };
    for (size_t i = 0; i < COUNT(bad); i++)
        run_in_child(check_ops_are_refused, &bad[i]);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(tilerow_isa_forces_the_instruction_set),
        TEST(tilerow_num_threads_sets_the_thread_count),
        TEST(the_best_instruction_set_is_the_default),
        TEST(there_is_one_thread_for_each_usable_cpu),
        TEST(a_bad_value_is_an_error_that_quotes_it),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
