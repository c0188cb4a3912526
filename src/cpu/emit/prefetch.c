// Prints a pass's prefetches, by the plan that kernel/prefetch.h describes.
#include "cpu/emit/emitter.h"

// Where a pass stands among those that read an input.
enum turn { TURN_NONE, TURN_ONLY, TURN_BEFORE_STORE, TURN_FIRST, TURN_LAST_REDUCING, TURN_STORE };

static bool reads(const struct emitter *emitter, const struct pass *pass, node_id input) {
    return (pass->kind == PASS_REDUCE || pass->kind == PASS_STORE) &&
           emitter->graph->nodes[input].kind == TILEROW_FULL &&
           node_list_has(&pass->elements, input);
}

static enum turn turn_of(const struct emitter *emitter, const struct pass *pass, node_id input) {
    const struct schedule *schedule = emitter->schedule;
    bool earlier = false;
    bool later = false;
    if (!reads(emitter, pass, input))
        return TURN_NONE;
    for (const struct pass *other = schedule->passes;
         other < schedule->passes + schedule->pass_count; other++)
        if (other != pass && other->kind == PASS_REDUCE && reads(emitter, other, input))
            *(other < pass ? &earlier : &later) = true;
    if (later)
        return earlier ? TURN_NONE : TURN_FIRST;
    const struct pass *last = &schedule->passes[schedule->pass_count - 1];
    if (!earlier)
        return pass != last && reads(emitter, last, input) ? TURN_BEFORE_STORE : TURN_ONLY;
    return pass->kind == PASS_STORE ? TURN_STORE : TURN_LAST_REDUCING;
}

bool has_split_function(const struct emitter *emitter, const struct pass *pass) {
    const struct schedule *schedule = emitter->schedule;
    int reducing = 0;
    for (int i = 0; i < schedule->pass_count; i++)
        reducing += schedule->passes[i].kind == PASS_REDUCE;
    return (pass->kind == PASS_REDUCE || pass->kind == PASS_STORE) && reducing == 1 &&
           has_narrow_function(emitter, pass) && schedule->kept.count == 0 &&
           schedule->passes[schedule->pass_count - 1].kind == PASS_STORE;
}

void emit_prefetch_plan(const struct emitter *emitter, const struct pass *pass,
                        enum loop_kind kind) {
    if (pass->kind != PASS_REDUCE && pass->kind != PASS_STORE)
        return;
    text_line(emitter->out,
              "const struct fetching fetching = plan_fetching(group, sizeof(%s), %s, %s);",
              spell_c_type(emitter->variant->full),
              kind == LOOPS_NARROW ? "NARROW_BLOCK" : emitter->block,
              kind == LOOPS_SPLIT ? "true" : "false");
    text_line(emitter->out, "(void)fetching;");
}

static void emit_output_prefetch(const struct emitter *emitter, const struct pass *pass, int result,
                                 enum loop_kind kind) {
    if (pass->kind == PASS_STORE)
        text_line(emitter->out, "fetch_output(&fetching, row.out%d, i, %s);", result,
                  kind == LOOPS_NARROW ? "false"
                                       : arena_print(emitter->arena, "stream & %u", 1U << result));
    else if (pass->saves.count > 0 || kind == LOOPS_SPLIT)
        text_line(emitter->out, "fetch_output_%s(&fetching, row.out%d, i);",
                  kind == LOOPS_SPLIT ? "start" : "early", result);
}

void emit_prefetches(const struct emitter *emitter, const struct pass *pass, enum loop_kind kind,
                     bool restores) {
    static const char *const functions[] = {[TURN_ONLY] = "fetch_in_only_pass",
                                            [TURN_BEFORE_STORE] = "fetch_before_store_pass",
                                            [TURN_FIRST] = "fetch_in_first_pass",
                                            [TURN_LAST_REDUCING] = "fetch_in_later_pass",
                                            [TURN_STORE] = "fetch_in_store_pass"};
    for (node_id id = 0; id < graph_parameter_count(emitter->graph); id++) {
        const enum turn turn = turn_of(emitter, pass, id);
        const bool is_for_wide_rows = turn == TURN_FIRST || turn == TURN_STORE;
        if (turn == TURN_NONE || (is_for_wide_rows && (kind == LOOPS_NARROW || restores)))
            continue;
        const char *name = spell_name(emitter, id);
        text_line(emitter->out, "%s(&fetching, row.%s, i, row.%s_step);", functions[turn], name,
                  name);
    }
    // The pass that saved the values has fetched the outputs.
    if (pass->kind == PASS_STORE && restores)
        return;
    for (int i = 0; i < graph_result_count(emitter->graph); i++)
        if (graph_result_is_full(emitter->graph, i))
            emit_output_prefetch(emitter, pass, i, kind);
}
