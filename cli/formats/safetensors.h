// The .safetensors format. Its tensors are read one at a time, so memory does not grow with them.
#ifndef TILEROW_CLI_FORMATS_SAFETENSORS_H
#define TILEROW_CLI_FORMATS_SAFETENSORS_H

#include "formats/array.h"

enum {
    SAFETENSORS_MAX_HEADER_BYTES = FORMAT_HEAD_BYTES - 8, // the format's own limit
    SAFETENSORS_MAX_KEY_BYTES = 4096
};

// The one key that cannot name a tensor.
#define SAFETENSORS_METADATA_KEY "__metadata__"

typedef struct safetensors_entry {
    char key[SAFETENSORS_MAX_KEY_BYTES + 1];
    size_t key_length; // a key may hold a zero byte
    bool readable;     // if so, `array` lies within the file; if not, `refusal` says why
    stored_array array;
    format_error refusal;
} safetensors_entry;

typedef void (*safetensors_visitor)(void *visitor, const safetensors_entry *entry);

// Shows `visit` each tensor of a file that was identified as .safetensors. A tensor whose type or
// rank is beyond tilerow spoils only itself; a malformed or cut-off file fails as a whole.
bool safetensors_parse(const file_head *head, safetensors_visitor visit, void *visitor,
                       format_error *error);

// The header for dense tensors whose data follows it, with no gaps. The caller frees it.
// NULL if memory ran out.
char *safetensors_write_header(const tilerow_result_info *const *names,
                               const tilerow_tensor *tensors, size_t count, size_t *length);

// Where a tensor's data starts, from the end of that header. Wider types come first, so that each
// is aligned although the format allows no gaps.
uint64_t safetensors_data_offset(const tilerow_tensor *tensors, size_t count, size_t index);

#endif
