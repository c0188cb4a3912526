// The model's layouts and number formats.
#include "support/model_rig.h"

static void tilize_and_untilize(void) {
    model_compute_kernel_hw_startup(model, EXACT, EXACT, FULL);
    for (int i = 0; i < 2 * TILE_ELEMENTS; i++)
        put(EXACT, i, (float)i);
    publish(EXACT, 2);
    model_cb_reserve_back(model, FULL, 2);
    model_tilize_init(model, EXACT, 2, FULL);
    model_tilize_block(model, EXACT, 2, FULL);
    model_tilize_uninit(model, EXACT, FULL);
    publish(FULL, 2);
    CHECK_BITS(get(FULL, 16), 64.0F);
    CHECK_BITS(get(FULL, 256), 16.0F);
    CHECK_BITS(get(FULL, 512), 16.0F * 64);
    CHECK_BITS(get(FULL, 1024 + 768 + 17), 17.0F * 64 + 32 + 17);
    model_cb_reserve_back(model, FULL_OUT, 2);
    model_pack_untilize_init(model, 2, FULL, FULL_OUT);
    model_pack_untilize_block(model, 2, FULL, 1, FULL_OUT);
    model_pack_untilize_uninit(model, FULL_OUT);
    publish(FULL_OUT, 2);
    for (int i = 0; i < 2 * TILE_ELEMENTS; i++)
        CHECK_BITS(get(FULL_OUT, i), (float)i);
    model_cb_pop_front(model, EXACT, 2);
    model_cb_pop_front(model, FULL, 2);
    model_cb_pop_front(model, FULL_OUT, 2);
}

static void sticks_become_faces_and_sticks_again(void) {
    run_compute(true, tilize_and_untilize);
    CHECK_EQUAL(model_totals(model).tiles_unpacked, 4);
    CHECK_EQUAL(model_totals(model).tiles_packed, 4);
}

static void copy_between_formats(void) {
    static const struct {
        uint32_t in, out, bits, want;
    } cases[] = {
        {FULL, FULL_OUT, 0x3f803fff, 0x3f802000},  // 19 bits
        {FULL, FULL_OUT, 0x007fffff, 0},           // a denormal
        {EXACT, FULL_OUT, 0x3f803fff, 0x3f803fff}, // whole
        {EXACT, HALF_OUT, 0x3f808000, 0x3f810000}, // a tie, though even is below
        {EXACT, HALF_OUT, 0x3f818000, 0x3f820000}, // a tie
        {EXACT, HALF_OUT, 0xbf808000, 0xbf810000}, // a negative tie
        {EXACT, HALF_OUT, 0x3f808001, 0x3f810000}, // just above a tie
        {EXACT, HALF_OUT, 0x3f807fff, 0x3f800000}, // just below one
        {HALF, HALF_OUT, 0xff800000, 0xff800000},  // an infinity
        {HALF, HALF_OUT, 0x7f810000, 0x7f810000},  // a signalling NaN
    };
    start(FULL, FULL, FULL_OUT);
    for (size_t i = 0; i < COUNT(cases); i++) {
        name_case("case %zu", i);
        CHECK_EQUAL(f32_to_bits(copied(cases[i].in, cases[i].out, cases[i].bits)), cases[i].want);
    }
    finish();
}

static void copies_are_cut_to_19_bits_and_packed_with_ties_away_from_0(void) {
    run_compute(true, copy_between_formats);
}

static void add_in_narrow_dest(void) {
    start(FULL, HALF, FULL_OUT);
    CHECK_BITS(combined(FPU_ADD, 256, 0.5F), 256.0F);
    CHECK_BITS(combined(FPU_ADD, 256, 1), 258.0F);
    CHECK_BITS(combined(FPU_ADD, 256, 3), 260.0F);
    CHECK_BITS(copied(EXACT, FULL_OUT, 0x3f80c000), f32_from_bits(0x3f810000));
    finish();
}

static void a_16_bit_dest_rounds_every_result(void) {
    run_compute(false, add_in_narrow_dest);
}

