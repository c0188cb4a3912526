// Each misuse of the model is a fault that says where it is.
#include "support/model_rig.h"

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
    model_bcast_init(model, FPU_SUB, BROADCAST_COL, HALF, HALF, false);
    model_tiles_bcast(model, FPU_SUB, BROADCAST_ROW, HALF, HALF, 0, 0, 0, 0);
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

static void broadcast_bf16(void) {
    prepare();
    model_unary_bcast_init(model, BROADCAST_COL, HALF);
    model_unary_bcast(model, BROADCAST_COL, HALF, 0, 0);
}

static void broadcast_exact(void) {
    prepare();
    model_reconfig_data_format_srca(model, EXACT);
    model_unary_bcast_init(model, BROADCAST_COL, EXACT);
    model_unary_bcast(model, BROADCAST_COL, EXACT, 0, 0);
    model_unary_bcast_uninit(model, EXACT);
}

static void add_halves(void) {
    model_reconfig_data_format(model, HALF, HALF);
    model_bcast_init(model, FPU_ADD, BROADCAST_NONE, HALF, HALF, false);
    model_tiles_bcast(model, FPU_ADD, BROADCAST_NONE, HALF, HALF, 0, 0, 1, 0);
}

static void add_after_broadcast(void) {
    broadcast_exact();
    add_halves();
}

// The unpacker takes no part in DEST's handshake, so it learns nothing from it.
static void add_in_the_next_dest(void) {
    broadcast_exact();
    finish();
    model_tile_regs_acquire(model);
    add_halves();
}

static void run_lanes_without_init(void) {
    prepare();
    model_lanes_run(model);
}

static void run_lanes_after_sfpu_init(void) {
    prepare();
    model_lanes_init(model);
    model_sfpu_init(model, SFPU_EXP_TILE);
    model_lanes_run(model);
}

static void fast_tilize_f32(void) {
    prepare();
    model_fast_tilize_init(model, FULL, 1, FULL_OUT);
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
        {ROLE_COMPUTE, broadcast_bf16, "the chip cannot do into a 32-bit DEST"},
        {ROLE_COMPUTE, add_after_broadcast,
         "add_tiles on 'half' races with an earlier unary_bcast"},
        {ROLE_COMPUTE, add_in_the_next_dest,
         "add_tiles on 'half' races with an earlier unary_bcast"},
        {ROLE_COMPUTE, run_lanes_without_init, "lanes::run needs lanes::init"},
        {ROLE_COMPUTE, run_lanes_after_sfpu_init, "lanes::run needs lanes::init"},
        {ROLE_COMPUTE, fast_tilize_f32, "fast_tilize_init on 'full' needs bf16"},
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

static void add_after_waiting_for_the_broadcast(void) {
    broadcast_exact();
    take_result(HALF_OUT);
    add_halves();
    finish();
    const uint32_t inputs[] = {HALF, FULL, EXACT, SCALER};
    for (size_t i = 0; i < COUNT(inputs); i++)
        model_cb_pop_front(model, inputs[i], 1);
}

static void a_wait_for_what_was_packed_after_a_broadcast_ends_its_race(void) {
    run_compute(true, add_after_waiting_for_the_broadcast);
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
                                                       cases[i].offset, cases[i].bytes, NULL});
        run_alone(ROLE_READER, NULL);
        if (cases[i].message)
            check_fault(cases[i].message);
        else
            check_no_fault();
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(each_misuse_is_a_fault_that_says_where),
        TEST(a_wait_for_what_was_packed_after_a_broadcast_ends_its_race),
        TEST(each_end_of_a_buffer_belongs_to_one_kernel),
        TEST(buffers_must_fit_the_chip),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
