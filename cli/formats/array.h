// An array as a file stores it, and the decoding of its elements into a type that ops take.
#ifndef TILEROW_CLI_FORMATS_ARRAY_H
#define TILEROW_CLI_FORMATS_ARRAY_H

#include <tilerow.h>

#include "formats/format.h"

// Whether ops take the element as it is. The other two are integers of a size that ops lack.
typedef enum element_kind { ELEMENT_NATIVE, ELEMENT_SIGNED, ELEMENT_UNSIGNED } element_kind;

typedef struct element_type {
    const char *npy_name; // without the byte order; NULL where .npy has no such type
    const char *safetensors_name;
    size_t size;
    element_kind kind;
    tilerow_dtype dtype; // what it is decoded to
} element_type;

typedef struct stored_array {
    const element_type *type;
    uint64_t offset; // of the first element in the file; any alignment
    bool big_endian;
    bool fortran_order;
    int rank;
    int64_t shape[TILEROW_MAX_RANK];
} stored_array;

// The type that `format` calls `name`, or NULL.
const element_type *element_type_named(file_format format, const char *name, size_t length);

// The type that is stored as `dtype` is in memory.
const element_type *element_type_of(tilerow_dtype dtype);

// The product of the extents, which the caller knows not to overflow.
int64_t count_elements(int rank, const int64_t *shape);

// Counts one more axis. Axes past the last that fits are counted only, for array_measure to refuse.
void array_add_axis(stored_array *array, int64_t extent);

// The size of the array's data. Fails if it has too many axes, or if a size could overflow.
bool array_measure(const stored_array *array, uint64_t *bytes, format_error *error);

// Decodes `count` elements that lie `stride` bytes apart into dense ones of the type's dtype.
void array_decode(const stored_array *array, const unsigned char *source, size_t stride,
                  size_t count, unsigned char *destination);

// The type of decoded elements. It is their type's dtype, unless they are uint64 and one of them is
// beyond int64; then this turns them all into f64.
tilerow_dtype array_settle(const stored_array *array, size_t count, unsigned char *decoded);

#endif
