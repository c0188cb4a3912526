// A functional model of Tensix cores and the DRAM that they share. It claims no cycle times.
//
// The functions below "Metalium" are that API's calls, with its names and arguments; the SFPU's
// element-wise calls, which differ only in their arithmetic, take it as an argument. So a tile
// program and a C++ kernel can both run here. This folder stands alone, for `tilerow check` to
// compile.
//
// The first misuse is recorded as the model's fault, and every call after it does nothing.
#ifndef TILEROW_TENSIX_MODEL_MODEL_H
#define TILEROW_TENSIX_MODEL_MODEL_H

#include "tensix/model/chip.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum role { ROLE_READER, ROLE_COMPUTE, ROLE_WRITER, ROLE_COUNT };

// In bfloat8_b, each run of 16 elements shares an exponent, and each element has a byte of its own.
enum tile_format { TILE_BF16, TILE_F32, TILE_BFLOAT8_B };

static inline uint32_t tile_bytes(enum tile_format format) {
    if (format == TILE_BFLOAT8_B)
        return TILE_ELEMENTS / FACE_SIDE + TILE_ELEMENTS;
    return format == TILE_F32 ? 4 * TILE_ELEMENTS : 2 * TILE_ELEMENTS;
}

static inline const char *role_name(enum role role) {
    if (role == ROLE_COMPUTE)
        return "compute";
    return role == ROLE_READER ? "reader" : "writer";
}

// ---- The host's side

struct model;

struct model_setup {
    const struct chip *chip;
    bool fp32_dest;
    bool full_sync;
    int fidelity; // the passes of a multiplication, from 1 to 4
    // NULL; or chip->l1_bytes of memory whose own address is `l1_address`, for kernels that turn L1
    // addresses into pointers.
    void *l1;
    uint32_t l1_address;
    uint64_t gap_columns; // a bit for each x of the NoC that has no cores, and that multicasts skip
};

// It has one core, at (0, 0), with the setup's L1. NULL if memory runs out.
struct model *model_create(const struct model_setup *setup);
void model_free(struct model *model);

enum { MODEL_NOC_SIDE = 64, MODEL_SEMAPHORES = 16 };

struct model_place {
    uint32_t x; // on the NoC
    uint32_t y;
    void *l1; // these two are as in model_setup
    uint32_t l1_address;
};

// Replaces the cores by one or more that have no buffers or semaphores, and selects the first. DRAM
// and the totals stay. Cores that never talk are cheapest one at a time.
void model_set_cores(struct model *model, const struct model_place *places, int count);

// The one that gets the next buffers and semaphores, by its position among the places.
void model_select_core(struct model *model, int core);

// An interleaved tensor, poisoned at first. Returns its address, or 0 if memory runs out.
uint32_t model_dram_allocate(struct model *model, uint32_t pages, uint32_t page_bytes);
void *model_dram_page(struct model *model, uint32_t address, uint32_t page);

// A circular buffer, with one tile to a page. Buffers at the same offset are aliases.
struct model_buffer {
    const char *name; // not copied
    uint32_t index;
    enum tile_format format;
    bool unpacks_to_dest; // f32 reaches DEST whole, and the buffer cannot feed the FPU
    uint32_t offset;      // from L1_RESERVED_BYTES
    uint32_t bytes;
    // NULL; or the `bytes` of a tensor's shard, which the buffer then is. A run starts with them in
    // L1, and copies them back at its end. Popped pages keep their contents.
    void *shard;
};

void model_add_buffer(struct model *model, const struct model_buffer *buffer);
void model_add_semaphore(struct model *model, uint32_t id, uint32_t initial_value);

// Fills memory with what stale L1 and fresh DRAM hold: NaN as bf16 and as f32.
void model_poison(unsigned char *bytes, size_t count);

// A run of bfloat8_b as TTNN converts it on the host, from and to the bits of f32 values. A tile
// has 64 runs, which are the rows of its faces in order.
void model_encode_bfloat8(unsigned char *tile, uint32_t run, const uint32_t words[FACE_SIDE]);
void model_decode_bfloat8(const unsigned char *tile, uint32_t run, uint32_t words[FACE_SIDE]);

enum progress { PROGRESS_MADE, PROGRESS_BLOCKED, PROGRESS_DONE };

// Takes a kernel one call further. A call that has returned false is to be made again next time.
typedef enum progress model_step(void *kernel);

// Runs all cores' kernels against each other, in an order that `seed` decides. `kernels` has
// ROLE_COUNT for each core in turn. A core starts with stale L1, empty buffers and no inits. A
// hang, and pages left at the end in a buffer that is no shard, are faults. It may be called again.
void model_run(struct model *model, model_step *step, void *const *kernels, uint64_t seed);

// NULL; or what went wrong, naming the kernel, its phase and the buffer; and, of several cores, the
// one.
const char *model_fault(const struct model *model);

// Whether that fault is the host's lack of memory, and not the kernels' doing.
bool model_is_out_of_memory(const struct model *model);

// Names what the running kernel is doing, for faults. The name is not copied.
void model_phase(struct model *model, const char *name);

