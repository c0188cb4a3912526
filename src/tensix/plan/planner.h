// What the parts of the planner share.
//
// The schedule's passes become stages, and a stage is a list of sections. A section is what happens
// between one acquire of DEST and its release: it computes one value from tiles in buffers, with
// the whole chain of operations in DEST, and packs that value.
#ifndef TILEROW_TENSIX_PLAN_PLANNER_H
#define TILEROW_TENSIX_PLAN_PLANNER_H

#include "schedule/schedule.h"
#include "tensix/program/builder.h"

enum section_kind {
    SECTION_TEMPORARY,  // elements that DEST has no room to hold on to, for one block
    SECTION_FIRST,      // a row's first element, in the first block alone
    SECTION_ACCUMULATE, // a reduction's terms, added tile upon tile
    SECTION_RESULT,     // a full result
    SECTION_ROW_VALUE,
    SECTION_ROW_RESULT
};

struct section {
    enum section_kind kind;
    node_id root;
    int result;
    struct node_list reads; // the nodes whose buffers it reads
};

// A pass runs its sections for each block of a row; any other stage runs them once.
struct stage {
    bool is_pass;
    struct section *sections;
    int section_count;
    struct node_list inputs; // the full and per-column parameters that it reads
};

struct planner {
    struct arena *arena;
    struct program *program;
    const struct graph *graph;
    struct stage *stages;
    int stage_count;
    // For each node:
    bool *feeds_fpu;        // whether it is in a bf16 buffer, for the FPU to read
    bool *has_home;         // whether it is put in a buffer, and read from there
    int *slots;             // the DEST slots that computing it takes
    quantity *homes;        // that buffer, or for a Scalar parameter its variable
    quantity *accumulators; // the buffer of a reduction's running totals
    int *scratch;           // two numbers, for one chain at a time
    // Buffers, NULL where the op has no use for them:
    quantity sticks_in, sticks_out, result, row_result, mask, scaler, columns, zeros;
    quantity stick_pages_out; // what one push to sticks_out holds
    quantity tensors[MAX_PARAMETERS + MAX_RESULTS];
};

// ---- stages.c

void plan_stages(struct planner *planner, const struct schedule *schedule);

// ---- fpu.c

void choose_fpu_inputs(struct planner *planner);
bool is_fpu_difference(const struct planner *planner, const struct node *node);
bool is_summed_by_fpu(const struct planner *planner, node_id id);

// ---- dest_chain.c

// Where in their buffers the current tile's operands are. All NULL for a per-row value.
struct position {
    quantity in_block;
    quantity in_row;
    quantity in_resident_row; // one of those two, for a full input that may stay
    quantity in_weights;      // likewise for a per-column input
};

struct chain {
    const struct planner *planner;
    struct builder *builder; // NULL only counts slots and reads
    struct position position;
    bool across_row; // whether per-row values are broadcast
    node_id root;    // computed even though it has a home; may be NO_NODE
    uint32_t busy;   // a bit for each DEST slot
    int slots_used;
    struct node_list reads;
    int *uses;
    int *slot_of;
};

// Leaves the node's value in a slot, which it returns.
int chain_compute(struct chain *chain, node_id id);
int chain_take_slot(struct chain *chain);
quantity tile_of_input(const struct chain *chain, node_id input);
enum sfpu_operation sfpu_operation_of(enum primitive primitive);
void build_broadcast(struct builder *builder, enum metalium_call call, quantity buffer,
                     quantity tile, int slot);

// ---- compute.c, movers.c, inputs.c, inits.c, share_l1.c

void plan_compute(struct planner *planner);
void plan_reader(const struct planner *planner);
void plan_writer(const struct planner *planner);

// Those that are read at all.
struct node_list inputs_of_kind(const struct planner *planner, tilerow_kind kind);

// When an input's whole row stays in its buffer. NULL is never: each block is popped once it is
// used.
quantity stays_condition(const struct planner *planner, node_id input);

// When a pass brings an input in from DRAM. NULL is always.
quantity reload_condition(const struct planner *planner, const struct stage *stage, node_id input);

// Adds the inits and format changes that the compute kernel needs.
void insert_inits(struct program *program);

// Gives buffers their indices, and the same bytes to those that are never in use together.
void share_l1(struct program *program);

#endif
