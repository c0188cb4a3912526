// The NoC addresses of cores, and of rectangles of them.
//
// The low half is a position in L1. The high half has the coordinates of a rectangle's start and
// end, six bits each; a single core has only an end.
#include "tensix/model/state.h"

#define MULTICAST_ADDRESS ((uint64_t)1 << 56)

enum coordinate { END_X, END_Y, START_X, START_Y };

static uint32_t coordinate_of(uint64_t noc_address, enum coordinate coordinate) {
    return (uint32_t)(noc_address >> (32 + 6 * coordinate)) % MODEL_NOC_SIDE;
}

// The bits for a corner whose x is `first`.
static uint64_t corner_bits(struct model *model, const char *call, enum coordinate first,
                            uint32_t x, uint32_t y) {
    if (model_in_data_mover(model, call) && (x >= MODEL_NOC_SIDE || y >= MODEL_NOC_SIDE))
        model_fail(model, "%s names core (%u, %u), which lies beyond the NoC", call, x, y);
    return model->fault[0] ? 0 : (uint64_t)(y * MODEL_NOC_SIDE + x) << (32 + 6 * first);
}

uint64_t model_get_core_noc_addr(struct model *model, uint32_t x, uint32_t y, uint32_t address) {
    return MODEL_CORE_ADDRESS | corner_bits(model, "get_noc_addr", END_X, x, y) |
           model_position(model, address);
}

uint64_t model_get_noc_multicast_addr(struct model *model, uint32_t start_x, uint32_t start_y,
                                      uint32_t end_x, uint32_t end_y, uint32_t address) {
    const char *call = "get_noc_multicast_addr";
    const uint64_t start = corner_bits(model, call, START_X, start_x, start_y);
    const uint64_t end = corner_bits(model, call, END_X, end_x, end_y);
    return MODEL_CORE_ADDRESS | MULTICAST_ADDRESS | start | end | model_position(model, address);
}

static struct model_core *core_at(struct model *model, const char *call, uint32_t x, uint32_t y) {
    for (int i = 0; i < model->core_count; i++)
        if (model->cores[i]->place.x == x && model->cores[i]->place.y == y)
            return model->cores[i];
    model_fail(model, "%s reaches core (%u, %u), which is not in the program", call, x, y);
    return NULL;
}

struct model_core *model_addressed_core(struct model *model, const char *call,
                                        uint64_t noc_address) {
    if (model_is_core_address(noc_address) && !(noc_address & MULTICAST_ADDRESS))
        return core_at(model, call, coordinate_of(noc_address, END_X),
                       coordinate_of(noc_address, END_Y));
    model_fail(model, "%s needs the address of one core, but has that of %s", call,
               model_is_core_address(noc_address) ? "a rectangle" : "DRAM");
    return NULL;
}

// ---- Multicasts

struct rectangle {
    uint32_t left;
    uint32_t top;
    uint32_t right;
    uint32_t bottom;
};

// The writer's NoC runs up and to the left. Corners in the wrong order would wrap around the chip.
static struct rectangle rectangle_of(const struct model *model, uint64_t noc_address) {
    const bool is_reversed = model->running == ROLE_WRITER;
    return (struct rectangle){coordinate_of(noc_address, is_reversed ? END_X : START_X),
                              coordinate_of(noc_address, is_reversed ? END_Y : START_Y),
                              coordinate_of(noc_address, is_reversed ? START_X : END_X),
                              coordinate_of(noc_address, is_reversed ? START_Y : END_Y)};
}

bool model_receives(const struct model *model, const struct model_core *core,
                    uint64_t noc_address) {
    const struct rectangle area = rectangle_of(model, noc_address);
    return core != model->core && area.left <= core->place.x && core->place.x <= area.right &&
           area.top <= core->place.y && core->place.y <= area.bottom;
}

static uint32_t count_receivers(struct model *model, const char *call, struct rectangle area) {
    uint32_t count = 0;
    for (uint32_t y = area.top; y <= area.bottom; y++)
        for (uint32_t x = area.left; x <= area.right; x++)
            if (!(model->setup.gap_columns >> x & 1))
                count += core_at(model, call, x, y) != model->core;
    return count;
}

bool model_can_multicast(struct model *model, const char *call, uint64_t noc_address,
                         uint32_t cores) {
    const struct rectangle area = rectangle_of(model, noc_address);
    if (!model_is_core_address(noc_address) || !(noc_address & MULTICAST_ADDRESS))
        model_fail(model, "%s needs an address from get_noc_multicast_addr", call);
    else if (area.left > area.right || area.top > area.bottom)
        model_fail(model, "%s runs from (%u, %u) to (%u, %u), but its NoC starts at the %s", call,
                   coordinate_of(noc_address, START_X), coordinate_of(noc_address, START_Y),
                   coordinate_of(noc_address, END_X), coordinate_of(noc_address, END_Y),
                   model->running == ROLE_WRITER ? "bottom right" : "top left");
    if (model->fault[0])
        return false;
    const uint32_t receivers = count_receivers(model, call, area);
    if (receivers == 0)
        model_fail(model, "%s reaches no core but its sender", call);
    else if (receivers != cores)
        model_fail(model, "%s counts %u receivers, but its rectangle has %u besides the sender",
                   call, cores, receivers);
    return !model->fault[0];
}
