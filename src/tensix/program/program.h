// A tile program: a reader, a compute kernel and a writer, whose instructions are Metalium calls.
//
// One program serves every shape. The width and the mode are compile-time arguments, each core's
// share of the rows is a run-time one, and buffer sizes are expressions in them.
#ifndef TILEROW_TENSIX_PROGRAM_PROGRAM_H
#define TILEROW_TENSIX_PROGRAM_PROGRAM_H

#include "base/name_table.h"
#include "graph/graph.h"
#include "tensix/program/lane_function.h"
#include "tensix/program/metalium.h"

enum { NO_VARIABLE = -1, NO_BUFFER = -1 };

// How a tensor's pages hold it: a row to each, which is called a stick, or a tile to each.
enum tensor_layout { LAYOUT_ROW_MAJOR, LAYOUT_TILE, LAYOUT_COUNT };

// A tile of weights holds those of this many tiles of the row: one in the first row of each group.
enum { WEIGHT_ROWS = TILE_ROW_GROUPS };

// Which part of a tile holds meaningful values. A per-row input has just column 0, and a per-row
// value has all of part 0.
enum validity { VALID_COLUMN_0 = 1, VALID_PART_0 = 3, VALID_WEIGHT_ROWS = 4, VALID_ALL = 15 };

// The modes, best first: each is tried until the buffers fit. A mode holds all that the next does.
enum { MODE_KEEPS_VALUES, MODE_KEEPS_WEIGHTS, MODE_RESIDENT, MODE_STREAMED, MODE_COUNT };

enum instruction_kind {
    INSTRUCTION_CALL,
    INSTRUCTION_LET,  // variable = value
    INSTRUCTION_FOR,  // variable from 0 up to value
    INSTRUCTION_IF,   // value
    INSTRUCTION_PHASE // only says what the instructions after it do
};

struct code {
    struct instruction *instructions;
    int count;
};

struct instruction {
    enum instruction_kind kind;
    enum metalium_call call;
    struct fpu_form form;
    struct lane_function *function;
    quantity arguments[MAX_CALL_ARGUMENTS];
    // What a data mover's push provides, or what its wait relies on. For an untilize it is worked
    // out.
    enum validity validity;
    int variable; // that takes a call's result, or NO_VARIABLE
    quantity value;
    struct code body;
    struct code otherwise;
    const char *phase;
    const char *formula; // of a phase; may be NULL
};

enum variable_scope {
    SCOPE_COMPILE_TIME, // an argument
    SCOPE_DERIVED,      // from those
    SCOPE_RUN_TIME,     // an argument
    SCOPE_TENSOR,       // a tensor's address, as a run-time argument
    SCOPE_SCALAR,       // the bits of a Scalar parameter, as a run-time argument
    SCOPE_LOCAL
};

struct variable {
    const char *name;
    enum variable_scope scope;
    const char *meaning;
    quantity definition; // if derived
    int operand; // of a tensor or scalar: its position among the parameters and then the results
};

// Every program starts with these.
enum {
    VARIABLE_WIDTH,
    VARIABLE_RESIDENT,
    VARIABLE_KEEPS_WEIGHTS,
    VARIABLE_KEEPS_VALUES,
    VARIABLE_TILED_WEIGHTS,
    VARIABLE_WIDTH_TILES,
    VARIABLE_BLOCKS,
    VARIABLE_BLOCK,
    VARIABLE_GROUPS,
    VARIABLE_GROUP,
    VARIABLE_ROUNDS,
    VARIABLE_ROUND_BLOCKS,
    VARIABLE_ROW_COUNT,
    VARIABLE_FIRST_TILE_ROW,
    VARIABLE_TILE_ROW_COUNT
};

// A page is one tile. In an f32 program, every buffer unpacks straight to DEST, and none feeds the
// FPU. In a bf16 program none does, so an f32 buffer gives only the first 19 bits of each number.
struct buffer {
    const char *name;
    const char *purpose;
    enum tile_format format;
    bool unpacks_to_dest;
    quantity tiles;
    enum role producer;
    enum role consumer;
    bool persistent; // whether a later phase reads what an earlier one has read
    // Set by share_l1. Buffers of one region are aliases, and may even have the same index.
    int index;
    int region; // the position of the first buffer with these bytes
    int first_phase;
    int last_phase;
};

struct program {
    struct arena *arena;
    const struct graph *graph;
    const struct chip *chip;
    enum tile_format format;   // of every tensor
    enum tensor_layout layout; // of the full and per-row tensors
    bool full_sync;
    bool is_compact; // whether the compute kernel has one copy of each call's code, and calls that
    int largest_block;  // in tiles
    double error_bound; // of what the plan approximates, relative to a result
    struct variable *variables;
    int variable_count;
    struct buffer *buffers;
    int buffer_count;
    int index_count; // fewer, where buffers share an index
    struct code kernels[ROLE_COUNT];
    // How often a tile-row reads each tensor parameter in each mode; kept weights count as once.
    int times_read[MAX_PARAMETERS][MODE_COUNT];
    struct name_table names;
};

static inline int program_dest_tiles(const struct program *program) {
    return program->full_sync ? DEST_TILES_FULL_SYNC : DEST_TILES_HALF_SYNC;
}

static inline uint32_t program_element_bytes(const struct program *program) {
    return tile_bytes(program->format) / TILE_ELEMENTS;
}

static inline bool program_reads(const struct program *program, int parameter) {
    return program->times_read[parameter][MODE_STREAMED] > 0;
}

// The passes of the FPU's multiplication. The fourth would add less than bf16 can show.
enum { PROGRAM_FIDELITY = 3 };

// "row_major" or "tile".
const char *layout_name(enum tensor_layout layout);

// Whether a kernel's compiler knows its value. The expression may be NULL.
bool program_is_constant(const struct program *program, quantity expression);

// Calls `visit` on each instruction, bodies included, in the order of the text.
typedef void instruction_visitor(struct instruction *instruction, void *argument);
void code_visit(const struct code *code, instruction_visitor *visit, void *argument);

// Whether a compact compute kernel has one copy of this call's code for all its uses.
bool instruction_is_shared(const struct program *program, const struct instruction *call);

// A call as C++, without its semicolon.
const char *instruction_text(struct arena *arena, const struct instruction *call);

#endif
