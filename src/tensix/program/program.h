// A tile program: a reader, a compute kernel and a writer, whose instructions are Metalium calls.
//
// One program serves every shape. The width and the mode are compile-time arguments, each core's
// share of the rows is a run-time one, and buffer sizes are expressions in them.
#ifndef TILEROW_TENSIX_PROGRAM_PROGRAM_H
#define TILEROW_TENSIX_PROGRAM_PROGRAM_H

#include "base/name_table.h"
#include "graph/graph.h"
#include "tensix/program/metalium.h"
#include "tensix/program/quantity.h"

enum { NO_VARIABLE = -1, NO_BUFFER = -1 };

// Which part of a tile holds meaningful values. A per-row value is in column 0, a weight in row 0.
enum validity { VALID_COLUMN_0 = 1, VALID_ROW_0 = 2, VALID_ALL = 7 };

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
    enum sfpu_operation operation;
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
    VARIABLE_WIDTH_TILES,
    VARIABLE_BLOCKS,
    VARIABLE_BLOCK,
    VARIABLE_ELEMENT_BYTES,
    VARIABLE_ROW_COUNT,
    VARIABLE_FIRST_TILE_ROW,
    VARIABLE_TILE_ROW_COUNT
};

// A page is one tile. An f32 buffer unpacks straight to DEST, and so never feeds the FPU.
struct buffer {
    const char *name;
    const char *purpose;
    enum tile_format format;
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
    enum tile_format format; // of every tensor
    bool full_sync;
    struct variable *variables;
    int variable_count;
    struct buffer *buffers;
    int buffer_count;
    struct code kernels[ROLE_COUNT];
    int passes_reading[MAX_PARAMETERS]; // for each tensor parameter; 0 if it is never read
    struct name_table names;
};

static inline int program_dest_tiles(const struct program *program) {
    return program->full_sync ? DEST_TILES_FULL_SYNC : DEST_TILES_HALF_SYNC;
}

static inline uint32_t program_element_bytes(const struct program *program) {
    return tile_bytes(program->format) / TILE_ELEMENTS;
}

// Calls `visit` on each instruction, bodies included, in the order of the text.
typedef void instruction_visitor(struct instruction *instruction, void *argument);
void code_visit(const struct code *code, instruction_visitor *visit, void *argument);

// A call as C++, without its semicolon.
const char *instruction_text(struct arena *arena, const struct instruction *call);

#endif
