// Whole reads and writes on file descriptors. On failure these set errno and report nothing.
#ifndef TILEROW_CLI_FILES_DESCRIPTOR_H
#define TILEROW_CLI_FILES_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

// Stops short only at the end of the file. -1 on failure.
ssize_t read_fully(int descriptor, void *bytes, size_t length);

bool write_fully(int descriptor, const void *bytes, size_t length);

// Copies from the current position of `source` to its end.
bool copy_rest(int source, int destination);

// A nameless file in spool_folder(), to stand in for a stream that cannot seek. -1 on failure.
int open_spool(void);
const char *spool_folder(void);

bool is_same_file(const struct stat *left, const struct stat *right);

#endif
