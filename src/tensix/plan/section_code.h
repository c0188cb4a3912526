// Writes the calls of one section.
#ifndef TILEROW_TENSIX_PLAN_SECTION_CODE_H
#define TILEROW_TENSIX_PLAN_SECTION_CODE_H

#include "tensix/plan/planner.h"

struct block {
    quantity first_tile; // in the row
    quantity tiles;      // that are real; the rest of the block is padding
};

// Where in the compute kernel the calls go.
struct composer {
    struct planner *planner;
    struct builder *builder;
    const struct stage *stage;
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

// `out` is the buffer of a result, and otherwise NULL.
void write_section(struct composer *composer, const struct section *section, quantity out);

#endif
