// Output files that appear whole or not at all.
#ifndef TILEROW_CLI_FILES_STAGED_FILE_H
#define TILEROW_CLI_FILES_STAGED_FILE_H

#include <stdbool.h>

#include "report.h"

typedef struct staged_file {
    const char *path; // as the user gave it; NULL until the file is opened
    int descriptor;   // takes the writes
    int stream;       // a pipe or the like, which is sent the content at the end; else -1
    char *target;     // the real path of the regular file to make; else NULL
    char *temporary;  // the content's name beside the target, while it has one
    bool replaces;    // whether the target exists
} staged_file;

// Whether a path is a device, a pipe or standard output, which is written to and never replaced.
bool is_special_file(const char *path);

// Call staged_file_close whatever the status.
exit_status staged_file_open(staged_file *file, const char *path);
exit_status staged_file_write(staged_file *file, uint64_t offset, const void *bytes, size_t length);

// Puts the files in place. None is replaced until all are safely written.
exit_status staged_files_commit(staged_file *files, size_t count);

// Drops whatever was not committed. Takes a zeroed file too.
void staged_file_close(staged_file *file);

#endif
