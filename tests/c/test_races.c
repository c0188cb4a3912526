// Many threads use all that the library shares, at once and for the first time. `make test-threads`
// runs this under ThreadSanitizer.
#include "support/calls.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { CALLERS = 4, WIDTH = 1000 };

typedef struct caller {
    pthread_t thread;
    int index;
    op_call call;
    const op_call *done;
} caller;

static pthread_barrier_t start_line;

// `done` may be NULL. The callers' bodies start with wait_for_the_others.
static caller *start_callers(const op_call *done, void *(*body)(void *)) {
    caller *callers = allocate(CALLERS, sizeof *callers);
    REQUIRE(pthread_barrier_init(&start_line, NULL, CALLERS) == 0);
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.index = i, .done = done};
        if (done)
            callers[i].call = with_new_outputs(*done);
        REQUIRE(pthread_create(&callers[i].thread, NULL, body, &callers[i]) == 0);
    }
    return callers;
}

static void wait_for_the_others(void) {
    pthread_barrier_wait(&start_line);
}

static void join_callers(const caller *callers) {
    for (int i = 0; i < CALLERS; i++)
        REQUIRE(pthread_join(callers[i].thread, NULL) == 0);
    REQUIRE(pthread_barrier_destroy(&start_line) == 0);
}

static void *use_each_builtin(void *unused) {
    wait_for_the_others();
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        tilerow_op *op = NULL;
        float data[] = {1, 2, 6};
        const tilerow_tensor x = tilerow_vector(data, TILEROW_F32, 3);
        CHECK_OK(tilerow_op_builtin(tilerow_builtin_name(i), &op));
        CHECK_OK(tilerow_centralize(NULL, &x, &x));
        CHECK_EQUAL(data[2], 3);
    }
    return unused;
}

static void the_first_calls_may_come_at_once(void) {
    join_callers(start_callers(NULL, use_each_builtin));
}

// The results are exact, and so the same on every instruction set. No earlier run has cached it.
static op_call finished_users_call(int64_t rows) {
    const char *text = format_text("def f(x): return x - max(x) + %ld", (long)getpid());
    const op_call done = new_call(compile(text), matrix_of(TILEROW_F32, rows, WIDTH, VALUES(1, 5)));
    CHECK_OK(run(context_or_skip(TILEROW_ISA_EVALUATOR), &done));
    return done;
}

static void run_on_a_kernel(const caller *self, const tilerow_op *op) {
    op_call call = self->call;
    call.op = op;
    CHECK_SAME_RESULTS(NULL, call, self->done);
    CHECK_RAN_AS_ASKED(NULL);
}

static void run_an_own_copy(const void *argument) {
    const caller *self = argument;
    const char *text = self->call.info->text;
    tilerow_op *op = NULL;
    if (CHECK_OK(tilerow_op_compile(text, strlen(text), NULL, NULL, &op)))
        run_on_a_kernel(self, op);
    tilerow_op_free(op);
}

static void *run_the_shared_op_and_copies(void *argument) {
    const caller *self = argument;
    wait_for_the_others();
    run_on_a_kernel(self, self->call.op);
    for (int i = 0; i < 5; i++)
        run_an_own_copy(self);
    return NULL;
}

static void many_threads_may_build_load_and_free_one_kernel(void) {
    const op_call done = finished_users_call(2);
    join_callers(start_callers(&done, run_the_shared_op_and_copies));
}

static void *run_and_change_the_settings(void *argument) {
    const caller *self = argument;
    wait_for_the_others();
    for (int i = 0; i < 6; i++) {
        const tilerow_isa isa = (i + self->index) % 3 ? TILEROW_ISA_AUTO : TILEROW_ISA_PORTABLE;
        CHECK_OK(tilerow_context_set_threads(NULL, (i + self->index) % 5));
        CHECK_OK(tilerow_context_set_isa(NULL, isa));
        CHECK_OK(tilerow_context_set_stream(NULL, NULL));
        CHECK_SAME_RESULTS(NULL, self->call, self->done);
    }
    return NULL;
}

static void settings_may_change_while_the_pool_is_at_work(void) {
    const op_call done =
        new_call(builtin("centralize"), matrix_of(TILEROW_F32, 300, WIDTH, VALUES(1, 5)));
    CHECK_OK(run(NULL, &done));
    join_callers(start_callers(&done, run_and_change_the_settings));
    CHECK_OK(tilerow_context_set_isa(NULL, TILEROW_ISA_AUTO));
}

static void check_file(void *unused, const char *path, const char *text) {
    (void)unused;
    CHECK(path && text);
}

static void *use_the_other_targets(void *argument) {
    static const tilerow_target targets[] = {TILEROW_TARGET_C, TILEROW_TARGET_CUDA,
                                             TILEROW_TARGET_OPENCL};
    const op_call *call = &((const caller *)argument)->call;
    const tilerow_tensor *x = &call->arguments[0];
    const tilerow_tensor *out = &call->outputs[0];
    char *text = NULL;
    wait_for_the_others();
    for (size_t i = 0; i < COUNT(targets); i++)
        if (CHECK_OK(tilerow_op_emit(call->op, targets[i], TILEROW_F32, NULL, 0, &text)))
            tilerow_free(text);
    if (CHECK_OK(tilerow_op_plan(call->op, TILEROW_WORMHOLE, TILEROW_BF16, x->rank, x->shape, NULL,
                                 0, TILEROW_REPORT_TEXT, &text)))
        tilerow_free(text);
    CHECK_OK(tilerow_op_simulate(call->op, TILEROW_WORMHOLE, TILEROW_BF16, 1, &x, 1, &out, 1,
                                 TILEROW_REPORT_TEXT, NULL, NULL));
    CHECK_OK(tilerow_op_generate_ttnn(call->op, TILEROW_WORMHOLE, check_file, NULL));
    return NULL;
}

static void many_threads_may_take_one_op_to_the_other_targets(void) {
    const op_call call = new_call(builtin("mean"), matrix_of(TILEROW_F32, 2, 8, VALUES(1, 5)));
    join_callers(start_callers(&call, use_the_other_targets));
}

static atomic_bool forking_is_over;

static void *load_until_forking_is_over(void *self) {
    wait_for_the_others();
    while (!forking_is_over)
        run_an_own_copy(self);
    return NULL;
}

// The first fork comes while the kernel is being built, and the rest while it is loaded and freed.
static void a_fork_while_other_threads_load_kernels_leaves_a_child_that_can(void) {
    if (!can_fork_among_threads())
        return;
    CHECK_OK(tilerow_context_set_isa(NULL, TILEROW_ISA_PORTABLE));
    const op_call done = finished_users_call(1);
    const caller forked = {.call = with_new_outputs(done), .done = &done};
    const caller *callers = start_callers(&done, load_until_forking_is_over);
    for (int i = 0; i < 100; i++)
        run_in_child(run_an_own_copy, &forked);
    forking_is_over = true;
    join_callers(callers);
    CHECK_OK(tilerow_context_set_isa(NULL, TILEROW_ISA_AUTO));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_first_calls_may_come_at_once),
        TEST(many_threads_may_build_load_and_free_one_kernel),
        TEST(settings_may_change_while_the_pool_is_at_work),
        TEST(many_threads_may_take_one_op_to_the_other_targets),
        TEST(a_fork_while_other_threads_load_kernels_leaves_a_child_that_can),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
