// Follows symbolic links, so that a rename replaces the file behind a link and not the link.
#include "files/real_path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "allocate.h"

enum { MAX_LINKS = 40 };

char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return require_memory(strdup("."));
    return require_memory(strndup(path, slash == path ? 1 : (size_t)(slash - path)));
}

static char *resolve(const char *path, int links_left) {
    if (links_left < 0) {
        errno = ELOOP;
        return NULL;
    }
    char *folder = folder_of(path);
    char *real_folder = realpath(folder, NULL);
    free(folder);
    if (!real_folder)
        return NULL;

    char link[PATH_MAX] = "";
    char *resolved = NULL;
    if (readlink(path, link, sizeof link - 1) < 0) {
        const char *slash = strrchr(path, '/');
        resolved = allocate_text("%s/%s", real_folder, slash ? slash + 1 : path);
    } else {
        char *next = allocate_text("%s/%s", link[0] == '/' ? "" : real_folder, link);
        resolved = resolve(next, links_left - 1);
        free(next);
    }
    free(real_folder);
    return resolved;
}

char *real_path_for_writing(const char *path) {
    return resolve(path, MAX_LINKS);
}
