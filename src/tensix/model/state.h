// The model's state, and what its files share. Nothing outside this folder includes it.
#ifndef TILEROW_TENSIX_MODEL_STATE_H
#define TILEROW_TENSIX_MODEL_STATE_H

#include "tensix/model/model.h"
#include "tensix/model/threads.h"

// A NaN as f32, and in each half as bf16. It is positive, so that the FPU's maximum keeps it.
#define MODEL_POISON_WORD 0x7fff7fffU
#define MODEL_SIGN_BIT 0x80000000U
#define MODEL_EXPONENT_BITS 0x7f800000U
// What SrcA and SrcB keep of an f32: its sign, its exponent and 10 bits of its mantissa.
#define MODEL_SOURCE_BITS 0xffffe000U

enum {
    MODEL_FAULT_BYTES = 2048,
    MODEL_DEST_SLOTS = 2 * DEST_TILES_FULL_SYNC,
    MODEL_L1_ALIGNMENT = 16
};

// A tile outside L1: the bits of f32 values, row by row and not in faces.
struct model_tile {
    uint32_t words[TILE_ELEMENTS];
};

// A circular buffer as it runs. Positions and counts are in pages.
struct model_ring {
    struct model_buffer buffer;
    uint64_t aliases; // a bit for each place in its core's rings that shares bytes with this one
    uint32_t page_bytes;
    uint32_t capacity;
    uint32_t front;
    uint32_t held;     // pushed and not yet popped
    uint32_t waited;   // of those held, how many the popper knows to be there
    uint32_t reserved; // behind those held
    uint32_t packed;   // since the last push
    uint64_t stamp;    // what the pack thread knew of math at the last push
    enum role pusher;  // ROLE_COUNT until a kernel takes that end
    enum role popper;
};

struct model_tensor {
    uint32_t address; // the same in every bank
    uint32_t pages;
    uint32_t page_bytes;
    uint32_t stride;      // from page to page within a bank
    unsigned char *bytes; // the pages' real bytes, end to end
};

struct model_transfer {
    const unsigned char *from;
    unsigned char *to;
    uint32_t bytes;
    const struct model_core *other; // at the far end, or NULL for DRAM
};

struct model_queue {
    struct model_transfer *transfers;
    size_t count;
    size_t capacity;
};

struct model_kernel {
    const char *phase;
    bool done;
    uint64_t blocked_at;                 // its core's moves when it last blocked
    const struct model_ring *blocked_on; // NULL, or where it last blocked
    uint32_t wanted_pages;
    bool wants_room;  // it blocked in cb_reserve_back, not in cb_wait_front
    bool wants_value; // it blocked in noc_semaphore_wait
    uint32_t semaphore;
    uint32_t wanted_value;
    uint32_t found_value;
    struct model_queue reads;
    struct model_queue writes;
    uint32_t sent_semaphores; // a bit for each that it has multicast since its last write barrier
    bool has_open_atomics;
};

enum model_unit {
    MODEL_NO_UNIT,
    MODEL_COPY,
    MODEL_BROADCAST,
    MODEL_TILIZE,
    MODEL_FAST_TILIZE,
    MODEL_UNTILIZE,
    MODEL_ELEMENTWISE,
    MODEL_REDUCE,
    MODEL_SFPU
};

static inline bool model_changes_layout(enum model_unit unit) {
    return unit >= MODEL_TILIZE && unit <= MODEL_UNTILIZE;
}

// What the names of such a unit's calls start with.
static inline const char *model_layout_call(enum model_unit unit) {
    if (unit == MODEL_UNTILIZE)
        return "pack_untilize";
    return unit == MODEL_TILIZE ? "tilize" : "fast_tilize";
}

// What an init sets up, and so what an operation needs. Whatever does not apply is zero.
struct model_init {
    enum model_unit unit;
    uint32_t operation; // an fpu_operation, a pool or an SFPU family
    uint32_t shape;     // a broadcast, a reduce_dim or a block's tiles
    const struct model_ring *first;
    const struct model_ring *second;
};

enum model_port { MODEL_SRCA, MODEL_SRCB, MODEL_PACKER, MODEL_PORT_COUNT };

enum model_dest_stage {
    MODEL_DEST_RELEASED,
    MODEL_DEST_ACQUIRED,
    MODEL_DEST_COMMITTED,
    MODEL_DEST_WAITED
};

// All zero when a run starts.
struct model_compute {
    bool started;
    enum tile_format formats[MODEL_PORT_COUNT];
    struct model_init last_init;
    struct model_init needs_uninit;
    bool accumulates; // as the last element-wise init asked
    bool has_lanes_init;
    struct threads threads;
    enum model_dest_stage stage;
    // Slots that are not in use count as cleared, whatever bits they hold.
    bool slot_in_use[MODEL_DEST_SLOTS];
};

struct model_core {
    struct model_place place;
    unsigned char *l1;
    struct model_ring rings[MAX_BUFFERS]; // in the order of their adding
    int ring_count;
    struct model_ring *ring_by_index[MAX_BUFFERS];
    uint32_t semaphores; // a bit for each that exists
    uint32_t initial_values[MODEL_SEMAPHORES];
    struct model_kernel kernels[ROLE_COUNT];
    uint64_t moves; // counts pushes, pops and signals, which alone can unblock a kernel
    struct model_compute compute;
    struct model_tile dest[MODEL_DEST_SLOTS];
    unsigned char *own_l1; // NULL until a place comes without L1
};

