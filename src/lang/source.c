#include "lang/source.h"

#include "base/text.h"
#include "graph/limits.h"

#include <stdio.h>
#include <string.h>

// The bytes of a long line that an error shows on each side of its caret.
enum { CONTEXT_BYTES = 100 };

static bool starts_with(const char *text, size_t length, const char *prefix) {
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

struct source *source_create(struct arena *arena, const char *file_name, const char *text,
                             size_t length) {
    if (length > MAX_TEXT_BYTES)
        arena_fail(arena, TILEROW_ERROR_SOURCE,
                   "%s: error: the text has %zu bytes, and the limit is %d", file_name, length,
                   MAX_TEXT_BYTES);
    if (starts_with(text, length, "\xff\xfe") || starts_with(text, length, "\xfe\xff"))
        arena_fail(arena, TILEROW_ERROR_SOURCE, "%s: error: the text is UTF-16; save it as UTF-8",
                   file_name);
    if (memchr(text, '\0', length))
        arena_fail(arena, TILEROW_ERROR_SOURCE,
                   "%s: error: this holds a NUL byte, so it is not op text in UTF-8", file_name);

    char *clean = arena_allocate(arena, length + 2, 1);
    size_t size = 0;
    for (size_t i = starts_with(text, length, "\xef\xbb\xbf") ? 3 : 0; i < length; i++) {
        if (text[i] != '\r')
            clean[size++] = text[i];
        else if (i + 1 == length || text[i + 1] != '\n')
            clean[size++] = '\n';
    }
    if (size == 0 || clean[size - 1] != '\n')
        clean[size] = '\n';

    struct source *source = ARENA_NEW(arena, struct source, 1);
    *source = (struct source){.arena = arena, .file_name = file_name, .text = clean};
    return source;
}

struct span span_join(struct span first, struct span last) {
    return (struct span){first.start, (int)(last.start - first.start) + last.length};
}

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

// The line around `at`, and under it the caret. Tabs stay tabs in both, so that the two line up.
static const char *quote_line(struct arena *arena, const char *line, const char *at, int length) {
    const char *from = at - line > CONTEXT_BYTES ? at - CONTEXT_BYTES : line;
    size_t after = strcspn(at, "\n");
    const char *to = at + (after > CONTEXT_BYTES ? CONTEXT_BYTES : after);
    while (from < at && !starts_character(*from))
        from++;
    while (to > at && !starts_character(*to))
        to--;

    struct text quote = {.arena = arena};
    for (const char *byte = from; byte < to; byte++) {
        bool is_control = (unsigned char)*byte < ' ' && *byte != '\t';
        text_append(&quote, is_control ? "?" : byte, 1);
    }
    text_append(&quote, "\n", 1);
    for (const char *byte = from; byte < at; byte++)
        if (starts_character(*byte))
            text_append(&quote, *byte == '\t' ? "\t" : " ", 1);
    text_append(&quote, "^", 1);
    for (int i = 1; i < length && at + i < to; i++)
        if (starts_character(at[i]))
            text_append(&quote, "~", 1);
    return quote.data;
}

const char *source_message(const struct source *source, struct span span, const char *severity,
                           const char *message) {
    // The end of the text is shown as the end of its last line.
    const char *at = *span.start ? span.start : span.start - 1;
    const char *line = source->text;
    int line_number = 1;
    int column = 1;
    for (const char *byte = source->text; byte < at; byte++) {
        column += starts_character(*byte);
        if (*byte == '\n') {
            line = byte + 1;
            line_number++;
            column = 1;
        }
    }
    return arena_print(source->arena, "%.500s:%d:%d: %s: %s\n%s", source->file_name, line_number,
                       column, severity, message, quote_line(source->arena, line, at, span.length));
}

void source_error(const struct source *source, struct span span, const char *format, ...) {
    char message[MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    arena_fail(source->arena, TILEROW_ERROR_SOURCE, "%s",
               source_message(source, span, "error", message));
}