// Totals over all runs.
struct model_counts {
    uint64_t dram_bytes_read;
    uint64_t dram_bytes_written;
    uint64_t tiles_unpacked; // copied to DEST, tilized or untilized
    uint64_t tiles_packed;
    uint64_t fpu_operations; // one for each tile
    uint64_t sfpu_operations;
};

struct model_counts model_totals(const struct model *model);

// ---- Metalium: circular buffers. The two that can block return false in its place.

bool model_cb_reserve_back(struct model *model, uint32_t cb, uint32_t pages);
void model_cb_push_back(struct model *model, uint32_t cb, uint32_t pages);
bool model_cb_wait_front(struct model *model, uint32_t cb, uint32_t pages);
void model_cb_pop_front(struct model *model, uint32_t cb, uint32_t pages);
uint32_t model_get_write_ptr(struct model *model, uint32_t cb);
uint32_t model_get_read_ptr(struct model *model, uint32_t cb);

// ---- Metalium: the NoC. A transfer happens at its barrier, the latest that the chip allows.

// TensorAccessor::get_noc_addr. An offset within the page may be added to the result.
uint64_t model_get_noc_addr(struct model *model, uint32_t tensor_address, uint32_t page);
void model_noc_async_read(struct model *model, uint64_t from, uint32_t to, uint32_t bytes);
void model_noc_async_read_barrier(struct model *model);
void model_noc_async_write(struct model *model, uint32_t from, uint64_t to, uint32_t bytes);
void model_noc_async_write_barrier(struct model *model);

// A core's L1, even this one's, at the place that `address` has in this core's. A write there must
// not touch pages that have been pushed and not yet popped.
uint64_t model_get_core_noc_addr(struct model *model, uint32_t x, uint32_t y, uint32_t address);

// A rectangle of cores. The reader's NoC starts at the top left, and the writer's at the bottom
// right. A multicast skips its sender, and `cores` counts the others.
uint64_t model_get_noc_multicast_addr(struct model *model, uint32_t start_x, uint32_t start_y,
                                      uint32_t end_x, uint32_t end_y, uint32_t address);
void model_noc_async_write_multicast(struct model *model, uint32_t from, uint64_t to,
                                     uint32_t bytes, uint32_t cores);

// ---- Metalium: semaphores, by their addresses in L1. A signal may arrive at once, ahead of data.

uint32_t model_get_semaphore(struct model *model, uint32_t id);
void model_noc_semaphore_set(struct model *model, uint32_t address, uint32_t value);
// False in place of blocking, until the semaphore has just that value.
bool model_noc_semaphore_wait(struct model *model, uint32_t address, uint32_t value);
// A kernel must not end before an increment's atomic barrier. A multicast semaphore needs a write
// barrier, and must keep its value until then.
void model_noc_semaphore_inc(struct model *model, uint64_t to, uint32_t amount);
void model_noc_semaphore_set_multicast(struct model *model, uint32_t from, uint64_t to,
                                       uint32_t cores);
void model_noc_async_atomic_barrier(struct model *model);

// No calls, but a data mover's own access to a 32-bit word of L1.
uint32_t model_load_word(struct model *model, uint32_t address);
void model_store_word(struct model *model, uint32_t address, uint32_t word);

// ---- Metalium: compute. An operation needs its own init to be the last one made.

void model_compute_kernel_hw_startup(struct model *model, uint32_t in_a, uint32_t in_b,
                                     uint32_t out);
void model_reconfig_data_format(struct model *model, uint32_t in_a, uint32_t in_b);
void model_reconfig_data_format_srca(struct model *model, uint32_t in_a);
void model_reconfig_data_format_srcb(struct model *model, uint32_t in_b);
void model_pack_reconfig_data_format(struct model *model, uint32_t out);

void model_tile_regs_acquire(struct model *model);
void model_tile_regs_commit(struct model *model);
void model_tile_regs_wait(struct model *model);
void model_tile_regs_release(struct model *model);
void model_pack_tile(struct model *model, uint32_t dst, uint32_t out);

void model_copy_init(struct model *model, uint32_t in);
void model_copy_tile(struct model *model, uint32_t in, uint32_t tile, uint32_t dst);

// These use DEST themselves, so it must not be acquired. A block is 32 sticks, `tiles` tiles wide.
void model_tilize_init(struct model *model, uint32_t in, uint32_t tiles, uint32_t out);
void model_tilize_block(struct model *model, uint32_t in, uint32_t tiles, uint32_t out);
void model_tilize_uninit(struct model *model, uint32_t in, uint32_t out);
void model_fast_tilize_init(struct model *model, uint32_t in, uint32_t tiles, uint32_t out);
void model_fast_tilize_block(struct model *model, uint32_t in, uint32_t tiles, uint32_t out);
void model_fast_tilize_uninit(struct model *model, uint32_t in, uint32_t out);
void model_pack_untilize_init(struct model *model, uint32_t tiles, uint32_t in, uint32_t out);
void model_pack_untilize_block(struct model *model, uint32_t tiles, uint32_t in, uint32_t tile_rows,
                               uint32_t out);
