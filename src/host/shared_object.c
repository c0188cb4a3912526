#include "host/shared_object.h"

#include "base/sha256.h"
#include "host/compiler.h"
#include "host/environment.h"
#include "host/files.h"
#include "host/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static bool open_library(struct shared_object *object, const char *path) {
    object->library = loader_open(path);
    object->symbol = object->library ? dlsym(object->library, object->symbol_name) : NULL;
    if (object->library && !object->symbol)
        loader_close(object->library);
    return object->symbol != NULL;
}

// Builds and loads the object in the workshop. Returns its path; or NULL, with errno set, if the
// workshop has no room even for the source.
static const char *build(struct shared_object *object, const struct compiler *compiler,
                         const char *name) {
    struct arena *arena = object->cache.arena;
    const char *workshop = object->cache.workshop;
    const char *source = arena_print(arena, "%s/kernel.c", workshop);
    // The loader knows a library by its path, so the path has to tell objects apart.
    const char *path = arena_print(arena, "%s/%s", workshop, name);
    if (!file_write(source, object->source, strlen(object->source)))
        return NULL;
    compiler_run(arena, compiler, object->flags, source, path,
                 arena_print(arena, "%s/log", workshop));
    if (!open_library(object, path)) {
        const char *reason = dlerror();
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED, "the compiled kernel cannot be loaded: %s",
                   reason ? reason : "it lacks its entry point");
    }
    return path;
}

static void load_through_cache(struct shared_object *object, const struct compiler *compiler,
                               const char *name) {
    struct disk_cache *cache = &object->cache;
    if (disk_cache_read(cache, name, &(struct text){.arena = cache->arena}) &&
        open_library(object, disk_cache_path(cache, name)))
        return;
    const char *path = disk_cache_open_workshop(cache, NULL) ? build(object, compiler, name) : NULL;
    struct text contents = {.arena = cache->arena};
    if (!path || !file_read(path, &contents) || !disk_cache_write(cache, name, &contents))
        disk_cache_note_write_failure(cache);
}

void shared_object_load(struct arena *arena, struct shared_object *object) {
    const struct compiler compiler = compiler_find(arena);
    const char *identity = arena_print(arena, "%s\n%s\n%s\n%s", tilerow_version(),
                                       compiler.identity, object->flags, object->source);
    char key[SHA256_HEX_LENGTH + 1];
    sha256_hex(identity, strlen(identity), key);
    const char *name = arena_print(arena, "%s.so", key);

    object->cache = (struct disk_cache){.arena = arena};
    if (disk_cache_open(&object->cache))
        load_through_cache(object, &compiler, name);
    if (object->symbol)
        return;
    disk_cache_close_workshop(&object->cache);
    const char *temporary = environment_value("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    if (!disk_cache_open_workshop(&object->cache, temporary) || !build(object, &compiler, name))
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED, "%s, and %s cannot be written to: %s",
                   object->cache.note, temporary, strerror(errno));
}
