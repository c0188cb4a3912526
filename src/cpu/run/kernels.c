#include "cpu/run/kernels.h"

#include "base/sha256.h"
#include "cpu/emit/emit.h"
#include "host/compiler.h"
#include "host/environment.h"
#include "host/files.h"
#include "host/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Some forty times a built-in op's code. The C compiler's time grows faster than the size.
    LARGEST_SOURCE_BYTES = 300000,
    // Each exp or the like is one short line of that source, but is inlined several times over.
    MOST_COSTLY_VALUES = 256,
    // A workshop this old was left by a process that was killed.
    ABANDONED_SECONDS = 24 * 60 * 60
};

#define WORKSHOP_PREFIX "tilerow-build-"

struct load {
    const struct graph *graph;
    tilerow_isa isa;
    enum variant variant;
    struct compiler compiler;
    const char *source;
    char key[SHA256_HEX_LENGTH + 1];
    const char *workshop;   // a folder of this build's own, removed at the end
    const char *cache_note; // why the cache is not being used
    void *library;
    const struct kernel *kernel;
};

static const char *cache_folder(struct arena *arena) {
    const char *chosen = environment_value("TILEROW_CACHE_DIR");
    const char *caches = environment_value("XDG_CACHE_HOME");
    const char *home = environment_value("HOME");
    // The "./" keeps a relative path from reading as one of the compiler's options.
    if (chosen)
        return *chosen == '/' ? chosen : arena_print(arena, "./%s", chosen);
    if (caches && *caches == '/')
        return arena_print(arena, "%s/tilerow", caches);
    return home && *home == '/' ? arena_print(arena, "%s/.cache/tilerow", home) : NULL;
}

// NULL, with the reason noted, if there is no folder whose files can be trusted.
static const char *open_cache(struct arena *arena, struct load *load) {
    const char *folder = cache_folder(arena);
    if (!folder)
        load->cache_note = "neither TILEROW_CACHE_DIR nor HOME is set";
    else if (!folder_create(arena, folder))
        load->cache_note =
            arena_print(arena, "the cache folder %s cannot be made: %s", folder, strerror(errno));
    else if (!path_is_private(folder))
        load->cache_note = arena_print(
            arena, "the cache folder %s is another user's, or others can write to it", folder);
    return load->cache_note ? NULL : folder;
}

static bool open_library(struct load *load, const char *path) {
    load->library = loader_open(path);
    load->kernel = load->library ? dlsym(load->library, LOADABLE_KERNEL_SYMBOL) : NULL;
    if (load->library && !load->kernel)
        loader_close(load->library);
    return load->kernel != NULL;
}

// Appends what a whole entry holds to `contents`.
static bool read_entry(const char *path, struct text *contents) {
    struct arena *arena = contents->arena;
    struct text entry = {.arena = arena};
    char digest[SHA256_HEX_LENGTH + 1];
    if (!path_is_private(path) || !file_read(path, &entry) || entry.length <= SHA256_HEX_LENGTH)
        return false;
    sha256_hex(entry.data, entry.length - SHA256_HEX_LENGTH, digest);
    if (memcmp(digest, entry.data + entry.length - SHA256_HEX_LENGTH, SHA256_HEX_LENGTH) != 0)
        return false;
    text_append(contents, entry.data, entry.length - SHA256_HEX_LENGTH);
    return true;
}

static bool open_workshop(struct arena *arena, struct load *load, const char *parent) {
    const char *pattern = arena_print(arena, "%s/" WORKSHOP_PREFIX "XXXXXX", parent);
    load->workshop = mkdtemp(arena_copy_string(arena, pattern, strlen(pattern)));
    return load->workshop != NULL;
}

// Builds and loads the kernel in the workshop. Returns the object's path; or NULL, with errno set,
// if the workshop has no room even for the source.
static const char *build(struct arena *arena, struct load *load) {
    const char *source = arena_print(arena, "%s/kernel.c", load->workshop);
    // The loader knows a library by its path, so the path has to tell kernels apart.
    const char *object = arena_print(arena, "%s/%s.so", load->workshop, load->key);
    if (!file_write(source, load->source, strlen(load->source)))
        return NULL;
    compiler_run(arena, &load->compiler, isa_compiler_flags(load->isa), source, object,
                 arena_print(arena, "%s/log", load->workshop));
    if (!open_library(load, object)) {
        const char *reason = dlerror();
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED, "the compiled kernel cannot be loaded: %s",
                   reason ? reason : "it lacks its entry point");
    }
    return object;
}

static bool publish(const struct load *load, const struct text *contents, const char *entry) {
    struct text whole = {.arena = contents->arena};
    char digest[SHA256_HEX_LENGTH + 1];
    const char *draft = arena_print(contents->arena, "%s/entry", load->workshop);
    sha256_hex(contents->data, contents->length, digest);
    text_append(&whole, contents->data, contents->length);
    text_append(&whole, digest, SHA256_HEX_LENGTH);
    return file_write(draft, whole.data, whole.length) && rename(draft, entry) == 0;
}

