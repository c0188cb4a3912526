// JSON, read a piece at a time and without building a tree.
#ifndef TILEROW_CLI_FORMATS_JSON_H
#define TILEROW_CLI_FORMATS_JSON_H

#include <stdio.h>

#include "formats/cursor.h"

enum { JSON_MAX_DEPTH = 64 };

// Steps to the item at `index` of an array or object that ends with `close`, or past that end.
bool json_next(cursor *text, size_t index, const char *close);

// Decodes a string and returns its whole length. As with snprintf, what fits in `capacity` is
// stored, with a terminator.
size_t json_read_string(cursor *text, char *decoded, size_t capacity);

// Checks any one value, and steps over it.
void json_skip_value(cursor *text);

void json_write_string(FILE *stream, const char *string);

// Writes an array such as [2, 3].
void json_write_integers(FILE *stream, const int64_t *values, int count);

#endif
