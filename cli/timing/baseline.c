// Runs a baseline on several threads, leaving the cost of starting them out of its time.
#include "timing/baseline.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "timing/clock.h"
#include "timing/plain_read.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct team {
    const baseline *yardstick;
    volatile copy_function copy_bytes; // volatile as read_bytes is
    long repeats;
    atomic_int waiting;
    atomic_bool started;
} team;

typedef struct member {
    team *crew;
    int index;
    pthread_t thread;
    double finished;
} member;

// Called through a volatile pointer, so that the compiler cannot merge repeated passes.
static uint64_t (*volatile const read_bytes)(const unsigned char *, size_t) = plain_read;

static size_t share_start(const baseline *yardstick, int index) {
    if (index == yardstick->threads)
        return yardstick->length;
    const size_t lines = yardstick->length / CACHE_LINE_BYTES;
    return lines * (size_t)index / (size_t)yardstick->threads * CACHE_LINE_BYTES;
}

static void do_share(member *self) {
    const baseline *yardstick = self->crew->yardstick;
    const size_t start = share_start(yardstick, self->index);
    const size_t length = share_start(yardstick, self->index + 1) - start;
    const unsigned char *source = (const unsigned char *)yardstick->source + start;
    for (long left = self->crew->repeats; left > 0; left--) {
        if (yardstick->destination)
            self->crew->copy_bytes((unsigned char *)yardstick->destination + start, source, length);
        else
            read_bytes(source, length);
    }
    self->finished = clock_seconds();
}

static void *wait_and_do_share(void *argument) {
    member *self = argument;
    atomic_fetch_add(&self->crew->waiting, 1);
    while (!atomic_load(&self->crew->started))
        sched_yield();
    do_share(self);
    return NULL;
}

bool baseline_time(const baseline *yardstick, long repeats, double *seconds) {
    return baseline_time_with(yardstick, memcpy, repeats, seconds);
}

bool baseline_time_with(const baseline *yardstick, copy_function copy, long repeats,
                        double *seconds) {
    member *members = calloc((size_t)yardstick->threads, sizeof *members);
    if (!members)
        return false;
    team crew = {.yardstick = yardstick, .copy_bytes = copy, .repeats = repeats};
    members[0].crew = &crew;
    int count = 1;
    for (; count < yardstick->threads; count++) {
        members[count] = (member){.crew = &crew, .index = count};
        if (pthread_create(&members[count].thread, NULL, wait_and_do_share, &members[count]) != 0)
            break;
    }
    while (atomic_load(&crew.waiting) < count - 1)
        sched_yield();

    const double started = clock_seconds();
    atomic_store(&crew.started, true);
    do_share(&members[0]);
    double finished = members[0].finished;
    for (int i = 1; i < count; i++) {
        pthread_join(members[i].thread, NULL);
        if (members[i].finished > finished)
            finished = members[i].finished;
    }
    *seconds = finished - started;
    free(members);
    return count == yardstick->threads;
}
