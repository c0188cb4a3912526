// The library's threads. They start when first needed, spin briefly between jobs and then sleep,
// and are started anew in the child of a fork.
#ifndef TILEROW_HOST_POOL_H
#define TILEROW_HOST_POOL_H

#include "host/settings.h"

// Calls task(argument, i) for each i below `count`, which is at most MAX_THREADS, each in the
// default floating-point mode. It cannot fail: what no other thread takes, the caller does itself.
void run_in_parallel(const struct settings *settings, size_t count, tilerow_task task,
                     void *argument);

#endif