static void use_the_fpu(void) {
    start(FULL, HALF, FULL_OUT);
    CHECK_BITS(combined(FPU_ADD, 1000400, 0), 1953.0F * 512);
    CHECK_BITS(combined(FPU_SUB, 1 + 0x1p-10F, 1), 0x1p-10F);
    CHECK_BITS(combined(FPU_MUL, 1 + 0x3p-10F, 1), 1 + 0x1p-9F);
    CHECK_BITS(combined(FPU_MUL, 0x1p100F, 0x1p-130F), 0.0F);
    CHECK_BITS(combined(FPU_MUL, INFINITY, 0.25F), 0x1p126F);
    CHECK_BITS(combined(FPU_MUL, NAN, 0), 0.0F);
    CHECK_BITS(combined(FPU_SUB, INFINITY, INFINITY), 0.0F);
    CHECK_BITS(combined(FPU_ADD, 5, -INFINITY), -INFINITY);
    model_sfpu_init(model, SFPU_FILL_TILE_BITCAST);
    model_sfpu(model, SFPU_FILL_TILE_BITCAST, (uint32_t[]){0, f32_to_bits(100)});
    CHECK_BITS(combined(FPU_MUL, 2, 3), 106.0F);
    CHECK_BITS(combined(FPU_MUL, 2, 3), 6.0F);
    finish();
}

static void the_fpu_has_19_bits_no_nan_and_adds_products_to_dest(void) {
    run_compute(true, use_the_fpu);
}

// The last of the 11 bits of 1000 is worth 0.5.
static void add_unequal_sizes(void) {
    start(FULL, HALF, FULL_OUT);
    CHECK_BITS(combined(FPU_ADD, 1000, 0.3F), 1000.5F);
    CHECK_BITS(combined(FPU_ADD, 0.3F, 1000), 1000.5F);
    CHECK_BITS(combined(FPU_ADD, 1000, 0.2F), 1000.0F);
    CHECK_BITS(combined(FPU_ADD, 1000, 0.25F), 1000.5F);
    CHECK_BITS(combined(FPU_SUB, 1000, 0.25F), 999.5F);
    CHECK_BITS(combined(FPU_SUB, 0.3F, 1000), -999.5F);
    finish();
}

static void the_fpu_aligns_a_sum_to_11_bits_of_its_larger_term(void) {
    run_compute(true, add_unequal_sizes);
}

static float product;

// SrcA's high part has 4 bits after the point, and SrcB's has 6. So each factor is 1 and a low
// part.
static void multiply_low_parts(void) {
    start(FULL, HALF, FULL_OUT);
    product = combined(FPU_MUL, 1 + 0x1p-5F, 1 + 0x1p-7F);
    finish();
}

static void each_pass_of_fidelity_adds_one_term_of_a_product(void) {
    static const float terms[] = {1, 0x1p-5F, 0x1p-7F, 0x1p-12F};
    float want = 0;
    for (int fidelity = 1; fidelity <= 4; fidelity++) {
        name_case("fidelity %d", fidelity);
        create_core_with((struct model_setup){&chips[WORMHOLE], true, .fidelity = fidelity});
        run_alone(ROLE_COMPUTE, multiply_low_parts);
        check_no_fault();
        want += terms[fidelity - 1];
        CHECK_BITS(product, want);
    }
}

static void broadcast_each_way(void) {
    // What element (20, 19) of a numbered tile becomes.
    static const float seen[] = {[BROADCAST_NONE] = 659,
                                 [BROADCAST_COL] = 640,
                                 [BROADCAST_ROW] = 19,
                                 [BROADCAST_SCALAR] = 0};
    start(HALF, FULL, FULL_OUT);
    give_constant(HALF, 1);
    give_numbered(FULL);
    give_numbered(EXACT);
    for (enum broadcast way = BROADCAST_NONE; way <= BROADCAST_SCALAR; way++) {
        model_reconfig_data_format_srca(model, HALF);
        model_bcast_init(model, FPU_SUB, way, HALF, FULL, false);
        model_tiles_bcast(model, FPU_SUB, way, HALF, FULL, 0, 0, 0, 0);
        CHECK_BITS(take_result(FULL_OUT)[659], 1 - seen[way]);
        model_reconfig_data_format_srca(model, EXACT);
        model_unary_bcast_init(model, way, EXACT);
        model_unary_bcast(model, way, EXACT, 0, 0);
        model_unary_bcast_uninit(model, EXACT);
        CHECK_BITS(take_result(FULL_OUT)[659], seen[way]);
    }
    model_cb_pop_front(model, HALF, 1);
    model_cb_pop_front(model, FULL, 1);
    model_cb_pop_front(model, EXACT, 1);
    finish();
}

