// What the parts of the GPU emitter share.
#ifndef TILEROW_GPU_EMIT_EMITTER_H
#define TILEROW_GPU_EMIT_EMITTER_H

#include "gpu/emit/emit.h"
#include "schedule/schedule.h"

struct gpu_emitter {
    struct text *out;
    struct arena *arena;
    const struct graph *graph;
    const struct schedule *schedule;
    const struct gpu_variant *variant;
    bool single; // whether elements are f32; per-row values never are
};

// One loop over a thread's chunks. The arrays have a flag for each node.
struct sweep {
    const struct pass *pass; // NULL for the one that only prepares values to be held
    bool from_registers;     // else it reads the row from memory
    bool *needed;
    bool *restored; // needed, and held since an earlier sweep
    bool *saved;
};

// ---- holding.c

struct holding {
    bool *loaded; // the inputs that are held as they are in memory
    bool *saved;  // the computed elements that are held
    struct sweep preparation;
    struct sweep *sweeps; // one for each pass
};

struct holding gpu_plan_holding(const struct gpu_emitter *emitter);

// An input that differs along the row, as far as this variant knows.
bool gpu_is_chunked_input(const struct gpu_emitter *emitter, node_id id);

// ---- spelling.c

// A node's variable. The id at its end keeps it apart from every other name.
const char *gpu_spell_name(const struct gpu_emitter *emitter, node_id id);

const char *gpu_spell_format(int format);
const char *gpu_spell_combine(const struct node *reduction);
const char *gpu_spell_number(struct arena *arena, double number, bool single);

// A value as f32 or f64 code reads it. In f32 code, a per-row value is a rounded copy.
const char *gpu_spell_value(const struct gpu_emitter *emitter, node_id id, bool single);

// The expression for a node that has operands and is no reduction.
const char *gpu_spell_operation(const struct gpu_emitter *emitter, node_id id, bool single);

// The expression for a per-row value that is no reduction.
const char *gpu_spell_row_value(const struct gpu_emitter *emitter, node_id id);

// The `struct strip` of this row in a tensor, numbered inputs first.
const char *gpu_spell_strip(const struct gpu_emitter *emitter, int tensor);

// ---- sweep.c

void gpu_emit_loads(const struct gpu_emitter *emitter, const struct holding *holding);

// Sets the pass's reductions, which have been declared.
void gpu_emit_sweep(const struct gpu_emitter *emitter, const struct sweep *sweep);

// ---- redo.c

void gpu_emit_redo(const struct gpu_emitter *kernel, const struct graph *source, const char *name);

// ---- body.c

// Stores the per-row results where `condition` holds.
void gpu_emit_row_results(const struct gpu_emitter *emitter, const char *condition);

// Prints `void name(const struct gpu_call *, struct team *)`, which does one row.
void gpu_emit_body(struct text *out, const struct graph *graph, const struct gpu_variant *variant,
                   const char *name);

#endif
