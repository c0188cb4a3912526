// A warp runs as far as it can before the next one starts, and the warps' order changes from block
// to block. So a missing barrier shows as a wrong result.
#undef _FORTIFY_SOURCE // which takes a jump between stacks for an error
#include "warps.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/formats.h"

enum { WARP = 32, MOST_THREADS = 512, STACK_BYTES = 64 << 10 };

typedef void entry_function(const warps_host *host, const void *call);

typedef struct fiber {
    jmp_buf place;
    bool is_started;
    enum meeting kind;
    int distance;
    unsigned long long given;
    unsigned long long received;
} fiber;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fiber fibers[MOST_THREADS];
static fiber *running;
static jmp_buf scheduler;
static warps_host host;
static entry_function *entry;
static const void *parameter;

static void expect(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "the host's warps expected %s\n", what);
    abort();
}

void *warps_build(const char *source, const char *name) {
    // The loader knows a library by its path, so no two may have the same.
    static _Atomic int count;
    char folder[] = "/tmp/tilerow-warps-XXXXXX";
    char text[sizeof folder + 32];
    char library[sizeof folder + 32];
    expect(mkdtemp(folder), "a temporary folder");
    snprintf(text, sizeof text, "%s/kernel.cpp", folder);
    snprintf(library, sizeof library, "%s/%d.so", folder, count++);
    FILE *file = fopen(text, "w");
    expect(file, "to write the source");
    fprintf(file,
            "#include \"%s\"\n%s\nextern \"C\" void entry(const warps_host *given, const gpu_call "
            "*call) {\n    host = given;\n    %s(*call);\n}\n",
            CUDA_ON_HOST, source, name);
    expect(fclose(file) == 0, "to write the source");

    const char *words[] = {HOST_CXX,
                           "-Og",
                           "-fno-inline",
                           "-w",
                           "-ffp-contract=off",
                           "-fno-strict-aliasing",
                           "-fsanitize=alignment,bounds",
                           "-fsanitize-undefined-trap-on-error",
                           "-fno-exceptions",
                           "-fPIC",
                           "-shared",
                           "-nostdlib",
                           text,
                           "-o",
                           library,
                           "-lm",
                           NULL};
    pid_t child = 0;
    int status = 1;
    expect(posix_spawn(&child, words[0], NULL, NULL, (char **)(uintptr_t)words, environ) == 0 &&
               waitpid(child, &status, 0) == child && status == 0,
           "the kernel to compile");
    void *loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    unlink(library);
    unlink(text);
    rmdir(folder);
    expect(loaded, "the kernel to load");
    return dlsym(loaded, "entry");
}

static unsigned long long meet(enum meeting kind, int distance, unsigned long long value) {
    running->kind = kind;
    running->distance = distance;
    running->given = value;
    if (_setjmp(running->place) == 0)
        _longjmp(scheduler, 1);
    return running->received;
}

static void live(void) {
    for (;;) {
        entry(&host, parameter);
        meet(MEET_END, 0, 0);
    }
}

// swapcontext makes a system call each time, so a context serves only to reach a new stack.
static void start(void) {
    static char stacks[MOST_THREADS][STACK_BYTES];
    static ucontext_t context;
    running->is_started = true;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[running - fibers], .ss_size = STACK_BYTES};
    makecontext(&context, live, 0);
    setcontext(&context);
}

static void resume(unsigned thread) {
    running = &fibers[thread];
    host.thread = (triple){thread % host.block_size.x, thread / host.block_size.x, 0};
    if (_setjmp(scheduler) != 0)
        return;
    if (running->is_started)
        _longjmp(running->place, 1);
    start();
}

// Up to the block's next barrier, or to the end.
static enum meeting run_warp(unsigned first) {
    fiber *lanes = &fibers[first];
    do {
        unsigned long long any = 0;
        for (unsigned lane = 0; lane < WARP; lane++) {
            resume(first + lane);
            expect(lanes[lane].kind == lanes->kind && lanes[lane].distance == lanes->distance,
                   "all the threads of a warp to meet at the same call");
            any |= lanes[lane].given;
        }
        for (int lane = 0; lane < WARP; lane++)
            lanes[lane].received =
                lanes->kind == MEET_SHUFFLE ? lanes[lane ^ lanes->distance].given : any;
    } while (lanes->kind != MEET_BLOCK && lanes->kind != MEET_END);
    return lanes->kind;
}

static void run_block(unsigned warps, bool backwards) {
    unsigned ended = 0;
    while (ended == 0)
        for (unsigned i = 0; i < warps; i++)
            ended += run_warp((backwards ? warps - 1 - i : i) * WARP) == MEET_END;
    expect(ended == warps, "all the warps of a block to reach each barrier");
}

void warps_run(void *kernel, const void *call, unsigned blocks, unsigned block_x,
               unsigned block_y) {
    expect(block_x * block_y <= MOST_THREADS, "a smaller block");
    pthread_mutex_lock(&lock);
    memcpy(&entry, &kernel, sizeof entry);
    parameter = call;
    host = (warps_host){.block_size = {block_x, block_y, 1},
                        .grid_size = {blocks, 1, 1},
                        .meet = meet,
                        .widen_f16 = f32_from_f16,
                        .narrow_to_f16 = f16_from_f32};
    for (; host.block.x < blocks; host.block.x++)
        run_block(block_x * block_y / WARP, host.block.x % 2);
    pthread_mutex_unlock(&lock);
}
