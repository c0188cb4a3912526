// Several cores of the model: writes between them, multicasts, semaphores and shards.
#include "support/model_rig.h"

// Two rows of three, with a column between the second and the third that has no cores.
enum { CORES = 6, LEFT = 1, GAP = 3, RIGHT = 4, TOP = 5, BOTTOM = 6, SEEDS = 20 };
enum { MAIL, OWN, PAGE = 4096 };
enum { ARRIVED, ANSWERED };

static const uint32_t POISON = 0x7fff7fff;

// Takes a core's kernel through one stage. A stage that blocks comes again.
typedef enum progress script(int core, int stage);

struct scripted {
    script *run; // NULL for a kernel with nothing to do
    int core;
    int stage;
};

static struct model_place places[CORES];
static uint32_t seen[CORES];

static enum progress step_script(void *argument) {
    struct scripted *kernel = argument;
    const enum progress progress =
        kernel->run ? kernel->run(kernel->core, kernel->stage) : PROGRESS_DONE;
    kernel->stage += progress == PROGRESS_MADE;
    return progress;
}

// Each has its L1 at an address of its own. OWN has a page on core 0, and more on each next one.
static void create_cores(int count) {
    create_core_with((struct model_setup){.chip = &chips[WORMHOLE], .gap_columns = 1 << GAP});
    for (uint32_t i = 0; i < CORES; i++)
        places[i] = (struct model_place){i % 3 == 2 ? RIGHT : LEFT + i % 3, TOP + i / 3,
                                         allocate(chips[WORMHOLE].l1_bytes, 1), (i + 1) << 24};
    model_set_cores(model, places, count);
    for (uint32_t i = 0; i < (uint32_t)count; i++) {
        model_select_core(model, (int)i);
        model_add_buffer(model,
                         &(struct model_buffer){"mail", MAIL, TILE_F32, false, 0, 2 * PAGE, NULL});
        model_add_buffer(model, &(struct model_buffer){"own", OWN, TILE_F32, false, 2 * PAGE,
                                                       (i + 1) * PAGE, NULL});
        model_add_semaphore(model, ARRIVED, 0);
        model_add_semaphore(model, ANSWERED, 7);
    }
}

static void run_as(enum role role, script *run, uint64_t seed) {
    struct scripted scripts[CORES * ROLE_COUNT];
    void *kernels[CORES * ROLE_COUNT];
    for (int i = 0; i < CORES * ROLE_COUNT; i++) {
        scripts[i] = (struct scripted){i % ROLE_COUNT == (int)role ? run : NULL, i / ROLE_COUNT, 0};
        kernels[i] = &scripts[i];
    }
    memset(seen, 0, sizeof seen);
    model_run(model, step_script, kernels, seed);
}

static uint32_t mail(void) {
    return model_get_write_ptr(model, MAIL);
}

static uint32_t own(void) {
    return model_get_write_ptr(model, OWN);
}

static uint32_t semaphore(uint32_t id) {
    return model_get_semaphore(model, id);
}

static uint64_t on_core(int core, uint32_t address) {
    return model_get_core_noc_addr(model, places[core].x, places[core].y, address);
}

static uint64_t on_all(uint32_t address) {
    return model_get_noc_multicast_addr(model, RIGHT, BOTTOM, LEFT, TOP, address);
}

static enum progress wait_for(uint32_t id, uint32_t value) {
    return model_noc_semaphore_wait(model, semaphore(id), value) ? PROGRESS_MADE : PROGRESS_BLOCKED;
}

static void signal_to(int core) {
    model_noc_semaphore_inc(model, on_core(core, semaphore(ARRIVED)), 1);
    model_noc_async_atomic_barrier(model);
}

// ---- A sum over the cores, which the first gathers and sends to all

static bool signals_early;

