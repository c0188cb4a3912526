// The order of summation of reduce.h, for rows in lanes.
//
// In a dense kernel, the columns that share a partial result lie one block apart. Here such columns
// are read side by side and chained in registers, which gives each row the same partial results.
//
// The dense kernel has a total in each lane of an f64 vector, and so a block falls into pieces that
// bring something to each total: VD_LANES columns, or twice that where bf16 is dealt. A packed
// strip reads each piece as one run. Any other takes the totals in turn, with one column of each
// piece.
#ifndef TILEROW_CPU_KERNEL_LANES_ORDER_H
#define TILEROW_CPU_KERNEL_LANES_ORDER_H

#include "cpu/kernel/lanes/fold.h"

// When the dense kernel sums as for a narrow row.
enum narrowness { NARROW_NEVER, NARROW_BY_WIDTH, NARROW_ALWAYS };

struct lane_sweep {
    patch_function *run;
    int lanes; // of the elements' vectors
    bool deals;
    bool has_twins; // whether f32 elements have a wide sum
    bool adds;      // else chains are not cut
    enum narrowness narrowness;
    int count;
    const struct lane_reduction *reductions;
};

// Some of a strip's rows, on their way through some columns.
struct reading {
    const struct strip *strip;
    const struct lane_sweep *sweep;
    int first;
    int count;
    char *desk;
    bool is_narrow;
    bool is_packed;
};

// A chunk of columns that the caches hold at once is prefetched whole, one chunk ahead.
enum { LARGEST_FETCHED_CHUNK_BYTES = 64 << 10 };

KERNEL_INLINE int64_t pitch_of(const struct reading *reading) {
    return reading->strip->call->room.pitch;
}

KERNEL_INLINE int halves_of(const struct lane_sweep *sweep) {
    return sweep->lanes / VD_LANES;
}

KERNEL_INLINE int vectors_in_block(const struct reading *reading) {
    return reading->is_narrow ? 2 : 4;
}

KERNEL_INLINE int64_t block_of(const struct reading *reading) {
    return (int64_t)vectors_in_block(reading) * reading->sweep->lanes;
}

// How many columns of a piece go to one total.
KERNEL_INLINE int spread_of(const struct lane_sweep *sweep) {
    return sweep->deals ? 2 : 1;
}

// Where the partial results of a vector's half lie. In a packed strip, they are those for `total`.
KERNEL_INLINE int64_t place_of(const struct reading *reading, bool is_packed, int vector, int half,
                               int total) {
    const int spread = spread_of(reading->sweep);
    const int piece = vector / spread * halves_of(reading->sweep) + half;
    if (is_packed)
        return piece * pitch_of(reading) +
               (int64_t)(total * spread + vector % spread) * reading->count;
    return (piece + vector % spread * (PARTIAL_ARRAYS / 2)) * pitch_of(reading);
}

KERNEL_INLINE int64_t total_gap(const struct reading *reading) {
    return reading->is_packed ? reading->count : pitch_of(reading);
}

KERNEL_INLINE struct fold plan_fold(const struct reading *reading, bool is_packed, int total) {
    // Adding -0 changes nothing, and a narrow row's partial sums are its totals.
    const bool is_whole_block = reading->strip->call->width >= block_of(reading);
    struct fold fold = {.vectors = vectors_in_block(reading),
                        .halves = halves_of(reading->sweep),
                        .total = total * total_gap(reading),
                        .count = reading->count,
                        .nothing = reading->is_narrow && is_whole_block ? -0.0 : 0.0};
    for (int half = 0; half < 2; half++)
        for (int vector = 0; vector < 4; vector++)
            fold.partials[half][vector] = place_of(reading, is_packed, vector, half, total);
    return fold;
}

KERNEL_INLINE void fold_each(const struct reading *reading, const struct fold *fold) {
    for (int i = 0; i < reading->sweep->count; i++) {
        const struct tally tally = tally_on(reading->desk, pitch_of(reading), i);
        fold_partials(reading->sweep->reductions[i], fold, &tally);
    }
}

// Has one run for each of `pieces`, which are `width` columns wide. The caller sets the columns.
KERNEL_INLINE struct patch plan_patch(const struct reading *reading, int pieces, int64_t width,
                                      int64_t step_gap) {
    const int together = reading->sweep->has_twins ? 2 : 1;
    return (struct patch){.strip = reading->strip,
                          .first = reading->first,
                          .count = reading->count,
                          .runs = (pieces + together - 1) / together,
                          .run_gap = together * width,
                          .step_gap = step_gap,
                          .partials = reading->desk,
                          .partial_gap = together * pitch_of(reading),
                          .twin_gap = width};
}

KERNEL_INLINE struct patch plan_blocks(const struct reading *reading) {
    const int64_t piece = (int64_t)VD_LANES * spread_of(reading->sweep);
    return plan_patch(reading, (int)(block_of(reading) / piece), piece, block_of(reading));
}

