#include "lang/library.h"

#include <string.h>

const struct definition *library_definition(struct arena *arena, int index) {
    const struct embedded_file *file = &builtin_ops[index];
    const char *file_name = arena_print(arena, "ops/%s.row", file->name);
    struct source *source = source_create(arena, file_name, file->text, strlen(file->text));
    source->built_in = true;
    struct module *module = parse_module(source);
    resolve_module(module);
    return &module->definitions[module->count - 1];
}