static const char *describe_write_failure(struct arena *arena, const char *folder) {
    return arena_print(arena, "the cache folder %s cannot be written to: %s", folder,
                       strerror(errno));
}

static void load_through_cache(struct arena *arena, struct load *load, const char *folder) {
    const char *entry = arena_print(arena, "%s/%s.so", folder, load->key);
    if (read_entry(entry, &(struct text){.arena = arena}) && open_library(load, entry))
        return;
    folder_remove_old(folder, WORKSHOP_PREFIX, ABANDONED_SECONDS);
    const char *object = open_workshop(arena, load, folder) ? build(arena, load) : NULL;
    struct text contents = {.arena = arena};
    if (!object || !file_read(object, &contents) || !publish(load, &contents, entry))
        load->cache_note = describe_write_failure(arena, folder);
}

static void check_costly_values(struct arena *arena, const struct graph *graph) {
    const int *uses = graph_count_uses(arena, graph, NULL);
    int count = 0;
    for (node_id id = 0; id < graph->count; id++)
        count += uses[id] && primitives[graph->nodes[id].primitive].costly;
    if (count > MOST_COSTLY_VALUES)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "it has %d costly functions, and above %d the C compiler takes too long", count,
                   MOST_COSTLY_VALUES);
}

static void load_kernel(struct arena *arena, void *argument) {
    struct load *load = argument;
    check_costly_values(arena, load->graph);
    load->compiler = compiler_find(arena);
    load->source = emit_loadable_file(arena, load->graph, load->variant);
    if (strlen(load->source) > LARGEST_SOURCE_BYTES)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "its kernel would be %zu bytes of C, and above %d the C compiler takes too long",
                   strlen(load->source), LARGEST_SOURCE_BYTES);
    const char *identity =
        arena_print(arena, "%s\n%s\n%s\n%s", tilerow_version(), load->compiler.identity,
                    isa_compiler_flags(load->isa), load->source);
    sha256_hex(identity, strlen(identity), load->key);

    const char *folder = open_cache(arena, load);
    if (folder)
        load_through_cache(arena, load, folder);
    if (load->kernel)
        return;
    if (load->workshop)
        folder_remove(load->workshop);
    const char *temporary = environment_value("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    if (!open_workshop(arena, load, temporary) || !build(arena, load))
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED, "%s, and %s cannot be written to: %s",
                   load->cache_note, temporary, strerror(errno));
}

struct loaded_kernel *kernel_cache_load(const struct graph *graph, tilerow_isa isa,
                                        enum variant variant) {
    struct arena arena = {0};
    struct load load = {.graph = graph, .isa = isa, .variant = variant};
    tilerow_status status = arena_run(&arena, load_kernel, &load);
    char warning[MESSAGE_CAPACITY] = "";
    if (!load.kernel)
        snprintf(warning, sizeof warning, "%s runs on the slow evaluator, because %s",
                 graph->info->name, tilerow_last_error());
    else if (load.cache_note)
        snprintf(warning, sizeof warning, "%s is compiled anew in each process, because %s",
                 graph->info->name, load.cache_note);
    if (load.workshop)
        folder_remove(load.workshop);
    arena_free(&arena);

    size_t size = strlen(warning) + 1;
    struct loaded_kernel *loaded =
        status == TILEROW_ERROR_MEMORY ? NULL : malloc(sizeof *loaded + size);
    if (loaded) {
        *loaded = (struct loaded_kernel){load.kernel, load.library};
        memcpy(loaded->warning, warning, size);
    } else if (load.kernel) {
        loader_close(load.library);
    }
    return loaded;
}

void kernel_cache_release(struct loaded_kernel *loaded) {
    if (loaded && loaded->kernel)
        loader_close(loaded->library);
    free(loaded);
}

bool kernel_cache_read(const char *name, struct text *contents) {
    const char *folder = open_cache(contents->arena, &(struct load){0});
    return folder && read_entry(arena_print(contents->arena, "%s/%s", folder, name), contents);
}

const char *kernel_cache_write(const char *name, const struct text *contents) {
    struct arena *arena = contents->arena;
    struct load load = {0};
    const char *folder = open_cache(arena, &load);
    if (!folder)
        return load.cache_note;
    folder_remove_old(folder, WORKSHOP_PREFIX, ABANDONED_SECONDS);
    if (!open_workshop(arena, &load, folder) ||
        !publish(&load, contents, arena_print(arena, "%s/%s", folder, name)))
        load.cache_note = describe_write_failure(arena, folder);
    if (load.workshop)
        folder_remove(load.workshop);
    return load.cache_note;
}
