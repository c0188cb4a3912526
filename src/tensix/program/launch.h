// A tile program fitted to one call: its mode, its buffers' places in L1, and each core's share.
#ifndef TILEROW_TENSIX_PROGRAM_LAUNCH_H
#define TILEROW_TENSIX_PROGRAM_LAUNCH_H

#include "tensix/program/program.h"

// Kernels count in 32 bits, and column(x) is an f32.
enum { MOST_TILE_COLUMNS = 1 << 24, MOST_TILE_ROWS = 1 << 30 };

// In tiles. An interleaved row is split only if it is longer than the first, and into parts that
// are no shorter than the second. Joining shorter ones would cost more than it saves.
enum { LONGEST_UNSPLIT_ROW = 32, SHORTEST_PART = 8 };

// Three rectangles, and the children of the root of a tree of 256 cores.
enum { RECTANGLE_WORDS = 5, CHILD_WORDS = 2, MOST_LINKS = 3 * RECTANGLE_WORDS + 8 * CHILD_WORDS };

// The cores form teams. A team has a run of tile-rows, and each of its cores has one part of them.
// Core number `team * parts + part` lies where reading the chip's grid row by row puts it.
struct launch {
    const struct program *program;
    struct tensors tensors; // with the shard's shape filled in
    int64_t rows;
    int64_t height; // of each batch. Row-major rows are taken straight across the batches, as one.
    int64_t tile_rows;
    int64_t part_tiles; // of a tile-row; the last part may have fewer
    int parts;
    int teams;
    int cores;
    int mode;
    int64_t l1_bytes; // on the core that needs the most, with its shards
    // Of the selected core, which is core 0 at first:
    int64_t *variables; // all but the tensors' addresses and the scalars are set
    uint32_t *offsets;  // of each buffer, in bytes from the first
    // The writer's last run-time arguments. The first core of a team has the team's rectangles,
    // each as left, top, right, bottom and the count of its cores other than that one. Then come
    // the x and y of each core whose column sums this one adds to its own.
    uint32_t *links;
};

// The program must be the one for arithmetic_for(tensors).
struct launch launch_tensors(const struct program *program, const struct tensors *tensors);

// For interleaved tensors of the usual forms, with whole rows on each core.
struct launch launch_program(const struct program *program, int64_t rows, int64_t width);

// Places the buffers anew, for another mode, and selects core 0.
void launch_set_mode(struct launch *launch, int mode);

// The L1 that a row of this width takes when it is streamed, whether or not the chip has that much.
int64_t streamed_bytes(const struct program *program, int64_t width);

int64_t launch_budget(const struct launch *launch);

// Sets `variables`, `offsets` and `links`.
void launch_select_core(const struct launch *launch, int core);

// On the selected core. A buffer of no tiles is not there.
int64_t launch_buffer_tiles(const struct launch *launch, int buffer);
enum tile_format launch_buffer_format(const struct launch *launch, int buffer);
bool launch_unpacks_to_dest(const struct launch *launch, int buffer);
bool launch_buffer_is_shard(const struct launch *launch, int buffer);

// To and from DRAM, so shards do not count.
struct traffic {
    int64_t read_bytes;
    int64_t written_bytes;
    int64_t minimum_read_bytes; // each byte that the op needs, once
};

struct traffic launch_traffic(const struct launch *launch);

#endif
