// Allocation that cannot fail: with no memory left, the command says so and exits with status 1.
#ifndef TILEROW_CLI_ALLOCATE_H
#define TILEROW_CLI_ALLOCATE_H

#include <stddef.h>

// Returns `memory` unless it is NULL.
__attribute__((returns_nonnull)) void *require_memory(void *memory);

// Zeroed, and never NULL, even for no elements.
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

__attribute__((returns_nonnull, format(printf, 1, 2))) char *allocate_text(const char *format, ...);

// The machine's, in bytes.
double installed_memory(void);

#endif
