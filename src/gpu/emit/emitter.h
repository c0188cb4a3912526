// What the parts of the GPU emitter share.
#ifndef TILEROW_GPU_EMIT_EMITTER_H
#define TILEROW_GPU_EMIT_EMITTER_H

#include "gpu/emit/emit.h"

struct gpu_emitter {
    struct text *out;
    struct arena *arena;
    const struct loop_program *program;
    const struct graph *graph;
    const struct gpu_variant *variant;
};

// ---- spelling.c

const char *gpu_spell_name(const struct gpu_emitter *emitter, node_id id);
const char *gpu_spell_type(enum value_type type);
const char *gpu_spell_format(int format);
const char *gpu_spell_combine(const struct node *reduction);
const char *gpu_spell_number(struct arena *arena, double number, enum value_type type);

// A number or a name.
const char *gpu_spell_value(const struct gpu_emitter *emitter, node_id id);

// The expression for a node that has operands and is no reduction.
const char *gpu_spell_operation(const struct gpu_emitter *emitter, node_id id);

// The `struct strip` of this row in a tensor, numbered inputs first.
const char *gpu_spell_strip(const struct gpu_emitter *emitter, int tensor);

// ---- row_values.c

void gpu_emit_declarations(const struct gpu_emitter *emitter, const struct node_list *values);
void gpu_emit_row_values(const struct gpu_emitter *emitter, const struct node_list *values,
                         bool are_declared);

// Stores the per-row results where `condition` holds.
void gpu_emit_row_results(const struct gpu_emitter *emitter, const char *condition);

// ---- sweep.c

// Opens a loop over a thread's held chunks, as far as the column `end`.
void gpu_open_held_loop(const struct gpu_emitter *emitter, const char *end);

// Declares what is kept in registers, and reads the inputs that are.
void gpu_emit_holding(const struct gpu_emitter *emitter);

// Sets the sweep's reductions, which have been declared.
void gpu_emit_sweep(const struct gpu_emitter *emitter, const struct sweep *sweep);

// ---- sums.c

// Which of the op's column sums a result is.
int gpu_sum_of_result(const struct graph *graph, int result);

// Prints `pattern` for each sum. In it, $0 is the sum's number.
void gpu_emit_for_sums(const struct gpu_emitter *emitter, const char *pattern);

// For the sweep that stores: before a chunk's lanes, for a lane, and after the lanes.
void gpu_emit_chain_loads(const struct gpu_emitter *emitter);
void gpu_emit_chain_add(const struct gpu_emitter *emitter, int result);
void gpu_emit_chain_stores(const struct gpu_emitter *emitter);

// ---- redo.c

void gpu_emit_redo(const struct gpu_emitter *kernel, const char *name);
void gpu_emit_redo_call(const struct gpu_emitter *kernel, const char *name);

// ---- turns.c

// The loop in which a team takes its rows. Within it, `first_row` is that of the first team. Its
// end calls the redo.
void gpu_open_turns(const struct gpu_emitter *emitter);
void gpu_close_turns(const struct gpu_emitter *emitter, const char *name);

// ---- body.c

// Prints `void name(const struct gpu_call *, struct team *)`, which does a team's rows:
// just one, unless the op has column sums.
void gpu_emit_body(struct text *out, const struct graph *graph, const struct gpu_variant *variant,
                   const char *name);

// ---- file.c

// One of the headers in gpu/kernel/, with those that it includes.
void gpu_emit_header(struct text *out, const char *name);

// The macros that those headers need, and the headers that follow a prelude.
void gpu_emit_settings(struct text *out, const struct graph *graph,
                       const struct gpu_variant *variant);
void gpu_emit_kernel_headers(struct text *out, const struct graph *graph);

// Between these two, the caller defines `call` unless that is a parameter. The first returns the
// statement that does the kernel's work, which the second takes.
const char *gpu_open_kernel(struct text *out, const struct graph *graph,
                            const struct gpu_variant *variant, const char *name,
                            const char *parameters);
void gpu_close_kernel(struct text *out, const char *work);

#endif
