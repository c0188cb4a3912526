// Threads change no bit: the library's own, a host's, the callers', and those lost in a fork.
#include "support/calls.h"
#include "support/hosts.h"

#include <pthread.h>
#include <stdatomic.h>

// A call that is worth sharing among threads, already run on the default context.
static op_call finished_large_call(const char *name) {
    op_call call = sample_call(builtin(name), TILEROW_F32, 300, 1000);
    CHECK_OK(run(NULL, &call));
    return call;
}

// ---- One call on many threads

static void check_thread_counts(tilerow_context *context, const op_call *done) {
    static const int counts[] = {2, 7};
    for (size_t i = 0; i < COUNT(counts); i++) {
        CHECK_OK(tilerow_context_set_threads(context, counts[i]));
        CHECK_SAME_RESULTS(context, with_new_outputs(*done), done);
    }

    size_t tasks = 0;
    op_call in_reverse = with_new_outputs(*done);
    if (width_of(&done->outputs[0]) > 1)
        in_reverse.outputs[0] = in_reverse.arguments[0] = new_copy(done->arguments[0], GUARD_AFTER);
    CHECK_OK(tilerow_context_set_parallel_for(context, run_tasks_in_reverse, &tasks));
    CHECK_SAME_RESULTS(context, in_reverse, done);
    CHECK_OK(tilerow_context_set_parallel_for(context, NULL, NULL));
    CHECK_OK(tilerow_context_set_threads(context, 1));
}

static void bits_do_not_depend_on_how_rows_are_dealt_out(tilerow_context *context) {
    CHECK_OK(tilerow_context_set_threads(context, 1));
    for_builtin(context, "add_layer_norm", TILEROW_BF16, 20011, 9, check_thread_counts);
    for_builtin(context, "mean_variance", TILEROW_F32, 151, 601, check_thread_counts);
    if (skip_if_brief("the other ops and types"))
        return;
    for (size_t i = 0; tilerow_builtin_name(i); i++)
        for_builtin(context, tilerow_builtin_name(i), TILEROW_F32, 151, 601, check_thread_counts);
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++)
        if (type != TILEROW_BF16)
            for_builtin(context, "add_layer_norm", type, 20011, 9, check_thread_counts);
}

static void bits_do_not_depend_on_how_one_huge_row_is_shared(tilerow_context *context) {
    CHECK_OK(tilerow_context_set_threads(context, 1));
    for_builtin(context, "layer_norm", TILEROW_F32, 1, 600011, check_thread_counts);
    if (skip_if_brief("the other ops and types"))
        return;
    for_builtin(context, "softmax", TILEROW_F32, 1, 600011, check_thread_counts);
    for_builtin(context, "mean_variance", TILEROW_F64, 1, 600011, check_thread_counts);
    for_builtin(context, "add_rms_norm", TILEROW_BF16, 2, 300007, check_thread_counts);
}

static void a_lent_loop_gets_the_work_until_it_is_taken_back(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    op_call done = finished_large_call("softmax");
    size_t tasks = 0;
    CHECK_OK(tilerow_context_set_threads(context, 4));
    CHECK_OK(tilerow_context_set_parallel_for(context, run_tasks_in_reverse, &tasks));
    CHECK_SAME_RESULTS(context, with_new_outputs(done), &done);
    CHECK(tasks > 1);

    tasks = 0;
    CHECK_OK(tilerow_context_set_parallel_for(context, NULL, NULL));
    CHECK_SAME_RESULTS(context, with_new_outputs(done), &done);
    CHECK_EQUAL(tasks, 0);
}

// ---- Many callers

enum { CALLERS = 8 };

static int calls_each;

typedef struct caller {
    pthread_t thread;
    op_call call;
    const op_call *done;
} caller;

static void start_caller(caller *self, const op_call *done, void *(*body)(void *)) {
    self->call = with_new_outputs(*done);
    self->done = done;
    REQUIRE(pthread_create(&self->thread, NULL, body, self) == 0);
}

static void *call_repeatedly(void *argument) {
    const caller *self = argument;
    for (int i = 0; i < calls_each; i++) {
        set_value(&self->call.outputs[0], i, 1e30);
        CHECK_SAME_RESULTS(NULL, self->call, self->done);
    }
    return NULL;
}

static void many_threads_may_call_at_once(void) {
    calls_each = skip_if_brief("most of the calls") ? 3 : 20;
    CHECK_OK(tilerow_context_set_threads(NULL, 3));
    const op_call done[] = {finished_large_call("layer_norm"), finished_large_call("logsumexp")};
    caller *callers = allocate(CALLERS, sizeof *callers);
    for (size_t i = 0; i < CALLERS; i++)
        start_caller(&callers[i], &done[i % COUNT(done)], call_repeatedly);
    // Setters other than the parallel loop's may be called meanwhile.
    for (int threads = 8; threads > 1; threads--)
        CHECK_OK(tilerow_context_set_threads(NULL, threads));
    for (size_t i = 0; i < CALLERS; i++)
        REQUIRE(pthread_join(callers[i].thread, NULL) == 0);
}

static void *fail_on_another_name(void *unused) {
    tilerow_op *op = NULL;
    CHECK_ERROR(tilerow_op_builtin("second_thread", &op), TILEROW_ERROR_VALUE, "second_thread");
    return unused;
}

static void each_thread_has_its_own_last_error(void) {
    tilerow_op *op = NULL;
    CHECK_ERROR(tilerow_op_builtin("first_thread", &op), TILEROW_ERROR_VALUE, "first_thread");
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, fail_on_another_name, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    CHECK(has_word(tilerow_last_error(), "first_thread"));
}

// ---- fork

static void check_prepared_call(const void *argument) {
    const caller *self = argument;
    CHECK_SAME_RESULTS(NULL, self->call, self->done);
}

static void check_here_and_in_a_child(const void *argument) {
    check_prepared_call(argument);
    run_in_child(check_prepared_call, argument);
}

static void ops_work_after_fork_in_parent_child_and_grandchild(void) {
    if (!can_fork_among_threads())
        return;
    CHECK_OK(tilerow_context_set_threads(NULL, 4));
    op_call done = finished_large_call("layer_norm");
    caller forked = {.call = with_new_outputs(done), .done = &done};
    int child = start_child(check_here_and_in_a_child, &forked);
    check_prepared_call(&forked);
    finish_child(child);
}

static atomic_bool forking_is_over;

static void *call_until_forking_is_over(void *argument) {
    while (!forking_is_over)
        check_prepared_call(argument);
    return NULL;
}

static void a_fork_in_the_middle_of_another_threads_op_leaves_a_working_child(void) {
    if (!can_fork_among_threads())
        return;
    CHECK_OK(tilerow_context_set_threads(NULL, 4));
    op_call done = finished_large_call("softmax");
    caller forked = {.call = with_new_outputs(done), .done = &done};
    caller busy;
    start_caller(&busy, &done, call_until_forking_is_over);
    for (int i = 0; i < 100; i++)
        run_in_child(check_prepared_call, &forked);
    forking_is_over = true;
    REQUIRE(pthread_join(busy.thread, NULL) == 0);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(bits_do_not_depend_on_how_rows_are_dealt_out),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_how_one_huge_row_is_shared),
        TEST(a_lent_loop_gets_the_work_until_it_is_taken_back),
        TEST(many_threads_may_call_at_once),
        TEST(each_thread_has_its_own_last_error),
        TEST(ops_work_after_fork_in_parent_child_and_grandchild),
        TEST(a_fork_in_the_middle_of_another_threads_op_leaves_a_working_child),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
