#include "tensix/program/metalium.h"

#define RECONFIG "compute/reconfig_data_format.h"

// clang-format off
static const struct call_info calls[CALL_COUNT] = {
    [CALL_CB_RESERVE_BACK] = {"cb_reserve_back($0, $1)", NULL, "cn", .bytes = 40},
    [CALL_CB_PUSH_BACK] = {"cb_push_back($0, $1)", NULL, "cn", .instructions = {3, 3}, .bytes = 80},
    [CALL_CB_WAIT_FRONT] = {"cb_wait_front($0, $1)", NULL, "cn", .bytes = 28},
    [CALL_CB_POP_FRONT] = {"cb_pop_front($0, $1)", NULL, "cn", .instructions = {3, 3}, .bytes = 50},
    [CALL_GET_WRITE_PTR] = {"get_write_ptr($0)", NULL, "c", .bytes = 8},
    [CALL_GET_READ_PTR] = {"get_read_ptr($0)", NULL, "c", .bytes = 8},
    [CALL_GET_NOC_ADDR] = {"$0.get_noc_addr($1)", NULL, "nn", .bytes = 50},
    [CALL_NOC_ASYNC_READ] = {"noc_async_read($0, $1, $2)", NULL, "nnn", .bytes = 80},
    [CALL_NOC_ASYNC_READ_BARRIER] = {"noc_async_read_barrier()", NULL, "", .bytes = 20},
    [CALL_NOC_ASYNC_WRITE] = {"noc_async_write($0, $1, $2)", NULL, "nnn", .bytes = 80},
    [CALL_NOC_ASYNC_WRITE_BARRIER] = {"noc_async_write_barrier()", NULL, "", .bytes = 20},
    [CALL_LOAD_WORD] = {"load_word($0)", NULL, "n", .bytes = 10},
    [CALL_STORE_WORD] = {"store_word($0, $1)", NULL, "nn", .bytes = 10},
    [CALL_LOAD_NUMBER] = {"load_number($0, $1)", NULL, "nn", .bytes = 200},
    [CALL_STORE_NUMBER] = {"store_number($0, $1, $2)", NULL, "nnn", .bytes = 150},
    [CALL_GET_LINK] = {"get_arg_val<uint32_t>(first_link + $0)", NULL, "n", .bytes = 10},
    [CALL_GET_CORE_ADDR] = {"get_noc_addr($0, $1, $2)", NULL, "nnn", .bytes = 20},
    [CALL_GET_MULTICAST_ADDR] = {"get_noc_multicast_addr($0, $1, $2, $3, $4)", NULL, "nnnnn",
        .bytes = 30},
    [CALL_MULTICAST] = {"noc_async_write_multicast($0, $1, $2, $3)", NULL, "nnnn", .bytes = 150},
    [CALL_GET_SEMAPHORE] = {"get_semaphore($0)", NULL, "n", .bytes = 10},
    [CALL_SEMAPHORE_SET] = {"noc_semaphore_set(word_at($0), $1)", NULL, "nn", .bytes = 10},
    [CALL_SEMAPHORE_WAIT] = {"noc_semaphore_wait(word_at($0), $1)", NULL, "nn", .bytes = 20},
    [CALL_SEMAPHORE_INC] = {"noc_semaphore_inc($0, $1)", NULL, "nn", .bytes = 80},
    [CALL_SEMAPHORE_MULTICAST] = {"noc_semaphore_set_multicast($0, $1, $2)", NULL, "nnn",
        .bytes = 100},
    [CALL_ATOMIC_BARRIER] = {"noc_async_atomic_barrier()", NULL, "", .bytes = 20},
    [CALL_HW_STARTUP] = {"compute_kernel_hw_startup($0, $1, $2)",
        "compute/compute_kernel_hw_startup.h", "abo", .instructions = {73, 74}, .bytes = 4700},
    [CALL_RECONFIG_DATA_FORMAT] = {"reconfig_data_format($0, $1)", RECONFIG, "ab",
        .instructions = {19, 20}, .bytes = 80},
    [CALL_RECONFIG_SRCA] = {"reconfig_data_format_srca($0)", RECONFIG, "a",
        .instructions = {12, 12}, .bytes = 50},
    [CALL_RECONFIG_SRCB] = {"reconfig_data_format_srcb($0)", RECONFIG, "b",
        .instructions = {10, 10}, .bytes = 50},
    [CALL_PACK_RECONFIG_DATA_FORMAT] = {"pack_reconfig_data_format($0)", RECONFIG, "o",
        .instructions = {29, 19}, .bytes = 60},
    [CALL_TILE_REGS_ACQUIRE] = {"tile_regs_acquire()", "compute/reg_api.h", "",
        .instructions = {1, 1}, .bytes = 4},
    [CALL_TILE_REGS_COMMIT] = {"tile_regs_commit()", "compute/reg_api.h", "",
        .instructions = {4, 4}, .bytes = 50},
    [CALL_TILE_REGS_WAIT] = {"tile_regs_wait()", "compute/reg_api.h", "",
        .instructions = {1, 1}, .bytes = 4},
    [CALL_TILE_REGS_RELEASE] = {"tile_regs_release()", "compute/reg_api.h", "",
        .instructions = {6, 6}, .bytes = 120},
    [CALL_PACK_TILE] = {"pack_tile($0, $1)", "compute/pack.h", "ro",
        .instructions = {7, 24}, .bytes = 140},
    [CALL_COPY_INIT] = {"copy_init($0)", "compute/tile_move_copy.h", "u", CALL_IS_INIT,
        .instructions = {10, 13}, .bytes = 100},
    [CALL_COPY_TILE] = {"copy_tile($0, $1, $2)", "compute/tile_move_copy.h", "utw",
        CALL_IS_OPERATION, CALL_COPY_INIT, {30, 29}, .bytes = 100},
    [CALL_TILIZE_INIT] = {"tilize_init($0, $1, $2)", "compute/tilize.h", "ino",
        CALL_IS_OPENING_INIT, 0, {31, 70}, .bytes = 300},
    [CALL_TILIZE_BLOCK] = {"tilize_block($0, $1, $2)", "compute/tilize.h", "ino", CALL_IS_OPERATION,
        CALL_TILIZE_INIT, {0, 0}, {55, 78}, 300},
    [CALL_TILIZE_UNINIT] = {"tilize_uninit($0, $1)", "compute/tilize.h", "cc", CALL_IS_UNINIT,
        CALL_TILIZE_INIT, .bytes = 100},
    [CALL_FAST_TILIZE_INIT] = {"fast_tilize_init($0, $1, $2)", "compute/tilize.h", "ino",
        CALL_IS_OPENING_INIT, 0, {95, 102}, .bytes = 450},
    [CALL_FAST_TILIZE_BLOCK] = {"fast_tilize_block($0, $1, $2)", "compute/tilize.h", "ino",
        CALL_IS_OPERATION, CALL_FAST_TILIZE_INIT, {0, 10}, {55, 43}, 450},
    [CALL_FAST_TILIZE_UNINIT] = {"fast_tilize_uninit($0, $1, $2)", "compute/tilize.h", "ccn",
        CALL_IS_UNINIT, CALL_FAST_TILIZE_INIT, .bytes = 300},
    [CALL_UNTILIZE_INIT] = {"pack_untilize_init<$1>($0, $2)", "compute/pack_untilize.h", "ino",
        CALL_IS_OPENING_INIT, 0, {107, 92}, .bytes = 700},
    [CALL_UNTILIZE_BLOCK] = {"pack_untilize_block<$1>($0, 1, $2)", "compute/pack_untilize.h", "ino",
        CALL_IS_OPERATION, CALL_UNTILIZE_INIT, {42, 91}, {62, 92}, 900},
    [CALL_UNTILIZE_UNINIT] = {"pack_untilize_uninit($0)", "compute/pack_untilize.h", "c",
        CALL_IS_UNINIT, CALL_UNTILIZE_INIT, .bytes = 400},
    [CALL_BCAST_COL_INIT] = {"unary_bcast_init<BroadcastType::COL>($0)", "compute/bcast.h", "u",
        .class = CALL_IS_OPENING_INIT},
    [CALL_BCAST_COL] = {"unary_bcast<BroadcastType::COL>($0, $1, $2)", "compute/bcast.h", "utw",
        CALL_IS_OPERATION, .init = CALL_BCAST_COL_INIT},
    [CALL_BCAST_COL_UNINIT] = {"unary_bcast_uninit<BroadcastType::COL>($0)", "compute/bcast.h", "c",
        CALL_IS_UNINIT, .init = CALL_BCAST_COL_INIT},
    [CALL_FPU_INIT] = {NULL, NULL, "ab", CALL_IS_INIT, 0, {16, 16}, .bytes = 220},
    [CALL_FPU] = {NULL, NULL, "abttw", CALL_IS_OPERATION, CALL_FPU_INIT, {26, 26}, .bytes = 240},
    [CALL_LANES_INIT] = {"MATH((lanes::init()))", NULL, "", .instructions = {14, 14}, .bytes = 60},
    [CALL_LANES] = {"MATH((lanes::run(lanes::$0)))", NULL, "", CALL_IS_LANES, CALL_LANES_INIT,
        {10, 7}, .bytes = 140},
    [CALL_SPREAD_ROW] = {"MATH((lanes::run(lanes::spread_row, $0, $1)))", NULL, "mn", CALL_IS_LANES,
        CALL_LANES_INIT, {58, 55}, .bytes = 240},
    [CALL_CLEAR_PADDING] = {"MATH((lanes::run(lanes::clear_padding, $0, $1)))", NULL, "mn",
        CALL_IS_LANES, CALL_LANES_INIT, {426, 423}, .bytes = 260},
    [CALL_CLEAR_SUMS] = {"MATH((lanes::run(lanes::clear_sums, $0)))", NULL, "w", CALL_IS_LANES,
        CALL_LANES_INIT, {60, 57}, .bytes = 240},
    [CALL_ADD_ROWS] = {"MATH((lanes::run(lanes::add_rows, $0, $1, $2, $3)))", NULL, "rmnn",
        CALL_IS_LANES, CALL_LANES_INIT, {140, 135}, .bytes = 520},
    [CALL_MERGE_SUMS] = {"MATH((lanes::run(lanes::merge_sums, $0, $1)))", NULL, "rm", CALL_IS_LANES,
        CALL_LANES_INIT, {390, 370}, .bytes = 380},
    [CALL_FINISH_SUMS] = {"MATH((lanes::run(lanes::finish_sums, $0)))", NULL, "m", CALL_IS_LANES,
        CALL_LANES_INIT, {330, 280}, .bytes = 340},
};

