// What the host and the kernels agree on about column sums.
//
// SUM_TENSORS lists the SUM_COUNT tensors of a call that are sums, and its last tensor is the
// workspace. That has a part for each team and sum, which lie steps[0] and steps[1] apart. A part
// holds an f64 total for each column, and then a chain for each, unless those are in registers.
#ifndef TILEROW_GPU_KERNEL_TOTALS_LAYOUT_H
#define TILEROW_GPU_KERNEL_TOTALS_LAYOUT_H

enum {
    GPU_TOTAL_BYTES = 8,
    GPU_CHAIN_ROWS = 16, // the terms that are added in the elements' own type
    GPU_JOIN_THREADS = 256,
    GPU_WIDEST_SUMS = 1 << 28 // so that the join's blocks fit in one grid
};

// A part has room for whole chunks of any type.
#define GPU_PART_COLUMNS(width) (((width) + 7) / 8 * 8)

// The threads that share a column in the join.
#define GPU_JOIN_SLICES(teams) ((teams) > 512 ? 64 : (teams) > 64 ? 16 : (teams) > 8 ? 4 : 1)

#endif
