// A map from names to small numbers, which can also find the name nearest to a misspelt one.
#ifndef TILEROW_BASE_NAME_TABLE_H
#define TILEROW_BASE_NAME_TABLE_H

#include "base/arena.h"

enum { NAME_NOT_FOUND = -1 };

// Starts as {.arena = arena}. Names are not copied.
struct name_table {
    struct arena *arena;
    struct name_entry *entries;
    size_t capacity;
    size_t count;
};

int name_table_find(const struct name_table *table, const char *name);
void name_table_set(struct name_table *table, const char *name, int value);

// Adds `name`, with as many underscores after it as make it a new one, and gives that.
const char *name_table_take(struct name_table *table, const char *name);

// "; did you mean 'rsqrt'?" if one of the table's names is close to `name`, else "".
const char *name_table_suggest(const struct name_table *table, const char *name);

#endif
