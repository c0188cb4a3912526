// Plans and simulations for a placement: a chip, types, a layout and shards.
#include "support/calls.h"

#include <string.h>

enum { BATCHES = 3, HEIGHT = 33, WIDTH = 70, ROWS = BATCHES * HEIGHT };

static const int64_t shape[] = {BATCHES, HEIGHT, WIDTH};
static const tilerow_placement tiled = {sizeof tiled, TILEROW_WORMHOLE, TILEROW_CHIP_F32,
                                        .layout = TILEROW_TILE};

static float inputs[ROWS][WIDTH];
static float sums[ROWS];

static tilerow_op *row_sum(void) {
    tilerow_op *op = NULL;
    REQUIRE(tilerow_op_builtin("sum", &op) == TILEROW_OK);
    return op;
}

static tilerow_status plan(const tilerow_placement *placement, char **report) {
    return tilerow_op_plan_placed(row_sum(), placement, 3, shape, NULL, 0, TILEROW_REPORT_JSON,
                                  report);
}

// Row r holds r, r + 1, and so on. Each sum is -1 beforehand.
static tilerow_status simulate(const tilerow_placement *placement, char **report) {
    for (int row = 0; row < ROWS; row++) {
        sums[row] = -1;
        for (int column = 0; column < WIDTH; column++)
            inputs[row][column] = (float)(row + column);
    }
    const tilerow_tensor x = tilerow_dense(inputs, TILEROW_F32, 3, shape);
    const tilerow_tensor out = tilerow_dense(sums, TILEROW_F32, 3, (int64_t[]){BATCHES, HEIGHT, 1});
    return tilerow_op_simulate_placed(row_sum(), placement, 0, (const tilerow_tensor *[]){&x}, 1,
                                      (const tilerow_tensor *[]){&out}, 1, TILEROW_REPORT_JSON,
                                      report, NULL);
}

static void each_layout_has_a_name_and_no_other_value_has(void) {
    CHECK_TEXT(tilerow_layout_name(TILEROW_ROW_MAJOR), "row_major");
    CHECK_TEXT(tilerow_layout_name(TILEROW_TILE), "tile");
    CHECK(!tilerow_layout_name((tilerow_layout)0));
    CHECK(!tilerow_layout_name((tilerow_layout)3));
}

static void a_plan_in_tiles_pads_each_batch(void) {
    char *report = NULL;
    REQUIRE(plan(&tiled, &report) == TILEROW_OK);
    defer(tilerow_free, report);
    CHECK(strstr(report, "\"layout\": \"tile\""));
    CHECK(strstr(report, "\"tile_rows\": 6,"));
}

static void a_plan_without_a_placement_is_row_major(void) {
    tilerow_placement placement = tiled;
    placement.layout = TILEROW_ROW_MAJOR;
    char *placed = NULL;
    char *plain = NULL;
    REQUIRE(plan(&placement, &placed) == TILEROW_OK);
    defer(tilerow_free, placed);
    REQUIRE(tilerow_op_plan(row_sum(), placement.chip, TILEROW_F32, 3, shape, NULL, 0,
                            TILEROW_REPORT_JSON, &plain) == TILEROW_OK);
    defer(tilerow_free, plain);
    CHECK_TEXT(plain, placed);
    CHECK(strstr(plain, "\"tile_rows\": 4,"));
}

static void a_simulation_takes_ordinary_tensors_in_either_layout(void) {
    tilerow_placement placement = tiled;
    for (placement.layout = TILEROW_ROW_MAJOR; placement.layout <= TILEROW_TILE;
         placement.layout++) {
        const char *name = tilerow_layout_name(placement.layout);
        name_case("%s", name);
        char *report = NULL;
        REQUIRE(simulate(&placement, &report) == TILEROW_OK);
        defer(tilerow_free, report);
        CHECK(strstr(report, format_text("\"layout\": \"%s\"", name)));
        for (int row = 0; row < ROWS; row++)
            CHECK_EQUAL(sums[row], row * WIDTH + WIDTH * (WIDTH - 1) / 2);
    }
}

static void each_chip_dtype_and_sharding_has_a_name_and_no_other_value_has(void) {
    CHECK_TEXT(tilerow_chip_dtype_name(TILEROW_CHIP_BFLOAT8_B), "bfloat8_b");
    CHECK_TEXT(tilerow_chip_dtype_name(TILEROW_CHIP_U32), "u32");
    CHECK(!tilerow_chip_dtype_name((tilerow_chip_dtype)TILEROW_BF16));
    CHECK(!tilerow_chip_dtype_name((tilerow_chip_dtype)(TILEROW_CHIP_U32 + 1)));
    CHECK(!tilerow_dtype_name((tilerow_dtype)TILEROW_CHIP_BFLOAT8_B));
    CHECK_TEXT(tilerow_sharding_name(TILEROW_SHARDING_NONE), "none");
    CHECK_TEXT(tilerow_sharding_name(TILEROW_SHARDING_BLOCK), "block");
    CHECK(!tilerow_sharding_name((tilerow_sharding)4));
}

