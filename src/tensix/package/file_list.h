// A folder's files as they are gathered, each with the step that makes it.
#ifndef TILEROW_TENSIX_PACKAGE_FILE_LIST_H
#define TILEROW_TENSIX_PACKAGE_FILE_LIST_H

#include "tensix/print/print.h"

enum step { ANALYZE, PLAN, SCAFFOLD, FACTORY, DESIGN_KERNELS, WRITE_KERNELS, STEP_COUNT };

struct made_file {
    enum step step;
    const char *name;
    const char *text;
};

struct file_list {
    struct arena *arena;
    struct made_file *files;
    int count;
};

static inline void add_file(struct file_list *list, enum step step, const char *name,
                            const char *text) {
    ARENA_APPEND(list->arena, list->files, list->count, ((struct made_file){step, name, text}));
}

#endif
