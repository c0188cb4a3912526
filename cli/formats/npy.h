// NumPy's .npy format, versions 1 to 3.
#ifndef TILEROW_CLI_FORMATS_NPY_H
#define TILEROW_CLI_FORMATS_NPY_H

#include "formats/array.h"

enum {
    NPY_MAX_HEADER_BYTES = 1 << 20,
    NPY_WRITTEN_HEADER_BYTES = 256 // room for any shape, and a multiple of 64 as the format asks
};

// Describes the array of a file that was identified as .npy. On success it lies within the file.
bool npy_parse(const file_head *head, stored_array *array, format_error *error);

// The header for a dense, row-major tensor. Its type cannot be bf16 or fp8, which .npy lacks.
void npy_write_header(const tilerow_tensor *tensor, char header[NPY_WRITTEN_HEADER_BYTES]);

#endif
