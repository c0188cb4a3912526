// The model's L1 and NoC, and three kernels against each other.
#include "support/model_rig.h"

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
    model_bcast_init(model, FPU_ADD, BROADCAST_NONE, FULL, FULL, false);
    model_tile_regs_acquire(model);
    model_tiles_bcast(model, FPU_ADD, BROADCAST_NONE, FULL, FULL, 0, 0, 0, 0);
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
    CHECK_EQUAL(model_totals(model).dram_bytes_read, 10 * PAGES * PAGE_BYTES);
    CHECK_EQUAL(model_totals(model).dram_bytes_written, 10 * PAGES * PAGE_BYTES);
    CHECK_EQUAL(model_totals(model).fpu_operations, 10 * PAGES);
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

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(stale_pages_are_poisoned_unless_an_alias_lives_there),
        TEST(a_barrier_that_comes_too_late_shows_poison),
        TEST(each_chip_has_its_own_alignment),
        TEST(the_seed_decides_the_order_but_not_the_result),
        TEST(a_hang_says_who_waits_for_what),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
