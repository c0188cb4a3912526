// Writes the calls of one section, and the loops and joins around it.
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

// Where in the compute kernel the calls go.
struct composer {
    struct planner *planner;
    struct builder *builder;
    const struct stage *stage;
    struct tile_row at;
    quantity round;
    struct block block;
};

// ---- blocks.c

// Opens the loop over this core's tile-rows. It needs its build_end.
struct tile_row open_tile_rows(struct builder *builder);

// The variables for the block with this index in its row.
struct block name_block(struct builder *builder, quantity index);

// Opens the loop over the round's blocks, where it can have several. It needs its build_end.
void open_blocks(struct composer *composer);

// Opens the loop over the groups of a block's real tiles, which go through DEST together. Gives
// where the group starts in the block, and its real tiles.
struct block open_groups(struct builder *builder, quantity tiles);

// ---- dest_code.c

// Moves the buffer's next tile into a slot.
void take_tile(struct builder *builder, quantity buffer, int slot);

void start_packing(struct builder *builder);

// Packs one slot to each buffer, in order, and ends the use of DEST.
void pack_single_tiles(struct builder *builder, const quantity *buffers, int count);

// The function is named for the action and the value.
void write_function(const struct composer *composer, struct lane_function *function,
                    const char *action, node_id id);
void write_total_step(const struct composer *composer, node_id id, enum total_step step,
                      quantity first_column);

// ---- section_code.c

// `out` is the buffer of a full or per-row result, and otherwise NULL.
void write_section(struct composer *composer, const struct section *section, quantity out);

// ---- parts.c

// Takes the row's first element to its home, from the core that has it.
void receive_first(const struct composer *composer, node_id id);

// After a pass, makes each of its running totals that of the whole row.
void join_parts(const struct composer *composer);

// ---- column_sums.c

void start_column_sums(const struct planner *planner, struct builder *builder, int result);
void finish_column_sums(const struct planner *planner, struct builder *builder, int result);

#endif
