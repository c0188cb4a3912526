// The files that -o names: one for each of an op's results, or one .safetensors for them all.
#ifndef TILEROW_CLI_FILES_RESULT_FILES_H
#define TILEROW_CLI_FILES_RESULT_FILES_H

#include "files/staged_file.h"

typedef struct result_place result_place;

typedef struct result_files {
    staged_file *files;
    size_t file_count;
    result_place *places; // one for each result
} result_files;

// Checks the number of paths and their extensions, and touches no file.
exit_status result_files_check(const tilerow_op_info *info, const char *const *paths,
                               size_t path_count);

// Starts the files, from paths that passed the check, for results of the given types and shapes.
// Call result_files_close whatever the status.
exit_status result_files_open(result_files *outputs, const tilerow_op_info *info,
                              const tilerow_tensor *results, const char *const *paths,
                              size_t path_count);

// Opens one more file, of any content, which appears together with the results. At most once.
exit_status result_files_open_extra(result_files *outputs, const char *path, staged_file **extra);

// Writes a dense run of a result's elements, from its element `first` on.
exit_status result_files_write(result_files *outputs, size_t result, int64_t first,
                               const tilerow_tensor *run);

exit_status result_files_commit(result_files *outputs);
void result_files_close(result_files *outputs);

#endif
