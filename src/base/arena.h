// Memory for one compilation, and the one way out of a compilation that fails.
//
// Compiler code runs under arena_run and owns nothing but arena memory. So an error, a failed
// allocation included, can jump straight back there, and no caller in between has to check for it.
#ifndef TILEROW_BASE_ARENA_H
#define TILEROW_BASE_ARENA_H

#include "base/error.h"

#include <setjmp.h>
#include <stdbool.h>

// Starts as {0}.
struct arena {
    struct arena_block *newest;
    jmp_buf *way_out;
    tilerow_status status;
};

typedef void arena_work(struct arena *arena, void *argument);

// Calls `work` in the default floating-point mode, and returns the status that it failed with.
tilerow_status arena_run(struct arena *arena, arena_work *work, void *argument);
_Noreturn void arena_fail(struct arena *arena, tilerow_status status, const char *format, ...)
    PRINTF_LIKE(3);
void arena_free(struct arena *arena);
// Frees the blocks that are newer than `kept`, an earlier value of `newest`. Nothing that was
// allocated since then may be used again.
void arena_free_after(struct arena *arena, const struct arena_block *kept);

// Zeroed memory; never NULL.
void *arena_allocate(struct arena *arena, size_t count, size_t size);
char *arena_copy_string(struct arena *arena, const char *start, size_t length);

// Makes room for one more item in an array that has only ever grown this way.
void *arena_grow(struct arena *arena, void *items, int count, size_t size);

#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, (size_t)(count), sizeof(type)))
#define ARENA_APPEND(arena, items, count, item) \
    ((items) = arena_grow(arena, items, count, sizeof(item)), (items)[count] = (item), (count)++)

#endif
