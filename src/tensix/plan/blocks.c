// The loops over tile-rows, blocks and groups, which the three kernels have alike.
#include "tensix/plan/section_code.h"

// Row-major rows are taken straight across the batches.
struct tile_row open_tile_rows(struct builder *builder) {
    const quantity side = NUMBER(TILE_SIDE);
    const quantity index = build_for(builder, "tile_row", VARIABLE(VARIABLE_TILE_ROW_COUNT));
    const quantity band =
        build_let(builder, "band", PLUS(VARIABLE(VARIABLE_FIRST_TILE_ROW), index));
    if (builder->program->layout == LAYOUT_ROW_MAJOR) {
        const quantity first = build_let(builder, "first_row", TIMES(side, band));
        const quantity rest = MINUS(VARIABLE(VARIABLE_ROW_COUNT), first);
        return (struct tile_row){band, first, build_let(builder, "real_rows", SMALLER(side, rest))};
    }
    const quantity height = VARIABLE(VARIABLE_HEIGHT);
    const quantity bands = build_let(builder, "bands", divided_upward(builder, height, side));
    const quantity top = build_let(builder, "top_row", TIMES(side, MODULO(band, bands)));
    const quantity first =
        build_let(builder, "first_row", PLUS(TIMES(OVER(band, bands), height), top));
    return (struct tile_row){band, first,
                             build_let(builder, "real_rows", SMALLER(side, MINUS(height, top)))};
}

struct block name_block(struct builder *builder, quantity index) {
    const quantity first = build_let(builder, "first_tile", TIMES(index, VARIABLE(VARIABLE_BLOCK)));
    const quantity left = MINUS(VARIABLE(VARIABLE_WIDTH_TILES), first);
    return (struct block){first,
                          build_let(builder, "tiles", SMALLER(VARIABLE(VARIABLE_BLOCK), left))};
}

void open_blocks(struct composer *composer) {
    struct builder *builder = composer->builder;
    if (composer->stage->kind != STAGE_REDUCE) {
        build_if(builder, NULL);
        return;
    }
    const quantity count = VARIABLE(VARIABLE_ROUND_BLOCKS);
    const quantity index = build_for(builder, "b", count);
    composer->block = name_block(builder, PLUS(TIMES(composer->round, count), index));
}

struct block open_groups(struct builder *builder, quantity tiles) {
    const quantity size = VARIABLE(VARIABLE_GROUP);
    const quantity index = build_for(builder, "g", divided_upward(builder, tiles, size));
    const quantity start = build_let(builder, "start", TIMES(index, size));
    return (struct block){start, build_let(builder, "count", SMALLER(size, MINUS(tiles, start)))};
}
