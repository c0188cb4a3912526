// Reads and writes the header of a .safetensors file: a 64-bit length, and a JSON object such as
// {"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}.
#include "formats/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/json.h"

enum { LENGTH_BYTES = 8, DATA_ALIGNMENT = 64, WORD_CAPACITY = 32 };

enum { SEEN_DTYPE = 1, SEEN_SHAPE = 2, SEEN_OFFSETS = 4, SEEN_ALL = 7 };

// The fields of a tensor that its stored_array has no place for.
typedef struct tensor_fields {
    char dtype[WORD_CAPACITY];
    uint64_t begin; // from the end of the header
    uint64_t end;
} tensor_fields;

static bool is_word(const char *string, size_t length, const char *word) {
    return length == strlen(word) && strcmp(string, word) == 0;
}

static void read_shape(cursor *text, stored_array *array) {
    array->rank = 0;
    cursor_expect(text, "[");
    for (size_t i = 0; json_next(text, i, "]"); i++)
        array_add_axis(array, cursor_whole_number(text));
}

static void read_offsets(cursor *text, tensor_fields *fields) {
    cursor_expect(text, "[");
    fields->begin = (uint64_t)cursor_whole_number(text);
    cursor_expect(text, ",");
    fields->end = (uint64_t)cursor_whole_number(text);
    if (fields->end < fields->begin)
        cursor_fail(text, "data_offsets in rising order");
    cursor_expect(text, "]");
}

static void read_fields(cursor *text, stored_array *array, tensor_fields *fields) {
    unsigned seen = 0;
    cursor_expect(text, "{");
    for (size_t i = 0; json_next(text, i, "}"); i++) {
        char name[WORD_CAPACITY];
        const size_t length = json_read_string(text, name, sizeof name);
        cursor_expect(text, ":");
        if (is_word(name, length, "dtype")) {
            seen |= SEEN_DTYPE;
            const size_t dtype_length = json_read_string(text, fields->dtype, sizeof fields->dtype);
            array->type = element_type_named(FORMAT_SAFETENSORS, fields->dtype, dtype_length);
        } else if (is_word(name, length, "shape")) {
            seen |= SEEN_SHAPE;
            read_shape(text, array);
        } else if (is_word(name, length, "data_offsets")) {
            seen |= SEEN_OFFSETS;
            read_offsets(text, fields);
        } else {
            json_skip_value(text);
        }
    }
    if (seen != SEEN_ALL)
        cursor_fail(text, "each of dtype, shape and data_offsets");
}

static bool is_readable(const stored_array *array, const tensor_fields *fields,
                        format_error *refusal) {
    if (!array->type)
        return format_fail(refusal,
                           "the tensor's type is %s; tilerow reads BF16, F16, F32, F64, F8_E4M3, "
                           "F8_E5M2, integers and BOOL",
                           fields->dtype);
    uint64_t bytes = 0;
    if (!array_measure(array, &bytes, refusal))
        return false;
    if (bytes != fields->end - fields->begin)
        return format_fail(refusal,
                           "the tensor's shape needs %" PRIu64 " bytes, but it has %" PRIu64, bytes,
                           fields->end - fields->begin);
    return true;
}

static bool read_tensor(cursor *text, uint64_t file_length, safetensors_entry *entry,
                        format_error *error) {
    tensor_fields fields = {0};
    entry->array = (stored_array){0};
    read_fields(text, &entry->array, &fields);
    if (!cursor_check(text, error) ||
        !format_require_length(file_length, text->end + fields.end, error))
        return false;
    entry->array.offset = text->end + fields.begin;
    entry->readable = is_readable(&entry->array, &fields, &entry->refusal);
    return true;
}

bool safetensors_parse(const file_head *head, safetensors_visitor visit, void *visitor,
                       format_error *error) {
    size_t length = 0;
    if (!format_header_length(head, 0, LENGTH_BYTES, SAFETENSORS_MAX_HEADER_BYTES, &length, error))
        return false;

    cursor text = {.bytes = head->bytes, .at = LENGTH_BYTES, .end = LENGTH_BYTES + length};
    safetensors_entry entry = {0};
    cursor_expect(&text, "{");
    for (size_t i = 0; json_next(&text, i, "}"); i++) {
        entry.key_length = json_read_string(&text, entry.key, sizeof entry.key);
        if (entry.key_length > SAFETENSORS_MAX_KEY_BYTES)
            return format_fail(error, "a key has %zu bytes, and the limit is %d", entry.key_length,
                               SAFETENSORS_MAX_KEY_BYTES);
        cursor_expect(&text, ":");
        if (is_word(entry.key, entry.key_length, SAFETENSORS_METADATA_KEY))
            json_skip_value(&text);
        else if (read_tensor(&text, head->file_length, &entry, error))
            visit(visitor, &entry);
        else
            return false;
    }
    cursor_expect_end(&text);
    return cursor_check(&text, error);
}

static size_t element_bytes(const tilerow_tensor *tensor) {
    return element_type_of((tilerow_dtype)tensor->dtype)->size;
}

static uint64_t data_bytes(const tilerow_tensor *tensor) {
    return (uint64_t)count_elements(tensor->rank, tensor->shape) * element_bytes(tensor);
}

uint64_t safetensors_data_offset(const tilerow_tensor *tensors, size_t count, size_t index) {
    const size_t own = element_bytes(&tensors[index]);
    uint64_t offset = 0;
    for (size_t i = 0; i < count; i++)
        if (element_bytes(&tensors[i]) > own || (element_bytes(&tensors[i]) == own && i < index))
            offset += data_bytes(&tensors[i]);
    return offset;
}

static void write_tensor(FILE *stream, const char *key, const tilerow_tensor *tensor,
                         uint64_t begin) {
    const element_type *type = element_type_of((tilerow_dtype)tensor->dtype);
    const uint64_t end = begin + data_bytes(tensor);
    json_write_string(stream, key);
    fprintf(stream, ": {\"dtype\": \"%s\", \"shape\": ", type->safetensors_name);
    json_write_integers(stream, tensor->shape, tensor->rank);
    fprintf(stream, ", \"data_offsets\": [%" PRIu64 ", %" PRIu64 "]}", begin, end);
}

char *safetensors_write_header(const tilerow_result_info *const *names,
                               const tilerow_tensor *tensors, size_t count, size_t *length) {
    char *header = NULL;
    FILE *stream = open_memstream(&header, length);
    if (!stream)
        return NULL;

    fprintf(stream, "%*s{", LENGTH_BYTES, "");
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : "", stream);
        write_tensor(stream, names[i]->name, &tensors[i],
                     safetensors_data_offset(tensors, count, i));
    }
    fputc('}', stream);
    fprintf(stream, "%*s", (int)(-ftell(stream) & (DATA_ALIGNMENT - 1)), "");

    const bool failed = ferror(stream);
    if (fclose(stream) != 0 || failed || !header) {
        free(header);
        return NULL;
    }
    const uint64_t json_length = *length - LENGTH_BYTES;
    memcpy(header, &json_length, LENGTH_BYTES);
    return header;
}
