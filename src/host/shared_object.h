// Builds C source into a loaded library, or finds it in the disk cache. An entry is named by the
// SHA-256 of the version, the compiler, its flags and the source.
#ifndef TILEROW_HOST_SHARED_OBJECT_H
#define TILEROW_HOST_SHARED_OBJECT_H

#include "host/disk_cache.h"

struct shared_object {
    const char *source;
    const char *flags;
    const char *symbol_name;
    // Filled in. Whatever the outcome, the caller closes the cache's workshop.
    struct disk_cache cache;
    void *library; // the caller's to close, if there is a symbol
    const void *symbol;
};

// A failure leaves through the arena.
void shared_object_load(struct arena *arena, struct shared_object *object);

#endif
