// Prints what a kernel with column sums does around its rows. gpu/kernel/chains.h has the pieces.
#include "gpu/emit/emitter.h"

int gpu_sum_of_result(const struct graph *graph, int result) {
    int sum = 0;
    for (int i = 0; i < result; i++)
        sum += graph_result_is_summed(graph, i);
    return sum;
}

// Prints `pattern` for each sum. In it, $0 is the sum's number.
static void emit_for_sums(const struct gpu_emitter *emitter, const char *pattern) {
    for (int sum = 0; sum < graph_summed_count(emitter->graph); sum++) {
        const char *number = arena_print(emitter->arena, "%d", sum);
        text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, &number));
    }
}

// A team has its chunks even on a turn that leaves it no row.
static void open_own_chunks(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks > 0) {
        gpu_open_held_loop(emitter, "(int)call->width");
        return;
    }
    text_line(emitter->out, "NO_UNROLL");
    text_line(emitter->out, "for (i64 column = team_member() * LANES; column < call->width;");
    text_line(emitter->out, "     column += team_size() * LANES) {");
}

static void emit_emptying(const struct gpu_emitter *emitter) {
    emit_for_sums(emitter, emitter->variant->held_chunks > 0
                               ? "sum$0_held[held] = empty_chains();"
                               : "store_dense(chains_of(call, $0), column, empty_chains());");
}

void gpu_open_turns(const struct gpu_emitter *emitter) {
    struct text *out = emitter->out;
    const int chunks = emitter->variant->held_chunks;
    if (chunks > 0)
        emit_for_sums(emitter, arena_print(emitter->arena, "struct chunk sum$0_held[%d];", chunks));
    open_own_chunks(emitter);
    emit_for_sums(emitter, "clear_totals(totals_of(call, $0), column);");
    emit_emptying(emitter);
    text_line(out, "}");
    text_blank_line(out);
    text_line(out, "// On each turn, every team takes one row.");
    text_line(out, "i64 first_row = 0;");
    text_line(out, "NO_UNROLL");
    text_line(out, "for (unsigned turn = 1;; turn++) {");
}

void gpu_close_turns(const struct gpu_emitter *emitter) {
    struct text *out = emitter->out;
    text_blank_line(out);
    text_line(out, "first_row += team_count();");
    text_line(out, "if (turn %% GPU_CHAIN_ROWS == 0 || first_row >= call->rows) {");
    open_own_chunks(emitter);
    emit_for_sums(emitter, emitter->variant->held_chunks > 0
                               ? "fold_chains(totals_of(call, $0), column, sum$0_held[held]);"
                               : "fold_chains(totals_of(call, $0), column, "
                                 "load_dense(chains_of(call, $0), column));");
    emit_emptying(emitter);
    text_line(out, "}");
    text_line(out, "}");
    text_line(out, "if (first_row >= call->rows)");
    text_line(out, "    break;");
    text_line(out, "}");
}

void gpu_emit_chain_loads(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks == 0)
        emit_for_sums(emitter, "struct chunk sum$0 = load_dense(chains_of(call, $0), column);");
}

void gpu_emit_chain_add(const struct gpu_emitter *emitter, int result) {
    const char *chain =
        arena_print(emitter->arena, "sum%d%s.lane[lane]", gpu_sum_of_result(emitter->graph, result),
                    emitter->variant->held_chunks > 0 ? "_held[held]" : "");
    text_line(emitter->out, "%s = chain_add(%s, %s);", chain, chain,
              gpu_spell_value(emitter, emitter->graph->results[result]));
}

void gpu_emit_chain_stores(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks == 0)
        emit_for_sums(emitter, "store_dense(chains_of(call, $0), column, sum$0);");
}
