// The grammar of JSON (RFC 8259).
#include "formats/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

typedef struct decoded_string {
    char *bytes;
    size_t capacity;
    size_t length;
} decoded_string;

bool json_next(cursor *text, size_t index, const char *close) {
    if (cursor_accept(text, close))
        return false;
    if (index > 0)
        cursor_expect(text, ",");
    return !text->expected;
}

static void append_byte(decoded_string *string, uint32_t byte) {
    if (string->length + 1 < string->capacity) {
        string->bytes[string->length] = (char)byte;
        string->bytes[string->length + 1] = '\0';
    }
    string->length++;
}

static void append_utf8(decoded_string *string, uint32_t code) {
    static const uint32_t lead_marks[] = {0x00, 0xC0, 0xE0, 0xF0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    append_byte(string, lead_marks[trailing] | code >> (6 * trailing));
    while (trailing-- > 0)
        append_byte(string, 0x80 | (code >> (6 * trailing) & 0x3F));
}

static uint32_t read_code_unit(cursor *text) {
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        const int digit = cursor_take(text);
        if (!isxdigit(digit)) {
            cursor_fail(text, "four hexadecimal digits");
            return 0;
        }
        unit = unit * 16 + (uint32_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return unit;
}

static uint32_t read_code_point(cursor *text) {
    const uint32_t high = read_code_unit(text);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    if (high < 0xDC00 && cursor_take(text) == '\\' && cursor_take(text) == 'u') {
        const uint32_t low = read_code_unit(text);
        if (low >= 0xDC00 && low <= 0xDFFF)
            return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    }
    cursor_fail(text, "a surrogate pair");
    return 0;
}

static uint32_t read_escape(cursor *text) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const int letter = cursor_take(text);
    if (letter == 'u')
        return read_code_point(text);
    const char *found = letter > 0 ? strchr(letters, letter) : NULL;
    if (found)
        return (uint32_t)meanings[found - letters];
    cursor_fail(text, "an escape sequence");
    return 0;
}

size_t json_read_string(cursor *text, char *decoded, size_t capacity) {
    decoded_string string = {decoded, capacity, 0};
    if (capacity > 0)
        decoded[0] = '\0';
    if (!cursor_accept(text, "\""))
        cursor_fail(text, "a string");
    for (int byte = cursor_take(text); byte != '"'; byte = cursor_take(text)) {
        if (byte < ' ') {
            cursor_fail(text, "the end of a string");
            break;
        }
        if (byte == '\\')
            append_utf8(&string, read_escape(text));
        else
            append_byte(&string, (uint32_t)byte);
    }
    return string.length;
}

static bool skip_one_of(cursor *text, const char *choices) {
    const int next = cursor_peek(text);
    if (next <= 0 || !strchr(choices, next))
        return false;
    text->at++;
    return true;
}

static void skip_digits(cursor *text) {
    if (!isdigit(cursor_peek(text)))
        cursor_fail(text, "a value");
    while (isdigit(cursor_peek(text)))
        text->at++;
}

static void skip_number(cursor *text) {
    skip_one_of(text, "-");
    skip_digits(text);
    if (skip_one_of(text, "."))
        skip_digits(text);
    if (skip_one_of(text, "eE")) {
        skip_one_of(text, "+-");
        skip_digits(text);
    }
}

static void skip_nested_value(cursor *text, int depth) {
    if (depth > JSON_MAX_DEPTH) {
        cursor_fail(text, "at most 64 levels of nesting");
    } else if (cursor_accept(text, "{")) {
        for (size_t i = 0; json_next(text, i, "}"); i++) {
            json_read_string(text, NULL, 0);
            cursor_expect(text, ":");
            skip_nested_value(text, depth + 1);
        }
    } else if (cursor_accept(text, "[")) {
        for (size_t i = 0; json_next(text, i, "]"); i++)
            skip_nested_value(text, depth + 1);
    } else if (cursor_peek_token(text) == '"') {
        json_read_string(text, NULL, 0);
    } else if (!cursor_accept(text, "true") && !cursor_accept(text, "false") &&
               !cursor_accept(text, "null")) {
        skip_number(text);
    }
}

void json_skip_value(cursor *text) {
    skip_nested_value(text, 1);
}

void json_write_string(FILE *stream, const char *string) {
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\')
            fprintf(stream, "\\u%04x", *at);
        else
            fputc(*at, stream);
    }
    fputc('"', stream);
}

void json_write_integers(FILE *stream, const int64_t *values, int count) {
    fputc('[', stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%" PRId64, i > 0 ? ", " : "", values[i]);
    fputc(']', stream);
}
