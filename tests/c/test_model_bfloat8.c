// bfloat8_b in the model. Beside a number from 1 to 2, the others come in steps of 1/64.
#include "support/model_rig.h"

enum { SMALL = BUFFER_COUNT, TILE_BYTES = 1088, EXPONENTS = 64 };

// Two ties, a number too small to keep, and one that would round up to the next exponent.
static const float given[FACE_SIDE] = {1.5F, -1, 2.5F / 64, -3.5F / 64, -0.4F / 64, 1.999F, 0.3F};
static const float on_host[FACE_SIDE] = {1.5F, -1,          2.0F / 64, -4.0F / 64,
                                         0,    127.0F / 64, 19.0F / 64};
static const float on_chip[FACE_SIDE] = {1.5F, -1,          3.0F / 64, -4.0F / 64,
                                         0,    127.0F / 64, 19.0F / 64};

static void the_host_rounds_ties_to_even_under_the_largest_exponent(void) {
    const unsigned char bytes[FACE_SIDE] = {96, 128 + 64, 2, 128 + 4, 0, 127, 19};
    unsigned char tile[TILE_BYTES] = {0};
    uint32_t words[FACE_SIDE];
    memcpy(words, given, sizeof words);
    model_encode_bfloat8(tile, 17, words);
    CHECK_EQUAL(tile[17], 127);
    CHECK(memcmp(tile + EXPONENTS + 17 * FACE_SIDE, bytes, sizeof bytes) == 0);
    model_decode_bfloat8(tile, 17, words);
    for (int i = 0; i < FACE_SIDE; i++)
        CHECK_BITS(f32_from_bits(words[i]), on_host[i]);
}

static void run_with_small_buffer(void (*run)(void)) {
    create_core(WORMHOLE, true, false);
    model_add_buffer(model, &(struct model_buffer){"small", SMALL, TILE_BFLOAT8_B, false,
                                                   6 * BUFFER_BYTES, TILE_BYTES, NULL});
    run_alone(ROLE_COMPUTE, run);
}

// Each half of each row has a scale of its own.
static float scaled(const float *run, int element) {
    return ldexpf(run[element % FACE_SIDE], element / FACE_SIDE);
}

static void pack_small(void) {
    start(EXACT, EXACT, SMALL);
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(EXACT, in_faces(i / 32, i % 32), scaled(given, i));
    publish(EXACT, 1);
    model_copy_init(model, EXACT);
    model_copy_tile(model, EXACT, 0, 0);
    model_cb_pop_front(model, EXACT, 1);
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_cb_reserve_back(model, SMALL, 1);
    model_pack_tile(model, 0, SMALL);
    model_tile_regs_release(model);
    publish(SMALL, 1);
    model_tile_regs_acquire(model);
    model_copy_init(model, SMALL);
}

static void pack_and_unpack(void) {
    pack_small();
    // The second face starts with the right half of row 0, and the third with row 16.
    const unsigned char *exponents = l1 + (model_get_read_ptr(model, SMALL) - L1_ADDRESS);
    CHECK(exponents[1] == 127 + 2 && exponents[16] == 127 + 1 && exponents[32] == 127 + 32);
    model_reconfig_data_format_srca(model, SMALL);
    model_pack_reconfig_data_format(model, FULL_OUT);
    model_copy_tile(model, SMALL, 0, 0);
    model_cb_pop_front(model, SMALL, 1);
    const float *values = take_result(FULL_OUT);
    for (int i = 0; i < TILE_ELEMENTS; i++)
        CHECK_BITS(values[i], scaled(on_chip, i));
    finish();
}

static void the_packer_rounds_ties_away_with_an_exponent_for_each_half_row(void) {
    run_with_small_buffer(pack_and_unpack);
    check_no_fault();
}

static void unpack_as_f32(void) {
    pack_small();
    model_copy_tile(model, SMALL, 0, 0);
}

static void untilize_to_small(void) {
    model_compute_kernel_hw_startup(model, HALF, HALF, SMALL);
    model_pack_untilize_init(model, 1, HALF, SMALL);
}

static void bfloat8_needs_its_own_format_and_tiles(void) {
    run_with_small_buffer(unpack_as_f32);
    check_fault("'small', which is bfloat8_b, while SrcA is set to f32");
    run_with_small_buffer(untilize_to_small);
    check_fault("takes 'small' for sticks, but bfloat8_b comes only in tiles");
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(the_host_rounds_ties_to_even_under_the_largest_exponent),
        TEST(the_packer_rounds_ties_away_with_an_exponent_for_each_half_row),
        TEST(bfloat8_needs_its_own_format_and_tiles),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