static void broadcasts_repeat_column_0_row_0_or_the_corner(void) {
    run_compute(true, broadcast_each_way);
}

static void reduce_each_way(void) {
    start(FULL, SCALER, FULL_OUT);
    // Only 20 columns are written, so the other 12 are stale.
    for (int i = 0; i < TILE_ELEMENTS; i++)
        if (i % 32 < 20)
            put(FULL, in_faces(i / 32, i % 32), (float)i);
    publish(FULL, 1);
    give_scaler(1, 20);
    CHECK_BITS(reduced(POOL_SUM, REDUCE_DIM_ROW, FULL)[17 * 32], 3.0F * (20 * 17 * 32 + 190));
    give_constant(FULL, -7);
    give_scaler(1.5F, 32);
    CHECK_BITS(reduced(POOL_MAX, REDUCE_DIM_ROW, FULL)[32], -7.0F);
    give_numbered(FULL);
    give_scaler(1, 32);
    CHECK_BITS(reduced(POOL_MAX, REDUCE_DIM_COL, FULL)[18], 31.0F * 32 + 18);
    model_sfpu_init(model, SFPU_FILL_TILE_BITCAST);
    model_sfpu(model, SFPU_FILL_TILE_BITCAST, (uint32_t[]){0, f32_to_bits(5)});
    give_constant(FULL, 1);
    give_scaler(1, 32);
    const float *sums = reduced(POOL_SUM, REDUCE_DIM_ROW, FULL);
    CHECK_BITS(sums[0], 101.0F);
    CHECK_BITS(sums[1], 0.0F);
    finish();
}

static void reductions_weigh_columns_fold_into_dest_and_pack_zeros(void) {
    run_compute(true, reduce_each_way);
}

static void average_96_hundreds(void) {
    start(HALF, SCALER, FULL_OUT);
    // In bf16, 1/96 is 170/16384 when truncated and 171/16384 when rounded.
    give_constant(HALF, 100);
    give_scaler(1.0F / 96, 32);
    CHECK_BITS(reduced(POOL_SUM, REDUCE_DIM_ROW, HALF)[0], 99.609375F);
    give_constant(HALF, 100);
    give_scaler(171.0F / 16384, 32);
    CHECK_BITS(reduced(POOL_SUM, REDUCE_DIM_ROW, HALF)[0], 100.1953125F);
    finish();
}

static void a_scaler_of_one_over_the_width_biases_the_mean(void) {
    run_compute(true, average_96_hundreds);
}

static void sfpu(enum sfpu_operation operation, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    model_sfpu_init(model, operation);
    model_sfpu(model, operation, (uint32_t[]){a, b, c, d});
}

