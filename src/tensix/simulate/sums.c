#include "tensix/simulate/sums.h"

#include "tensix/simulate/lanes.h"

enum { SUMMED_TILES = TILE_ROW_GROUPS / 2, GROUP_ROWS = VECTOR_LANES / ROW_LANES };

static struct vector load_sum(struct model *model, uint32_t slot, uint32_t tile, int part) {
    const struct vector high = vector_load(model, slot, tile, part);
    const struct vector low = vector_load(model, slot, tile + SUMMED_TILES, part);
    return vector_compute(LANE_JOIN, high, low);
}

static void store_sum(struct model *model, uint32_t slot, uint32_t tile, int part,
                      struct vector sum) {
    const struct vector high = vector_compute(LANE_HIGH, sum, sum);
    vector_store(model, slot, tile, part, high);
    vector_store(model, slot, tile + SUMMED_TILES, part, vector_compute(LANE_LOW, high, high));
}

static void add_to_sum(struct model *model, uint32_t slot, uint32_t tile, int part,
                       struct vector more) {
    store_sum(model, slot, tile, part,
              vector_compute(LANE_ADD, load_sum(model, slot, tile, part), more));
}

void run_clear_sums(struct model *model, uint32_t slot) {
    if (!model_lanes_run(model))
        return;
    for (uint32_t tile = 0; tile < SUMMED_TILES; tile++)
        for (int part = 0; part < TILE_PARTS; part++)
            store_sum(model, slot, tile, part, (struct vector){{0}});
}

void run_add_rows(struct model *model, uint32_t terms, uint32_t sums, uint32_t tile,
                  uint32_t real_rows) {
    if (!model_lanes_run(model))
        return;
    for (int part = 0; part < TILE_PARTS; part++) {
        struct vector sum = {{0}};
        for (uint32_t row = 0; row < real_rows && !model_fault(model); row += GROUP_ROWS) {
            const struct vector added =
                vector_compute(LANE_ADD, sum, vector_load(model, terms, row / GROUP_ROWS, part));
            for (uint32_t lane = 0; lane < VECTOR_LANES; lane++)
                if (row + lane / ROW_LANES < real_rows)
                    sum.lanes[lane] = added.lanes[lane];
        }
        add_to_sum(model, sums, tile, part, sum);
    }
}

void run_merge_sums(struct model *model, uint32_t others, uint32_t sums) {
    if (!model_lanes_run(model))
        return;
    for (uint32_t tile = 0; tile < SUMMED_TILES; tile++)
        for (int part = 0; part < TILE_PARTS; part++)
            add_to_sum(model, sums, tile, part, load_sum(model, others, tile, part));
}

static struct vector sum_of_two_rows(struct vector rows, int first) {
    return vector_compute(LANE_ADD, vector_of_row(rows, first), vector_of_row(rows, first + 1));
}

void run_finish_sums(struct model *model, uint32_t slot) {
    if (!model_lanes_run(model))
        return;
    for (uint32_t tile = 0; tile < SUMMED_TILES; tile++) {
        for (int part = 0; part < TILE_PARTS; part++) {
            const struct vector rows = load_sum(model, slot, tile, part);
            vector_store(
                model, slot, tile, part,
                vector_compute(LANE_ADD, sum_of_two_rows(rows, 0), sum_of_two_rows(rows, 2)));
        }
    }
}