static void send_total(void) {
    uint32_t total = 0;
    for (uint32_t i = 0; i < CORES; i++)
        total += model_load_word(model, mail() + 16 * i);
    model_store_word(model, mail() + PAGE, total);
    model_noc_async_write_multicast(model, mail() + PAGE, on_all(mail() + PAGE), 4, CORES - 1);
    model_noc_async_write_barrier(model);
    model_noc_semaphore_set(model, semaphore(ANSWERED), 1);
    model_noc_semaphore_set_multicast(model, semaphore(ANSWERED), on_all(semaphore(ANSWERED)),
                                      CORES - 1);
    model_noc_async_write_barrier(model);
}

static enum progress add_up(int core, int stage) {
    if (stage == 0) {
        model_store_word(model, own(), 1U << core);
        model_noc_async_write(model, own(), on_core(0, mail() + 16 * (uint32_t)core), 4);
    } else if (stage == (signals_early ? 2 : 1)) {
        model_noc_async_write_barrier(model);
    } else if (stage <= 2) {
        signal_to(0);
    } else if (stage == 3) {
        return core == 0 ? wait_for(ARRIVED, CORES) : wait_for(ANSWERED, 1);
    } else {
        if (core == 0)
            send_total();
        seen[core] = model_load_word(model, mail() + PAGE);
        return PROGRESS_DONE;
    }
    return PROGRESS_MADE;
}

static int count_right_totals(bool early) {
    int right = 0;
    signals_early = early;
    create_cores(CORES);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_as(ROLE_WRITER, add_up, seed);
        for (int core = 0; core < CORES; core++)
            right += seen[core] == 63;
    }
    check_no_fault();
    return right;
}

static void cores_agree_on_a_total_in_every_order(void) {
    CHECK_EQUAL(count_right_totals(false), SEEDS * CORES);
    CHECK_EQUAL(model_totals(model).dram_bytes_written, 0);
}

static void a_signal_before_its_barrier_overtakes_the_data(void) {
    CHECK(count_right_totals(true) < SEEDS * CORES);
}

// ---- One core acts, and the others do nothing

static void (*action)(void);

static enum progress act_on_first(int core, int stage) {
    if (core == 0 && stage == 0)
        action();
    return PROGRESS_DONE;
}

static uint32_t mail_of(int core) {
    uint32_t word;
    memcpy(&word, (char *)places[core].l1 + L1_RESERVED_BYTES, sizeof word);
    return word;
}

static void multicast_from_top_left(void) {
    model_store_word(model, own(), 5);
    model_noc_async_write_multicast(
        model, own(), model_get_noc_multicast_addr(model, LEFT, TOP, LEFT + 1, BOTTOM, mail()), 4,
        3);
    seen[0] = mail_of(1);
    model_noc_async_write_barrier(model);
}

static void a_multicast_lands_at_its_barrier_in_its_rectangle_but_not_on_its_sender(void) {
    const uint32_t wanted[CORES] = {POISON, 5, POISON, 5, 5, POISON};
    create_cores(CORES);
    action = multicast_from_top_left;
    run_as(ROLE_READER, act_on_first, 1);
    check_no_fault();
    CHECK_EQUAL(seen[0], POISON);
    for (int core = 0; core < CORES; core++)
        CHECK_EQUAL(mail_of(core), wanted[core]);
}

static void read_a_neighbour(void) {
    model_store_word(model, own(), 9);
    model_noc_async_write(model, own(), on_core(1, own() + PAGE), 4);
    model_noc_async_write_barrier(model);
    model_noc_async_read(model, on_core(1, own() + PAGE), mail(), 4);
    model_noc_async_read_barrier(model);
}

static void a_core_reaches_a_buffer_that_is_larger_on_its_neighbour(void) {
    create_cores(2);
    action = read_a_neighbour;
    run_as(ROLE_WRITER, act_on_first, 1);
    check_no_fault();
    CHECK_EQUAL(mail_of(0), 9);
}

static void write_to_absent_core(void) {
    model_noc_async_write(model, own(), on_core(5, mail()), 4);
}

static void write_past_buffer(void) {
    model_noc_async_write(model, own(), on_core(1, own() + 2 * PAGE), 4);
}

static void write_misaligned(void) {
    model_noc_async_write(model, own(), on_core(1, mail() + 8), 4);
}

