// Fills a struct of function pointers from a library that has been opened at run time.
#ifndef TILEROW_HOST_SYMBOLS_H
#define TILEROW_HOST_SYMBOLS_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

struct symbol {
    const char *name;
    size_t offset; // of its pointer in the struct
};

// Returns the name of the first symbol that the library lacks, or NULL.
static inline const char *bind_symbols(void *library, const struct symbol *symbols, size_t count,
                                       void *functions) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy((char *)functions + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}

#endif
