// One core of the Tensix model, for hand-written kernels. The tests' expected values follow from
// the chip's documented layouts and number formats.
#ifndef TESTS_MODEL_RIG_H
#define TESTS_MODEL_RIG_H

#include "base/formats.h"
#include "support/harness.h"
#include "tensix/model/model.h"

enum { WORMHOLE, BLACKHOLE };
enum { L1_ADDRESS = 0x100000, BUFFER_BYTES = 16384, PAGE_BYTES = 200, PAGES = 30 };

// Each has 16 KiB: 8 pages of bf16, or 4 of f32. ALIAS shares HALF's bytes.
enum { HALF, SCALER, HALF_OUT, FULL, EXACT, FULL_OUT, ALIAS, BUFFER_COUNT };

extern const struct model_buffer buffers[BUFFER_COUNT];

// The running test's core.
extern struct model *model;
extern unsigned char *l1;
extern uint32_t tensor;

// A kernel that runs from start to end in one step.
struct body {
    void (*run)(void);
};

#define CHECK_BITS(got, want) CHECK_EQUAL(f32_to_bits(got), f32_to_bits(want))

// The rig provides L1. create_core takes the highest fidelity.
void create_core_with(struct model_setup setup);
void create_core(int chip, bool fp32_dest, bool full_sync);
enum progress step_body(void *kernel);
void run_alone(enum role role, void (*run)(void));
void check_no_fault(void);
void check_fault(const char *part);
void run_compute(bool fp32_dest, void (*run)(void));
int in_faces(int row, int column);
void put(uint32_t cb, int index, float value);
float get(uint32_t cb, int index);

// Pushes what `put` has written, and waits for it.
void publish(uint32_t cb, uint32_t pages);
void give_constant(uint32_t cb, float value);

// Element (row, column) is 32 row + column.
void give_numbered(uint32_t cb);
void give_scaler(float value, int columns);
void start(uint32_t in_a, uint32_t in_b, uint32_t out);

// Packs slot 0, and gives the tile row by row. DEST is then acquired afresh.
const float *take_result(uint32_t out);
void finish(void);
float copied(uint32_t in, uint32_t out, uint32_t bits);
float combined(enum fpu_operation operation, float a, float b);

// Folds the front tile of `in` three times, and pops it and the scaler.
const float *reduced(enum pool pool, enum reduce_dim dim, uint32_t in);
void read_page(uint32_t page, uint32_t offset, uint32_t l1_offset, uint32_t bytes);

#endif
