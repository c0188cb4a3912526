// An array file is either refused with a reason, or describes arrays that lie within it.
// FUZZED_FORMAT is the format to parse.
#include "fuzz.h"

#include "formats/npy.h"
#include "formats/safetensors.h"

#include <string.h>

static const file_format format = FUZZED_FORMAT;

static void decode(const file_head *head, const stored_array *array) {
    EXPECT(array->rank >= 0 && array->rank <= TILEROW_MAX_RANK);
    const uint64_t count = (uint64_t)count_elements(array->rank, array->shape);
    EXPECT(array->offset <= head->file_length);
    EXPECT(count <= (head->file_length - array->offset) / array->type->size);
    if (count == 0 || head->file_length > head->length)
        return;
    const size_t size = array->type->size;
    const bool widens = array->type->kind != ELEMENT_NATIVE && size < sizeof(int64_t);
    unsigned char *values = malloc(count * (widens ? 2 * size : size));
    EXPECT(values);
    array_decode(array, head->bytes + array->offset, size, count, values);
    array_settle(array, count, values);
    free(values);
}

static void check_entry(void *head, const safetensors_entry *entry) {
    EXPECT(entry->key_length <= SAFETENSORS_MAX_KEY_BYTES && entry->key[entry->key_length] == '\0');
    if (entry->readable)
        decode(head, &entry->array);
    else
        EXPECT(strlen(entry->refusal.message) > 0);
}

static bool parse(file_head head, format_error *error) {
    if (format == FORMAT_SAFETENSORS)
        return safetensors_parse(&head, check_entry, &head, error);
    stored_array array;
    if (!npy_parse(&head, &array, error))
        return false;
    decode(&head, &array);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    // As the whole file, and as the start of the longest one, which admits huge shapes.
    const uint64_t file_lengths[] = {size, INT64_MAX};
    for (size_t i = 0; i < COUNT(file_lengths); i++) {
        format_error error = {""};
        if (format_identify(data, size, &error) == format)
            EXPECT(parse((file_head){data, size, file_lengths[i]}, &error) || *error.message);
    }
    return 0;
}

// Half of the changes get a header length to match, so that a header can grow and shrink.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    const size_t offset = format == FORMAT_NPY ? 8 : 0;
    size = LLVMFuzzerMutate(data, size, capacity);
    const uint8_t *last_brace = memrchr(data, '}', size);
    if (seed % 2 || !last_brace || last_brace - data < 12)
        return size;
    const size_t start = format == FORMAT_NPY ? (data[6] == 1 ? 10 : 12) : 8;
    const uint64_t length = (uint64_t)(last_brace + 1 - data) - start;
    memcpy(data + offset, &length, start - offset);
    return size;
}
