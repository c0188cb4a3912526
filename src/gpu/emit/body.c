// Prints the function that takes a team's rows through the loop program.
//
// Reductions need all the threads that share a warp, whichever rows they have. So no thread leaves
// early, and a rare path is taken by all of them if any_row needs it, but changes only that row.
#include "gpu/emit/emitter.h"

// In a repeat, what outlasts it has been declared before it.
static void emit_sweep_and_values(const struct gpu_emitter *emitter,
                                  const struct statement *statement, bool are_declared) {
    const struct sweep *sweep = statement->sweep;
    if (sweep) {
        sweep_describe(emitter->out, emitter->program, sweep);
        if (!are_declared)
            gpu_emit_declarations(emitter, &sweep->reductions);
        text_line(emitter->out,
                  sweep->kind == PASS_STORE && emitter->program->redo ? "if (!rejected) {" : "{");
        gpu_emit_sweep(emitter, sweep);
        text_line(emitter->out, "}");
    }
    gpu_emit_row_values(emitter, &statement->values, are_declared);
}

static void emit_move(const struct gpu_emitter *emitter, const struct statement *move) {
    struct text moved = {.arena = emitter->arena};
    for (int i = 0; i < move->move_count; i++)
        text_item(&moved, " || ", "%s != %s", gpu_spell_name(emitter, move->moves[i].better),
                  gpu_spell_name(emitter, move->moves[i].shift));
    text_line(emitter->out, "if (moves == %d || !any_row(%s))", move->repeats, text_string(&moved));
    text_line(emitter->out, "    break;");
    for (int i = 0; i < move->move_count; i++)
        text_line(emitter->out, "%s = %s;", gpu_spell_name(emitter, move->moves[i].shift),
                  gpu_spell_name(emitter, move->moves[i].better));
    gpu_emit_row_values(emitter, &move->values, true);
}

// Column sums leave a second look few registers. Unless the suspicions are put in one word before
// it, the compiler keeps the f64 values that they come from.
static int packed_count(const struct gpu_emitter *emitter, const struct statement *reject) {
    enum { WORD_BITS = 32 };
    if (graph_summed_count(emitter->graph) == 0)
        return 0;
    return reject->guard_count < WORD_BITS ? reject->guard_count : WORD_BITS;
}

static void emit_packing(const struct gpu_emitter *emitter, const struct statement *reject) {
    if (packed_count(emitter, reject) == 0)
        return;
    text_line(emitter->out, "unsigned suspicions = 0;");
    for (int i = 0; i < packed_count(emitter, reject); i++)
        text_line(emitter->out, "suspicions |= (unsigned)%s << %d;",
                  gpu_spell_value(emitter, reject->guards[i].suspect), i);
    text_line(emitter->out, "suspicions = opaque(suspicions);");
}

static void emit_rejection(const struct gpu_emitter *emitter, const struct statement *reject,
                           bool is_second_look) {
    text_line(emitter->out, "rejected = false;");
    for (int i = 0; i < reject->guard_count; i++) {
        const struct guard *guard = &reject->guards[i];
        const bool has_excuse = guard->excuse != NO_NODE;
        const char *suspect = is_second_look && i < packed_count(emitter, reject)
                                  ? arena_print(emitter->arena, "(suspicions >> %d & 1)", i)
                                  : gpu_spell_value(emitter, guard->suspect);
        text_line(emitter->out, "rejected |= %s%s%s;", suspect, has_excuse ? " && !" : "",
                  has_excuse ? gpu_spell_value(emitter, guard->excuse) : "");
    }
    text_line(emitter->out, "rejected &= is_present;");
}

static void open_repeat(const struct gpu_emitter *emitter, const struct block *body) {
    for (int i = 0; i < body->count; i++) {
        if (body->statements[i].sweep) {
            gpu_emit_declarations(emitter, &body->statements[i].sweep->reductions);
            gpu_emit_declarations(emitter, &body->statements[i].values);
        }
    }
    text_line(emitter->out, "NO_UNROLL");
    text_line(emitter->out, "for (int moves = 0;; moves++) {");
}

// `owner` is the statement whose body this is, or NULL.
static void emit_block(const struct gpu_emitter *emitter, const struct block *block,
                       const char *name, const struct statement *owner) {
    struct text *out = emitter->out;
    for (int i = 0; i < block->count; i++) {
        const struct statement *statement = &block->statements[i];
        if (i > 0)
            text_blank_line(out);
        switch (statement->kind) {
        case STATEMENT_VALUES:
        case STATEMENT_SWEEP:
            emit_sweep_and_values(emitter, statement, owner && owner->kind == STATEMENT_REPEAT);
            break;
        case STATEMENT_REPEAT:
            open_repeat(emitter, &statement->body);
            emit_block(emitter, &statement->body, name, statement);
            text_line(out, "}");
            break;
        case STATEMENT_MOVE:
            emit_move(emitter, statement);
            break;
        case STATEMENT_REJECT:
            emit_rejection(emitter, statement, owner && owner->kind == STATEMENT_IF_REJECTED);
            break;
        case STATEMENT_IF_REJECTED:
            text_line(out, "if (any_row(rejected)) {");
            emit_packing(emitter, &statement->body.statements[statement->body.count - 1]);
            emit_block(emitter, &statement->body, name, statement);
            text_line(out, "}");
            break;
        case STATEMENT_STORE:
            gpu_emit_row_results(emitter,
                                 emitter->program->redo ? "is_present && !rejected" : "is_present");
            break;
        case STATEMENT_REDO:
            if (graph_summed_count(emitter->graph) == 0)
                gpu_emit_redo_call(emitter, name);
            break;
        }
    }
}

void gpu_emit_body(struct text *out, const struct graph *graph, const struct gpu_variant *variant,
                   const char *name) {
    const struct loop_program *program = gpu_loops(out->arena, graph, variant);
    const struct gpu_emitter emitter = {out, out->arena, program, program->graph, variant};
    const bool has_sums = graph_summed_count(graph) > 0;
    const char *first_row = has_sums ? "first_row" : "call->first_row";
    if (program->redo)
        gpu_emit_redo(&emitter, name);

    text_line(out, "INLINE void %s(const struct gpu_call *call, struct team *team) {", name);
    if (has_sums)
        gpu_open_turns(&emitter);
    text_line(out, "const bool is_present = %s + team_number() < call->rows;", first_row);
    text_line(out, "const i64 row = is_present ? %s + team_number() : call->rows - 1;", first_row);
    if (program->sweep_count > 0)
        text_line(out, variant->held_chunks > 0
                           ? "const int width = is_present ? (int)call->width : 0;"
                           : "const i64 width = is_present ? call->width : 0;");
    if (program->redo)
        text_line(out, "bool rejected;");
    gpu_emit_holding(&emitter);
    gpu_emit_row_values(&emitter, &program->invariants, false);
    text_blank_line(out);
    emit_block(&emitter, &program->body, name, NULL);
    if (has_sums)
        gpu_close_turns(&emitter, name);
    text_line(out, "}\n");
}
