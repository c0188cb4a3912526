// Writes the calls of one section.
#ifndef TILEROW_TENSIX_PLAN_SECTION_CODE_H
#define TILEROW_TENSIX_PLAN_SECTION_CODE_H

#include "tensix/plan/chain.h"

struct block {
    quantity first_tile; // in the row
    quantity tiles;      // that are real; the rest of the block is padding
};

struct tile_row {
    quantity band;      // its place among all the tile-rows
    quantity first_row; // these two count real rows, and not the padding of each batch
    quantity rows;
};

// Opens the loop over this core's tile-rows. It needs its build_end.
struct tile_row open_tile_rows(struct builder *builder);

// Where in the compute kernel the calls go.
struct composer {
    struct planner *planner;
    struct builder *builder;
    const struct stage *stage;
    struct tile_row at;
    quantity round;
    struct block block;
};

// The variables for the block with this index in its row.
struct block name_block(struct builder *builder, quantity index);

// Opens the loop over the round's blocks, where it can have several. It needs its build_end.
void open_blocks(struct composer *composer);

// Opens the loop over the groups of a block's real tiles, which go through DEST together. Gives
// where the group starts in the block, and its real tiles.
struct block open_groups(struct builder *builder, quantity tiles);

// Packs one slot to each buffer, in order, and ends the use of DEST.
void pack_single_tiles(struct builder *builder, const quantity *buffers, int count);

void write_total_step(const struct composer *composer, node_id id, enum total_step step,
                      quantity first_column);

// `out` is the buffer of a full or per-row result, and otherwise NULL.
void write_section(struct composer *composer, const struct section *section, quantity out);

// ---- parts.c

// Takes the row's first element to its home, from the core that has it.
void receive_first(const struct composer *composer, node_id id);

// After a pass, makes each of its running totals that of the whole row.
void join_parts(const struct composer *composer);

// ---- column_sums.c

// Moves the buffer's next tile of sums into DEST.
void take_sums(struct builder *builder, quantity buffer, int slot);

void start_column_sums(const struct planner *planner, struct builder *builder, int result);
void finish_column_sums(const struct planner *planner, struct builder *builder, int result);

#endif
