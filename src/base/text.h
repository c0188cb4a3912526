// A growing string in an arena, with indentation for printing code.
#ifndef TILEROW_BASE_TEXT_H
#define TILEROW_BASE_TEXT_H

#include "base/arena.h"

// Starts as {.arena = arena}.
struct text {
    struct arena *arena;
    char *data;
    size_t length;
    size_t capacity;
    int depth;
};

void text_append(struct text *text, const char *start, size_t length);
void text_print(struct text *text, const char *format, ...) PRINTF_LIKE(2);

// Prints an item of a list, after `separator` unless the text is empty.
void text_item(struct text *text, const char *separator, const char *format, ...) PRINTF_LIKE(3);

// Prints one indented line of C. A '}' at its start and a '{' at its end change the depth.
void text_line(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_blank_line(struct text *text);

const char *text_string(const struct text *text);

const char *arena_print(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

// The shortest decimal that reads back as `value`, in any locale; or "inf", "-inf", "nan".
const char *number_to_string(struct arena *arena, double value);

// A safe C name from a user's name: lower case, short, and with no leading underscore.
const char *safe_identifier(struct arena *arena, const char *name);

// Puts parts[0] in place of $0, and so on.
const char *fill_pattern(struct arena *arena, const char *pattern, const char *const *parts);

#endif
