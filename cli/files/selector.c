// Splits PATH:KEY by asking the file system, since the word alone does not say where.
#include "files/selector.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "allocate.h"

static bool is_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode);
}

selector selector_parse(const char *word) {
    selector chosen = {.path = require_memory(strdup(word))};
    while (!is_file(chosen.path)) {
        char *colon = strrchr(chosen.path, ':');
        if (!colon) {
            memcpy(chosen.path, word, strlen(word) + 1);
            chosen.key = NULL;
            break;
        }
        *colon = '\0';
        chosen.key = word + (colon - chosen.path) + 1;
    }
    return chosen;
}

bool selector_exists(const char *word) {
    const selector chosen = selector_parse(word);
    const bool exists = is_file(chosen.path);
    free(chosen.path);
    return exists;
}
