// The part of a kernel with rows in lanes that does not depend on the op: which rows and columns a
// sweep is run over, and on which thread.
#ifndef TILEROW_CPU_KERNEL_LANES_DRIVER_H
#define TILEROW_CPU_KERNEL_LANES_DRIVER_H

#include "cpu/kernel/lanes/long_rows.h"
#include "cpu/kernel/lanes/short_rows.h"
#include "cpu/kernel/lanes/terms.h"

KERNEL_INLINE char *desk_of(const struct strip *strip, size_t thread) {
    return room_array(&strip->call->room, first_desk_array(strip->needs, strip->call->width) +
                                              (int)thread * desk_arrays(strip->needs));
}

KERNEL_INLINE void on_each_thread(const struct strip *strip, segment_task *task, void *argument) {
    const struct kernel_call *call = strip->call;
    if (call->room.threads > 1)
        call->share(call->threads, (size_t)call->room.threads, false, task, argument);
    else
        task(argument, 0);
}

// ---- Sweeps that reduce

KERNEL_INLINE double *segment_results(const struct reading *reading, int64_t segment) {
    const struct lane_needs *needs = reading->strip->needs;
    return room_array(&reading->strip->call->room,
                      needs->row_values + MARK_ARRAYS + (int)segment * needs->reductions);
}

KERNEL_OUTLINE void read_share_of_segments(void *argument, size_t thread) {
    struct reading reading = *(const struct reading *)argument;
    const struct kernel_call *call = reading.strip->call;
    const int64_t width = segment_width(call->width);
    const int count = segment_count(call->width);
    reading.desk = desk_of(reading.strip, thread);
    for (int64_t i = share_start(count, call->room.threads, (int64_t)thread);
         i < share_start(count, call->room.threads, (int64_t)thread + 1); i++)
        read_long_rows(&reading, i * width, smaller((i + 1) * width, call->width),
                       segment_results(&reading, i));
}

// By the tree of run_segments.
KERNEL_INLINE void join_segments(const struct reading *reading, double *results) {
    const int count = segment_count(reading->strip->call->width);
    for (int i = 0; i < reading->sweep->count; i++) {
        for (int p = reading->first; p < reading->first + reading->count; p += VD_LANES) {
            const int64_t at = i * pitch_of(reading) + p;
            vd nodes[MAX_SEGMENTS];
            nodes[0] = vd_partial(segment_results(reading, 0), at);
            for (int segment = 1; segment < count; segment++)
                nodes[segment] = vd_partial(segment_results(reading, segment), at);
            for (int gap = 1; gap < count; gap *= 2)
                for (int left = 0; left + gap < count; left += 2 * gap)
                    nodes[left] = vd_combine(reading->sweep->reductions[i].how, nodes[left],
                                             nodes[left + gap]);
            vd_set_rows(results + at, nodes[0]);
        }
    }
}

KERNEL_OUTLINE void reduce_rows(const struct strip *strip, const struct lane_sweep *sweep,
                                int64_t width, int first, int count, double *results) {
    const bool is_narrow_row = sweep->narrowness == NARROW_ALWAYS ||
                               (sweep->narrowness == NARROW_BY_WIDTH && is_narrow(strip->call));
    struct reading reading = {
        strip, sweep, first, count, desk_of(strip, 0), strip->is_packed && count == strip->count};
    if (is_narrow_row || width < block_of(&reading)) {
        read_short_rows(&reading, is_narrow_row ? width & -NARROW_BLOCK : 0, width, results);
    } else if (width <= SEGMENT_WIDTH) {
        read_long_rows(&reading, 0, width, results);
    } else {
        on_each_thread(strip, read_share_of_segments, &reading);
        join_segments(&reading, results);
    }
}

KERNEL_INLINE bool has_marks(const struct strip *strip, const uint8_t *marks, int first) {
    const int v = first / VD_LANES;
    return marks[v] || (first + VD_LANES < strip->count && marks[v + 1]);
}

// Reading a vector's worth of each column takes about this many times as long as its share of a
// long run does.
enum { COST_OF_SHORT_RUNS = 4 };

KERNEL_INLINE bool has_few_marks(const struct strip *strip, const uint8_t *marks) {
    int marked = 0;
    for (int first = 0; first < strip->count; first += VF_LANES)
        marked += has_marks(strip, marks, first);
    return marked * VF_LANES * COST_OF_SHORT_RUNS < strip->count;
}

// Over the first `width` columns. With `marks`, only those rows need results, and any other either
// gets them or keeps what it has. `totals` is the first of the sweep's arrays in the room.
KERNEL_OUTLINE void reduce_strip(const struct strip *strip, const struct lane_sweep *sweep,
                                 int64_t width, const uint8_t *marks, void *totals) {
    if (!marks || !has_few_marks(strip, marks)) {
        reduce_rows(strip, sweep, width, 0, strip->count, totals);
        return;
    }
    for (int first = 0; first < strip->count; first += VF_LANES) {
        int end = first;
        while (end < strip->count && has_marks(strip, marks, end))
            end += VF_LANES;
        if (end > first)
            reduce_rows(strip, sweep, width, first, (int)smaller(end, strip->count) - first,
                        totals);
        first = end;
    }
}

