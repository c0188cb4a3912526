// Loads and unloads libraries, and keeps fork from coming in the middle of either.
#ifndef TILEROW_HOST_LOADER_H
#define TILEROW_HOST_LOADER_H

// As dlopen: NULL on failure, and dlerror says why.
void *loader_open(const char *path);
void *loader_open_if_loaded(const char *name);
void loader_close(void *library);

#endif
