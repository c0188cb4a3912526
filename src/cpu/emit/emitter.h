// What the parts of the CPU emitter share.
#ifndef TILEROW_CPU_EMIT_EMITTER_H
#define TILEROW_CPU_EMIT_EMITTER_H

#include "cpu/emit/emit.h"
#include "schedule/schedule.h"

// Where a value is being printed, which decides its C type and how it reaches its operands.
enum place {
    PLACE_STEP,   // a vector of one row's elements; per-row values are members of `row`
    PLACE_DRIVER, // an f64 vector with a lane for each row of a group
    PLACE_REDO    // one double
};

// How long a per-row value has to live.
enum span {
    SPAN_SECTION, // within one loop over a group's vectors of rows
    SPAN_GROUP,   // from one such loop to another, so it is an array
    SPAN_CALL     // it is the same for every row, and needs no pass
};

// A pass has a function for any rows, and may have others for narrow rows and for split fetching.
enum loop_kind { LOOPS_ANY, LOOPS_NARROW, LOOPS_SPLIT };

struct emitter {
    struct text *out;
    struct arena *arena;
    const struct graph *graph;
    const struct schedule *schedule;
    const struct variant_info *variant;
    const char *prefix; // of every name at file scope
    const char *vector; // the elements' vector type: "vf" or "vd"
    const char *lanes;  // the name of its lane count
    const char *block;  // and of four times that
    tilerow_dtype arithmetic;
    bool deals;             // whether blocks are read as kernel/dealing.h says
    const enum span *spans; // for each node
};

// ---- spelling.c

// A node's variable. The id at its end keeps it apart from every other name, C's own included.
const char *spell_name(const struct emitter *emitter, node_id id);

// The name, with what it takes to reach the value from `place`.
const char *spell_variable(const struct emitter *emitter, enum place place, node_id id);

const char *spell_c_type(tilerow_dtype dtype);
const char *spell_format(tilerow_dtype dtype);
const char *spell_combine(const struct node *reduction);
const char *spell_double(struct arena *arena, double number);

// The C type of a node's variable, which for a comparison of vectors is a mask.
const char *spell_type(const struct emitter *emitter, enum place place, node_id id);
const char *spell_as_number(const struct emitter *emitter, enum place place, node_id id);
const char *spell_as_mask(const struct emitter *emitter, enum place place, node_id id);

// The expression for a node that has operands and is no reduction.
const char *spell_operation(const struct emitter *emitter, enum place place, node_id id);

// The type in memory of a full or per-column parameter.
tilerow_dtype stored_type(const struct emitter *emitter, node_id parameter);

// ---- row.c

bool is_broadcast(const struct emitter *emitter, node_id id);
void emit_row_access(const struct emitter *emitter);

// ---- step.c

bool is_step_inlined(const struct emitter *emitter, const struct pass *pass);
void emit_step(const struct emitter *emitter, const struct pass *pass, const char *name);

// ---- prefetch.c

bool has_split_function(const struct emitter *emitter, const struct pass *pass);

// For the start of a pass's function, and for each of its blocks.
void emit_prefetch_plan(const struct emitter *emitter, const struct pass *pass,
                        enum loop_kind kind);
void emit_prefetches(const struct emitter *emitter, const struct pass *pass, enum loop_kind kind,
                     bool restores);

// ---- pass.c

bool has_narrow_function(const struct emitter *emitter, const struct pass *pass);
bool restores_dealt_values(const struct emitter *emitter, const struct pass *pass);
void emit_pass(const struct emitter *emitter, int index);

// ---- redo.c

void emit_redo(const struct emitter *kernel, const struct graph *source);

#endif
