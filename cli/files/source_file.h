// Files that are read through mapped windows, so that neither memory nor address space has to hold
// a whole one.
#ifndef TILEROW_CLI_FILES_SOURCE_FILE_H
#define TILEROW_CLI_FILES_SOURCE_FILE_H

#include <sys/stat.h>

#include "report.h"

typedef struct source_file {
    struct source_file *next;
    char *path;
    struct stat facts; // of the path, which may be a pipe
    int descriptor;    // of a regular file with the same bytes
    uint64_t length;
} source_file;

typedef struct file_window {
    const unsigned char *bytes; // what was asked for
    void *mapping;              // the pages around it; NULL if nothing is mapped
    size_t mapping_length;
} file_window;

// Finds a file in the list `opened`, or opens it and adds it: a pipe can be read only once.
exit_status source_file_open(source_file **opened, const char *path, const source_file **file);
void source_files_close(source_file *opened);

// Moves a window, which starts zeroed, onto bytes that lie within the file.
exit_status window_move(file_window *window, const source_file *file, uint64_t offset,
                        size_t length);
void window_close(file_window *window);

#endif
