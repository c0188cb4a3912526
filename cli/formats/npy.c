// Reads and writes the header of a .npy file: a magic string, a version, a length, and a Python
// dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#include "formats/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "formats/cursor.h"

enum { VERSION_OFFSET = 6, LENGTH_OFFSET = 8 };

enum { SEEN_DESCR = 1, SEEN_FORTRAN_ORDER = 2, SEEN_SHAPE = 4, SEEN_ALL = 7 };

typedef struct quoted {
    const char *start;
    size_t length;
} quoted;

static quoted read_quoted(cursor *text) {
    const int quote = cursor_peek_token(text);
    if (quote != '\'' && quote != '"')
        cursor_fail(text, "a string");
    cursor_take(text);
    quoted string = {(const char *)text->bytes + text->at, 0};
    while (cursor_peek(text) >= 0 && cursor_peek(text) != quote) {
        text->at++;
        string.length++;
    }
    if (cursor_take(text) < 0)
        cursor_fail(text, "the end of a string");
    return string;
}

static bool quoted_is(quoted string, const char *word) {
    return string.length == strlen(word) && memcmp(string.start, word, string.length) == 0;
}

static const char *describe_unsupported(quoted name) {
    // What NumPy writes for ml_dtypes' arrays. It cannot read either back as fp8.
    if (quoted_is(name, "V1") || quoted_is(name, "f1"))
        return "raw bytes (save fp8 as .safetensors)";
    switch (name.length > 0 ? name.start[0] : '\0') {
    case 'c':
        return "complex numbers";
    case 'O':
        return "Python objects";
    case 'S':
    case 'U':
        return "strings";
    case 'M':
    case 'm':
        return "dates or times";
    case 'V':
        return quoted_is(name, "V2") ? "raw bytes (save bf16 as .safetensors)" : "raw bytes";
    default:
        return quoted_is(name, "f12") || quoted_is(name, "f16") ? "long doubles"
                                                                : "an unknown type";
    }
}

static bool refuse_type(const char *description, format_error *error) {
    return format_fail(error,
                       "the array holds %s; tilerow reads float16, float32, float64, integers "
                       "and booleans",
                       description);
}

static bool read_type(cursor *text, stored_array *array, format_error *error) {
    static const char byte_orders[] = {'<', '>', '|', '='};
    if (cursor_peek_token(text) == '[')
        return refuse_type("structured records", error);
    quoted name = read_quoted(text);
    if (name.length > 0 && memchr(byte_orders, name.start[0], sizeof byte_orders)) {
        array->big_endian = name.start[0] == '>';
        name.start++;
        name.length--;
    }
    if (!cursor_check(text, error))
        return false;
    array->type = element_type_named(FORMAT_NPY, name.start, name.length);
    return array->type || refuse_type(describe_unsupported(name), error);
}

static bool read_boolean(cursor *text) {
    if (cursor_accept(text, "True"))
        return true;
    if (!cursor_accept(text, "False"))
        cursor_fail(text, "True or False");
    return false;
}

static void read_shape(cursor *text, stored_array *array) {
    array->rank = 0;
    cursor_expect(text, "(");
    while (cursor_peek_token(text) != ')') {
        array_add_axis(array, cursor_whole_number(text));
        cursor_accept(text, "L"); // as Python 2 wrote its long integers
        if (!cursor_accept(text, ","))
            break;
    }
    cursor_expect(text, ")");
}

static bool read_dictionary(cursor *text, stored_array *array, format_error *error) {
    unsigned seen = 0;
    cursor_expect(text, "{");
    while (cursor_peek_token(text) != '}') {
        const quoted key = read_quoted(text);
        cursor_expect(text, ":");
        if (quoted_is(key, "descr")) {
            seen |= SEEN_DESCR;
            if (!read_type(text, array, error))
                return false;
        } else if (quoted_is(key, "fortran_order")) {
            seen |= SEEN_FORTRAN_ORDER;
            array->fortran_order = read_boolean(text);
        } else if (quoted_is(key, "shape")) {
            seen |= SEEN_SHAPE;
            read_shape(text, array);
        } else {
            cursor_fail(text, "no keys but 'descr', 'fortran_order' and 'shape'");
        }
        if (!cursor_accept(text, ","))
            break;
    }
    cursor_expect(text, "}");
    if (seen != SEEN_ALL)
        cursor_fail(text, "each of 'descr', 'fortran_order' and 'shape'");
    cursor_expect_end(text);
    return cursor_check(text, error);
}

bool npy_parse(const file_head *head, stored_array *array, format_error *error) {
    if (!format_require_length(head->length, LENGTH_OFFSET, error))
        return false;
    const int major = head->bytes[VERSION_OFFSET];
    const int minor = head->bytes[VERSION_OFFSET + 1];
    if (major < 1 || major > 3 || minor != 0)
        return format_fail(error, "this is .npy version %d.%d; tilerow reads 1.0, 2.0 and 3.0",
                           major, minor);

    const size_t length_size = major == 1 ? 2 : 4;
    size_t length = 0;
    if (!format_header_length(head, LENGTH_OFFSET, length_size, NPY_MAX_HEADER_BYTES, &length,
                              error))
        return false;

    const size_t start = LENGTH_OFFSET + length_size;
    cursor text = {.bytes = head->bytes, .at = start, .end = start + length};
    *array = (stored_array){.offset = text.end};
    uint64_t bytes = 0;
    return read_dictionary(&text, array, error) && array_measure(array, &bytes, error) &&
           format_require_length(head->file_length, array->offset + bytes, error);
}

void npy_write_header(const tilerow_tensor *tensor, char header[NPY_WRITTEN_HEADER_BYTES]) {
    enum { SIZE = NPY_WRITTEN_HEADER_BYTES, START = LENGTH_OFFSET + 2, LENGTH = SIZE - START };
    static const unsigned char preamble[START] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, LENGTH, 0};
    memcpy(header, preamble, START);

    const element_type *type = element_type_of((tilerow_dtype)tensor->dtype);
    size_t at = START;
    at += (size_t)snprintf(header + at, SIZE - at,
                           "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                           type->size == 1 ? '|' : '<', type->npy_name);
    for (int axis = 0; axis < tensor->rank; axis++)
        at += (size_t)snprintf(header + at, SIZE - at, "%" PRId64 ", ", tensor->shape[axis]);
    at += (size_t)snprintf(header + at, SIZE - at, "), }");
    memset(header + at, ' ', SIZE - at);
    header[SIZE - 1] = '\n';
}