void model_pack_untilize_uninit(struct model *model, uint32_t out);

// The FPU's operations. sub_tiles_bcast_cols is model_tiles_bcast(FPU_SUB, BROADCAST_COL, ...), and
// sub_tiles has BROADCAST_NONE. A product is added to what DEST holds, and so is any result if its
// init asks for that. `row` is the one that BROADCAST_ROW repeats.
enum fpu_operation { FPU_ADD, FPU_SUB, FPU_MUL };
enum broadcast { BROADCAST_NONE, BROADCAST_COL, BROADCAST_ROW, BROADCAST_SCALAR };
enum pool { POOL_SUM, POOL_MAX, POOL_MIN };
enum reduce_dim { REDUCE_DIM_ROW, REDUCE_DIM_COL };

void model_bcast_init(struct model *model, enum fpu_operation operation, enum broadcast broadcast,
                      uint32_t in_a, uint32_t in_b, bool accumulates);
void model_tiles_bcast(struct model *model, enum fpu_operation operation, enum broadcast broadcast,
                       uint32_t in_a, uint32_t in_b, uint32_t tile_a, uint32_t tile_b, uint32_t dst,
                       uint32_t row);
void model_reduce_init(struct model *model, enum pool pool, enum reduce_dim dim, uint32_t in,
                       uint32_t scaler, uint32_t out);
void model_reduce_tile(struct model *model, enum pool pool, enum reduce_dim dim, uint32_t in,
                       uint32_t scaler, uint32_t tile, uint32_t scaler_tile, uint32_t dst);
void model_reduce_uninit(struct model *model);

// Copies a tile to DEST as copy_tile does, repeating its column 0, its row 0 or its first element.
// It is no FPU arithmetic, so it takes an unpacks_to_dest buffer. It needs its uninit.
void model_unary_bcast_init(struct model *model, enum broadcast broadcast, uint32_t in);
void model_unary_bcast(struct model *model, enum broadcast broadcast, uint32_t in, uint32_t tile,
                       uint32_t dst);
void model_unary_bcast_uninit(struct model *model, uint32_t in);

// The SFPU's operations, by their calls' names, with the arguments that model_sfpu takes for them.
enum sfpu_operation {
    // (dst), in place
    SFPU_NEGATIVE_TILE,
    SFPU_ABS_TILE,
    SFPU_SQUARE_TILE,
    SFPU_SQRT_TILE,
    SFPU_RSQRT_TILE,
    SFPU_RECIP_TILE,
    SFPU_EXP_TILE,
    SFPU_LOG_TILE,
    SFPU_TANH_TILE,
    SFPU_SIGMOID_TILE,
    SFPU_ERF_TILE,
    // (dst), in place: each row's result goes to column 0, and the other columns are left undefined
    SFPU_REDUCE_SUM_ROW,
    SFPU_REDUCE_MAX_ROW,
    SFPU_REDUCE_MIN_ROW,
    // (dst, an f32's bits); the last four share binop_with_scalar_tile_init
    SFPU_FILL_TILE_BITCAST,
    SFPU_ADD_UNARY_TILE,
    SFPU_SUB_UNARY_TILE,
    SFPU_MUL_UNARY_TILE,
    SFPU_RSUB_UNARY_TILE,
    // (from, to)
    SFPU_COPY_DEST_VALUES,
    // (a, b, out)
    SFPU_ADD_BINARY_TILE,
    SFPU_SUB_BINARY_TILE,
    SFPU_MUL_BINARY_TILE,
    SFPU_DIV_BINARY_TILE,
    SFPU_POWER_BINARY_TILE,
    SFPU_LT_BINARY_TILE,
    SFPU_LE_BINARY_TILE,
    SFPU_EQ_BINARY_TILE,
    SFPU_NE_BINARY_TILE,
    SFPU_BINARY_MIN_TILE,
    SFPU_BINARY_MAX_TILE,
    // (condition, a, b, out)
    SFPU_WHERE_TILE,
    SFPU_OPERATION_COUNT
};

// The first of the operations that share this one's init.
static inline enum sfpu_operation sfpu_family(enum sfpu_operation operation) {
    if (operation >= SFPU_ADD_UNARY_TILE && operation <= SFPU_RSUB_UNARY_TILE)
        return SFPU_ADD_UNARY_TILE;
    return operation;
}

void model_sfpu_init(struct model *model, enum sfpu_operation operation);
void model_sfpu(struct model *model, enum sfpu_operation operation, const uint32_t *arguments);

// A kernel's own code for the SFPU. Vectors are numbered through DEST, with 32 to a slot. They may
// be used after model_lanes_run has returned true.
void model_lanes_init(struct model *model);
bool model_lanes_run(struct model *model);
void model_load_vector(struct model *model, uint32_t vector, uint32_t lanes[VECTOR_LANES]);
void model_store_vector(struct model *model, uint32_t vector, const uint32_t lanes[VECTOR_LANES]);

#ifdef __cplusplus
}
#endif

#endif
