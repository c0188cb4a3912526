#include "tensix/simulate/calls.h"

#include "base/formats.h"
#include "tensix/simulate/lanes.h"
#include "tensix/simulate/sums.h"

// These two are load_number and store_number of print/files/helpers.inc.
static uint32_t load_number(struct model *model, uint32_t address, uint32_t type) {
    const uint32_t word = model_load_word(model, address / 4 * 4);
    if (type == ELEMENT_BF16)
        return word >> 8 * (address % 4) << 16;
    if (type == ELEMENT_F32)
        return word;
    return f32_to_bits(type == ELEMENT_INT32 ? (float)(int32_t)word : (float)word);
}

static uint32_t word_of_number(uint32_t type, uint32_t bits) {
    const float value = f32_from_bits(bits);
    if (type == ELEMENT_F32)
        return bits;
    if (type == ELEMENT_BF16)
        return bf16_from_f32(isnan(value) ? NAN : value);
    const double whole = trunc((double)value);
    if (type == ELEMENT_INT32)
        return (uint32_t)whole_from_f64(FORMAT_I32, whole);
    return (uint32_t)fmin(fmax(whole, 0), UINT32_MAX);
}

static void make_compute_call(struct model *model, const struct instruction *call,
                              const uint32_t *a) {
    const struct fpu_form form = call->form;
    // clang-format off
    switch (call->call) {
    case CALL_HW_STARTUP: model_compute_kernel_hw_startup(model, a[0], a[1], a[2]); break;
    case CALL_RECONFIG_DATA_FORMAT: model_reconfig_data_format(model, a[0], a[1]); break;
    case CALL_RECONFIG_SRCA: model_reconfig_data_format_srca(model, a[0]); break;
    case CALL_RECONFIG_SRCB: model_reconfig_data_format_srcb(model, a[0]); break;
    case CALL_PACK_RECONFIG_DATA_FORMAT: model_pack_reconfig_data_format(model, a[0]); break;
    case CALL_TILE_REGS_ACQUIRE: model_tile_regs_acquire(model); break;
    case CALL_TILE_REGS_COMMIT: model_tile_regs_commit(model); break;
    case CALL_TILE_REGS_WAIT: model_tile_regs_wait(model); break;
    case CALL_TILE_REGS_RELEASE: model_tile_regs_release(model); break;
    case CALL_PACK_TILE: model_pack_tile(model, a[0], a[1]); break;
    case CALL_COPY_INIT: model_copy_init(model, a[0]); break;
    case CALL_COPY_TILE: model_copy_tile(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_INIT: model_tilize_init(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_BLOCK: model_tilize_block(model, a[0], a[1], a[2]); break;
    case CALL_TILIZE_UNINIT: model_tilize_uninit(model, a[0], a[1]); break;
    case CALL_FAST_TILIZE_INIT: model_fast_tilize_init(model, a[0], a[1], a[2]); break;
    case CALL_FAST_TILIZE_BLOCK: model_fast_tilize_block(model, a[0], a[1], a[2]); break;
    case CALL_FAST_TILIZE_UNINIT: model_fast_tilize_uninit(model, a[0], a[1]); break;
    case CALL_UNTILIZE_INIT: model_pack_untilize_init(model, a[1], a[0], a[2]); break;
    case CALL_UNTILIZE_BLOCK: model_pack_untilize_block(model, a[1], a[0], 1, a[2]); break;
    case CALL_UNTILIZE_UNINIT: model_pack_untilize_uninit(model, a[0]); break;
    case CALL_BCAST_COL_INIT: model_unary_bcast_init(model, BROADCAST_COL, a[0]); break;
    case CALL_BCAST_COL: model_unary_bcast(model, BROADCAST_COL, a[0], a[1], a[2]); break;
    case CALL_BCAST_COL_UNINIT: model_unary_bcast_uninit(model, a[0]); break;
    case CALL_FPU_INIT:
        model_bcast_init(model, form.operation, form.broadcast, a[0], a[1], form.accumulates); break;
    case CALL_FPU:
        model_tiles_bcast(model, form.operation, form.broadcast, a[0], a[1], a[2], a[3], a[4], a[5]);
        break;
    case CALL_LANES_INIT: model_lanes_init(model); break;
    case CALL_SPREAD_ROW: run_spread_row(model, a[0], a[1]); break;
    case CALL_CLEAR_PADDING: run_clear_padding(model, a[0], a[1]); break;
    case CALL_CLEAR_SUMS: run_clear_sums(model, a[0]); break;
    case CALL_ADD_ROWS: run_add_rows(model, a[0], a[1], a[2], a[3]); break;
    case CALL_MERGE_SUMS: run_merge_sums(model, a[0], a[1]); break;
    default: run_finish_sums(model, a[0]); break;
    }
    // clang-format on
}

// `wide` has the arguments whole, for NoC addresses.
static bool make_numbered_call(struct model *model, const struct instruction *call,
                               const uint32_t *a, const int64_t *wide, int64_t *result) {
    // clang-format off
    switch (call->call) {
    case CALL_CB_RESERVE_BACK: return model_cb_reserve_back(model, a[0], a[1]);
    case CALL_CB_WAIT_FRONT: return model_cb_wait_front(model, a[0], a[1]);
    case CALL_CB_PUSH_BACK: model_cb_push_back(model, a[0], a[1]); break;
    case CALL_CB_POP_FRONT: model_cb_pop_front(model, a[0], a[1]); break;
    case CALL_GET_WRITE_PTR: *result = model_get_write_ptr(model, a[0]); break;
    case CALL_GET_READ_PTR: *result = model_get_read_ptr(model, a[0]); break;
    case CALL_GET_NOC_ADDR: *result = (int64_t)model_get_noc_addr(model, a[0], a[1]); break;
    case CALL_NOC_ASYNC_READ: model_noc_async_read(model, (uint64_t)wide[0], a[1], a[2]); break;
    case CALL_NOC_ASYNC_READ_BARRIER: model_noc_async_read_barrier(model); break;
    case CALL_NOC_ASYNC_WRITE: model_noc_async_write(model, a[0], (uint64_t)wide[1], a[2]); break;
    case CALL_NOC_ASYNC_WRITE_BARRIER: model_noc_async_write_barrier(model); break;
    case CALL_LOAD_WORD: *result = model_load_word(model, a[0]); break;
    case CALL_STORE_WORD: model_store_word(model, a[0], a[1]); break;
    case CALL_LOAD_NUMBER: *result = load_number(model, a[0], a[1]); break;
    case CALL_STORE_NUMBER: model_store_word(model, a[0], word_of_number(a[1], a[2])); break;
    case CALL_GET_CORE_ADDR:
        *result = (int64_t)model_get_core_noc_addr(model, a[0], a[1], a[2]); break;
    case CALL_GET_MULTICAST_ADDR:
        *result = (int64_t)model_get_noc_multicast_addr(model, a[0], a[1], a[2], a[3], a[4]); break;
    case CALL_MULTICAST:
        model_noc_async_write_multicast(model, a[0], (uint64_t)wide[1], a[2], a[3]); break;
    case CALL_GET_SEMAPHORE: *result = model_get_semaphore(model, a[0]); break;
    case CALL_SEMAPHORE_SET: model_noc_semaphore_set(model, a[0], a[1]); break;
    case CALL_SEMAPHORE_WAIT: return model_noc_semaphore_wait(model, a[0], a[1]);
    case CALL_SEMAPHORE_INC: model_noc_semaphore_inc(model, (uint64_t)wide[0], a[1]); break;
    case CALL_SEMAPHORE_MULTICAST:
        model_noc_semaphore_set_multicast(model, a[0], (uint64_t)wide[1], a[2]); break;
    case CALL_ATOMIC_BARRIER: model_noc_async_atomic_barrier(model); break;
    default: make_compute_call(model, call, a); break;
    }
    // clang-format on
    return true;
}

bool make_call(struct model *model, const struct program *program, const struct walker *walker,
               const uint32_t *links, int64_t *result) {
    const struct instruction *call = walker->call;
    uint32_t arguments[MAX_CALL_ARGUMENTS] = {0};
    for (int i = 0; i < MAX_CALL_ARGUMENTS && call->arguments[i]; i++) {
        const bool is_buffer = call->arguments[i]->kind == QUANTITY_BUFFER;
        arguments[i] = (uint32_t)(is_buffer ? program->buffers[walker->arguments[i]].index
                                            : walker->arguments[i]);
    }
    if (call->call != CALL_GET_LINK)
        return make_numbered_call(model, call, arguments, walker->arguments, result);
    if (arguments[0] >= MOST_LINKS)
        arena_fail(program->arena, TILEROW_ERROR_DEVICE, "%s: a kernel reads link %u of %d",
                   program->graph->info->name, arguments[0], MOST_LINKS);
    *result = links[arguments[0]];
    return true;
}