// The columns from `begin` to `end` are whole blocks, which the dense kernel takes as one chain.
KERNEL_OUTLINE void chain_blocks(const struct reading *reading, int total, int64_t begin,
                                 int64_t end) {
    const int64_t chunk = CHAIN * block_of(reading);
    const int spread = spread_of(reading->sweep);
    const int64_t column_step = reading->strip->call->inputs[0].column_step;
    struct patch patch = plan_blocks(reading);
    patch.lead = patch.last_lead = chunk;
    if (__builtin_llabs(chunk * column_step) > LARGEST_FETCHED_CHUNK_BYTES) {
        const int64_t next = end - begin > chunk    ? chunk
                             : total < VD_LANES - 1 ? spread
                                                    : chunk - (int64_t)total * spread;
        patch.lead = patch.run_gap;
        patch.last_lead = next - (patch.runs - 1) * patch.run_gap;
    }
    for (int64_t start = begin; start < end; start += chunk) {
        patch.continues = start > begin;
        patch.end = smaller(end, start + chunk);
        for (int odd = 0; odd < spread; odd++) {
            patch.column = start + (int64_t)total * spread + odd;
            patch.first_partial = place_of(reading, false, odd, 0, total);
            reading->sweep->run(&patch);
        }
    }
}

// The dense kernel takes the columns from `begin` to `end` a vector at a time, into the partial
// results of a block's first vector. Gives how many halves of that have any for this total.
KERNEL_OUTLINE int chain_edge(const struct reading *reading, int total, int64_t begin, int64_t end,
                              bool continues) {
    const int halves = begin + total + VD_LANES < end ? halves_of(reading->sweep) : 1;
    struct patch patch = plan_patch(reading, halves, VD_LANES, reading->sweep->lanes);
    patch.column = begin + total;
    patch.end = end;
    patch.lead = patch.last_lead = 1;
    patch.continues = continues;
    reading->sweep->run(&patch);
    return halves;
}

KERNEL_INLINE void read_edge(const struct reading *reading, int64_t begin, int64_t end,
                             bool is_first) {
    struct fold fold = plan_fold(reading, false, 0);
    fold.vectors = 1;
    fold.is_first = is_first;
    for (int total = 0; total < VD_LANES && begin + total < end; total++) {
        fold.total = total * total_gap(reading);
        fold.halves = chain_edge(reading, total, begin, end, false);
        fold_each(reading, &fold);
    }
}

// Only a narrow row has an edge that goes on with the chains of its blocks.
KERNEL_INLINE void read_chains(const struct reading *reading, int64_t begin, int64_t blocks_end,
                               int64_t end, bool is_first) {
    struct fold fold = plan_fold(reading, false, 0);
    fold.is_first = is_first;
    for (int total = 0; total < VD_LANES; total++) {
        chain_blocks(reading, total, begin, blocks_end);
        if (blocks_end + total < end)
            chain_edge(reading, total, blocks_end, end, true);
        fold.total = total * total_gap(reading);
        fold_each(reading, &fold);
    }
}

// `chain` is the columns that are taken before each fold.
KERNEL_INLINE void read_packed(const struct reading *reading, int64_t begin, int64_t end,
                               int64_t chain) {
    const int64_t chunk = CHAIN * block_of(reading);
    const int spread = spread_of(reading->sweep);
    const int folds = spread > 1 ? VD_LANES : 1; // dealt totals have their partial results apart
    struct fold fold[VD_LANES];
    for (int total = 0; total < folds; total++) {
        fold[total] = plan_fold(reading, true, total);
        fold[total].count *= VD_LANES / folds;
    }
    struct patch patch = plan_blocks(reading);
    patch.count *= VD_LANES * spread;
    patch.lead = patch.last_lead = chunk;
    for (int64_t start = begin; start < end; start += chain) {
        for (patch.column = start; patch.column < smaller(end, start + chain);
             patch.column += chunk) {
            patch.continues = patch.column > start;
            patch.end = smaller(end, patch.column + chunk);
            reading->sweep->run(&patch);
        }
        for (int total = 0; total < folds; total++) {
            fold[total].is_first = start == begin;
            fold_each(reading, &fold[total]);
        }
    }
}

// `results` has an array for each reduction, with a place for each row of the strip.
KERNEL_OUTLINE void read_columns(const struct reading *reading, int64_t begin, int64_t end,
                                 double *results) {
    const struct lane_sweep *sweep = reading->sweep;
    const int64_t blocks_end = end & -block_of(reading);
    const int64_t chain = sweep->adds ? CHAIN * block_of(reading) : blocks_end - begin;
    if (reading->is_narrow && blocks_end > begin) {
        read_chains(reading, begin, blocks_end, end, true);
    } else {
        if (reading->is_packed)
            read_packed(reading, begin, blocks_end, chain);
        for (int64_t start = begin; !reading->is_packed && start < blocks_end; start += chain) {
            const int64_t chain_end = smaller(blocks_end, start + chain);
            read_chains(reading, start, chain_end, chain_end, start == begin);
        }
        read_edge(reading, blocks_end, end, blocks_end == begin);
    }
    for (int i = 0; i < sweep->count; i++) {
        const struct tally tally = tally_on(reading->desk, pitch_of(reading), i);
        const struct tree tree = {(int)smaller(VD_LANES, end - begin), total_gap(reading),
                                  reading->count, results + i * pitch_of(reading) + reading->first};
        join_totals(sweep->reductions[i], &tree, &tally);
    }
}

#endif
