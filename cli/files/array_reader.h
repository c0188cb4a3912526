// Reads an array in a file, a region at a time, as tensors that an op takes.
#ifndef TILEROW_CLI_FILES_ARRAY_READER_H
#define TILEROW_CLI_FILES_ARRAY_READER_H

#include "files/source_file.h"
#include "formats/array.h"

// A box within an array, of the array's rank.
typedef struct region {
    int64_t start[TILEROW_MAX_RANK];
    int64_t shape[TILEROW_MAX_RANK];
} region;

// Starts zeroed, but for `file` and `array`.
typedef struct array_reader {
    const source_file *file;
    stored_array array;
    file_window window;
    unsigned char *decoded;
    size_t decoded_capacity;
} array_reader;

// The region cannot be empty. The tensor is valid until the reader's next call.
exit_status array_reader_read(array_reader *reader, const region *part, tilerow_tensor *tensor);
void array_reader_close(array_reader *reader);

#endif
