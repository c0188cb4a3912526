// The operations that move tiles without arithmetic: copy, broadcast, tilize and untilize.
#include "tensix/model/state.h"

static void unpack_for_dest(struct model *model, const char *call, struct model_tile *tile,
                            const struct model_ring *ring, const unsigned char *bytes,
                            uint32_t stick_tiles) {
    model_start_unpack(model, call, ring);
    model_load_tile(tile, bytes, ring->buffer.format, stick_tiles);
    if (!ring->buffer.unpacks_to_dest)
        model_cut_tile(tile, MODEL_SOURCE_BITS);
    if (ring->buffer.format == TILE_F32)
        model_round_for_dest(model, tile);
    model->counts.tiles_unpacked++;
}

// ---- Copy

void model_copy_init(struct model *model, uint32_t in) {
    const struct model_ring *ring = model_compute_ring(model, "copy_init", in);
    if (ring)
        model_make_init(model, "copy_init", (struct model_init){.unit = MODEL_COPY, .first = ring});
}

void model_copy_tile(struct model *model, uint32_t in, uint32_t tile, uint32_t dst) {
    const char *call = "copy_tile";
    struct model_ring *ring = model_compute_ring(model, call, in);
    if (!ring ||
        !model_has_init(model, call, (struct model_init){.unit = MODEL_COPY, .first = ring}) ||
        !model_has_format(model, call, MODEL_SRCA, ring))
        return;
    const unsigned char *page = model_waited_pages(model, call, ring, tile, 1);
    struct model_tile *slot = model_dest_slot(model, call, dst);
    if (page && slot)
        unpack_for_dest(model, call, slot, ring, page, 0);
}

// ---- Broadcast

void model_unary_bcast_init(struct model *model, enum broadcast broadcast, uint32_t in) {
    const char *call = "unary_bcast_init";
    const struct model_ring *ring = model_compute_ring(model, call, in);
    if (ring)
        model_make_init(model, call,
                        (struct model_init){MODEL_BROADCAST, 0, broadcast, ring, NULL});
}

void model_unary_bcast(struct model *model, enum broadcast broadcast, uint32_t in, uint32_t tile,
                       uint32_t dst) {
    const char *call = "unary_bcast";
    struct model_ring *ring = model_compute_ring(model, call, in);
    struct model_init init = {MODEL_BROADCAST, 0, broadcast, ring, NULL};
    if (!ring || !model_has_init(model, call, init))
        return;
    // The repeating is done in SrcB, unless the tile goes straight to DEST.
    bool uses_srcb = broadcast != BROADCAST_NONE && !ring->buffer.unpacks_to_dest;
    model_has_format(model, call, uses_srcb ? MODEL_SRCB : MODEL_SRCA, ring);
    if (uses_srcb && model->setup.fp32_dest)
        model_fail(model,
                   "%s of '%s' goes through SrcB, which the chip cannot do into a 32-bit DEST",
                   call, ring->buffer.name);
    const unsigned char *page = model_waited_pages(model, call, ring, tile, 1);
    struct model_tile *slot = model_dest_slot(model, call, dst);
    if (!page || !slot)
        return;
    unpack_for_dest(model, call, slot, ring, page, 0);
    model_broadcast_tile(slot, broadcast);
    if (broadcast != BROADCAST_NONE && ring->buffer.unpacks_to_dest)
        threads_borrow_srcb(&model->core->compute.threads);
}

void model_unary_bcast_uninit(struct model *model, uint32_t in) {
    if (model_compute_ring(model, "unary_bcast_uninit", in))
        model_make_uninit(model, "unary_bcast_uninit", MODEL_BROADCAST);
}

// ---- Blocks, which tilize takes from sticks to faces, and untilize back

static void init_block(struct model *model, const char *call, enum model_unit unit, uint32_t in,
                       uint32_t tiles, uint32_t out) {
    const struct model_ring *from = model_compute_ring(model, call, in);
    const struct model_ring *to = model_compute_ring(model, call, out);
    if (!from || !to)
        return;
    if (tiles == 0)
        model_fail(model, "%s on '%s' has a block of no tiles", call, from->buffer.name);
    const struct model_ring *sticks = unit == MODEL_UNTILIZE ? to : from;
    if (sticks->buffer.format == TILE_BFLOAT8_B)
        model_fail(model, "%s takes '%s' for sticks, but bfloat8_b comes only in tiles", call,
                   sticks->buffer.name);
    model_make_init(model, call, (struct model_init){unit, 0, tiles, from, to});
}

