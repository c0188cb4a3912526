// The facts of each Tenstorrent chip that plans and the model depend on.
#ifndef TILEROW_TENSIX_MODEL_CHIP_H
#define TILEROW_TENSIX_MODEL_CHIP_H

#include <stdint.h>

enum {
    TILE_SIDE = 32,
    TILE_ELEMENTS = TILE_SIDE * TILE_SIDE,
    FACE_SIDE = 16,
    MAX_BUFFERS = 64,
    // Firmware, kernel code and arguments lie below the first circular buffer.
    L1_RESERVED_BYTES = 128 * 1024,
    // Tiles in DEST at 32 bits. With half sync, math and pack each have half of them.
    DEST_TILES_FULL_SYNC = 8,
    DEST_TILES_HALF_SYNC = 4,
    DRAM_WRITE_ALIGNMENT = 16
};

struct chip {
    const char *name;
    int cores; // the full worker grid; a harvested chip has fewer
    uint32_t l1_bytes;
    int buffer_count;
    uint32_t dram_read_alignment; // also that of a page within its bank
    int dram_banks;
};

// In the order of tilerow_chip, which starts at 1.
static const struct chip chips[] = {{"wormhole", 8 * 8, 1464 * 1024, 32, 32, 12},
                                    {"blackhole", 13 * 10, 1536 * 1024, 64, 64, 8}};

#endif
