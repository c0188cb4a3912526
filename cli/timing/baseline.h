// The speed of memory, which an op is measured against: a memcpy, or a plain read.
#ifndef TILEROW_CLI_TIMING_BASELINE_H
#define TILEROW_CLI_TIMING_BASELINE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct baseline {
    const void *source;
    void *destination; // NULL for a plain read
    size_t length;
    int threads;
} baseline;

// Times `repeats` passes, with the bytes split among the threads. False if they cannot be started.
bool baseline_time(const baseline *yardstick, long repeats, double *seconds);

// The same, with `copy` in place of memcpy.
typedef void *(*copy_function)(void *to, const void *from, size_t length);
bool baseline_time_with(const baseline *yardstick, copy_function copy, long repeats,
                        double *seconds);

#endif