static void move_block(struct model *model, const char *call, enum model_unit unit, uint32_t in,
                       uint32_t tiles, uint32_t out) {
    struct model_ring *from = model_compute_ring(model, call, in);
    struct model_ring *to = model_compute_ring(model, call, out);
    if (!from || !to ||
        !model_has_init(model, call, (struct model_init){unit, 0, tiles, from, to}) ||
        !model_has_format(model, call, MODEL_SRCA, from) ||
        !model_has_format(model, call, MODEL_PACKER, to) ||
        !model_dest_is(model, call, MODEL_DEST_RELEASED))
        return;
    const unsigned char *source = model_waited_pages(model, call, from, 0, tiles);
    unsigned char *target = model_reserved_pages(model, call, to, 0, tiles);
    if (!source || !target)
        return;
    // In sticks, the next tile starts one of its rows further on.
    bool tilizes = unit != MODEL_UNTILIZE;
    size_t source_step = tilizes ? from->page_bytes / TILE_SIDE : from->page_bytes;
    size_t target_step = tilizes ? to->page_bytes : to->page_bytes / TILE_SIDE;
    for (size_t i = 0; i < tiles; i++) {
        struct model_tile tile;
        unpack_for_dest(model, call, &tile, from, source + i * source_step, tilizes ? tiles : 0);
        model_store_tile(target + i * target_step, &tile, to->buffer.format, tilizes ? 0 : tiles);
    }
    threads_pass_dest(&model->core->compute.threads);
    model->counts.tiles_packed += tiles;
}

void model_tilize_init(struct model *model, uint32_t in, uint32_t tiles, uint32_t out) {
    init_block(model, "tilize_init", MODEL_TILIZE, in, tiles, out);
}

void model_tilize_block(struct model *model, uint32_t in, uint32_t tiles, uint32_t out) {
    move_block(model, "tilize_block", MODEL_TILIZE, in, tiles, out);
}

void model_tilize_uninit(struct model *model, uint32_t in, uint32_t out) {
    const char *call = "tilize_uninit";
    if (model_compute_ring(model, call, in) && model_compute_ring(model, call, out))
        model_make_uninit(model, call, MODEL_TILIZE);
}

void model_fast_tilize_init(struct model *model, uint32_t in, uint32_t tiles, uint32_t out) {
    const char *call = "fast_tilize_init";
    const struct model_ring *from = model_compute_ring(model, call, in);
    if (from && (from->buffer.format == TILE_F32 || model->setup.full_sync))
        model_fail(model, "%s on '%s' needs bf16, and DEST in halves", call, from->buffer.name);
    init_block(model, call, MODEL_FAST_TILIZE, in, tiles, out);
}

void model_fast_tilize_block(struct model *model, uint32_t in, uint32_t tiles, uint32_t out) {
    const struct model_ring *from = model_compute_ring(model, "fast_tilize_block", in);
    if (from && model_has_format(model, "fast_tilize_block", MODEL_SRCB, from))
        move_block(model, "fast_tilize_block", MODEL_FAST_TILIZE, in, tiles, out);
}

void model_fast_tilize_uninit(struct model *model, uint32_t in, uint32_t out) {
    const char *call = "fast_tilize_uninit";
    if (model_compute_ring(model, call, in) && model_compute_ring(model, call, out))
        model_make_uninit(model, call, MODEL_FAST_TILIZE);
}

void model_pack_untilize_init(struct model *model, uint32_t tiles, uint32_t in, uint32_t out) {
    init_block(model, "pack_untilize_init", MODEL_UNTILIZE, in, tiles, out);
    model_dest_holds(model, "pack_untilize_init", tiles);
}

void model_pack_untilize_block(struct model *model, uint32_t tiles, uint32_t in, uint32_t tile_rows,
                               uint32_t out) {
    const char *call = "pack_untilize_block";
    // Metalium unpacks every tile-row from the buffer's front, so a second would repeat the first.
    if (tile_rows != 1)
        model_fail(model, "%s takes one tile-row at a time, not %u", call, tile_rows);
    move_block(model, call, MODEL_UNTILIZE, in, tiles, out);
}

void model_pack_untilize_uninit(struct model *model, uint32_t out) {
    if (model_compute_ring(model, "pack_untilize_uninit", out))
        model_make_uninit(model, "pack_untilize_uninit", MODEL_UNTILIZE);
}
