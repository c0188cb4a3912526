// The order of summation of reduce.h, for rows in lanes that have one chain for each partial
// result: narrow rows, and those of less than a block.
//
// All chains are made at once, each in the array of its first column. They are then paired and go
// up the tree in registers.
#ifndef TILEROW_CPU_KERNEL_LANES_SHORT_ROWS_H
#define TILEROW_CPU_KERNEL_LANES_SHORT_ROWS_H

#include "cpu/kernel/lanes/reading.h"

struct short_join {
    bool has_blocks;
    int live;       // the lanes of the dense kernel's first vector that have any column
    int64_t gap;    // from one such lane's partial results to the next one's
    int64_t second; // and to those of the same lane in the second vector
    int count;      // of rows
    const void *partials;
    double *results;
};

KERNEL_INLINE vf vf_short_lane(enum combine how, const struct short_join *join, bool has_blocks,
                               int lane, int p) {
    const int64_t at = lane * join->gap + p;
    if (has_blocks)
        return vf_combine(how, vf_partial(join->partials, at),
                          vf_partial(join->partials, at + join->second));
    return lane < join->live ? vf_partial(join->partials, at) : vf_splat(identity_of(how));
}

// With no blocks, the dense kernel's sums also meet a 0, which takes the sign from a -0.
KERNEL_INLINE vd short_result(enum combine how, bool has_blocks, vd nodes[VD_LANES]) {
    const vd result = pair_nodes(how, nodes);
    return how == COMBINE_ADD && !has_blocks ? result + 0 : result;
}

KERNEL_INLINE void join_short_singles(enum combine how, const struct short_join join,
                                      bool has_blocks) {
    for (int p = 0; p < join.count; p += VF_LANES) {
        vd low[VD_LANES];
        vd high[VD_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < VD_LANES; i++) {
            vf paired = vf_short_lane(how, &join, has_blocks, i, p);
            if (has_blocks || i + VD_LANES < join.live)
                paired =
                    vf_combine(how, paired, vf_short_lane(how, &join, has_blocks, i + VD_LANES, p));
            low[i] = vf_widen_low(paired);
            high[i] = vf_widen_high(paired);
        }
        vd_set_rows(join.results + p, short_result(how, has_blocks, low));
        vd_set_rows(join.results + p + VD_LANES, short_result(how, has_blocks, high));
    }
}

KERNEL_INLINE void join_short_doubles(enum combine how, const struct short_join join) {
    for (int p = 0; p < join.count; p += VD_LANES) {
        vd nodes[VD_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < VD_LANES; i++) {
            const int64_t at = i * join.gap + p;
            nodes[i] = i < join.live ? vd_partial(join.partials, at) : vd_splat(identity_of(how));
            if (how == COMBINE_ADD && join.has_blocks)
                nodes[i] += vd_partial(join.partials, at + join.second);
        }
        vd_set_rows(join.results + p, short_result(how, join.has_blocks, nodes));
    }
}

KERNEL_INLINE void join_short_by(enum combine how, bool is_wide, const struct short_join *join) {
    if (is_wide)
        join_short_doubles(how, *join);
    else if (join->has_blocks)
        join_short_singles(how, *join, true);
    else
        join_short_singles(how, *join, false);
}

KERNEL_OUTLINE void join_short(struct lane_reduction reduction, const struct short_join *join) {
    if (reduction.how == COMBINE_ADD)
        join_short_by(COMBINE_ADD, reduction.is_wide, join);
    else if (reduction.how == COMBINE_MAXIMUM)
        join_short_by(COMBINE_MAXIMUM, reduction.is_wide, join);
    else
        join_short_by(COMBINE_MINIMUM, reduction.is_wide, join);
}

KERNEL_INLINE void chain_narrow_blocks(const struct reading *reading, int64_t blocks_end) {
    const struct lane_sweep *sweep = reading->sweep;
    struct patch patch = start_patch(reading);
    patch.twin_gap = (int64_t)VD_LANES * spread_of(sweep);
    patch.twin_partial_gap = patch.twin_gap * pitch_of(reading);
    patch.runs = sweep->has_twins ? (int)patch.twin_gap : NARROW_BLOCK;
    patch.run_gap = patch.lead = patch.last_lead = 1;
    patch.step_gap = NARROW_BLOCK;
    patch.end = blocks_end;
    patch.partial_gap = pitch_of(reading);
    for (; patch.column < NARROW_BLOCK; patch.column += 2 * (int64_t)patch.runs) {
        patch.first_partial = patch.column * pitch_of(reading);
        sweep->run(&patch);
    }
}

// `blocks_end` is 0 unless the row is narrow. `results` has an array for each reduction.
KERNEL_OUTLINE void read_short_rows(const struct reading *reading, int64_t blocks_end,
                                    int64_t width, double *results) {
    const struct lane_sweep *sweep = reading->sweep;
    const int64_t pitch = pitch_of(reading);
    struct short_join join = {.has_blocks = blocks_end > 0,
                              .live = (int)smaller(width, sweep->lanes),
                              .gap = blocks_end > 0 ? spread_of(sweep) * pitch : pitch,
                              .second = sweep->deals ? pitch : VF_LANES * pitch,
                              .count = reading->count};
    if (join.has_blocks)
        chain_narrow_blocks(reading, blocks_end);

    struct patch edge = start_patch(reading);
    edge.runs = (int)smaller(width - blocks_end, sweep->has_twins ? VD_LANES : sweep->lanes);
    edge.column = blocks_end;
    edge.run_gap = edge.lead = 1;
    edge.step_gap = sweep->lanes;
    edge.end = width;
    edge.partial_gap = join.gap;
    edge.continues = join.has_blocks;
    edge.twin_gap = VD_LANES;
    edge.twin_partial_gap = VD_LANES * join.gap;
    sweep->run(&edge);

    for (int i = 0; i < sweep->count; i++) {
        join.partials = tally_on(reading->desk, pitch, i).partials;
        join.results = results + i * pitch + reading->first;
        join_short(sweep->reductions[i], &join);
    }
}

#endif
