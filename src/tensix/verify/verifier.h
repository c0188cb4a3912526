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
    int64_t address;
    enum tile_format format;
    bool unpacks_to_dest;
    // Of a buffer that other cores write to, in steps of the writers; see cores.c.
    bool is_closed;
    uint64_t opened_at;
    uint64_t *written_at; // by each core; NULL if the buffer is not shared
};

static inline int64_t back_of(const struct ring *ring) {
    return (ring->front + ring->present) % ring->capacity;
}

enum dest_state { DEST_FREE, DEST_ACQUIRED, DEST_COMMITTED, DEST_PACKING };

struct semaphore {
    int64_t value;
    bool has_news;    // a signal that has not been waited for
    uint64_t used_at; // by its own core
    uint64_t *known;  // to those that have signalled
};

// One core.
struct verifier {
    struct verifier *cores; // all that run together, in the order of their numbers
    int core_count;
    int number;
    uint32_t links[MOST_LINKS];
    struct semaphore semaphores[SEMAPHORE_COUNT];
    uint64_t *known; // how many steps each core's writer has taken, as far as this one knows
    bool is_signalling;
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

// ---- cores.c

// A shared buffer becomes free for other cores to write to, and stops being so.
void verifier_open(const struct verifier *verifier, int64_t buffer);
void verifier_close(const struct verifier *verifier, int64_t buffer);

// To a NoC address, which may be a tensor's.
void verify_write(const struct verifier *verifier, int64_t to, int64_t bytes);

// Returns false if the call would block.
bool verify_core_call(struct verifier *verifier, const struct walker *walker, int64_t *result);

const char *describe_signal_wait(struct verifier *verifier, const struct walker *walker);
void check_signals_ended(struct verifier *verifier);

#endif