// By operation, and then by broadcast. A row's last argument says which row of the tile it is.
static const char *const fpu_spellings[][BROADCAST_SCALAR][2] = {
    [FPU_ADD] = {{"add_init($0, $1)", "add_tiles($0, $1, $2, $3, $4)"},
        {"add_bcast_cols_init($0, $1)", "add_tiles_bcast_cols($0, $1, $2, $3, $4)"},
        {"add_bcast_rows_init($0, $1)", "add_tiles_bcast_rows($0, $1, $2, $3, $4, $5)"}},
    [FPU_SUB] = {{"sub_init($0, $1)", "sub_tiles($0, $1, $2, $3, $4)"},
        {"sub_bcast_cols_init($0, $1)", "sub_tiles_bcast_cols($0, $1, $2, $3, $4)"},
        {"sub_bcast_rows_init($0, $1)", "sub_tiles_bcast_rows($0, $1, $2, $3, $4, $5)"}},
    [FPU_MUL] = {{"mul_init($0, $1)", "mul_tiles($0, $1, $2, $3, $4)"},
        {"mul_bcast_cols_init($0, $1)", "mul_tiles_bcast_cols($0, $1, $2, $3, $4)"},
        {"mul_bcast_rows_init($0, $1)", "mul_tiles_bcast_rows($0, $1, $2, $3, $4, $5)"}},
};
// clang-format on

// What three passes of a product, and what a broadcast, add to a plain addition.
enum { PRODUCT_INSTRUCTIONS = 12, BROADCAST_INSTRUCTIONS = 2 };

struct call_info call_info(enum metalium_call call, struct fpu_form form) {
    struct call_info info = calls[call];
    if (call != CALL_FPU && call != CALL_FPU_INIT)
        return info;
    const bool broadcasts = form.broadcast != BROADCAST_NONE;
    info.spelling = fpu_spellings[form.operation][form.broadcast][call == CALL_FPU];
    info.header = broadcasts ? "compute/bcast.h" : "compute/eltwise_binary.h";
    if (call == CALL_FPU_INIT) {
        info.spelling = form.accumulates ? "add_init($0, $1, true)" : info.spelling;
        return info;
    }
    if (form.accumulates || form.operation == FPU_MUL)
        info.roles = "abttm";
    for (int chip = 0; chip < CHIP_COUNT; chip++)
        info.instructions[chip] += (form.operation == FPU_MUL ? PRODUCT_INSTRUCTIONS : 0) +
                                   (broadcasts ? BROADCAST_INSTRUCTIONS : 0);
    return info;
}
