// Runs the kernels on counts alone. A core's three meet only in blocking queues, so whether they
// deadlock does not depend on their speeds, and one order of running stands for all. cores.c shows
// the same of the signals between cores.
#include "tensix/verify/verify.h"

#include "tensix/program/estimate.h"
#include "tensix/verify/verifier.h"

#include <inttypes.h>
#include <string.h>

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
    check_span(verifier, buffer, program->buffers[buffer].producer,
               ring->capacity ? back_of(ring) : 0, pages);
    for (int i = 0; i < program->buffer_count; i++)
        if (i != buffer && program->buffers[i].region == program->buffers[buffer].region &&
            verifier->rings[i].present + verifier->rings[i].reserved > 0)
            verifier_fail(verifier, buffer, "its alias %s is still in use",
                          program->buffers[i].name);
    if (ring->present + pages > ring->capacity)
        return false;
    ring->reserved = pages;
    if (ring->written_at)
        verifier_open(verifier, buffer);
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
    if (ring->written_at)
        verifier_close(verifier, buffer);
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
    if (ring->written_at && verifier->role == ROLE_WRITER)
        verifier_open(verifier, buffer);
}

static int64_t page_address(const struct verifier *verifier, const struct walker *walker) {
    const struct ring *ring = &verifier->rings[walker->arguments[0]];
    const bool is_back = walker->call->call == CALL_GET_WRITE_PTR && ring->capacity > 0;
    return ring->address + (is_back ? back_of(ring) : ring->front) * tile_bytes(ring->format);
}

// Returns false if the call would block.
static bool make_call(struct verifier *verifier, const struct walker *walker, int64_t *result) {
    const enum metalium_call call = walker->call->call;
    const int64_t buffer = walker->arguments[0];
    const int64_t pages = walker->arguments[1];
    if (call == CALL_CB_RESERVE_BACK)
        return reserve(verifier, buffer, pages);
    if (call == CALL_CB_WAIT_FRONT)
        return wait_for(verifier, walker, buffer, pages);
    if (call >= CALL_GET_LINK && call <= CALL_ATOMIC_BARRIER)
        return verify_core_call(verifier, walker, result);
    if (call == CALL_NOC_ASYNC_WRITE)
        verify_write(verifier, walker->arguments[1], walker->arguments[2]);
    if (call == CALL_CB_PUSH_BACK)
        push(verifier, walker, buffer, pages);
    else if (call == CALL_CB_POP_FRONT)
        pop(verifier, buffer, pages);
    else if (call == CALL_GET_WRITE_PTR || call == CALL_GET_READ_PTR)
        *result = page_address(verifier, walker);
    else if (call >= CALL_NOC_ASYNC_READ && call <= CALL_NOC_ASYNC_WRITE_BARRIER)
        verifier->in_flight[verifier->role] =
            call == CALL_NOC_ASYNC_READ || call == CALL_NOC_ASYNC_WRITE;
    else if (call >= CALL_HW_STARTUP)
        verify_compute_call(verifier, walker);
    return true;
}

static bool waits_for_signal(const struct walker *walker) {
    return walker->call && walker->call->call == CALL_SEMAPHORE_WAIT;
}

static _Noreturn void report_deadlock(struct verifier *verifier) {
    struct text waits = {.arena = verifier->program->arena};
    const struct walker *writer = &verifier->walkers[ROLE_WRITER];
    if (waits_for_signal(writer)) {
        verifier->role = ROLE_WRITER;
        verifier_fail(verifier, NO_BUFFER, "deadlock: %s", describe_signal_wait(verifier, writer));
    }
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

// Returns whether any kernel got further.
static bool run_core(struct verifier *verifier) {
    bool progress = false;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct walker *walker = &verifier->walkers[verifier->role = role];
        for (int64_t result = 0; walker->call && make_call(verifier, walker, &result); result = 0) {
            walker_advance(walker, result);
            progress = true;
        }
    }
    return progress;
}

