// What each kernel does when, in Chrome's trace format. Time is counted in calls, since the model
// knows no cycles.
#ifndef TILEROW_TENSIX_SIMULATE_TIMELINE_H
#define TILEROW_TENSIX_SIMULATE_TIMELINE_H

#include "base/text.h"
#include "tensix/model/model.h"

// Of cores that run together.
struct timeline {
    struct text *events; // or NULL
    int64_t now;
};

// One kernel's line.
struct track {
    struct timeline *timeline;
    int core;
    enum role role;
    const char *doing; // the phase, or what it waits for
    bool waits;
    int64_t since;
};

void timeline_open(struct text *events, const char *title);
void timeline_close(struct text *events);

// Only the first cores are shown.
struct track track_start(struct timeline *timeline, int core, enum role role);

// After each call, or attempt at one. `doing` is NULL at the kernel's end.
void track_note(struct track *track, const char *doing, bool waits);

#endif
