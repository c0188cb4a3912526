// Where a write to a path would land.
#ifndef TILEROW_CLI_FILES_REAL_PATH_H
#define TILEROW_CLI_FILES_REAL_PATH_H

// Like realpath, but the file itself need not exist, even at the end of a symbolic link. The caller
// frees the result. NULL, with errno set, on failure.
char *real_path_for_writing(const char *path);

// All that is before the last slash, or else ".". The caller frees it.
char *folder_of(const char *path);

#endif