// The likeliest cause of a deadlock is lowest: a core that is stuck by itself, and then one that
// waits for an early signal.
static int64_t innocence(const struct verifier *core) {
    const struct walker *walkers = core->walkers;
    if (waits_for_signal(&walkers[ROLE_WRITER]))
        return 1 + walkers[ROLE_WRITER].arguments[0];
    const bool is_stuck =
        walkers[ROLE_READER].call || walkers[ROLE_COMPUTE].call || walkers[ROLE_WRITER].call;
    return is_stuck ? 0 : INT64_MAX;
}

static void run_cores(struct verifier *cores) {
    for (bool progress = true; progress;) {
        progress = false;
        for (int i = 0; i < cores->core_count; i++)
            progress |= run_core(&cores[i]);
    }
    struct verifier *suspect = cores;
    for (int i = 0; i < cores->core_count; i++)
        suspect = innocence(&cores[i]) < innocence(suspect) ? &cores[i] : suspect;
    if (innocence(suspect) < INT64_MAX)
        report_deadlock(suspect);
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
    check_signals_ended(verifier);
}

static void add_ring(struct verifier *verifier, const struct launch *launch, int position) {
    struct arena *arena = launch->program->arena;
    const struct buffer *buffer = &launch->program->buffers[position];
    const int64_t tiles = launch_buffer_tiles(launch, position);
    const enum tile_format format = launch_buffer_format(launch, position);
    verifier->role = buffer->producer;
    if (tiles < 0 || tiles > launch_buffer_tiles(launch, buffer->region) ||
        buffer->index >= launch->program->chip->buffer_count ||
        launch->offsets[position] + tiles * tile_bytes(format) > launch_budget(launch))
        verifier_fail(verifier, position, "its %" PRId64 " pages have no place in L1", tiles);
    verifier->rings[position] = (struct ring){
        .capacity = tiles,
        .validity = ARENA_NEW(arena, unsigned char, tiles),
        .address = L1_RESERVED_BYTES + launch->offsets[position],
        .format = format,
        .unpacks_to_dest = launch_unpacks_to_dest(launch, position),
        .written_at = buffer->is_shared ? ARENA_NEW(arena, uint64_t, verifier->core_count) : NULL};
}

// The last team takes the last tile-rows, so that a partial one is among them. The other teams do
// alike, and so only add their column sums here. Team 0 is known by its first tile-row.
static void start_core(struct verifier *verifier, const struct launch *launch) {
    const struct program *program = launch->program;
    const int team = verifier->number / launch->parts;
    const int64_t count =
        launch->tile_rows < TILE_ROWS_CHECKED ? launch->tile_rows : TILE_ROWS_CHECKED;
    launch_select_core(launch, verifier->number);
    require_code_to_fit(launch);
    launch->variables[VARIABLE_TILE_ROW_COUNT] = team == launch->teams - 1 ? count : 0;
    if (team > 0)
        launch->variables[VARIABLE_FIRST_TILE_ROW] =
            launch->tile_rows > count ? launch->tile_rows - count : 1;
    memcpy(verifier->links, launch->links, sizeof verifier->links);
    verifier->known = ARENA_NEW(program->arena, uint64_t, verifier->core_count);
    for (int i = 0; i < SEMAPHORE_COUNT; i++)
        verifier->semaphores[i].known = ARENA_NEW(program->arena, uint64_t, verifier->core_count);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        walker_start(&verifier->walkers[role], launch, role,
                     ARENA_NEW(program->arena, int64_t, program->variable_count));
    verifier->rings = ARENA_NEW(program->arena, struct ring, program->buffer_count);
    for (int i = 0; i < program->buffer_count; i++)
        add_ring(verifier, launch, i);
}

// Only column sums pass between teams.
void verify_launch(const struct launch *launch) {
    const struct program *program = launch->program;
    const int count = graph_summed_count(program->graph) > 0 ? launch->cores : launch->parts;
    if (launch->cores == 0) {
        require_code_to_fit(launch);
        return;
    }
    struct verifier *cores = ARENA_NEW(program->arena, struct verifier, count);
    for (int i = 0; i < count; i++) {
        cores[i] = (struct verifier){.cores = cores,
                                     .core_count = count,
                                     .number = launch->cores - count + i,
                                     .program = program};
        start_core(&cores[i], launch);
    }
    launch_select_core(launch, 0);
    run_cores(cores);
    for (int i = 0; i < count; i++)
        check_balance(&cores[i]);
}
