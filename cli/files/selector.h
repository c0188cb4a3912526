// PATH or PATH:KEY, where either part may itself hold colons.
#ifndef TILEROW_CLI_FILES_SELECTOR_H
#define TILEROW_CLI_FILES_SELECTOR_H

#include <stdbool.h>

typedef struct selector {
    char *path;      // the caller frees it
    const char *key; // the end of the word, or NULL
} selector;

// The path is the longest part that names a file, or the whole word if none does.
selector selector_parse(const char *word);

bool selector_exists(const char *word);

#endif
