#include "support/model_rig.h"

const struct model_buffer buffers[BUFFER_COUNT] = {
    {"half", HALF, TILE_BF16, false, 0, BUFFER_BYTES, NULL},
    {"scaler", SCALER, TILE_BF16, false, BUFFER_BYTES, BUFFER_BYTES, NULL},
    {"half_out", HALF_OUT, TILE_BF16, false, 2 * BUFFER_BYTES, BUFFER_BYTES, NULL},
    {"full", FULL, TILE_F32, false, 3 * BUFFER_BYTES, BUFFER_BYTES, NULL},
    {"exact", EXACT, TILE_F32, true, 4 * BUFFER_BYTES, BUFFER_BYTES, NULL},
    {"full_out", FULL_OUT, TILE_F32, false, 5 * BUFFER_BYTES, BUFFER_BYTES, NULL},
    {"alias", ALIAS, TILE_F32, false, 0, BUFFER_BYTES, NULL}};

struct model *model;
unsigned char *l1;
uint32_t tensor;

static void free_model(void *resource) {
    model_free(resource);
}

void create_core_with(struct model_setup setup) {
    setup.l1 = l1 = allocate(setup.chip->l1_bytes, 1);
    setup.l1_address = L1_ADDRESS;
    model = model_create(&setup);
    REQUIRE(model);
    defer(free_model, model);
    for (int i = 0; i < BUFFER_COUNT; i++)
        model_add_buffer(model, &buffers[i]);
    tensor = model_dram_allocate(model, PAGES, PAGE_BYTES);
    REQUIRE(tensor);
}

void create_core(int chip, bool fp32_dest, bool full_sync) {
    create_core_with((struct model_setup){&chips[chip], fp32_dest, full_sync, .fidelity = 4});
}

// ---- Kernels that run from start to end in one step

enum progress step_body(void *kernel) {
    const struct body *body = kernel;
    model_phase(model, "test");
    if (body->run)
        body->run();
    return PROGRESS_DONE;
}

void run_alone(enum role role, void (*run)(void)) {
    struct body bodies[ROLE_COUNT] = {{NULL}};
    bodies[role].run = run;
    model_run(model, step_body, (void *[]){&bodies[0], &bodies[1], &bodies[2]}, 1);
}

void check_no_fault(void) {
    CHECK_THAT(!model_fault(model), "%s", model_fault(model));
}

void check_fault(const char *part) {
    const char *fault = model_fault(model) ? model_fault(model) : "no fault";
    CHECK_THAT(strstr(fault, part), "\"%s\" lacks \"%s\"", fault, part);
}

void run_compute(bool fp32_dest, void (*run)(void)) {
    create_core(WORMHOLE, fp32_dest, false);
    run_alone(ROLE_COMPUTE, run);
    check_no_fault();
}

int in_faces(int row, int column) {
    return 512 * (row / 16) + 256 * (column / 16) + 16 * (row % 16) + column % 16;
}

static unsigned char *pointer(uint32_t address) {
    return l1 + (address - L1_ADDRESS);
}

void put(uint32_t cb, int index, float value) {
    unsigned char *page = pointer(model_get_write_ptr(model, cb));
    uint16_t half = (uint16_t)(f32_to_bits(value) >> 16);
    if (buffers[cb].format == TILE_F32)
        memcpy(page + 4 * index, &value, 4);
    else
        memcpy(page + 2 * index, &half, 2);
}

float get(uint32_t cb, int index) {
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

void publish(uint32_t cb, uint32_t pages) {
    model_cb_reserve_back(model, cb, pages);
    model_cb_push_back(model, cb, pages);
    model_cb_wait_front(model, cb, pages);
}

void give_constant(uint32_t cb, float value) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(cb, i, value);
    publish(cb, 1);
}

void give_numbered(uint32_t cb) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(cb, in_faces(i / 32, i % 32), (float)i);
    publish(cb, 1);
}

void give_scaler(float value, int columns) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        put(SCALER, in_faces(i / 32, i % 32), i / 32 % 16 == 0 && i % 32 < columns ? value : 0);
    publish(SCALER, 1);
}

void start(uint32_t in_a, uint32_t in_b, uint32_t out) {
    model_compute_kernel_hw_startup(model, in_a, in_b, out);
    model_tile_regs_acquire(model);
}

const float *take_result(uint32_t out) {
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

void finish(void) {
    model_tile_regs_commit(model);
    model_tile_regs_wait(model);
    model_tile_regs_release(model);
}

float copied(uint32_t in, uint32_t out, uint32_t bits) {
    model_reconfig_data_format_srca(model, in);
    model_pack_reconfig_data_format(model, out);
    give_constant(in, f32_from_bits(bits));
    model_copy_init(model, in);
    model_copy_tile(model, in, 0, 0);
    model_cb_pop_front(model, in, 1);
    return take_result(out)[0];
}

float combined(enum fpu_operation operation, float a, float b) {
    give_constant(FULL, a);
    give_constant(HALF, b);
    model_bcast_init(model, operation, BROADCAST_NONE, FULL, HALF, false);
    model_tiles_bcast(model, operation, BROADCAST_NONE, FULL, HALF, 0, 0, 0, 0);
    model_cb_pop_front(model, FULL, 1);
    model_cb_pop_front(model, HALF, 1);
    return take_result(FULL_OUT)[0];
}

const float *reduced(enum pool pool, enum reduce_dim dim, uint32_t in) {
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

void read_page(uint32_t page, uint32_t offset, uint32_t l1_offset, uint32_t bytes) {
    model_noc_async_read(model, model_get_noc_addr(model, tensor, page) + offset,
                         model_get_write_ptr(model, FULL) + l1_offset, bytes);
}
