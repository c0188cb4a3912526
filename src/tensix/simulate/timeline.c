#include "tensix/simulate/timeline.h"

#include <inttypes.h>

// Cores do alike, and a viewer slows down long before memory runs out.
enum { TRACED_CORES = 4, LARGEST_TRACE_BYTES = 32 << 20 };

void timeline_open(struct text *events, const char *title) {
    text_print(
        events,
        "{\"otherData\": {\"time\": \"one microsecond is one call, of any kernel\"}, "
        "\"traceEvents\": [\n"
        "{\"ph\": \"M\", \"pid\": 0, \"name\": \"process_name\", \"args\": {\"name\": \"%s\"}}",
        title);
}

void timeline_close(struct text *events) {
    text_print(events, "\n]}\n");
}

static struct text *events_of(const struct track *track) {
    return track->core < TRACED_CORES ? track->timeline->events : NULL;
}

static int thread_of(const struct track *track) {
    return track->core * ROLE_COUNT + (int)track->role + 1;
}

static void print_name(const struct track *track, const char *of, const char *name) {
    text_print(events_of(track),
               ",\n{\"ph\": \"M\", \"pid\": %d, \"tid\": %d, \"name\": \"%s_name\", "
               "\"args\": {\"name\": \"%s\"}}",
               track->core + 1, thread_of(track), of, name);
}

struct track track_start(struct timeline *timeline, int core, enum role role) {
    const struct track track = {.timeline = timeline, .core = core, .role = role};
    const struct text *events = events_of(&track);
    if (events && role == ROLE_READER)
        print_name(&track, "process", arena_print(events->arena, "core %d", core));
    if (events)
        print_name(&track, "thread", role_name(role));
    return track;
}

void track_note(struct track *track, const char *doing, bool waits) {
    const int64_t now = track->timeline->now += !waits;
    if (doing == track->doing)
        return;
    struct text *events = events_of(track);
    if (track->doing && events && events->length < LARGEST_TRACE_BYTES)
        text_print(events,
                   ",\n{\"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": %" PRId64
                   ", \"dur\": %" PRId64 ", \"name\": \"%s%s\"}",
                   track->core + 1, thread_of(track), track->since, now - track->since,
                   track->waits ? "wait for " : "", track->doing);
    track->doing = doing;
    track->waits = waits;
    track->since = now;
}
