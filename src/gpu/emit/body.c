// Prints the function that takes one row through the passes. Each thread of the row's team does the
// per-row arithmetic for itself, and gets the same values.
//
// Reductions need all the threads that share a warp, whichever rows they have. So no thread leaves
// early, and a rare path is taken by all of them if any_row needs it, but changes only that row.
#include "gpu/emit/emitter.h"
#include "graph/formula.h"

static void emit_row_values(const struct gpu_emitter *emitter, const struct node_list *list,
                            bool declared) {
    for (int i = 0; i < list->count; i++)
        text_line(emitter->out, "%s%s = %s;", declared ? "" : "double ",
                  gpu_spell_name(emitter, list->ids[i]),
                  gpu_spell_row_value(emitter, list->ids[i]));
}

static void emit_declarations(const struct gpu_emitter *emitter, const struct node_list *list) {
    for (int i = 0; i < list->count; i++)
        text_line(emitter->out, "double %s;", gpu_spell_name(emitter, list->ids[i]));
}

static void emit_pass_comment(const struct gpu_emitter *emitter, const struct pass *pass) {
    static const char *const purposes[] = {
        [PASS_SAMPLE] = "over the start of the row, to guess a mean",
        [PASS_REDUCE] = "over the row",
        [PASS_PROBE] = "only for a suspect row, to tell true zeros and masks from a lost range",
        [PASS_STORE] = "which stores the results"};
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    text_line(out, "// Pass %d, %s:", (int)(pass - emitter->schedule->passes) + 1,
              purposes[pass->kind]);
    for (int i = 0; i < pass->reductions.count; i++)
        text_line(out, "//     %s", formula_of(emitter->arena, graph, pass->reductions.ids[i]));
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "//     %s", formula_of(emitter->arena, graph, graph->results[i]));
}

static void emit_in_block(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    text_line(emitter->out, "{");
    gpu_emit_sweep(emitter, sweep);
    text_line(emitter->out, "}");
}

// A row whose shift stays gets the same sums again, so it can be repeated along with another.
static void emit_reducing_pass(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct pass *pass = sweep->pass;
    const struct numerics *numerics = emitter->schedule->numerics;
    struct text moved = {.arena = emitter->arena};
    struct text moves = {.arena = emitter->arena, .depth = out->depth + 1};
    for (int i = 0; i < numerics->recentering_count; i++) {
        const char *shift = gpu_spell_name(emitter, numerics->recenterings[i].shift);
        const char *better = gpu_spell_name(emitter, numerics->recenterings[i].better);
        if (!node_list_has(&pass->row_values, numerics->recenterings[i].better))
            continue;
        text_item(&moved, " || ", "%s != %s", better, shift);
        text_line(&moves, "%s = %s;", shift, better);
    }
    emit_pass_comment(emitter, pass);
    emit_declarations(emitter, &pass->reductions);
    if (moved.length == 0) {
        if (pass->reductions.count > 0)
            emit_in_block(emitter, sweep);
        emit_row_values(emitter, &pass->row_values, false);
        return;
    }
    emit_declarations(emitter, &pass->row_values);
    text_line(out, "NO_UNROLL");
    text_line(out, "for (bool recentered = false;; recentered = true) {");
    gpu_emit_sweep(emitter, sweep);
    emit_row_values(emitter, &pass->row_values, true);
    text_line(out, "if (recentered || !any_row(%s))", text_string(&moved));
    text_line(out, "    break;");
    text_print(out, "%s", text_string(&moves));
    text_line(out, "}");
}

static void emit_rejections(const struct gpu_emitter *emitter, bool with_excuses) {
    const struct numerics *numerics = emitter->schedule->numerics;
    for (int i = 0; i < numerics->guard_count; i++) {
        const struct guard *guard = &numerics->guards[i];
        const char *unless = with_excuses && guard->excuse != NO_NODE
                                 ? arena_print(emitter->arena, " && %s == 0",
                                               gpu_spell_value(emitter, guard->excuse, false))
                                 : "";
        text_line(emitter->out, "rejected |= %s != 0%s;",
                  gpu_spell_value(emitter, guard->suspect, false), unless);
    }
    text_line(emitter->out, "rejected &= is_present;");
}