// The inputs are below 256, so bf16 holds them. It does not hold their sums.
static void a_simulation_takes_shards_and_a_type_for_one_tensor(void) {
    tilerow_placement placement = tiled;
    placement.dtype = TILEROW_CHIP_BF16;
    placement.dtypes = &(tilerow_named_dtype){"result0", TILEROW_CHIP_F32};
    placement.dtype_count = 1;
    placement.sharding = TILEROW_SHARDING_BLOCK;
    placement.shard_shape[0] = 128;
    placement.shard_shape[1] = 64;
    char *report = NULL;
    REQUIRE(simulate(&placement, &report) == TILEROW_OK);
    defer(tilerow_free, report);
    CHECK(strstr(report, "\"shard_shape\": [128, 64], \"parts\": 2, \"teams\": 2,"));
    for (int row = 0; row < ROWS; row++)
        CHECK_EQUAL(sums[row], row * WIDTH + WIDTH * (WIDTH - 1) / 2);
}

static void check_refused(const tilerow_placement *placement, tilerow_status status,
                          const char *word) {
    char *report = NULL;
    CHECK_ERROR(plan(placement, &report), status, word);
    CHECK_ERROR(simulate(placement, &report), status, word);
    CHECK(!report);
    CHECK_EQUAL(sums[0], -1);
}

// Checks the refusal of a sound placement with these changes.
#define CHECK_REFUSED(status, word, ...)   \
    do {                                   \
        tilerow_placement bad = tiled;     \
        name_case("%s", #__VA_ARGS__);     \
        (void)(__VA_ARGS__);               \
        check_refused(&bad, status, word); \
    } while (0)

static void a_bad_placement_is_refused_and_nothing_is_written(void) {
    check_refused(NULL, TILEROW_ERROR_TYPE, "placement");
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "size", bad.size = 0);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "size", bad.size += 8);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "layout", bad.layout = (tilerow_layout)0);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "layout", bad.layout = (tilerow_layout)3);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "chip", bad.chip = (tilerow_chip)3);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "sharding", bad.sharding = (tilerow_sharding)4);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "cores", bad.cores = -1);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "whole tiles", bad.sharding = TILEROW_SHARDING_BLOCK,
                  bad.shard_shape[0] = 32);
}

static void a_bad_type_is_refused_and_nothing_is_written(void) {
    const tilerow_named_dtype twice[] = {{"x", TILEROW_CHIP_F32}, {"x", TILEROW_CHIP_BF16}};
    const tilerow_named_dtype nameless = {NULL, TILEROW_CHIP_F32};
    CHECK_REFUSED(TILEROW_ERROR_TYPE, "TILEROW_CHIP_BF16",
                  bad.dtype = (tilerow_chip_dtype)TILEROW_BF16);
    CHECK_REFUSED(TILEROW_ERROR_UNSUPPORTED, "u32", bad.dtype = TILEROW_CHIP_U32);
    CHECK_REFUSED(TILEROW_ERROR_TYPE, "dtypes is NULL", bad.dtype_count = 1);
    CHECK_REFUSED(TILEROW_ERROR_TYPE, "dtypes[0]", bad.dtypes = &nameless, bad.dtype_count = 1);
    CHECK_REFUSED(TILEROW_ERROR_VALUE, "twice", bad.dtypes = twice, bad.dtype_count = 2);
    char *report = NULL;
    CHECK_ERROR(tilerow_op_plan(row_sum(), TILEROW_WORMHOLE, TILEROW_F64, 3, shape, NULL, 0,
                                TILEROW_REPORT_JSON, &report),
                TILEROW_ERROR_UNSUPPORTED, "f64");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(each_layout_has_a_name_and_no_other_value_has),
        TEST(a_plan_in_tiles_pads_each_batch),
        TEST(a_plan_without_a_placement_is_row_major),
        TEST(a_simulation_takes_ordinary_tensors_in_either_layout),
        TEST(each_chip_dtype_and_sharding_has_a_name_and_no_other_value_has),
        TEST(a_simulation_takes_shards_and_a_type_for_one_tensor),
        TEST(a_bad_placement_is_refused_and_nothing_is_written),
        TEST(a_bad_type_is_refused_and_nothing_is_written),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
