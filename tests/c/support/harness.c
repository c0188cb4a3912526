// Runs tests, counts their checks, and releases what they used.
#include "harness.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_FAILURES_SHOWN = 20, // of one test
    MOST_CLEANUPS = 4096,
    CHILD_DEADLINE_SECONDS = 300, // only so that a deadlock ends
    ALL_SKIPPED = 77
};

static atomic_long checks_passed;
static atomic_long checks_failed;
static int tests_passed;
static int tests_failed;
static int tests_skipped;
static const char *test_name = "";
static char case_name[256];

static struct {
    void (*release)(void *resource);
    void *resource;
} cleanups[MOST_CLEANUPS];
static size_t cleanup_count;

// ---- Cleanup

void defer(void (*release)(void *resource), void *resource) {
    REQUIRE(cleanup_count < MOST_CLEANUPS);
    cleanups[cleanup_count].release = release;
    cleanups[cleanup_count].resource = resource;
    cleanup_count++;
}

size_t open_scope(void) {
    return cleanup_count;
}

void close_scope(size_t scope) {
    while (cleanup_count > scope) {
        cleanup_count--;
        cleanups[cleanup_count].release(cleanups[cleanup_count].resource);
    }
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    REQUIRE(memory != NULL);
    defer(free, memory);
    return memory;
}

char *format_text(const char *format, ...) {
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    REQUIRE(length >= 0);
    defer(free, text);
    return text;
}

// ---- Checks

void name_case(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(case_name, sizeof case_name, format, values);
    va_end(values);
}

void give_up(const char *file, int line, const char *what) {
    printf("%s:%d: %s cannot go on without %s\n", file, line, test_name, what);
    printf("    the library's last error: %s\n", tilerow_last_error());
    _exit(EXIT_FAILURE);
}

bool check_passed(void) {
    checks_passed++;
    return true;
}

bool check_failed(const char *file, int line, const char *format, ...) {
    if (checks_failed++ >= MOST_FAILURES_SHOWN)
        return false;
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    printf("%s:%d: %s%s%s\n", file, line, case_name, case_name[0] ? ": " : "", message);
    return false;
}

bool check_equal(const char *file, int line, const char *what, int64_t got, int64_t want) {
    if (got == want)
        return check_passed();
    return check_failed(file, line, "%s is %lld, not %lld", what, (long long)got, (long long)want);
}

bool check_text(const char *file, int line, const char *got, const char *want) {
    if (got && strcmp(got, want) == 0)
        return check_passed();
    return check_failed(file, line, "got \"%s\", not \"%s\"", got ? got : "(NULL)", want);
}

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

bool has_word(const char *text, const char *word) {
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
            return true;
    return false;
}

bool check_status(const char *file, int line, tilerow_status got, tilerow_status want,
                  const char *word) {
    const char *message = got == TILEROW_OK ? "" : tilerow_last_error();
    if (got != want)
        return check_failed(file, line, "status %d, not %d: \"%s\"", (int)got, (int)want, message);
    if (word && !has_word(message, word))
        return check_failed(file, line, "\"%s\" does not name '%s'", message, word);
    return check_passed();
}

static void reset_checks(void) {
    checks_passed = 0;
    checks_failed = 0;
}

static bool checks_held(void) {
    return checks_passed > 0 && checks_failed == 0;
}

// ---- Child processes

// libc holds malloc's locks across a fork. The allocator of clang 14's sanitizers does not, so a
// lock that another thread had, even one that was only starting, stays taken in the child.
bool can_fork_among_threads(void) {
#if defined(TESTS_ARE_SANITIZED)
    skip("fork", "a sanitizer's allocator can stay locked in the child of a threaded process");
    return false;
#elif defined(TESTS_ARE_EMULATED)
    skip("fork", "the locks and threads in question would be the emulator's");
    return false;
#else
    return true;
#endif
}

int start_child(void (*body)(const void *argument), const void *argument) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child > 0)
        return child;
    alarm(CHILD_DEADLINE_SECONDS);
    size_t scope = open_scope();
    reset_checks();
    body(argument);
    close_scope(scope);
    _exit(checks_held() ? EXIT_SUCCESS : EXIT_FAILURE);
}