static void use_the_sfpu(void) {
    // Slots 0, 1 and 2 start as 4, 3 and 0.
    static const struct {
        enum sfpu_operation operation;
        uint32_t a, b, c, d;
        float want;
    } cases[] = {{SFPU_NEGATIVE_TILE, 0, 0, 0, 0, -4},
                 {SFPU_ABS_TILE, 0, 0, 0, 0, 4},
                 {SFPU_SQUARE_TILE, 0, 0, 0, 0, 16},
                 {SFPU_SQRT_TILE, 0, 0, 0, 0, 2},
                 {SFPU_RSQRT_TILE, 0, 0, 0, 0, 0.5F},
                 {SFPU_RECIP_TILE, 0, 0, 0, 0, 0.25F},
                 {SFPU_EXP_TILE, 0, 0, 0, 0, 54.59815F},
                 {SFPU_LOG_TILE, 0, 0, 0, 0, 1.3862944F},
                 {SFPU_TANH_TILE, 0, 0, 0, 0, 0.9993293F},
                 {SFPU_SIGMOID_TILE, 0, 0, 0, 0, 0.9820138F},
                 {SFPU_ERF_TILE, 0, 0, 0, 0, 1},
                 {SFPU_REDUCE_SUM_ROW, 0, 0, 0, 0, 128},
                 {SFPU_ADD_UNARY_TILE, 0, 0x40400000, 0, 0, 7},
                 {SFPU_SUB_UNARY_TILE, 0, 0x40400000, 0, 0, 1},
                 {SFPU_MUL_UNARY_TILE, 0, 0x40400000, 0, 0, 12},
                 {SFPU_RSUB_UNARY_TILE, 0, 0x40400000, 0, 0, -1},
                 {SFPU_COPY_DEST_VALUES, 1, 0, 0, 0, 3},
                 {SFPU_ADD_BINARY_TILE, 1, 0, 0, 0, 7},
                 {SFPU_SUB_BINARY_TILE, 1, 0, 0, 0, -1},
                 {SFPU_MUL_BINARY_TILE, 1, 0, 0, 0, 12},
                 {SFPU_DIV_BINARY_TILE, 1, 0, 0, 0, 0.75F},
                 {SFPU_POWER_BINARY_TILE, 1, 0, 0, 0, 81},
                 {SFPU_LT_BINARY_TILE, 1, 0, 0, 0, 1},
                 {SFPU_LT_BINARY_TILE, 1, 1, 0, 0, 0},
                 {SFPU_LE_BINARY_TILE, 1, 1, 0, 0, 1},
                 {SFPU_EQ_BINARY_TILE, 1, 0, 0, 0, 0},
                 {SFPU_NE_BINARY_TILE, 1, 0, 0, 0, 1},
                 {SFPU_BINARY_MIN_TILE, 0, 1, 0, 0, 3},
                 {SFPU_BINARY_MAX_TILE, 1, 2, 0, 0, 3},
                 {SFPU_WHERE_TILE, 0, 1, 2, 0, 3},
                 {SFPU_WHERE_TILE, 2, 0, 1, 0, 3}};
    start(EXACT, EXACT, FULL_OUT);
    for (size_t i = 0; i < COUNT(cases); i++) {
        sfpu(SFPU_FILL_TILE_BITCAST, 0, f32_to_bits(4), 0, 0);
        sfpu(SFPU_FILL_TILE_BITCAST, 1, f32_to_bits(3), 0, 0);
        sfpu(cases[i].operation, cases[i].a, cases[i].b, cases[i].c, cases[i].d);
        float got = take_result(FULL_OUT)[31 * 32];
        CHECK_THAT(fabsf(got - cases[i].want) <= 1e-6F * fabsf(got), "case %zu: %g", i,
                   (double)got);
    }
    give_numbered(EXACT);
    for (enum sfpu_operation pool = SFPU_REDUCE_MAX_ROW; pool <= SFPU_REDUCE_MIN_ROW; pool++) {
        model_copy_init(model, EXACT);
        model_copy_tile(model, EXACT, 0, 0);
        sfpu(pool, 0, 0, 0, 0);
        const float *values = take_result(FULL_OUT);
        CHECK_BITS(values[32], pool == SFPU_REDUCE_MAX_ROW ? 63.0F : 32.0F);
        CHECK(isnan(values[33]));
    }
    model_cb_pop_front(model, EXACT, 1);
    finish();
}

static void sfpu_operations_compute_what_they_are_named_for(void) {
    run_compute(true, use_the_sfpu);
}

static uint32_t tried_slot;

static void fill_tried_slot(void) {
    start(HALF, HALF, HALF_OUT);
    sfpu(SFPU_FILL_TILE_BITCAST, tried_slot, 0, 0, 0);
    finish();
}

static void the_size_of_dest_follows_its_width_and_sync(void) {
    static const uint32_t slots[2][2] = {{8, 16}, {4, 8}};
    for (int i = 0; i < 4; i++) {
        create_core(WORMHOLE, i / 2, i % 2);
        tried_slot = slots[i / 2][i % 2] - 1;
        run_alone(ROLE_COMPUTE, fill_tried_slot);
        check_no_fault();
        tried_slot++;
        run_alone(ROLE_COMPUTE, fill_tried_slot);
        check_fault("overruns DEST");
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(sticks_become_faces_and_sticks_again),
        TEST(copies_are_cut_to_19_bits_and_packed_with_ties_away_from_0),
        TEST(a_16_bit_dest_rounds_every_result),
        TEST(the_fpu_has_19_bits_no_nan_and_adds_products_to_dest),
        TEST(the_fpu_aligns_a_sum_to_11_bits_of_its_larger_term),
        TEST(each_pass_of_fidelity_adds_one_term_of_a_product),
        TEST(broadcasts_repeat_column_0_row_0_or_the_corner),
        TEST(reductions_weigh_columns_fold_into_dest_and_pack_zeros),
        TEST(a_scaler_of_one_over_the_width_biases_the_mean),
        TEST(sfpu_operations_compute_what_they_are_named_for),
        TEST(the_size_of_dest_follows_its_width_and_sync),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
