// DEST as a kernel's own SFPU code sees it: in vectors of 4 rows by 8 columns.
#include "tensix/model/state.h"

enum { ROW_LANES = 8, FACE_VECTORS = 8, TILE_VECTORS = TILE_ROW_GROUPS * TILE_PARTS };

void model_lanes_init(struct model *model) {
    if (!model_in_compute(model, "lanes::init"))
        return;
    model->core->compute.has_lanes_init = true;
    if (model->core->compute.last_init.unit == MODEL_SFPU)
        model->core->compute.last_init = (struct model_init){0};
}

bool model_lanes_run(struct model *model) {
    const char *call = "lanes::run";
    if (!model_in_compute(model, call) || !model_dest_is(model, call, MODEL_DEST_ACQUIRED))
        return false;
    if (!model->core->compute.has_lanes_init)
        model_fail(model, "%s needs lanes::init, after any other init of the SFPU", call);
    model->counts.sfpu_operations++;
    return model->core->compute.has_lanes_init;
}

// Lane 0 of the vector. The next lanes are every second column of its face. Clearing DEST only
// marks its rows, so the SFPU's first store to a row brings back the old bits of the other lanes.
static uint32_t *first_lane(struct model *model, const char *call, uint32_t vector) {
    const uint32_t dst = vector / TILE_VECTORS;
    const bool is_cleared = dst < MODEL_DEST_SLOTS && !model->core->compute.slot_in_use[dst];
    struct model_tile *slot = model_dest_slot(model, call, dst);
    if (slot && is_cleared)
        model_poison((unsigned char *)slot, sizeof *slot);
    const uint32_t face = vector % TILE_VECTORS / FACE_VECTORS;
    const uint32_t row = face / 2 * FACE_SIDE + vector % FACE_VECTORS / 2 * 4;
    return slot ? &slot->words[row * TILE_SIDE + face % 2 * FACE_SIDE + vector % 2] : NULL;
}

void model_load_vector(struct model *model, uint32_t vector, uint32_t lanes[VECTOR_LANES]) {
    const uint32_t *first = first_lane(model, "a load by the SFPU", vector);
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        lanes[lane] = first ? first[lane / ROW_LANES * TILE_SIDE + lane % ROW_LANES * 2] : 0;
}

void model_store_vector(struct model *model, uint32_t vector, const uint32_t lanes[VECTOR_LANES]) {
    uint32_t *first = first_lane(model, "a store by the SFPU", vector);
    for (int lane = 0; first && lane < VECTOR_LANES; lane++)
        first[lane / ROW_LANES * TILE_SIDE + lane % ROW_LANES * 2] =
            lanes[lane] & ((lanes[lane] & MODEL_EXPONENT_BITS) ? UINT32_MAX : MODEL_SIGN_BIT);
}
