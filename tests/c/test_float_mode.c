// The caller's floating-point mode changes no result, and comes back as it was, flags included.
#include "support/calls.h"
#include "support/hosts.h"

#include <fenv.h>
#include <math.h>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

typedef struct float_mode {
    const char *name;
    int rounding;
    int raised_flags;
    bool flushes_to_zero;
    bool traps;
} float_mode;

static const float_mode modes[] = {
    {"the default mode", FE_TONEAREST, 0, false, false},
    {"with flags raised", FE_TONEAREST, FE_DIVBYZERO | FE_INVALID, false, false},
    {"rounding up", FE_UPWARD, 0, false, false},
    {"rounding down", FE_DOWNWARD, 0, false, false},
    {"rounding toward zero", FE_TOWARDZERO, 0, false, false},
    {"flushing to zero", FE_TONEAREST, 0, true, false},
    {"with exceptions unmasked", FE_TONEAREST, 0, false, true},
};

static const float_mode hostile_mode = {"all at once", FE_UPWARD, 0, true, true};

// Standard C knows nothing of flushing, so that is set in the CPU's own control register.
#if defined(__SSE2__)

static uint64_t read_control(void) {
    return _mm_getcsr();
}

static void flush_to_zero(void) {
    const unsigned flush_results_and_inputs = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_results_and_inputs);
}

#elif defined(__aarch64__)

static uint64_t read_control(void) {
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

// With it go the default NaN, and Arm's other f16 format, which has no infinities.
static void flush_to_zero(void) {
    __asm__ volatile("msr fpcr, %0" ::"r"(read_control() | 7 << 24) : "memory");
}

#else

static uint64_t read_control(void) {
    return 0;
}

static void flush_to_zero(void) {
}

#endif

// What can be seen of the mode.
typedef struct mode_state {
    int rounding;
    int flags;
    int traps;
    uint64_t control;
} mode_state;

static mode_state read_state(void) {
    mode_state state = {fegetround(), fetestexcept(FE_ALL_EXCEPT), 0, read_control()};
#ifdef __GLIBC__
    state.traps = fegetexcept();
#endif
    return state;
}

static mode_state enter_mode(const float_mode *mode) {
    REQUIRE(fesetenv(FE_DFL_ENV) == 0);
    REQUIRE(fesetround(mode->rounding) == 0);
    REQUIRE(feraiseexcept(mode->raised_flags) == 0);
    if (mode->flushes_to_zero)
        flush_to_zero();
#ifdef __GLIBC__
    if (mode->traps)
        feenableexcept(FE_ALL_EXCEPT);
#endif
    return read_state();
}

static void leave_mode(mode_state before) {
    mode_state after = read_state();
    REQUIRE(fesetenv(FE_DFL_ENV) == 0);
    CHECK_EQUAL(after.rounding, before.rounding);
    CHECK_EQUAL(after.flags, before.flags);
    CHECK_EQUAL(after.traps, before.traps);
    CHECK_EQUAL(after.control, before.control);
}

static op_call run_in_mode(const tilerow_context *context, op_call call, const float_mode *mode) {
    call = with_new_outputs(call);
    mode_state before = enter_mode(mode);
    tilerow_status status = run(context, &call);
    leave_mode(before);
    CHECK_OK(status);
    return call;
}

// Among the rows are ones that underflow, overflow, and are invalid.
static op_call awkward_call(const char *name, tilerow_dtype type, int64_t rows) {
    op_call call = sample_call(builtin(name), type, rows, 77);
    const tilerow_tensor *x = &call.arguments[0];
    for (int64_t row = 2; row < rows; row += 3)
        fill_random(slice(*x, 0, row, 1, 1), (uint64_t)row, 0, 100 * from_bits(type, 1));
    set_value(x, 3 * 77, INFINITY);
    if (argument(&call, "eps"))
        *argument(&call, "eps") = new_number(1e-42);
    return call;
}

static void results_are_the_same_in_every_mode(tilerow_context *context) {
    for (size_t op = 0; tilerow_builtin_name(op); op++) {
        for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
            size_t scope = open_scope();
            op_call call = awkward_call(tilerow_builtin_name(op), type, 4);
            for (size_t i = 0; i < COUNT(modes); i++) {
                name_case("%s, %s, %s", call.info->name, format_of(type)->name, modes[i].name);
                op_call done = run_in_mode(context, call, &modes[i]);
                CHECK_SAME_RESULTS(context, call, &done);
            }
            close_scope(scope);
        }
    }
}

