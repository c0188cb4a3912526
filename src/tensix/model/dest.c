// DEST: its slots, its handshake between math and pack, and the packing of a slot.
#include "tensix/model/state.h"

#include <string.h>

// ---- The handshake

// The call that leads into each stage.
static const char *const dest_stage_calls[] = {"tile_regs_release", "tile_regs_acquire",
                                               "tile_regs_commit", "tile_regs_wait"};

bool model_dest_is(struct model *model, const char *call, enum model_dest_stage stage) {
    static const char *const stages[] = {"free", "acquired", "committed", "with the packer"};
    if (model->core->compute.stage == stage)
        return true;
    model_fail(model, "%s must follow %s, but DEST is %s", call, dest_stage_calls[stage],
               stages[model->core->compute.stage]);
    return false;
}

static void advance_dest(struct model *model, enum model_dest_stage from,
                         enum model_dest_stage to) {
    const char *call = dest_stage_calls[to];
    if (model_in_compute(model, call) && model_dest_is(model, call, from))
        model->core->compute.stage = to;
}

void model_tile_regs_acquire(struct model *model) {
    advance_dest(model, MODEL_DEST_RELEASED, MODEL_DEST_ACQUIRED);
}

void model_tile_regs_commit(struct model *model) {
    advance_dest(model, MODEL_DEST_ACQUIRED, MODEL_DEST_COMMITTED);
}

void model_tile_regs_wait(struct model *model) {
    advance_dest(model, MODEL_DEST_COMMITTED, MODEL_DEST_WAITED);
    threads_pass_dest(&model->core->compute.threads);
}

void model_tile_regs_release(struct model *model) {
    advance_dest(model, MODEL_DEST_WAITED, MODEL_DEST_RELEASED);
    memset(model->core->compute.slot_in_use, 0, sizeof model->core->compute.slot_in_use);
}

// ---- Slots

static uint32_t dest_capacity(const struct model *model) {
    uint32_t wide_tiles = model->setup.full_sync ? DEST_TILES_FULL_SYNC : DEST_TILES_HALF_SYNC;
    return model->setup.fp32_dest ? wide_tiles : 2 * wide_tiles;
}

bool model_dest_holds(struct model *model, const char *call, uint32_t tiles) {
    if (tiles <= dest_capacity(model))
        return true;
    model_fail(model, "%s of %u tiles overruns DEST, which has %u", call, tiles,
               dest_capacity(model));
    return false;
}

static struct model_tile *slot_in_stage(struct model *model, const char *call, uint32_t dst,
                                        enum model_dest_stage stage) {
    if (!model_dest_is(model, call, stage))
        return NULL;
    if (dst >= dest_capacity(model)) {
        model_fail(model, "%s on slot %u overruns DEST, which has %u", call, dst,
                   dest_capacity(model));
        return NULL;
    }
    if (!model->core->compute.slot_in_use[dst])
        memset(&model->core->dest[dst], 0, sizeof model->core->dest[dst]);
    model->core->compute.slot_in_use[dst] = true;
    return &model->core->dest[dst];
}

struct model_tile *model_dest_slot(struct model *model, const char *call, uint32_t dst) {
    return slot_in_stage(model, call, dst, MODEL_DEST_ACQUIRED);
}

void model_round_for_dest(const struct model *model, struct model_tile *tile) {
    if (!model->setup.fp32_dest)
        model_round_to_bf16(tile);
}

// ---- Packing

static void store_reduced_tile(unsigned char *page, const struct model_tile *slot,
                               enum tile_format format, enum reduce_dim dim) {
    struct model_tile masked = {{0}};
    int step = dim == REDUCE_DIM_ROW ? TILE_SIDE : 1;
    for (int i = 0; i < TILE_SIDE; i++)
        masked.words[i * step] = slot->words[i * step];
    model_store_tile(page, &masked, format, 0);
}

void model_pack_tile(struct model *model, uint32_t dst, uint32_t out) {
    const char *call = "pack_tile";
    struct model_ring *ring = model_compute_ring(model, call, out);
    if (!ring || !model_has_format(model, call, MODEL_PACKER, ring))
        return;
    const struct model_init *open = &model->core->compute.needs_uninit;
    if (model_changes_layout(open->unit))
        model_fail(model, "%s on '%s' comes before %s_uninit", call, ring->buffer.name,
                   model_layout_call(open->unit));
    const struct model_tile *slot = slot_in_stage(model, call, dst, MODEL_DEST_WAITED);
    unsigned char *page = model_reserved_pages(model, call, ring, ring->packed, 1);
    if (!slot || !page)
        return;
    if (open->unit == MODEL_REDUCE)
        store_reduced_tile(page, slot, ring->buffer.format, (enum reduce_dim)open->shape);
    else
        model_store_tile(page, slot, ring->buffer.format, 0);
    ring->packed++;
    model->counts.tiles_packed++;
}
