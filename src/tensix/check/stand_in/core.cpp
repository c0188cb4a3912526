// Runs kernels as coroutines under model_run, and says where they were when something went wrong.
#include "core.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

namespace metalium {

struct model *core;

namespace {

enum { STACK_BYTES = 1 << 20, MOST_DATA_BYTES = 1 << 30 };

struct coroutine {
    enum role role;
    kernel_launch launch;
    ucontext_t context;
    enum progress progress;
    int line; // of its last call on a buffer or a semaphore; 0 before the first
    const char *subject;
    char stack[STACK_BYTES];
};

coroutine *coroutines;
uint32_t coroutine_count;
coroutine *volatile running;
ucontext_t scheduler;

// Signal handlers use these, so they keep away from stdio.
void say(const char *text) {
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(EXIT_FAULT);
}

void say_number(int number) {
    if (number >= 10)
        say_number(number / 10);
    const char digit[] = {static_cast<char>('0' + number % 10), '\0'};
    say(digit);
}

bool has_place(const coroutine &kernel) {
    return kernel.line != 0 && kernel.progress != PROGRESS_DONE;
}

void say_place(const coroutine &kernel, const char *remark) {
    say("\nkernels/");
    say(role_name(kernel.role));
    say(".cpp:");
    say_number(kernel.line);
    say(remark);
}

// A line at which several cores wait is told once.
void say_where_kernels_wait() {
    for (const coroutine *kernel = coroutines; kernel < coroutines + coroutine_count; kernel++) {
        bool is_new = has_place(*kernel);
        for (const coroutine *other = coroutines; other < kernel; other++)
            if (has_place(*other) && other->role == kernel->role && other->line == kernel->line)
                is_new = false;
        if (is_new)
            say_place(*kernel, ": waits here");
    }
}

// The model's own fault comes first, since it would be the cause of any other.
[[noreturn]] void end_with_fault(const char *own_fault) {
    const char *fault = model_fault(core);
    const char hang[] = "hang: ";
    if (fault && strncmp(fault, hang, strlen(hang)) == 0) {
        say("deadlock: ");
        say(fault + strlen(hang));
        say_where_kernels_wait();
        _exit(EXIT_FAULT);
    }
    if (!fault && running) {
        say("the ");
        say(role_name(running->role));
        say(" kernel ");
    }
    say(fault ? fault : own_fault);
    if (running && has_place(*running)) {
        say_place(*running, ": its last call on ");
        say(running->subject);
    }
    _exit(EXIT_FAULT);
}

void end_by_signal(int number) {
    if (number == SIGPROF)
        end_with_fault("was still running at the time limit: an endless loop?");
    if (number == SIGSEGV || number == SIGBUS)
        end_with_fault("crashed: it used an address outside L1, or overran its stack");
    end_with_fault(number == SIGFPE ? "crashed: it divided by zero" : "crashed");
}

void enter_kernel() {
    running->launch.main();
    running->progress = PROGRESS_DONE;
}

enum progress step(void *kernel) {
    running = static_cast<coroutine *>(kernel);
    swapcontext(&scheduler, &running->context);
    if (model_fault(core))
        end_with_fault("");
    return running->progress;
}

} // namespace

void watch_kernels(uint32_t seconds) {
    static char handler_stack[1 << 17];
    stack_t stack = {};
    stack.ss_sp = handler_stack;
    stack.ss_size = sizeof handler_stack;
    sigaltstack(&stack, nullptr);

    struct sigaction action = {};
    action.sa_handler = end_by_signal;
    action.sa_flags = SA_ONSTACK;
    const int signals[] = {SIGPROF, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (const int number : signals)
        sigaction(number, &action, nullptr);

    itimerval timer = {};
    timer.it_value.tv_sec = seconds;
    setitimer(ITIMER_PROF, &timer, nullptr);
    // An endless loop of transfers would otherwise queue them until the machine is full.
    const rlimit data = {MOST_DATA_BYTES, MOST_DATA_BYTES};
    setrlimit(RLIMIT_DATA, &data);
}

void run_cores(const kernel_launch *launches, uint32_t core_count, uint64_t seed) {
    coroutine_count = ROLE_COUNT * core_count;
    coroutines = new coroutine[coroutine_count];
    void **kernels = new void *[coroutine_count];
    for (uint32_t i = 0; i < coroutine_count; i++) {
        coroutine &kernel = coroutines[i];
        kernel.role = static_cast<enum role>(i % ROLE_COUNT);
        kernel.launch = launches[i];
        kernel.progress = PROGRESS_MADE;
        kernel.line = 0;
        getcontext(&kernel.context);
        kernel.context.uc_stack.ss_sp = kernel.stack;
        kernel.context.uc_stack.ss_size = sizeof kernel.stack;
        kernel.context.uc_link = &scheduler;
        makecontext(&kernel.context, enter_kernel, 0);
        kernels[i] = &kernel;
    }
    model_run(core, step, kernels, seed);
    running = nullptr;
    if (model_fault(core))
        end_with_fault("");
    coroutine_count = 0;
    delete[] kernels;
    delete[] coroutines;
}

void fail(const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    end_with_fault(message);
}

void yield(enum progress progress, int line, const char *subject) {
    running->progress = progress;
    running->subject = subject;
    running->line = line;
    swapcontext(&running->context, &scheduler);
}

uint32_t runtime_argument(int index) {
    const kernel_launch &launch = running->launch;
    if (static_cast<uint32_t>(index) >= launch.argument_count)
        fail("reads run-time argument %d, but is given only %u", index, launch.argument_count);
    return launch.arguments[index];
}

} // namespace metalium
