// The element types that files may hold, the size of an array of them, and their decoding.
#include "formats/array.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "little-endian data is used in place");

static const element_type element_types[] = {
    {"f4", "F32", 4, ELEMENT_NATIVE, TILEROW_F32},
    {NULL, "BF16", 2, ELEMENT_NATIVE, TILEROW_BF16},
    {"f2", "F16", 2, ELEMENT_NATIVE, TILEROW_F16},
    {"f8", "F64", 8, ELEMENT_NATIVE, TILEROW_F64},
    {NULL, "F8_E4M3", 1, ELEMENT_NATIVE, TILEROW_F8_E4M3},
    {NULL, "F8_E5M2", 1, ELEMENT_NATIVE, TILEROW_F8_E5M2},
    {"i1", "I8", 1, ELEMENT_NATIVE, TILEROW_I8},
    {"i2", "I16", 2, ELEMENT_SIGNED, TILEROW_I32},
    {"i4", "I32", 4, ELEMENT_NATIVE, TILEROW_I32},
    {"i8", "I64", 8, ELEMENT_NATIVE, TILEROW_I64},
    {"u1", "U8", 1, ELEMENT_NATIVE, TILEROW_U8},
    {"u2", "U16", 2, ELEMENT_UNSIGNED, TILEROW_I32},
    {"u4", "U32", 4, ELEMENT_UNSIGNED, TILEROW_I64},
    {"u8", "U64", 8, ELEMENT_UNSIGNED, TILEROW_I64},
    {"b1", "BOOL", 1, ELEMENT_NATIVE, TILEROW_BOOL},
};

enum { ELEMENT_TYPE_COUNT = sizeof element_types / sizeof *element_types };

const element_type *element_type_named(file_format format, const char *name, size_t length) {
    for (size_t i = 0; i < ELEMENT_TYPE_COUNT; i++) {
        const element_type *type = &element_types[i];
        const char *known = format == FORMAT_NPY ? type->npy_name : type->safetensors_name;
        if (known && strlen(known) == length && memcmp(known, name, length) == 0)
            return type;
    }
    return NULL;
}

const element_type *element_type_of(tilerow_dtype dtype) {
    for (size_t i = 0; i < ELEMENT_TYPE_COUNT; i++)
        if (element_types[i].kind == ELEMENT_NATIVE && element_types[i].dtype == dtype)
            return &element_types[i];
    return NULL;
}

int64_t count_elements(int rank, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    return count;
}

void array_add_axis(stored_array *array, int64_t extent) {
    if (array->rank < TILEROW_MAX_RANK)
        array->shape[array->rank] = extent;
    array->rank++;
}

bool array_measure(const stored_array *array, uint64_t *bytes, format_error *error) {
    if (array->rank > TILEROW_MAX_RANK)
        return format_fail(error, "the array has %d axes, and the limit is %d", array->rank,
                           TILEROW_MAX_RANK);

    // An empty array's other axes are bounded too, because its strides are their products.
    const int64_t most_elements = INT64_MAX / (int64_t)sizeof(double);
    int64_t elements = 1;
    bool empty = false;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] == 0)
            empty = true;
        else if (array->shape[axis] > most_elements / elements)
            return format_fail(error, "the array's shape is too large");
        else
            elements *= array->shape[axis];
    }
    *bytes = empty ? 0 : (uint64_t)elements * array->type->size;
    return true;
}

// Inlined with a constant `size`, so that each memcpy is a single load or store. An integer that
// ops lack doubles in size, if it can.
static inline void decode_sized(const stored_array *array, size_t size, const unsigned char *source,
                                size_t stride, size_t count, unsigned char *destination) {
    const element_kind kind = array->type->kind;
    const bool big_endian = array->big_endian;
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, source + i * stride, size);
        if (big_endian)
            bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        if (kind == ELEMENT_SIGNED)
            bits = (bits ^ sign) - sign;
        if (kind == ELEMENT_NATIVE || size == sizeof bits)
            memcpy(destination + i * size, &bits, size);
        else
            memcpy(destination + i * 2 * size, &bits, 2 * size);
    }
}

void array_decode(const stored_array *array, const unsigned char *source, size_t stride,
                  size_t count, unsigned char *destination) {
    switch (array->type->size) {
    case 1:
        decode_sized(array, 1, source, stride, count, destination);
        break;
    case 2:
        decode_sized(array, 2, source, stride, count, destination);
        break;
    case 4:
        decode_sized(array, 4, source, stride, count, destination);
        break;
    default:
        decode_sized(array, 8, source, stride, count, destination);
        break;
    }
}

tilerow_dtype array_settle(const stored_array *array, size_t count, unsigned char *decoded) {
    uint64_t bits = 0;
    if (array->type->kind != ELEMENT_UNSIGNED || array->type->size != sizeof bits)
        return array->type->dtype;
    for (size_t i = 0; i < count && bits <= INT64_MAX; i++)
        memcpy(&bits, decoded + i * sizeof bits, sizeof bits);
    if (bits <= INT64_MAX)
        return TILEROW_I64;
    for (size_t i = 0; i < count; i++) {
        memcpy(&bits, decoded + i * sizeof bits, sizeof bits);
        const double value = (double)bits;
        memcpy(decoded + i * sizeof value, &value, sizeof value);
    }
    return TILEROW_F64;
}