static void emit_guard(const struct gpu_emitter *emitter, const struct sweep *probe) {
    struct text *out = emitter->out;
    text_blank_line(out);
    text_line(out, "bool rejected = false;");
    emit_rejections(emitter, false);
    if (!probe)
        return;
    text_line(out, "if (any_row(rejected)) {");
    emit_reducing_pass(emitter, probe);
    text_line(out, "rejected = false;");
    emit_rejections(emitter, true);
    text_line(out, "}");
}

static const struct sweep *find_sweep(const struct gpu_emitter *emitter,
                                      const struct holding *holding, enum pass_kind kind) {
    for (int i = 0; i < emitter->schedule->pass_count; i++)
        if (emitter->schedule->passes[i].kind == kind)
            return &holding->sweeps[i];
    return NULL;
}

void gpu_emit_row_results(const struct gpu_emitter *emitter, const char *condition) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    struct text stores = {.arena = emitter->arena, .depth = out->depth + 1};
    for (int i = 0; i < graph_result_count(graph); i++)
        if (!graph_result_is_full(graph, i))
            text_line(&stores, "store_element(%s, 0, %s);",
                      gpu_spell_strip(emitter, graph_parameter_count(graph) + i),
                      gpu_spell_value(emitter, graph->results[i], false));
    if (stores.length == 0)
        return;
    text_line(out, "team_wait(); // a result may replace an input that the whole team reads");
    text_line(out, "if (%s && team_member() == 0) {", condition);
    text_print(out, "%s", text_string(&stores));
    text_line(out, "}");
}

static void emit_opening(const struct gpu_emitter *emitter, const struct holding *holding) {
    struct text *out = emitter->out;
    const struct schedule *schedule = emitter->schedule;
    text_line(out, "const bool is_present = call->first_row + team_number() < call->rows;");
    text_line(out,
              "const i64 row = is_present ? call->first_row + team_number() : call->rows - 1;");
    if (schedule->pass_count > 0)
        text_line(out, emitter->variant->held_chunks > 0
                           ? "const int width = is_present ? (int)call->width : 0;"
                           : "const i64 width = is_present ? call->width : 0;");
    gpu_emit_loads(emitter, holding);
    emit_row_values(emitter, &schedule->row_values, false);
    for (node_id id = 0; id < emitter->graph->count; id++) {
        if (holding->preparation.saved[id]) {
            text_line(out, "// What is held in place of the inputs.");
            emit_in_block(emitter, &holding->preparation);
            return;
        }
    }
}

static void emit_results(const struct gpu_emitter *emitter, const struct sweep *store,
                         bool is_guarded) {
    text_blank_line(emitter->out);
    if (store) {
        emit_pass_comment(emitter, store->pass);
        text_line(emitter->out, is_guarded ? "if (!rejected) {" : "{");
        gpu_emit_sweep(emitter, store);
        text_line(emitter->out, "}");
    }
    gpu_emit_row_results(emitter, is_guarded ? "is_present && !rejected" : "is_present");
}

void gpu_emit_body(struct text *out, const struct graph *graph, const struct gpu_variant *variant,
                   const char *name) {
    struct arena *arena = out->arena;
    const struct numerics *numerics = numerics_fast(arena, graph, variant->precision);
    const struct schedule *schedule = schedule_passes(arena, numerics);
    const struct gpu_emitter emitter = {out,      arena,   numerics->graph,
                                        schedule, variant, numerics->single};
    const struct holding holding = gpu_plan_holding(&emitter);
    const bool is_guarded = numerics->guard_count > 0;
    if (is_guarded)
        gpu_emit_redo(&emitter, graph, name);

    text_line(out, "INLINE void %s(const struct gpu_call *call, struct team *team) {", name);
    emit_opening(&emitter, &holding);
    for (int i = 0; i < schedule->pass_count; i++) {
        if (schedule->passes[i].kind == PASS_SAMPLE || schedule->passes[i].kind == PASS_REDUCE) {
            text_blank_line(out);
            emit_reducing_pass(&emitter, &holding.sweeps[i]);
        }
    }
    if (is_guarded)
        emit_guard(&emitter, find_sweep(&emitter, &holding, PASS_PROBE));
    emit_results(&emitter, find_sweep(&emitter, &holding, PASS_STORE), is_guarded);
    if (is_guarded) {
        text_line(out, "if (any_row(rejected))");
        text_line(out, "    %s_redo(call, team, row, rejected ? call->width : 0);", name);
    }
    text_line(out, "}\n");
}