// A new thread inherits its creator's mode, so this test must be the one that starts the pool.
static void a_pool_started_in_a_hostile_mode_is_unaffected(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    op_call call = awkward_call("layer_norm", TILEROW_F32, 20000);
    CHECK_OK(tilerow_context_set_threads(context, 4));
    op_call done = run_in_mode(context, call, &hostile_mode);
    CHECK_SAME_RESULTS(context, call, &done);
    CHECK_OK(tilerow_context_set_threads(context, 1));
    CHECK_SAME_RESULTS(context, call, &done);
}

static void run_tasks_in_a_hostile_mode(void *host, size_t count, tilerow_task task,
                                        void *argument) {
    fenv_t saved;
    REQUIRE(fegetenv(&saved) == 0);
    mode_state before = enter_mode(&hostile_mode);
    run_tasks_in_reverse(host, count, task, argument);
    leave_mode(before);
    REQUIRE(fesetenv(&saved) == 0);
}

static void the_mode_of_a_hosts_threads_is_ignored_and_kept(tilerow_context *context) {
    op_call done = awkward_call("layer_norm", TILEROW_F32, 5000);
    size_t tasks = 0;
    CHECK_OK(tilerow_context_set_threads(context, 4));
    CHECK_OK(run(context, &done));
    CHECK_OK(tilerow_context_set_parallel_for(context, run_tasks_in_a_hostile_mode, &tasks));
    CHECK_SAME_RESULTS(context, with_new_outputs(done), &done);
    CHECK(tasks > 0);
}

static void conversion_rounds_to_nearest_in_every_mode(void) {
    const double values[] = {0.1, -0.1, 1.0 / 3, 1e-40, 1e-6, 1e300};
    tilerow_tensor source = matrix_of(TILEROW_F64, 1, 60, values, COUNT(values));
    for (tilerow_dtype type = FIRST_TYPE; type <= LAST_TYPE; type++) {
        for (size_t i = 0; i < COUNT(modes); i++) {
            name_case("to %s, %s", format_of(type)->name, modes[i].name);
            tilerow_tensor out = new_matrix(type, 1, 60);
            mode_state before = enter_mode(&modes[i]);
            tilerow_status status = tilerow_convert(NULL, &source, &out);
            leave_mode(before);
            CHECK_OK(status);
            CHECK_SAME_BITS(out, matrix_of(type, 1, 60, values, COUNT(values)));
        }
    }
}

static void constants_are_read_and_folded_alike_in_every_mode(void) {
    const tilerow_context *context = context_or_skip(TILEROW_ISA_EVALUATOR);
    for (size_t i = 0; i < COUNT(modes); i++) {
        name_case("%s", modes[i].name);
        mode_state before = enter_mode(&modes[i]);
        const tilerow_op *op = compile("def constants(x):\n"
                                       "    return x * 0.1, x * 0.3, x * (1 / 3), x * 1e-310\n");
        leave_mode(before);
        op_call call = new_call(op, matrix_of(TILEROW_F64, 1, 1, VALUES(1)));
        CHECK_OK(run(context, &call));
        CHECK_VALUES(call.outputs[0], 0, VALUES(0.1));
        CHECK_VALUES(call.outputs[1], 0, VALUES(0.3));
        CHECK_VALUES(call.outputs[2], 0, VALUES(1.0 / 3));
        CHECK_VALUES(call.outputs[3], 0, VALUES(1e-310));
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(a_pool_started_in_a_hostile_mode_is_unaffected),
        TEST_ON_EACH_ISA(results_are_the_same_in_every_mode),
        TEST_ON_EACH_ISA(the_mode_of_a_hosts_threads_is_ignored_and_kept),
        TEST(conversion_rounds_to_nearest_in_every_mode),
        TEST(constants_are_read_and_folded_alike_in_every_mode),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
