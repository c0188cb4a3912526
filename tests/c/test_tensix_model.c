// The Tensix model, driven by hand-written kernels. Expected values follow from the chip's
// documented layouts and number formats.
#include "base/float_formats.h"
#include "support/harness.h"
#include "tensix/model/model.h"

enum { WORMHOLE, BLACKHOLE };
enum { L1_ADDRESS = 0x100000, BUFFER_BYTES = 16384, PAGE_BYTES = 200, PAGES = 30 };

// Each has 16 KiB: 8 pages of bf16, or 4 of f32. ALIAS shares HALF's bytes.
enum { HALF, SCALER, HALF_OUT, FULL, EXACT, FULL_OUT, ALIAS, BUFFER_COUNT };

static const struct model_buffer buffers[BUFFER_COUNT] = {
    {"half", HALF, TILE_BF16, false, 0, BUFFER_BYTES},
    {"scaler", SCALER, TILE_BF16, false, BUFFER_BYTES, BUFFER_BYTES},
    {"half_out", HALF_OUT, TILE_BF16, false, 2 * BUFFER_BYTES, BUFFER_BYTES},
    {"full", FULL, TILE_F32, false, 3 * BUFFER_BYTES, BUFFER_BYTES},
    {"exact", EXACT, TILE_F32, true, 4 * BUFFER_BYTES, BUFFER_BYTES},
    {"full_out", FULL_OUT, TILE_F32, false, 5 * BUFFER_BYTES, BUFFER_BYTES},
    {"alias", ALIAS, TILE_F32, false, 0, BUFFER_BYTES}};

// The running test's core.
static struct model *model;
static unsigned char *l1;
static uint32_t tensor;

static void free_model(void *resource) {
    model_free(resource);
}

static void create_core(int chip, bool fp32_dest, bool full_sync) {
    l1 = allocate(chips[chip].l1_bytes, 1);
    model = model_create(&(struct model_setup){&chips[chip], fp32_dest, full_sync, l1, L1_ADDRESS});
    REQUIRE(model);
    defer(free_model, model);
    for (int i = 0; i < BUFFER_COUNT; i++)
        model_add_buffer(model, &buffers[i]);
    tensor = model_dram_allocate(model, PAGES, PAGE_BYTES);
    REQUIRE(tensor);
}

// ---- Kernels that run from start to end in one step

struct body {
    void (*run)(void);
};

static enum progress step_body(void *kernel) {
    const struct body *body = kernel;
    model_phase(model, "test");
    if (body->run)
        body->run();
    return PROGRESS_DONE;
}

static void run_alone(enum role role, void (*run)(void)) {
    struct body bodies[ROLE_COUNT] = {{NULL}};
    bodies[role].run = run;
    model_run(model, step_body, (void *[]){&bodies[0], &bodies[1], &bodies[2]}, 1);
}

static void check_no_fault(void) {
    CHECK_THAT(!model_fault(model), "%s", model_fault(model));
}

static void check_fault(const char *part) {
    const char *fault = model_fault(model) ? model_fault(model) : "no fault";
    CHECK_THAT(strstr(fault, part), "\"%s\" lacks \"%s\"", fault, part);
}

static void run_compute(bool fp32_dest, void (*run)(void)) {
    create_core(WORMHOLE, fp32_dest, false);
    run_alone(ROLE_COMPUTE, run);
    check_no_fault();
}

static int in_faces(int row, int column) {
    return 512 * (row / 16) + 256 * (column / 16) + 16 * (row % 16) + column % 16;
}

static unsigned char *pointer(uint32_t address) {
    return l1 + (address - L1_ADDRESS);
}

static void put(uint32_t cb, int index, float value) {
    unsigned char *page = pointer(model_get_write_ptr(model, cb));
    uint16_t half = (uint16_t)(f32_to_bits(value) >> 16);
    if (buffers[cb].format == TILE_F32)
        memcpy(page + 4 * index, &value, 4);
    else
        memcpy(page + 2 * index, &half, 2);
}

