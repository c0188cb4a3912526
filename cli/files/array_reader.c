// Row-major, little-endian arrays of a type that ops take are used where they lie. The rest is
// decoded into a buffer.
#include "files/array_reader.h"

#include <stdlib.h>

#include "allocate.h"

// In Fortran order every row spans the whole file, so columns are gathered a strip at a time.
enum { STRIP_BYTES = 4 << 20 };

// Where the elements of a region lie in the file. A 0-d array is laid out as one of shape [1].
typedef struct placement {
    uint64_t offset; // in bytes
    int last_axis;
    int64_t shape[TILEROW_MAX_RANK];
    int64_t strides[TILEROW_MAX_RANK]; // in bytes
} placement;

static placement place_region(const stored_array *array, const region *part) {
    int64_t stride = (int64_t)array->type->size;
    placement place = {.offset = array->offset, .shape = {1}, .strides = {stride}};
    place.last_axis = array->rank > 0 ? array->rank - 1 : 0;
    for (int step = 0; step < array->rank; step++) {
        const int axis = array->fortran_order ? step : place.last_axis - step;
        place.offset += (uint64_t)(part->start[axis] * stride);
        place.shape[axis] = part->shape[axis];
        place.strides[axis] = stride;
        stride *= array->shape[axis];
    }
    return place;
}

static exit_status map_placement(array_reader *reader, const placement *place) {
    size_t span = reader->array.type->size;
    for (int axis = 0; axis <= place->last_axis; axis++)
        span += (size_t)((place->shape[axis] - 1) * place->strides[axis]);
    return window_move(&reader->window, reader->file, place->offset, span);
}

// Decodes a mapped strip into rows that lie `row_bytes` apart.
static void decode_strip(const array_reader *reader, const placement *strip,
                         unsigned char *destination, size_t row_bytes) {
    const int last = strip->last_axis;
    int64_t index[TILEROW_MAX_RANK] = {0};
    int64_t offset = 0;
    for (int64_t rows = count_elements(last, strip->shape); rows > 0; rows--) {
        array_decode(&reader->array, reader->window.bytes + offset, (size_t)strip->strides[last],
                     (size_t)strip->shape[last], destination);
        if (rows > 1)
            destination += row_bytes;
        for (int axis = last - 1; axis >= 0; axis--) {
            offset += strip->strides[axis];
            if (++index[axis] < strip->shape[axis])
                break;
            offset -= strip->shape[axis] * strip->strides[axis];
            index[axis] = 0;
        }
    }
}

static exit_status decode_placement(array_reader *reader, const placement *place) {
    const int last = place->last_axis;
    const size_t size = tilerow_dtype_size(reader->array.type->dtype);
    const size_t bytes = (size_t)count_elements(last + 1, place->shape) * size;
    if (bytes > reader->decoded_capacity) {
        free(reader->decoded);
        reader->decoded = allocate(bytes, 1);
        reader->decoded_capacity = bytes;
    }

    const int64_t width = place->shape[last];
    const int64_t strip_width = 1 + STRIP_BYTES / place->strides[last];
    for (int64_t column = 0; column < width; column += strip_width) {
        placement strip = *place;
        strip.offset += (uint64_t)(column * place->strides[last]);
        strip.shape[last] = width - column < strip_width ? width - column : strip_width;
        if (map_placement(reader, &strip) != EXIT_OK)
            return EXIT_FAILED;
        decode_strip(reader, &strip, reader->decoded + (size_t)column * size, (size_t)width * size);
    }
    window_close(&reader->window);
    return EXIT_OK;
}

exit_status array_reader_read(array_reader *reader, const region *part, tilerow_tensor *tensor) {
    const stored_array *array = &reader->array;
    const placement place = place_region(array, part);
    if (array->type->kind != ELEMENT_NATIVE || array->big_endian || array->fortran_order) {
        if (decode_placement(reader, &place) != EXIT_OK)
            return EXIT_FAILED;
        const size_t count = (size_t)count_elements(array->rank, part->shape);
        const tilerow_dtype dtype = array_settle(array, count, reader->decoded);
        *tensor = tilerow_dense(reader->decoded, dtype, array->rank, part->shape);
        return EXIT_OK;
    }

    const exit_status status = map_placement(reader, &place);
    *tensor = tilerow_dense(reader->window.bytes, array->type->dtype, array->rank, part->shape);
    for (int axis = 0; axis < array->rank; axis++)
        tensor->strides[axis] = place.strides[axis] / (int64_t)array->type->size;
    return status;
}

void array_reader_close(array_reader *reader) {
    window_close(&reader->window);
    free(reader->decoded);
}