// The same for the rejected rows. The others get totals too, which decide nothing.
KERNEL_INLINE void probe_strip(const struct strip *strip, const struct lane_sweep *sweep,
                               void *totals) {
    memset(totals, 0, (size_t)(sweep->count * strip->call->room.pitch) * sizeof(double));
    reduce_strip(strip, sweep, strip->call->width, strip->rejections, totals);
}

// ---- The sweep that stores

typedef void redo_function(const struct kernel_call *call, int64_t row);

struct lane_store {
    patch_function *run;
    int lanes;                                    // of the elements' vectors
    void (*add_terms)(const struct terms *terms); // NULL with no sums across rows
    drain_function *drain;                        // likewise
    redo_function *redo;                          // NULL with no guard
};

struct writing {
    const struct strip *strip;
    const struct lane_store *store;
    int first;
    int count;
};

enum { STORE_LEAD_BYTES = 4096 };

// Each step takes `packing` columns, and each run a chain of neighbouring steps.
KERNEL_INLINE void write_runs(const struct writing *writing, char *desk, int64_t begin, int64_t end,
                              int64_t packing) {
    const struct kernel_call *call = writing->strip->call;
    const int64_t run_gap = CHAIN * packing;
    const int64_t run_bytes = run_gap * writing->count * (VECTOR_BYTES / writing->store->lanes);
    const struct patch patch = {.strip = writing->strip,
                                .first = writing->first,
                                .count = writing->count * (int)packing,
                                .column = begin,
                                .run_gap = run_gap,
                                .step_gap = packing,
                                .end = end,
                                .fetching = usual_fetching(call),
                                .lead = run_gap * (1 + STORE_LEAD_BYTES / run_bytes),
                                .partials = desk,
                                .partial_gap = call->room.pitch};
    writing->store->run(&patch);
}

KERNEL_INLINE void write_and_sum(const struct writing *writing, char *desk, int64_t begin,
                                 int64_t end) {
    const struct kernel_call *call = writing->strip->call;
    const struct patch on_desk = {writing->strip, .partials = desk};
    for (int64_t column = begin; column < end; column += writing->store->lanes) {
        const int columns = (int)smaller(writing->store->lanes, end - column);
        write_runs(writing, desk, column, column + columns, 1);
        for (int sum = 0; sum < call->sums->count; sum++)
            writing->store->add_terms(&(struct terms){call->sums, sum, column, columns,
                                                      writing->count, terms_of(&on_desk, sum),
                                                      call->room.pitch});
    }
}

KERNEL_INLINE int64_t start_of_columns(const struct kernel_call *call, size_t thread) {
    const int64_t blocks = (call->width - 1) / VF_BLOCK + 1;
    return smaller(call->width,
                   share_start(blocks, call->room.threads, (int64_t)thread) * VF_BLOCK);
}

KERNEL_OUTLINE void write_share_of_columns(void *argument, size_t thread) {
    const struct writing *writing = argument;
    const struct strip *strip = writing->strip;
    const int64_t begin = start_of_columns(strip->call, thread);
    const int64_t end = start_of_columns(strip->call, thread + 1);
    if (writing->store->add_terms) {
        write_and_sum(writing, desk_of(strip, thread), begin, end);
        return;
    }
    const int packing = strip->needs->packing;
    const bool is_packed = strip->is_packed && writing->count == strip->count;
    const int64_t packed_end = is_packed ? end - (end - begin) % packing : begin;
    if (packed_end > begin)
        write_runs(writing, NULL, begin, packed_end, packing);
    write_runs(writing, NULL, packed_end, end, 1);
}

KERNEL_INLINE void store_rows(const struct strip *strip, const struct lane_store *store, int first,
                              int count) {
    struct sums *sums = strip->call->sums;
    if (store->add_terms && sums->rows + count > CHAIN_ROWS)
        open_totals(sums, 0);
    on_each_thread(strip, write_share_of_columns, &(struct writing){strip, store, first, count});
    if (store->add_terms)
        sums->rows += count;
}

// A rejected row has its place in a chain, but adds to the totals.
KERNEL_INLINE void redo_row(const struct strip *strip, const struct lane_store *store, int row) {
    struct sums *sums = strip->call->sums;
    if (store->add_terms && starts_chain(sums))
        start_chain(sums, 0, strip->call->width, store->drain,
                    (size_t)(VECTOR_BYTES / store->lanes));
    if (store->add_terms)
        count_summed_rows(sums, 1);
    store->redo(strip->call, row);
}

// Stores every row that is not rejected, and redoes those that are.
KERNEL_OUTLINE void store_strip(const struct strip *strip, const struct lane_store *store) {
    for (int first = 0; first < strip->count;) {
        int end = strip->rejected ? first : strip->count;
        while (end < strip->count && !is_marked(strip->rejections, end))
            end++;
        if (end > first)
            store_rows(strip, store, first, end - first);
        if (end < strip->count)
            redo_row(strip, store, end);
        first = end + 1;
    }
}

// For a kernel that has only per-row results.
KERNEL_INLINE void redo_strip(const struct strip *strip, redo_function *redo) {
    for (int row = 0; strip->rejected && row < strip->count; row++)
        if (is_marked(strip->rejections, row))
            redo(strip->call, row);
}

#endif
