// What the parts of the CPU emitter share.
#ifndef TILEROW_CPU_EMIT_EMITTER_H
#define TILEROW_CPU_EMIT_EMITTER_H

#include "cpu/emit/emit.h"
#include "cpu/emit/shape.h"

// Where a value is being printed, which decides its C type and how it reaches its operands.
enum place {
    PLACE_STEP,   // a vector of one row's elements; per-row values are members of `row`
    PLACE_DRIVER, // a vector with a lane for each row of a group
    PLACE_REDO    // one number; the per-row values that a replay may read are members of `values`
};

struct emitter {
    struct text *out;
    struct arena *arena;
    const struct loop_program *program;
    const struct graph *graph;
    struct kernel_shape shape;
    const char *prefix; // of every name at file scope
    const char *vector; // the elements' vector type: "vf" or "vd"
    const char *lanes;  // the name of its lane count
    const char *block;  // and of four times that
    tilerow_dtype arithmetic;
};

static inline const struct sweep_shape *shape_of(const struct emitter *emitter,
                                                 const struct sweep *sweep) {
    return &emitter->shape.sweeps[sweep - emitter->program->sweeps];
}

static inline bool is_in_redo_values(const struct emitter *emitter, node_id id) {
    return emitter->program->buffer_count > 0 && emitter->program->is_broadcast[id];
}

// A result's position among the sums across rows.
static inline int sum_index(const struct emitter *emitter, int result) {
    int index = 0;
    for (int i = 0; i < result; i++)
        index += graph_result_is_summed(emitter->graph, i);
    return index;
}

// ---- spelling.c

const char *spell_name(const struct emitter *emitter, node_id id);
const char *spell_sweep(const struct emitter *emitter, const struct sweep *sweep);
const char *spell_c_type(tilerow_dtype dtype);
const char *spell_format(tilerow_dtype dtype);
const char *spell_combine(const struct node *reduction);
const char *spell_double(struct arena *arena, double number);

// The C type of a node's variable.
const char *spell_type(const struct emitter *emitter, enum place place, node_id id);

// The vector type in which a reduction's partial results are.
const char *spell_partial_type(const struct emitter *emitter, node_id reduction);

// A number, or a name with what it takes to reach the value from `place`.
const char *spell_value(const struct emitter *emitter, enum place place, node_id id);

// The expression for a node that has operands and is no reduction.
const char *spell_operation(const struct emitter *emitter, enum place place, node_id id);

// ---- row.c

void emit_row_access(const struct emitter *emitter);

// ---- replay.c

typedef void element_printer(const struct emitter *emitter, const struct node_list *elements);

// Ends a function that takes `pass` and `kept`.
void emit_replay_body(const struct emitter *emitter, element_printer *emit_elements);

// ---- step.c

void emit_replay(const struct emitter *emitter);
void emit_step(const struct emitter *emitter, const struct sweep *sweep);

// ---- prefetch.c

// For the start of a sweep's function, and for each of its blocks.
void emit_prefetch_plan(const struct emitter *emitter, const struct sweep *sweep,
                        enum loop_kind kind);
void emit_prefetches(const struct emitter *emitter, const struct sweep *sweep, enum loop_kind kind,
                     bool restores);

// ---- sweep.c

void emit_sweep(const struct emitter *emitter, const struct sweep *sweep);

// ---- redo.c

void emit_redo(const struct emitter *kernel);

#endif