static void write_to_rectangle(void) {
    model_noc_async_write(model, own(), on_all(mail()), 4);
}

static void write_beyond_noc(void) {
    model_get_core_noc_addr(model, 64, 0, mail());
}

static void write_before_own_push(void) {
    model_cb_reserve_back(model, MAIL, 1);
    model_noc_async_write(model, own(), on_core(0, mail()), 4);
    model_cb_push_back(model, MAIL, 1);
    model_noc_async_write_barrier(model);
}

static void multicast_to_absent_core(void) {
    model_noc_async_write_multicast(model, own(), on_all(mail()), 4, 4);
}

static uint64_t on_top_row(uint32_t address) {
    return model_get_noc_multicast_addr(model, RIGHT, TOP, LEFT, TOP, address);
}

static void multicast_counting_sender(void) {
    model_noc_async_write_multicast(model, own(), on_top_row(mail()), 4, 3);
}

static void multicast_to_itself(void) {
    model_noc_async_write_multicast(
        model, own(), model_get_noc_multicast_addr(model, LEFT, TOP, LEFT, TOP, mail()), 4, 0);
}

static void multicast_to_one_core(void) {
    model_noc_async_write_multicast(model, own(), on_core(1, mail()), 4, 1);
}

static void multicast_a_semaphore(void) {
    model_noc_semaphore_set_multicast(model, semaphore(ANSWERED), on_top_row(semaphore(ANSWERED)),
                                      2);
}

static void change_a_multicast_semaphore(void) {
    multicast_a_semaphore();
    model_noc_semaphore_set(model, semaphore(ANSWERED), 0);
}

static void get_absent_semaphore(void) {
    semaphore(2);
}

static void increment_a_buffer(void) {
    model_noc_semaphore_inc(model, on_core(1, mail()), 1);
}

static void increment_dram(void) {
    model_noc_semaphore_inc(model, model_get_noc_addr(model, tensor, 0), 1);
}

static void increment_without_barrier(void) {
    model_noc_semaphore_inc(model, on_core(1, semaphore(ARRIVED)), 1);
}

