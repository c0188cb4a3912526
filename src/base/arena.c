#include "base/arena.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

// AddressSanitizer sees only whole blocks, unless it is told where each allocation ends.
#if defined(__has_feature)
#define CLANG_HAS(feature) __has_feature(feature)
#else
#define CLANG_HAS(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || CLANG_HAS(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 32 };
#else
#define ASAN_POISON_MEMORY_REGION(start, length) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, length) ((void)0)
enum { GAP_BYTES = 0 };
#endif

enum { BLOCK_BYTES = 16384, FIRST_CAPACITY = 4 };

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    max_align_t memory[];
};

tilerow_status arena_run(struct arena *arena, arena_work *work, void *argument) {
    jmp_buf way_out;
    jmp_buf *const outer = arena->way_out;
    // The whole environment, since on x86 strtod and printf round as the x87 unit is set to.
    fenv_t callers_mode;
    fegetenv(&callers_mode);
    fesetenv(FE_DFL_ENV);
    arena->way_out = &way_out;
    arena->status = TILEROW_OK;
    if (setjmp(way_out) == 0)
        work(arena, argument);
    arena->way_out = outer;
    fesetenv(&callers_mode);
    return arena->status;
}

void arena_fail(struct arena *arena, tilerow_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    arena->status = fail_with_list(status, format, arguments);
    va_end(arguments);
    longjmp(*arena->way_out, 1);
}

void arena_free(struct arena *arena) {
    arena_free_after(arena, NULL);
}

void arena_free_after(struct arena *arena, const struct arena_block *kept) {
    while (arena->newest != kept) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        arena_fail(arena, TILEROW_ERROR_MEMORY, "out of memory");
    const size_t room = bytes + -bytes % _Alignof(max_align_t) + GAP_BYTES;

    struct arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < room) {
        size_t capacity = room > BLOCK_BYTES ? room : BLOCK_BYTES;
        block = malloc(sizeof *block + capacity);
        if (!block)
            arena_fail(arena, TILEROW_ERROR_MEMORY, "out of memory");
        *block = (struct arena_block){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
        ASAN_POISON_MEMORY_REGION(block->memory, capacity);
    }
    char *memory = (char *)block->memory + block->used;
    block->used += room;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memset(memory, 0, bytes);
}

char *arena_copy_string(struct arena *arena, const char *start, size_t length) {
    return memcpy(arena_allocate(arena, length + 1, 1), start, length);
}

void *arena_grow(struct arena *arena, void *items, int count, size_t size) {
    if (count == 0)
        return arena_allocate(arena, FIRST_CAPACITY, size);
    // The capacity doubles, so the array is full exactly when its count is a power of two.
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;
    return memcpy(arena_allocate(arena, 2 * (size_t)count, size), items, (size_t)count * size);
}
