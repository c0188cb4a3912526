// A tile program fitted to one shape: its mode, its buffers' places in L1, and each core's share.
#ifndef TILEROW_TENSIX_PROGRAM_LAUNCH_H
#define TILEROW_TENSIX_PROGRAM_LAUNCH_H

#include "tensix/program/program.h"

// Kernels count in 32 bits, and column(x) is an f32.
enum { MOST_TILE_COLUMNS = 1 << 24, MOST_TILE_ROWS = 1 << 30 };

struct launch {
    const struct program *program;
    int64_t rows;
    int64_t tile_rows; // rows are taken 32 at a time, straight across the batch
    int cores;
    int64_t *variables; // all but the run-time ones are set
    uint32_t *offsets;  // of each buffer, in bytes from the first
    int64_t l1_bytes;
};

// The modes, best first: each is tried until the buffers fit.
enum { MODE_COUNT = 3 };
extern const struct mode {
    bool resident;
    bool keeps_weights;
} modes[MODE_COUNT];

struct launch launch_program(const struct program *program, int64_t rows, int64_t width);

// Places the buffers anew, for the mode that `variables` has.
void launch_place_buffers(struct launch *launch);

int64_t launch_budget(const struct launch *launch);
int64_t launch_buffer_tiles(const struct launch *launch, int buffer);

// Sets the share of one core. The first cores take one more tile-row where the split is uneven.
void launch_select_core(const struct launch *launch, int core);

struct traffic {
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t minimum_read_bytes; // each byte that the op needs, once
};

struct traffic launch_traffic(const struct launch *launch);

#endif