static float get(uint32_t cb, int index) {
    const unsigned char *page = pointer(model_get_read_ptr(model, cb));
    uint32_t word = 0;
    if (buffers[cb].format == TILE_F32) {
        memcpy(&word, page + 4 * index, 4);
        return f32_from_bits(word);
    }
    uint16_t half = 0;
    memcpy(&half, page + 2 * index, 2);
    return f32_from_bf16(half);
}

#define CHECK_BITS(got, want) CHECK_EQUAL(f32_to_bits(got), f32_to_bits(want))

// Pushes what `put` has written, and waits for it.
static void publish(uint32_t cb, uint32_t pages) {
    model_cb_reserve_back(model, cb, pages);
    model_cb_push_back(model, cb, pages);
    model_cb_wait_front(model, cb, pages);
}

static void give_constant(uint32_t cb, float value) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(cb, i, value);
    publish(cb, 1);
}

// Element (row, column) is 32 row + column.
static void give_numbered(uint32_t cb) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(cb, in_faces(i / 32, i % 32), (float)i);
    publish(cb, 1);
}

static void give_scaler(float value, int columns) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(SCALER, in_faces(i / 32, i % 32), i / 32 % 16 == 0 && i % 32 < columns ? value : 0);
    publish(SCALER, 1);
}

static void start(uint32_t in_a, uint32_t in_b, uint32_t out) {
    model_compute_kernel_hw_startup(model, in_a, in_b, out);
    model_tile_regs_acquire(model);
}

// Packs slot 0, and gives the tile row by row. DEST is then acquired afresh.
static const float *take_result(uint32_t out) {
    float *values = allocate(TILE_ELEMENTS, sizeof *values);
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_cb_reserve_back(model, out, 1);
    model_pack_tile(model, 0, out);
    model_tile_regs_release(model);
    publish(out, 1);
    for (int i = 0; i < TILE_ELEMENTS; i++)
        values[i] = get(out, in_faces(i / 32, i % 32));
    model_cb_pop_front(model, out, 1);
    model_tile_regs_acquire(model);
    return values;
}

static void finish(void) {
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_tile_regs_release(model);
}

static float copied(uint32_t in, uint32_t out, uint32_t bits) {
    model_reconfig_data_format_srca(model, in);
    model_pack_reconfig_data_format(model, out);
    give_constant(in, f32_from_bits(bits));
    model_copy_init(model, in);
    model_copy_tile(model, in, 0, 0);
    model_cb_pop_front(model, in, 1);
    return take_result(out)[0];
}

static float combined(enum fpu_operation operation, float a, float b) {
    give_constant(FULL, a);
    give_constant(HALF, b);
    model_bcast_init(model, operation, BROADCAST_NONE, FULL, HALF);
    model_tiles_bcast(model, operation, BROADCAST_NONE, FULL, HALF, 0, 0, 0);
    model_cb_pop_front(model, FULL, 1);
    model_cb_pop_front(model, HALF, 1);
    return take_result(FULL_OUT)[0];
}

// Folds the front tile of `in` three times, and pops it and the scaler.
static const float *reduced(enum pool pool, enum reduce_dim dim, uint32_t in) {
    if (pool == POOL_SUM && dim == REDUCE_DIM_ROW)
        model_reconfig_data_format(model, SCALER, in);
    else
        model_reconfig_data_format(model, in, SCALER);
    model_reduce_init(model, pool, dim, in, SCALER, FULL_OUT);
    for (int i = 0; i < 3; i++)
        model_reduce_tile(model, pool, dim, in, SCALER, 0, 0, 0);
    const float *values = take_result(FULL_OUT);
    model_reduce_uninit(model);
    model_cb_pop_front(model, in, 1);
    model_cb_pop_front(model, SCALER, 1);
    return values;
}

// ---- Layouts and numbers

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
    CHECK_EQUAL(model_counts(model).tiles_unpacked, 4);
    CHECK_EQUAL(model_counts(model).tiles_packed, 4);
}