struct model {
    struct model_setup setup;
    struct model_core **cores;
    int core_count;
    int allocated_cores;     // those beyond core_count are kept for their memory
    struct model_core *core; // the running one, or the selected one
    enum role running;       // ROLE_COUNT outside a run
    struct model_tensor *tensors;
    size_t tensor_count;
    uint32_t next_dram_address;
    struct model_counts counts;
    char fault[MODEL_FAULT_BYTES];
    bool is_out_of_memory;
};

static inline struct model_kernel *model_running_kernel(const struct model *model) {
    return &model->core->kernels[model->running];
}

// Below, `call` is the Metalium call to name in a fault, and false or NULL means that there is one.

// ---- fault.c

__attribute__((format(printf, 2, 3))) void model_fail(struct model *model, const char *format, ...);
bool model_in_kernel(struct model *model, const char *call);
bool model_in_data_mover(struct model *model, const char *call);
void model_fail_for_memory(struct model *model);
// Does nothing if every kernel has finished.
void model_report_hang(struct model *model);

// ---- buffers.c

struct model_ring *model_find_ring(struct model *model, const char *call, uint32_t cb);
void model_reset_buffers(struct model *model);
// Checks that they are empty, and gives the shards back.
void model_finish_buffers(struct model *model);
// Pages from `first` on, counted from the front or the back, that the running kernel has a right
// to.
const unsigned char *model_waited_pages(struct model *model, const char *call,
                                        struct model_ring *ring, uint32_t first, uint32_t count);
unsigned char *model_reserved_pages(struct model *model, const char *call, struct model_ring *ring,
                                    uint32_t first, uint32_t count);
// Bytes of any core's buffers. A position counts from the start of that core's L1.
unsigned char *model_l1_bytes(struct model *model, const char *call, const struct model_core *core,
                              uint32_t position, uint32_t bytes);
// NULL; or a buffer with pages in these bytes that have been pushed and not yet popped.
const struct model_ring *model_holder_of(const struct model_core *core, uint32_t position,
                                         uint32_t bytes);

// ---- addresses.c

// DRAM pages are too few to reach the bits that mark a core's address.
#define MODEL_CORE_ADDRESS ((uint64_t)7 << 60)

static inline bool model_is_core_address(uint64_t noc_address) {
    return noc_address >= MODEL_CORE_ADDRESS;
}

static inline uint32_t model_position(const struct model *model, uint32_t l1_address) {
    return l1_address - model->core->place.l1_address;
}

struct model_core *model_addressed_core(struct model *model, const char *call,
                                        uint64_t noc_address);
// Whether the rectangle suits the kernel's NoC, and has `cores` receivers, all in the program.
bool model_can_multicast(struct model *model, const char *call, uint64_t noc_address,
                         uint32_t cores);
bool model_receives(const struct model *model, const struct model_core *core, uint64_t noc_address);

// ---- dram.c

unsigned char *model_dram_bytes(struct model *model, const char *call, uint64_t noc_address,
                                uint32_t bytes);

// ---- noc.c

void model_check_barriers(struct model *model);

// ---- semaphores.c

void model_reset_semaphores(struct model *model);

// ---- bfloat8.c

// As the packer does with bfp8_pack_precise.
void model_pack_bfloat8(unsigned char *tile, uint32_t run, const uint32_t words[FACE_SIDE]);

// ---- configure.c

bool model_in_compute(struct model *model, const char *call);
struct model_ring *model_compute_ring(struct model *model, const char *call, uint32_t cb);
void model_make_init(struct model *model, const char *call, struct model_init init);
void model_make_uninit(struct model *model, const char *call, enum model_unit unit);
bool model_has_init(struct model *model, const char *call, struct model_init init);
bool model_has_format(struct model *model, const char *call, enum model_port port,
                      const struct model_ring *ring);
// Follows the threads through the unpacking of a tile of this buffer.
void model_start_unpack(struct model *model, const char *call, const struct model_ring *ring);
void model_check_uninits(struct model *model);

// ---- dest.c

bool model_dest_is(struct model *model, const char *call, enum model_dest_stage stage);
bool model_dest_holds(struct model *model, const char *call, uint32_t tiles);
// A slot for math to work on.
struct model_tile *model_dest_slot(struct model *model, const char *call, uint32_t dst);
void model_round_for_dest(const struct model *model, struct model_tile *tile);

// ---- tiles.c. A width of 0 tiles means faces; another, 32 sticks that are so many tiles wide.

void model_load_tile(struct model_tile *tile, const unsigned char *bytes, enum tile_format format,
                     uint32_t stick_tiles);
void model_store_tile(unsigned char *bytes, const struct model_tile *tile, enum tile_format format,
                      uint32_t stick_tiles);
void model_round_to_bf16(struct model_tile *tile);
// Keeps the bits in `mask` of every word, and makes denormals zero.
void model_cut_tile(struct model_tile *tile, uint32_t mask);
void model_broadcast_tile(struct model_tile *tile, enum broadcast broadcast);

#endif
