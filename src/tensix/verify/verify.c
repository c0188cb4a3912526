// Runs the three kernels on counts alone. They meet only in blocking queues, so whether they
// deadlock does not depend on their speeds, and one order of running stands for all.
#include "tensix/verify/verify.h"

#include "tensix/program/estimate.h"
#include "tensix/verify/verifier.h"

#include <inttypes.h>

// Every tile-row makes the same calls on the buffers, and each buffer's pushes have one size, which
// divides it. So a kernel that is sound and balanced over this many is so over any number.
enum { TILE_ROWS_CHECKED = 3 };

static void check_span(const struct verifier *verifier, int64_t buffer, enum role owner,
                       int64_t start, int64_t pages) {
    const struct ring *ring = &verifier->rings[buffer];
    if (verifier->role != owner)
        verifier_fail(verifier, buffer, "uses the end of it that belongs to the %s",
                      role_name(owner));
    if (pages > ring->capacity)
        verifier_fail(verifier, buffer,
                      "asks for %" PRId64 " pages, but it is too small, with %" PRId64, pages,
                      ring->capacity);
    if (start + pages > ring->capacity)
        verifier_fail(verifier, buffer, "%" PRId64 " pages from page %" PRId64 " straddle its end",
                      pages, start);
}

static bool reserve(const struct verifier *verifier, int64_t buffer, int64_t pages) {
    const struct program *program = verifier->program;
    struct ring *ring = &verifier->rings[buffer];
    check_span(verifier, buffer, program->buffers[buffer].producer, back_of(ring), pages);
    for (int i = 0; i < program->buffer_count; i++)
        if (i != buffer && program->buffers[i].region == program->buffers[buffer].region &&
            verifier->rings[i].present + verifier->rings[i].reserved > 0)
            verifier_fail(verifier, buffer, "its alias %s is still in use",
                          program->buffers[i].name);
    if (ring->present + pages > ring->capacity)
        return false;
    ring->reserved = pages;
    return true;
}

// A compute kernel's pages that were never packed are a block's padding, which nothing may read.
static void push(const struct verifier *verifier, const struct walker *walker, int64_t buffer,
                 int64_t pages) {
    struct ring *ring = &verifier->rings[buffer];
    if (pages > ring->reserved)
        verifier_fail(verifier, buffer, "pushes %" PRId64 " pages, but has reserved %" PRId64,
                      pages, ring->reserved);
    if (ring->capacity % pages != 0 || (ring->push_size && ring->push_size != pages))
        verifier_fail(verifier, buffer, "pushes of %" PRId64 " pages will come to straddle its end",
                      pages);
    if (verifier->in_flight[verifier->role])
        verifier_fail(verifier, buffer, "pushes before the read barrier");
    for (int64_t i = ring->packed; i < pages; i++)
        ring->validity[back_of(ring) + i] = (unsigned char)walker->call->validity;
    ring->present += pages;
    ring->push_size = pages;
    ring->stamp = verifier->role == ROLE_COMPUTE ? verifier->threads.known_to_pack : 0;
    ring->reserved = ring->packed = 0;
    ring->last_phase = walker->phase;
}

static bool wait_for(struct verifier *verifier, const struct walker *walker, int64_t buffer,
                     int64_t pages) {
    struct ring *ring = &verifier->rings[buffer];
    check_span(verifier, buffer, verifier->program->buffers[buffer].consumer, ring->front, pages);
    if (ring->present < pages)
        return false;
    ring->waited = pages > ring->waited ? pages : ring->waited;
    if (verifier->role == ROLE_COMPUTE && pages == ring->present)
        threads_receive(&verifier->threads, ring->stamp);
    if (walker->call->validity & ~(unsigned)ring->validity[ring->front])
        verifier_fail(verifier, buffer,
                      "the result is not valid in all of the tile that is written out");
    return true;
}

static void pop(const struct verifier *verifier, int64_t buffer, int64_t pages) {
    struct ring *ring = &verifier->rings[buffer];
    if (pages > ring->waited)
        verifier_fail(verifier, buffer,
                      "pops %" PRId64 " pages, but holds %" PRId64 " that it has waited for", pages,
                      ring->waited);
    if (verifier->in_flight[verifier->role])
        verifier_fail(verifier, buffer, "pops before the write barrier");
    ring->front = (ring->front + pages) % ring->capacity;
    ring->present -= pages;
    ring->waited -= pages;
}

