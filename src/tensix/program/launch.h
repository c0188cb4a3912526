// A tile program fitted to one shape: its mode, its buffers' places in L1, and each core's share.
#ifndef TILEROW_TENSIX_PROGRAM_LAUNCH_H
#define TILEROW_TENSIX_PROGRAM_LAUNCH_H

#include "tensix/program/program.h"

// Kernels count in 32 bits, and column(x) is an f32.
enum { MOST_TILE_COLUMNS = 1 << 24, MOST_TILE_ROWS = 1 << 30 };

struct launch {
    const struct program *program;
    int64_t rows;
    int64_t height; // of each batch. Row-major rows are taken straight across the batches, as one.
    int64_t tile_rows;
    int mode;
    int cores;
    int64_t *variables; // all but the run-time ones are set
    uint32_t *offsets;  // of each buffer, in bytes from the first
    int64_t l1_bytes;
};

// Weights have the layout of the other tensors. `rows` is a multiple of `height`.
struct launch launch_batches(const struct program *program, int64_t rows, int64_t height,
                             int64_t width);

static inline struct launch launch_program(const struct program *program, int64_t rows,
                                           int64_t width) {
    return launch_batches(program, rows, rows, width);
}

// Places the buffers anew, for another mode.
void launch_set_mode(struct launch *launch, int mode);

// The L1 that a row of this width takes when it is streamed, whether or not the chip has that much.
int64_t streamed_bytes(const struct program *program, int64_t width);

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
