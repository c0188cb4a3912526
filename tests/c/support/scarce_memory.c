#include "scarce_memory.h"

#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool refusing;
static atomic_bool refusing_for_good;
static atomic_long grants_left;
static atomic_long live;

void refuse_request(long granted, bool for_good) {
    grants_left = granted;
    refusing_for_good = for_good;
    refusing = true;
}

bool stop_refusing(void) {
    refusing = false;
    return grants_left < 0;
}

long live_blocks(void) {
    return live;
}

static bool is_refused(void) {
    const long left = refusing ? grants_left-- : 1;
    if (left > 0 || (left < 0 && !refusing_for_good))
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *block) {
    live += block != NULL;
    return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(aligned_alloc) __real_aligned_alloc, __wrap_aligned_alloc;
__typeof__(strdup) __real_strdup, __wrap_strdup;
__typeof__(free) __real_free, __wrap_free;
__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
__typeof__(posix_spawn) __real_posix_spawn, __wrap_posix_spawn;

void *__wrap_malloc(size_t size) {
    return is_refused() ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (!block)
        return __wrap_malloc(size);
    return is_refused() ? NULL : __real_realloc(block, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return is_refused() ? NULL : __real_aligned_alloc(alignment, size);
}

char *__wrap_strdup(const char *text) {
    return is_refused() ? NULL : counted(__real_strdup(text));
}

void __wrap_free(void *block) {
    live -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument) {
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, body, argument);
}

int __wrap_posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const words[],
                       char *const environment[]) {
    return is_refused() ? ENOMEM
                        : __real_posix_spawn(child, path, actions, attributes, words, environment);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