// Returns false if the call would block.
static bool make_call(struct verifier *verifier, const struct walker *walker) {
    const enum metalium_call call = walker->call->call;
    const int64_t buffer = walker->arguments[0];
    const int64_t pages = walker->arguments[1];
    if (call == CALL_CB_RESERVE_BACK)
        return reserve(verifier, buffer, pages);
    if (call == CALL_CB_WAIT_FRONT)
        return wait_for(verifier, walker, buffer, pages);
    if (call == CALL_CB_PUSH_BACK)
        push(verifier, walker, buffer, pages);
    else if (call == CALL_CB_POP_FRONT)
        pop(verifier, buffer, pages);
    else if (call >= CALL_NOC_ASYNC_READ && call <= CALL_NOC_ASYNC_WRITE_BARRIER)
        verifier->in_flight[verifier->role] =
            call == CALL_NOC_ASYNC_READ || call == CALL_NOC_ASYNC_WRITE;
    else if (call >= CALL_HW_STARTUP)
        verify_compute_call(verifier, walker);
    return true;
}

static _Noreturn void report_deadlock(struct verifier *verifier) {
    struct text waits = {.arena = verifier->program->arena};
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct walker *walker = &verifier->walkers[role];
        if (!walker->call)
            continue;
        const struct ring *ring = &verifier->rings[walker->arguments[0]];
        text_item(&waits, "; ",
                  "the %s waits %s %" PRId64 " pages of %s, which holds %" PRId64 " of %" PRId64,
                  role_name(role),
                  walker->call->call == CALL_CB_WAIT_FRONT ? "to read" : "for room for",
                  walker->arguments[1], verifier->program->buffers[walker->arguments[0]].name,
                  ring->present, ring->capacity);
        // The compute kernel is between the other two, so it is the likeliest cause.
        if (role <= ROLE_COMPUTE || !verifier->walkers[verifier->role].call)
            verifier->role = role;
    }
    verifier_fail(verifier, verifier->walkers[verifier->role].arguments[0], "deadlock: %s",
                  text_string(&waits));
}

static void run_kernels(struct verifier *verifier) {
    for (bool progress = true; progress;) {
        progress = false;
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            struct walker *walker = &verifier->walkers[verifier->role = role];
            for (; walker->call && make_call(verifier, walker); progress = true)
                walker_advance(walker, 0);
        }
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (verifier->walkers[role].call)
            report_deadlock(verifier);
}

static void check_balance(struct verifier *verifier) {
    for (int i = 0; i < verifier->program->buffer_count; i++) {
        const struct ring *ring = &verifier->rings[i];
        verifier->role = verifier->program->buffers[i].producer;
        if (ring->present > 0) {
            verifier->walkers[verifier->role].phase = ring->last_phase;
            verifier_fail(verifier, i, "%" PRId64 " pages are pushed and never popped",
                          ring->present);
        }
    }
    verifier->role = ROLE_COMPUTE;
    if (verifier->dest != DEST_FREE)
        verifier_fail(verifier, NO_BUFFER, "DEST is never released");
}

void verify_launch(const struct launch *launch) {
    const struct program *program = launch->program;
    struct arena *arena = program->arena;
    struct verifier verifier = {.launch = launch,
                                .program = program,
                                .rings = ARENA_NEW(arena, struct ring, program->buffer_count)};
    require_code_to_fit(launch);
    // The last tile-rows, so that a partial one is among them.
    const int64_t count =
        launch->tile_rows < TILE_ROWS_CHECKED ? launch->tile_rows : TILE_ROWS_CHECKED;
    launch->variables[VARIABLE_FIRST_TILE_ROW] = launch->tile_rows - count;
    launch->variables[VARIABLE_TILE_ROW_COUNT] = count;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        walker_start(&verifier.walkers[role], launch, role,
                     ARENA_NEW(arena, int64_t, program->variable_count));
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        const int64_t tiles = launch_buffer_tiles(launch, i);
        verifier.role = buffer->producer;
        if (tiles < 1 || tiles > launch_buffer_tiles(launch, buffer->region) ||
            buffer->index >= program->chip->buffer_count ||
            launch->offsets[i] + tiles * tile_bytes(buffer->format) > launch_budget(launch))
            verifier_fail(&verifier, i, "its %" PRId64 " pages have no place in L1", tiles);
        verifier.rings[i] =
            (struct ring){.capacity = tiles, .validity = ARENA_NEW(arena, unsigned char, tiles)};
    }
    run_kernels(&verifier);
    check_balance(&verifier);
}