static void each_misuse_is_a_fault_that_names_its_core(void) {
    static const struct {
        void (*action)(void);
        const char *message;
    } cases[] = {
        {write_to_absent_core, "reaches core (4, 6), which is not in the program"},
        {write_past_buffer, "in no circular buffer on core (2, 5)"},
        {write_misaligned, "modulo 16, the NoC address is 8 but the L1 one 0"},
        {write_to_rectangle, "needs the address of one core, but has that of a rectangle"},
        {write_beyond_noc, "core (64, 0), which lies beyond the NoC"},
        {write_before_own_push, "at its barrier, lands in pages of 'mail' that core (1, 5) has"},
        {multicast_to_absent_core, "reaches core (4, 6), which is not in the program"},
        {multicast_from_top_left, "from (1, 5) to (2, 6), but its NoC starts at the bottom right"},
        {multicast_counting_sender, "counts 3 receivers, but its rectangle has 2"},
        {multicast_to_itself, "reaches no core but its sender"},
        {multicast_to_one_core, "needs an address from get_noc_multicast_addr"},
        {multicast_a_semaphore, "ends with writes that lack a noc_async_write_barrier"},
        {change_a_multicast_semaphore, "changes semaphore 1 before the write barrier"},
        {get_absent_semaphore, "semaphore 2, which does not exist"},
        {increment_a_buffer, "where core (2, 5) has no semaphore"},
        {increment_dram, "needs the address of one core, but has that of DRAM"},
        {increment_without_barrier, "lacks a noc_async_atomic_barrier"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const size_t scope = open_scope();
        create_cores(CORES - 1);
        action = cases[i].action;
        run_as(ROLE_WRITER, act_on_first, 1);
        check_fault("on core (1, 5), the writer kernel: ");
        check_fault(cases[i].message);
        close_scope(scope);
    }
}

static void a_program_has_each_core_and_each_semaphore_once(void) {
    create_cores(2);
    model_add_semaphore(model, ARRIVED, 0);
    check_fault("on core (2, 5), two semaphores have id 0");
    create_cores(1);
    model_add_semaphore(model, 16, 0);
    check_fault("a semaphore has id 16, but a core has 16");
    create_cores(1);
    model_set_cores(model, (struct model_place[]){places[1], places[1]}, 2);
    check_fault("core (2, 5) is in the program twice");
}

// ---- Pages that the receiver holds

static uint32_t written_page;

static enum progress write_beside_held_page(int core, int stage) {
    if (stage == 0 && core == 1) {
        publish(MAIL, 1);
        signal_to(0);
        return PROGRESS_MADE;
    }
    if (wait_for(ARRIVED, 1) == PROGRESS_BLOCKED)
        return PROGRESS_BLOCKED;
    if (core == 1) {
        model_cb_pop_front(model, MAIL, 1);
        return PROGRESS_DONE;
    }
    model_noc_async_write(model, own(), on_core(1, mail() + written_page * PAGE), PAGE);
    model_noc_async_write_barrier(model);
    signal_to(1);
    return PROGRESS_DONE;
}

static void a_write_must_miss_the_pages_that_its_receiver_holds(void) {
    create_cores(2);
    written_page = 1;
    run_as(ROLE_WRITER, write_beside_held_page, 1);
    check_no_fault();
    written_page = 0;
    run_as(ROLE_WRITER, write_beside_held_page, 1);
    check_fault("noc_async_write lands in pages of 'mail' that core (2, 5) has pushed");
}

// ---- Hangs

static enum progress wait_for_less(int core, int stage) {
    if (core < CORES - 1)
        return stage == 0 ? wait_for(ANSWERED, 6) : PROGRESS_DONE;
    return model_cb_wait_front(model, MAIL, 1) ? PROGRESS_DONE : PROGRESS_BLOCKED;
}

static void a_hang_names_first_the_core_that_waits_for_no_other(void) {
    create_cores(CORES);
    run_as(ROLE_WRITER, wait_for_less, 1);
    check_fault("hang: on core (4, 6), the reader kernel has finished; the compute kernel has "
                "finished; the writer kernel waits for 1 page in 'mail', which has 0 of 2; on core "
                "(1, 5), ");
    check_fault("the writer kernel waits for semaphore 1 to be 6, but it is 7");
    check_fault("6 cores hang in all");
}

// ---- Shards

enum { SHARD = BUFFER_COUNT };

static void increase_shard(void) {
    const uint32_t first = model_get_write_ptr(model, SHARD);
    publish(SHARD, 1);
    model_cb_pop_front(model, SHARD, 1);
    model_store_word(model, first + PAGE, model_load_word(model, first) + 1);
    publish(SHARD, 1);
}

static void a_shard_keeps_its_contents_through_a_pop_and_comes_back(void) {
    uint32_t *shard = allocate(2, PAGE);
    shard[0] = 41;
    create_core(WORMHOLE, true, false);
    model_add_buffer(model, &(struct model_buffer){"shard", SHARD, TILE_F32, false,
                                                   6 * BUFFER_BYTES, 2 * PAGE, shard});
    run_alone(ROLE_READER, increase_shard);
    check_no_fault();
    CHECK_EQUAL(shard[0], 41);
    CHECK_EQUAL(shard[TILE_ELEMENTS], 42);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(cores_agree_on_a_total_in_every_order),
        TEST(a_signal_before_its_barrier_overtakes_the_data),
        TEST(a_multicast_lands_at_its_barrier_in_its_rectangle_but_not_on_its_sender),
        TEST(a_core_reaches_a_buffer_that_is_larger_on_its_neighbour),
        TEST(each_misuse_is_a_fault_that_names_its_core),
        TEST(a_program_has_each_core_and_each_semaphore_once),
        TEST(a_write_must_miss_the_pages_that_its_receiver_holds),
        TEST(a_hang_names_first_the_core_that_waits_for_no_other),
        TEST(a_shard_keeps_its_contents_through_a_pop_and_comes_back),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
