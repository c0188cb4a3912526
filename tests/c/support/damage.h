// Finds calls in a tile program, and breaks them.
#ifndef TILEROW_TESTS_SUPPORT_DAMAGE_H
#define TILEROW_TESTS_SUPPORT_DAMAGE_H

#include "support/calls.h"

#undef PRINTF_LIKE
#include "tensix/program/program.h"

// The kernel's first call whose C++ holds `text`, after the first that holds `after` if that is not
// NULL.
struct instruction *find_call(struct program *program, enum role role, const char *after,
                              const char *text);

// These two take memory from the program of the last search.
void drop(struct instruction *call);
void replace(struct instruction *call, const struct instruction *calls, size_t count);

#endif