static void copy_between_formats(void) {
    static const struct {
        uint32_t in, out, bits, want;
    } cases[] = {
        {FULL, FULL_OUT, 0x3f803fff, 0x3f802000},  // 19 bits
        {FULL, FULL_OUT, 0x007fffff, 0},           // a denormal
        {EXACT, FULL_OUT, 0x3f803fff, 0x3f803fff}, // whole
        {EXACT, HALF_OUT, 0x3f808000, 0x3f800000}, // a tie, down to even
        {EXACT, HALF_OUT, 0x3f818000, 0x3f820000}, // a tie, up to even
        {EXACT, HALF_OUT, 0x3f808001, 0x3f810000}, // just above a tie
        {FULL, HALF_OUT, 0x3f808001, 0x3f800000},  // which the cut makes a tie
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

static void copies_are_cut_to_19_bits_and_packed_to_nearest_even(void) {
    run_compute(true, copy_between_formats);
}

static void add_in_narrow_dest(void) {
    start(FULL, HALF, FULL_OUT);
    CHECK_BITS(combined(FPU_ADD, 256, 1), 256.0F);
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
        model_bcast_init(model, FPU_SUB, way, HALF, FULL);
        model_tiles_bcast(model, FPU_SUB, way, HALF, FULL, 0, 0, 0);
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

// ---- L1 and the NoC

static void pop_under_an_alias(void) {
    CHECK(isnan(get(HALF, 0)) && isnan(get(HALF, 1)) && isnan(get(FULL, 0)));
    give_constant(FULL, 1);
    model_cb_pop_front(model, FULL, 1);
    CHECK(isnan(get(FULL, -1)));
    publish(HALF, 3);
    put(HALF, -1, 1);
    model_cb_reserve_back(model, ALIAS, 1);
    put(ALIAS, 1023, 5);
    model_cb_pop_front(model, HALF, 3);
    publish(ALIAS, 1);
    CHECK_BITS(get(ALIAS, 1023), 5.0F);
    CHECK(isnan(get(HALF, -1)));
    model_cb_pop_front(model, ALIAS, 1);
}

static void stale_pages_are_poisoned_unless_an_alias_lives_there(void) {
    run_compute(true, pop_under_an_alias);
}

static void read_page(uint32_t page, uint32_t offset, uint32_t l1_offset, uint32_t bytes) {
    model_noc_async_read(model, model_get_noc_addr(model, tensor, page) + offset,
                         model_get_write_ptr(model, FULL) + l1_offset, bytes);
}

static void transfer_late(void) {
    memcpy(model_dram_page(model, tensor, 13), &(float){2}, 4);
    read_page(13, 0, 0, 4);
    CHECK(isnan(get(FULL, 0)));
    model_noc_async_read_barrier(model);
    CHECK_BITS(get(FULL, 0), 2.0F);
    publish(FULL, 1);
    model_noc_async_write(model, model_get_read_ptr(model, FULL),
                          model_get_noc_addr(model, tensor, 13), 4);
    model_cb_pop_front(model, FULL, 1);
    model_noc_async_write_barrier(model);
    CHECK(isnan(format_load(FORMAT_F32, model_dram_page(model, tensor, 13))));
}

static void a_barrier_that_comes_too_late_shows_poison(void) {
    create_core(WORMHOLE, true, false);
    run_alone(ROLE_READER, transfer_late);
    check_no_fault();
}

static uint32_t tried_offset;

static void read_at_tried_offset(void) {
    for (uint32_t page = 0; page < PAGES; page++) {
        read_page(page, 0, tried_offset, PAGE_BYTES);
        read_page(page, 6, 6, 2);
    }
    model_noc_async_read_barrier(model);
}

static void write_from_tried_offset(void) {
    model_noc_async_write(model, model_get_read_ptr(model, FULL) + tried_offset,
                          model_get_noc_addr(model, tensor, PAGES - 1), PAGE_BYTES);
    model_noc_async_write_barrier(model);
}

static void each_chip_has_its_own_alignment(void) {
    for (int chip = WORMHOLE; chip <= BLACKHOLE; chip++) {
        for (tried_offset = 8; tried_offset <= 64; tried_offset *= 2) {
            name_case("%s, offset %u", chips[chip].name, tried_offset);
            create_core(chip, true, false);
            run_alone(ROLE_READER, read_at_tried_offset);
            if (tried_offset < (chip == WORMHOLE ? 32 : 64))
                check_fault("noc_async_read is misaligned");
            else
                check_no_fault();
            create_core(chip, true, false);
            run_alone(ROLE_WRITER, write_from_tried_offset);
            if (tried_offset < 16)
                check_fault("noc_async_write is misaligned");
            else
                check_no_fault();
        }
    }
}

// ---- Three kernels against each other: pages are read, doubled and written back

struct stage {
    enum role role;
    uint32_t done;
    uint32_t pages;
};

static uint64_t order_hash;

static bool read_next(uint32_t page) {
    model_phase(model, "read");
    if (!model_cb_reserve_back(model, FULL, 1))
        return false;
    read_page(page, 0, 0, PAGE_BYTES);
    model_noc_async_read_barrier(model);
    model_cb_push_back(model, FULL, 1);
    return true;
}

static bool double_next(uint32_t page) {
    model_phase(model, "double");
    if (!model_cb_wait_front(model, FULL, 1) || !model_cb_reserve_back(model, FULL_OUT, 1))
        return false;
    if (page == 0)
        model_compute_kernel_hw_startup(model, FULL, FULL, FULL_OUT);
    model_bcast_init(model, FPU_ADD, BROADCAST_NONE, FULL, FULL);
    model_tile_regs_acquire(model);
    model_tiles_bcast(model, FPU_ADD, BROADCAST_NONE, FULL, FULL, 0, 0, 0);
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_pack_tile(model, 0, FULL_OUT);
    model_tile_regs_release(model);
    model_cb_pop_front(model, FULL, 1);
    model_cb_push_back(model, FULL_OUT, 1);
    return true;
}

static bool write_next(uint32_t page) {
    model_phase(model, "write");
    if (!model_cb_wait_front(model, FULL_OUT, 1))
        return false;
    model_noc_async_write(model, model_get_read_ptr(model, FULL_OUT),
                          model_get_noc_addr(model, tensor, page), PAGE_BYTES);
    model_noc_async_write_barrier(model);
    model_cb_pop_front(model, FULL_OUT, 1);
    return true;
}

static enum progress step_stage(void *kernel) {
    static bool (*const next[ROLE_COUNT])(uint32_t) = {read_next, double_next, write_next};
    struct stage *stage = kernel;
    if (stage->done == stage->pages)
        return PROGRESS_DONE;
    if (!next[stage->role](stage->done))
        return PROGRESS_BLOCKED;
    stage->done++;
    order_hash = order_hash * 31 + stage->role;
    return PROGRESS_MADE;
}

static void run_stages(uint32_t read, uint32_t doubled, uint32_t written, uint64_t seed) {
    struct stage stages[] = {
        {ROLE_READER, 0, read}, {ROLE_COMPUTE, 0, doubled}, {ROLE_WRITER, 0, written}};
    order_hash = 0;
    model_run(model, step_stage, (void *[]){&stages[0], &stages[1], &stages[2]}, seed);
}

static void the_seed_decides_the_order_but_not_the_result(void) {
    create_core(BLACKHOLE, true, false);
    for (uint32_t page = 0; page < PAGES; page++)
        format_store(FORMAT_F32, model_dram_page(model, tensor, page), page);
    uint64_t orders[10];
    for (uint64_t run = 0; run < COUNT(orders); run++) {
        run_stages(PAGES, PAGES, PAGES, run % 9);
        orders[run] = order_hash;
    }
    check_no_fault();
    CHECK(orders[0] == orders[9] && orders[0] != orders[1]);
    for (uint32_t page = 0; page < PAGES; page++)
        CHECK_EQUAL(format_load(FORMAT_F32, model_dram_page(model, tensor, page)), 1024 * page);
    CHECK_EQUAL(model_counts(model).dram_bytes_read, 10 * PAGES * PAGE_BYTES);
    CHECK_EQUAL(model_counts(model).dram_bytes_written, 10 * PAGES * PAGE_BYTES);
    CHECK_EQUAL(model_counts(model).fpu_operations, 10 * PAGES);
}

static void a_hang_says_who_waits_for_what(void) {
    create_core(WORMHOLE, true, false);
    run_stages(PAGES, 2, PAGES, 1);
    check_fault("hang: the reader kernel in phase 'read' waits for 1 free page in 'full', which "
                "has 0 of 4; the compute kernel has finished; the writer kernel in phase 'write' "
                "waits for 1 page in 'full_out', which has 0 of 4");
    create_core(WORMHOLE, true, false);
    run_stages(3, 3, 1, 1);
    check_fault("'full_out' ends with 2 pages that the compute kernel pushed");
}

// ---- Faults

static void push_unreserved(void) {
    model_cb_reserve_back(model, HALF, 1);
    model_cb_reserve_back(model, HALF, 1);
    model_cb_push_back(model, HALF, 2);
}

static void pop_absent(void) {
    publish(HALF, 1);
    model_cb_pop_front(model, HALF, 2);
}

static void straddle(void) {
    publish(FULL, 3);
    model_cb_pop_front(model, FULL, 3);
    model_cb_reserve_back(model, FULL, 2);
}

static void push_under_alias(void) {
    publish(HALF, 1);
    publish(ALIAS, 1);
}

static void name_no_buffer(void) {
    model_cb_wait_front(model, 1000, 1);
}

static void read_past_page(void) {
    read_page(0, 32, 0, PAGE_BYTES - 30);
}

static void read_past_tensor(void) {
    read_page(PAGES, 0, 0, 32);
}

static void read_past_buffer(void) {
    read_page(0, 0, BUFFER_BYTES - 32, 64);
}

static void read_without_barrier(void) {
    read_page(0, 0, 0, 32);
}

static void write_without_barrier(void) {
    model_noc_async_write(model, model_get_read_ptr(model, FULL),
                          model_get_noc_addr(model, tensor, 0), 32);
}

static void store_below_buffers(void) {
    model_store_word(model, model_get_write_ptr(model, HALF) + 4, 0x3f800000);
    CHECK_BITS(get(ALIAS, 1), 1.0F);
    model_store_word(model, model_get_write_ptr(model, HALF) - 4, 0);
}

static void init_copy(void) {
    model_copy_init(model, HALF);
}

// Leaves one tile in each of the inputs, and DEST acquired.
static void prepare(void) {
    start(HALF, SCALER, HALF_OUT);
    give_constant(HALF, 1);
    give_constant(FULL, 1);
    give_constant(EXACT, 1);
    give_scaler(1, 32);
}

static void start_twice(void) {
    prepare();
    prepare();
}

static void copy_without_init(void) {
    prepare();
    model_reconfig_data_format_srca(model, HALF);
    model_copy_tile(model, HALF, 0, 0);
}

static void copy_with_other_buffer(void) {
    prepare();
    model_copy_init(model, SCALER);
    model_copy_tile(model, HALF, 0, 0);
}

static void copy_after_sfpu_init(void) {
    prepare();
    model_copy_init(model, HALF);
    model_sfpu_init(model, SFPU_EXP_TILE);
    model_copy_tile(model, HALF, 0, 0);
}

static void broadcast_other_way(void) {
    prepare();
    model_bcast_init(model, FPU_SUB, BROADCAST_COL, HALF, HALF);
    model_tiles_bcast(model, FPU_SUB, BROADCAST_ROW, HALF, HALF, 0, 0, 0);
}

static void copy_unwaited(void) {
    prepare();
    publish(HALF, 1);
    model_copy_init(model, HALF);
    model_copy_tile(model, HALF, 1, 0);
}

static void copy_other_format(void) {
    prepare();
    model_copy_init(model, FULL);
    model_copy_tile(model, FULL, 0, 0);
}

static void broadcast_other_format(void) {
    prepare();
    model_reconfig_data_format_srca(model, FULL);
    model_unary_bcast_init(model, BROADCAST_COL, FULL);
    model_unary_bcast(model, BROADCAST_COL, FULL, 0, 0);
}

static void pack_other_format(void) {
    prepare();
    take_result(FULL_OUT);
}

static void pack_uncommitted(void) {
    prepare();
    model_pack_tile(model, 0, HALF_OUT);
}

static void pack_past_reserved(void) {
    prepare();
    model_cb_reserve_back(model, HALF_OUT, 1);
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_pack_tile(model, 0, HALF_OUT);
    model_pack_tile(model, 0, HALF_OUT);
}

static void tilize_in_acquired_dest(void) {
    prepare();
    model_tilize_init(model, HALF, 1, HALF_OUT);
    model_tilize_block(model, HALF, 1, HALF_OUT);
}

static void untilize_too_wide(void) {
    prepare();
    model_pack_untilize_init(model, 5, HALF, HALF_OUT);
}

static void init_before_uninit(void) {
    prepare();
    model_tilize_init(model, HALF, 1, HALF_OUT);
    model_copy_init(model, HALF);
}

static void end_before_uninit(void) {
    prepare();
    model_reduce_init(model, POOL_SUM, REDUCE_DIM_ROW, HALF, SCALER, HALF_OUT);
    finish();
}

static void sum_rows(uint32_t in, uint32_t scaler) {
    prepare();
    model_reconfig_data_format(model, in, scaler);
    model_reduce_init(model, POOL_SUM, REDUCE_DIM_ROW, in, scaler, HALF_OUT);
    model_reduce_tile(model, POOL_SUM, REDUCE_DIM_ROW, in, scaler, 0, 0, 0);
}

static void sum_with_data_in_srca(void) {
    sum_rows(FULL, SCALER);
}

static void sum_exact(void) {
    sum_rows(EXACT, FULL);
}

static void sum_with_dense_scaler(void) {
    sum_rows(HALF, HALF);
}

static void reduce_to_minimum(void) {
    prepare();
    model_reduce_init(model, POOL_MIN, REDUCE_DIM_ROW, HALF, SCALER, HALF_OUT);
}

static void each_misuse_is_a_fault_that_says_where(void) {
    static const struct {
        enum role role;
        void (*run)(void);
        const char *message;
    } cases[] = {
        {ROLE_READER, push_unreserved, "cb_push_back of 2 on 'half', which has 1 reserved"},
        {ROLE_WRITER, pop_absent, "cb_pop_front of 2 on 'half', which holds 1"},
        {ROLE_READER, straddle, "straddles the end of 'full'"},
        {ROLE_READER, push_under_alias, "on 'alias' while its alias 'half' holds pages"},
        {ROLE_WRITER, name_no_buffer, "1000, which does not exist"},
        {ROLE_READER, read_past_page, "leaves DRAM page 0, which has 200"},
        {ROLE_READER, read_past_tensor, "page 30 of a tensor that has 30"},
        {ROLE_READER, read_past_buffer, "runs past the end of 'full'"},
        {ROLE_READER, read_without_barrier, "lack a noc_async_read_barrier"},
        {ROLE_WRITER, write_without_barrier, "lack a noc_async_write_barrier"},
        {ROLE_READER, store_below_buffers, "in no circular buffer"},
        {ROLE_COMPUTE, read_without_barrier, "is for a data mover"},
        {ROLE_READER, init_copy, "copy_init is for the compute kernel"},
        {ROLE_COMPUTE, init_copy, "copy_init comes before compute_kernel_hw_startup"},
        {ROLE_COMPUTE, start_twice, "a second time"},
        {ROLE_COMPUTE, prepare, "the kernel's end must follow tile_regs_release"},
        {ROLE_COMPUTE, copy_without_init, "copy_init('half'), but the init in force is none"},
        {ROLE_COMPUTE, copy_with_other_buffer, "in force is copy_init('scaler')"},
        {ROLE_COMPUTE, copy_after_sfpu_init, "in force is the init of exp_tile"},
        {ROLE_COMPUTE, broadcast_other_way, "needs sub_bcast_rows_init('half', 'half')"},
        {ROLE_COMPUTE, copy_unwaited, "reads tile 1 of 'half', but has waited for 1"},
        {ROLE_COMPUTE, copy_other_format, "'full', which is f32, while SrcA is set to bf16"},
        {ROLE_COMPUTE, broadcast_other_format, "while SrcB is set to bf16"},
        {ROLE_COMPUTE, pack_other_format, "call pack_reconfig_data_format first"},
        {ROLE_COMPUTE, pack_uncommitted, "pack_tile must follow tile_regs_wait"},
        {ROLE_COMPUTE, pack_past_reserved, "writes page 1 of 'half_out', which has 1 reserved"},
        {ROLE_COMPUTE, tilize_in_acquired_dest, "but DEST is acquired"},
        {ROLE_COMPUTE, untilize_too_wide, "5 tiles overruns DEST, which has 4"},
        {ROLE_COMPUTE, init_before_uninit, "copy_init comes before tilize_uninit"},
        {ROLE_COMPUTE, end_before_uninit, "ends without reduce_uninit"},
        {ROLE_COMPUTE, sum_with_data_in_srca, "'full', which is f32, while SrcB is set to bf16"},
        {ROLE_COMPUTE, sum_exact, "'exact', which unpacks to DEST"},
        {ROLE_COMPUTE, sum_with_dense_scaler, "zero but for the first row of each face"},
        {ROLE_COMPUTE, reduce_to_minimum, "MIN, which the FPU lacks"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        create_core(WORMHOLE, true, false);
        run_alone(cases[i].role, cases[i].run);
        check_fault(format_text("the %s kernel in phase 'test': ", role_name(cases[i].role)));
        check_fault(cases[i].message);
    }
}

static void reserve_a_page(void) {
    model_cb_reserve_back(model, HALF, 1);
}

static void wait_for_a_page(void) {
    model_cb_wait_front(model, HALF, 1);
}

static void each_end_of_a_buffer_belongs_to_one_kernel(void) {
    struct body bodies[] = {{reserve_a_page}, {wait_for_a_page}};
    create_core(WORMHOLE, true, false);
    model_run(model, step_body, (void *[]){&bodies[0], &bodies[0], &bodies[1]}, 1);
    check_fault("on 'half', whose one pusher is");
    create_core(WORMHOLE, true, false);
    model_run(model, step_body, (void *[]){&bodies[0], &bodies[1], &bodies[1]}, 1);
    check_fault("on 'half', whose one popper is");
}

static void buffers_must_fit_the_chip(void) {
    static const struct {
        int chip;
        uint32_t index, offset, bytes;
        const char *message;
    } cases[] = {{WORMHOLE, 31, 1334 * 1024, 2048, NULL},
                 {BLACKHOLE, 63, 1406 * 1024, 2048, NULL},
                 {WORMHOLE, 32, 0, 2048, "wormhole has 32 circular buffers"},
                 {BLACKHOLE, 64, 0, 2048, "blackhole has 64 circular buffers"},
                 {WORMHOLE, 31, 1334 * 1024, 4096, "L1 on wormhole has 1368064 bytes"},
                 {WORMHOLE, HALF, 0, 2048, "which 'half' has already"},
                 {WORMHOLE, 31, 0, 3000, "whole pages"},
                 {WORMHOLE, 31, 8, 2048, "no multiple of 16"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        create_core(cases[i].chip, true, false);
        model_add_buffer(model, &(struct model_buffer){"extra", cases[i].index, TILE_BF16, false,
                                                       cases[i].offset, cases[i].bytes});
        run_alone(ROLE_READER, NULL);
        if (cases[i].message)
            check_fault(cases[i].message);
        else
            check_no_fault();
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(sticks_become_faces_and_sticks_again),
        TEST(copies_are_cut_to_19_bits_and_packed_to_nearest_even),
        TEST(a_16_bit_dest_rounds_every_result),
        TEST(the_fpu_has_19_bits_no_nan_and_adds_products_to_dest),
        TEST(broadcasts_repeat_column_0_row_0_or_the_corner),
        TEST(reductions_weigh_columns_fold_into_dest_and_pack_zeros),
        TEST(a_scaler_of_one_over_the_width_biases_the_mean),
        TEST(sfpu_operations_compute_what_they_are_named_for),
        TEST(the_size_of_dest_follows_its_width_and_sync),
        TEST(stale_pages_are_poisoned_unless_an_alias_lives_there),
        TEST(a_barrier_that_comes_too_late_shows_poison),
        TEST(each_chip_has_its_own_alignment),
        TEST(the_seed_decides_the_order_but_not_the_result),
        TEST(a_hang_says_who_waits_for_what),
        TEST(each_misuse_is_a_fault_that_says_where),
        TEST(each_end_of_a_buffer_belongs_to_one_kernel),
        TEST(buffers_must_fit_the_chip),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
