// Prints a pass's prefetches, by the plan that kernel/prefetch.h describes.
#include "cpu/emitter.h"

// Where a pass stands among those that read an input.
enum turn { TURN_NONE, TURN_ONLY, TURN_FIRST, TURN_LAST_REDUCING, TURN_STORE };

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
    if (!earlier)
        return TURN_ONLY;
    return pass->kind == PASS_STORE ? TURN_STORE : TURN_LAST_REDUCING;
}

void emit_prefetch_plan(const struct emitter *emitter, const struct pass *pass) {
    if (pass->kind == PASS_REDUCE || pass->kind == PASS_STORE) {
        text_line(emitter->out, "const struct fetching fetching = plan_fetching(group);");
        text_line(emitter->out, "(void)fetching;");
    }
}

void emit_prefetches(const struct emitter *emitter, const struct pass *pass, bool narrow,
                     bool restores) {
    static const char *const functions[] = {[TURN_ONLY] = "fetch_in_only_pass",
                                            [TURN_FIRST] = "fetch_in_first_pass",
                                            [TURN_LAST_REDUCING] = "fetch_in_later_pass",
                                            [TURN_STORE] = "fetch_in_store_pass"};
    const char *block = narrow ? "NARROW_BLOCK" : emitter->block;
    for (node_id id = 0; id < graph_parameter_count(emitter->graph); id++) {
        const enum turn turn = turn_of(emitter, pass, id);
        const bool is_for_wide_rows = turn == TURN_FIRST || turn == TURN_STORE;
        if (turn == TURN_NONE || (is_for_wide_rows && (narrow || restores)))
            continue;
        const char *name = spell_name(emitter, id);
        text_line(emitter->out, "%s(&fetching, row.%s + i, %s * sizeof *row.%s, row.%s_step);",
                  functions[turn], name, block, name, name);
    }
    // Computing a costly value leaves time to fetch the outputs too.
    if (pass->kind == PASS_STORE ? restores : pass->saves.count == 0)
        return;
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (!graph_result_is_full(emitter->graph, i))
            continue;
        const char *wanted = "fetching.outputs_early";
        if (pass->kind == PASS_STORE)
            wanted = narrow ? "true" : arena_print(emitter->arena, "!(stream & %u)", 1U << i);
        text_line(emitter->out, "fetch_output(%s, row.out%d + i, %s * sizeof *row.out%d);", wanted,
                  i, block, i);
    }
}
