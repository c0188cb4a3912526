// The verifier's abstract machine, which knows of a tile only which part of it is valid.
#ifndef TILEROW_TENSIX_VERIFY_VERIFIER_H
#define TILEROW_TENSIX_VERIFY_VERIFIER_H

#include "tensix/model/threads.h"
#include "tensix/program/walker.h"

struct ring {
    int64_t capacity;
    int64_t front;    // in pages from the start
    int64_t present;  // pushed and not popped
    int64_t waited;   // of those
    int64_t reserved; // after those
    int64_t packed;   // of those
    int64_t push_size;
    uint64_t stamp;          // what the pack thread knew of math at the last push
    unsigned char *validity; // of each page
    const char *last_phase;  // that pushed to it
};

static inline int64_t back_of(const struct ring *ring) {
    return (ring->front + ring->present) % ring->capacity;
}

enum dest_state { DEST_FREE, DEST_ACQUIRED, DEST_COMMITTED, DEST_PACKING };

struct verifier {
    const struct launch *launch;
    const struct program *program;
    struct ring *rings;
    struct walker walkers[ROLE_COUNT];
    enum role role; // that is running
    bool in_flight[ROLE_COUNT];
    bool started;
    bool has_lanes_init;
    struct threads threads;
    enum dest_state dest;
    unsigned char slots[DEST_TILES_FULL_SYNC]; // what is valid in each
    bool is_written[DEST_TILES_FULL_SYNC];     // since DEST was cleared
    enum tile_format source_a, source_b, packer;
    struct walker init; // stopped at the last init; its call is NULL if there is none
};

// `buffer` may be NO_BUFFER.
_Noreturn void verifier_fail(const struct verifier *verifier, int64_t buffer, const char *format,
                             ...) PRINTF_LIKE(3);

// The validity of a page that has been waited for; and a pack into the next reserved one.
unsigned char verifier_read(const struct verifier *verifier, int64_t buffer, int64_t tile);
void verifier_pack(const struct verifier *verifier, int64_t buffer, unsigned char validity);

void verify_compute_call(struct verifier *verifier, const struct walker *walker);

#endif
