// Op text, and errors that point into it.
#ifndef TILEROW_LANG_SOURCE_H
#define TILEROW_LANG_SOURCE_H

#include "graph/graph.h"

struct source {
    struct arena *arena;
    const char *file_name;
    const char *text; // no BOM, no NUL inside, and every line ends in '\n'
    bool built_in;
    bool is_derived; // it is a gradient that the compiler has written
};

struct source *source_create(struct arena *arena, const char *file_name, const char *text,
                             size_t length);

// From the start of `first` to the end of `last`.
struct span span_join(struct span first, struct span last);

// The file, line and column, the message, the line's text, and a caret under the span.
const char *source_message(const struct source *source, struct span span, const char *severity,
                           const char *message);

// Fails with such a message.
_Noreturn void source_error(const struct source *source, struct span span, const char *format, ...)
    PRINTF_LIKE(3);

#endif
