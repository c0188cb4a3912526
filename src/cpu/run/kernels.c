#include "cpu/run/kernels.h"

#include "cpu/emit/emit.h"
#include "host/loader.h"
#include "host/shared_object.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    // Some forty times a built-in op's code. The C compiler's time grows faster than the size.
    LARGEST_SOURCE_BYTES = 300000,
    // Each exp or the like is one short line of that source, but is inlined several times over.
    MOST_COSTLY_VALUES = 256
};

// A compiled kernel; or, with no kernel, why there is none.
struct loaded_kernel {
    const struct kernel *kernel;
    void *library;
    char warning[];
};

struct build {
    const struct graph *graph;
    enum variant variant;
    struct shared_object object;
};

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

static void build_kernel(struct arena *arena, void *argument) {
    struct build *build = argument;
    check_costly_values(arena, build->graph);
    build->object.source = emit_loadable_file(arena, build->graph, build->variant);
    if (strlen(build->object.source) > LARGEST_SOURCE_BYTES)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "its kernel would be %zu bytes of C, and above %d the C compiler takes too long",
                   strlen(build->object.source), LARGEST_SOURCE_BYTES);
    shared_object_load(arena, &build->object);
}

// NULL only when memory runs out. Any other failure is a result with a warning and no kernel.
static struct loaded_kernel *load(const struct graph *graph, tilerow_isa isa,
                                  enum variant variant) {
    struct arena arena = {0};
    struct build build = {
        graph, variant, {.flags = isa_compiler_flags(isa), .symbol_name = LOADABLE_KERNEL_SYMBOL}};
    struct shared_object *object = &build.object;
    tilerow_status status = arena_run(&arena, build_kernel, &build);
    char warning[MESSAGE_CAPACITY] = "";
    if (!object->symbol)
        snprintf(warning, sizeof warning, "%s runs on the slow evaluator, because %s",
                 graph->info->name, tilerow_last_error());
    else if (object->cache.note)
        snprintf(warning, sizeof warning, "%s is compiled anew in each process, because %s",
                 graph->info->name, object->cache.note);
    disk_cache_close_workshop(&object->cache);
    arena_free(&arena);

    size_t size = strlen(warning) + 1;
    struct loaded_kernel *loaded =
        status == TILEROW_ERROR_MEMORY ? NULL : malloc(sizeof *loaded + size);
    if (loaded) {
        *loaded = (struct loaded_kernel){object->symbol, object->library};
        memcpy(loaded->warning, warning, size);
    } else if (object->symbol) {
        loader_close(object->library);
    }
    return loaded;
}

static void release(struct loaded_kernel *loaded) {
    if (loaded && loaded->kernel)
        loader_close(loaded->library);
    free(loaded);
}

struct cpu_kernels *cpu_kernels_create(struct arena *arena, const struct graph *graph,
                                       int builtin) {
    struct cpu_kernels *kernels = ARENA_NEW(arena, struct cpu_kernels, 1);
    kernels->graph = graph;
    kernels->builtin = builtin;
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++)
        kernels->canonical_variants[variant] = variant_canonical(graph, variant);
    return kernels;
}

void cpu_kernels_release(struct cpu_kernels *kernels) {
    for (int isa = 0; kernels && isa < ISA_COUNT; isa++)
        for (int variant = 0; variant < VARIANT_COUNT; variant++)
            release(kernels->loaded[isa][variant]);
}

tilerow_status cpu_find_kernel(struct cpu_kernels *kernels, tilerow_isa isa, enum variant variant,
                               const struct kernel **kernel, const char **warning) {
    variant = kernels->canonical_variants[variant];
    isa = isa_canonical(isa, variant);
    if (kernels->builtin != NOT_BUILT_IN) {
        *kernel = isa_builtin_kernel(isa, variant, kernels->builtin);
        return TILEROW_OK;
    }
    struct loaded_kernel *found =
        atomic_load_explicit(&kernels->loaded[isa][variant], memory_order_acquire);
    if (!found) {
        struct loaded_kernel *created = load(kernels->graph, isa, variant);
        if (!created)
            return fail_out_of_memory();
        if (atomic_compare_exchange_strong(&kernels->loaded[isa][variant], &found, created))
            found = created;
        else
            release(created);
    }
    *kernel = found->kernel;
    *warning = found->warning;
    return TILEROW_OK;
}