void finish_child(int child) {
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        check_failed(__FILE__, __LINE__, "a child process died: %s", strsignal(WTERMSIG(status)));
    else
        CHECK_THAT(WEXITSTATUS(status) == EXIT_SUCCESS, "a child process failed");
}

void run_in_child(void (*body)(const void *argument), const void *argument) {
    finish_child(start_child(body, argument));
}

// ---- Tests

void skip(const char *part, const char *reason) {
    printf("skip %s [%s]: %s\n", test_name, part, reason);
    tests_skipped++;
}

static void free_context(void *context) {
    tilerow_context_free(context);
}

tilerow_context *context_or_skip(tilerow_isa isa) {
    tilerow_context *context = NULL;
    REQUIRE(tilerow_context_create(&context) == TILEROW_OK);
    defer(free_context, context);
    tilerow_status status = tilerow_context_set_isa(context, isa);
    if (status == TILEROW_ERROR_UNSUPPORTED) {
        skip(tilerow_isa_name(isa), "this CPU lacks it");
        return NULL;
    }
    REQUIRE(status == TILEROW_OK);
    return context;
}

tilerow_context *context_if_chosen(tilerow_isa isa) {
    const char *chosen = getenv("TILEROW_TEST_ISAS");
    tilerow_context *context = context_or_skip(isa);
    if (!context || !chosen || has_word(chosen, tilerow_isa_name(isa)))
        return context;
    skip(tilerow_isa_name(isa), "TILEROW_TEST_ISAS leaves it out");
    return NULL;
}

bool skip_if_brief(const char *part) {
    const char *setting = getenv("TILEROW_TEST_BRIEF");
    if (!setting || !setting[0])
        return false;
    skip(part, "TILEROW_TEST_BRIEF leaves it out");
    return true;
}

// `isa` matters only to a test that runs on each instruction set.
static void run_once(const test *current, tilerow_isa isa) {
    int skipped_before = tests_skipped;
    const char *label = current->name;
    case_name[0] = '\0';
    reset_checks();
    if (current->run) {
        current->run();
    } else {
        label = format_text("%s [%s]", current->name, tilerow_isa_name(isa));
        tilerow_context *context = context_if_chosen(isa);
        if (context)
            current->run_on_isa(context);
    }
    if (checks_held()) {
        printf("ok   %s\n", label);
        tests_passed++;
    } else if (checks_failed > 0 || tests_skipped == skipped_before) {
        long failed = checks_failed;
        printf("FAIL %s: %ld of %ld checks failed\n", label, failed, failed + checks_passed);
        tests_failed++;
    }
    close_scope(0);
}

// Names the case that touched a guard page or trapped. The handler then resets, and the fault
// recurs.
static void report_crash(int signal_number) {
    (void)signal_number;
    const char *parts[] = {"CRASH in ", test_name, ": ", case_name, "\n"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (write(STDOUT_FILENO, parts[i], strlen(parts[i])) < 0)
            return;
}

// A sanitizer's own handler, which prints the stack, is left in place.
static void catch_crash(int signal_number) {
    struct sigaction action;
    REQUIRE(sigaction(signal_number, NULL, &action) == 0);
    if (action.sa_handler != SIG_DFL)
        return;
    action.sa_handler = report_crash;
    action.sa_flags = (int)SA_RESETHAND;
    REQUIRE(sigaction(signal_number, &action, NULL) == 0);
}

int run_tests(const test *tests, size_t count, int argc, char **argv) {
    // Whole lines leave at once, so that neither a crash loses them nor a fork repeats them.
    setvbuf(stdout, NULL, _IOLBF, 0);
    catch_crash(SIGSEGV);
    catch_crash(SIGBUS);
    catch_crash(SIGFPE);
    for (const test *current = tests; current < tests + count; current++) {
        if (argc > 1 && !strstr(current->name, argv[1]))
            continue;
        test_name = current->name;
        if (current->run)
            run_once(current, TILEROW_ISA_AUTO);
        else
            for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++)
                run_once(current, isa);
    }
    printf("%d passed, %d failed, %d skipped\n", tests_passed, tests_failed, tests_skipped);
    if (tests_failed > 0 || tests_passed + tests_skipped == 0)
        return EXIT_FAILURE;
    return tests_passed > 0 ? EXIT_SUCCESS : ALL_SKIPPED;
}
