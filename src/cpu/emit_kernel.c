// Prints a kernel's main function, which takes each group of rows through the passes and does the
// per-row arithmetic between them.
#include "cpu/emitter.h"

static const char *row_value_expression(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_WIDTH)
        return "vd_splat((double)call->width)";
    if (node->primitive != PRIMITIVE_PARAMETER)
        return spell_operation(emitter, PLACE_DRIVER, id);
    if (node->kind == TILEROW_SCALAR)
        return arena_print(emitter->arena, "vd_splat(load_row_value(&call->inputs[%d], 0))", id);
    return arena_print(emitter->arena, "load_row_values(&call->inputs[%d], group)", id);
}

static void emit_broadcast(const struct emitter *emitter, node_id id) {
    if (is_broadcast(emitter, id))
        text_line(emitter->out, "%s_set_rows(values.%s, %s);", emitter->vector,
                  spell_name(emitter, id), spell_as_number(emitter, PLACE_DRIVER, id));
}

static void emit_value(const struct emitter *emitter, node_id id, const char *value,
                       bool declared) {
    text_line(emitter->out, "%s%s%s = %s;", declared ? "" : spell_type(emitter, PLACE_DRIVER, id),
              declared ? "" : " ", spell_name(emitter, id), value);
    emit_broadcast(emitter, id);
}

// Prints the values that are the same for every row, or else the others.
static void emit_opening_values(const struct emitter *emitter, bool scalars) {
    const struct node_list *list = &emitter->schedule->row_values;
    for (int i = 0; i < list->count; i++)
        if ((emitter->graph->nodes[list->ids[i]].kind == TILEROW_SCALAR) == scalars)
            emit_value(emitter, list->ids[i], row_value_expression(emitter, list->ids[i]), false);
}

static void emit_pass_call(const struct emitter *emitter, const struct pass *pass, bool declared) {
    const struct node_list *reductions = &pass->reductions;
    int number = (int)(pass - emitter->schedule->passes) + 1;
    struct text combines = {.arena = emitter->arena};
    for (int i = 0; i < reductions->count; i++)
        text_item(&combines, ", ", "%s", spell_combine(&emitter->graph->nodes[reductions->ids[i]]));

    if (pass->kind == PASS_STORE)
        text_line(emitter->out, "run_pass(group, %s_pass%d, NULL, 0, NULL);", emitter->prefix,
                  number);
    else if (pass->kind == PASS_SAMPLE)
        text_line(emitter->out, "%s_pass%d(group, 0, smaller(call->width, %d), totals);",
                  emitter->prefix, number, SAMPLE_WIDTH);
    else if (reductions->count > 0)
        text_line(emitter->out,
                  "run_pass(group, %s_pass%d, (const enum combine[]){%s}, %d, totals);",
                  emitter->prefix, number, text_string(&combines), reductions->count);
    for (int i = 0; i < reductions->count; i++)
        emit_value(emitter, reductions->ids[i], arena_print(emitter->arena, "totals[%d]", i),
                   declared);
    for (int i = 0; i < pass->row_values.count; i++)
        emit_value(emitter, pass->row_values.ids[i],
                   row_value_expression(emitter, pass->row_values.ids[i]), declared);
}

static void emit_declarations(const struct emitter *emitter, const struct node_list *list) {
    for (int i = 0; i < list->count; i++)
        text_line(emitter->out, "%s %s;", spell_type(emitter, PLACE_DRIVER, list->ids[i]),
                  spell_name(emitter, list->ids[i]));
}

// A row whose shift stays gets the same sums again, so the whole group can be repeated.
static void emit_reducing_pass(const struct emitter *emitter, const struct pass *pass) {
    struct text *out = emitter->out;
    const struct numerics *numerics = emitter->schedule->numerics;
    struct text moved = {.arena = emitter->arena};
    for (int i = 0; i < numerics->recentering_count; i++)
        if (node_list_has(&pass->row_values, numerics->recenterings[i].better))
            text_item(&moved, " | ", "rows_where(group, vd_not_equal(%s, %s))",
                      spell_name(emitter, numerics->recenterings[i].better),
                      spell_name(emitter, numerics->recenterings[i].shift));
    if (moved.length == 0) {
        emit_pass_call(emitter, pass, false);
        return;
    }
    emit_declarations(emitter, &pass->reductions);
    emit_declarations(emitter, &pass->row_values);
    text_line(out, "for (bool recentered = false;; recentered = true) {");
    emit_pass_call(emitter, pass, true);
    text_line(out, "if (recentered || !(%s))", text_string(&moved));
    text_line(out, "    break;");
    for (int i = 0; i < numerics->recentering_count; i++)
        if (node_list_has(&pass->row_values, numerics->recenterings[i].better))
            emit_value(emitter, numerics->recenterings[i].shift,
                       spell_name(emitter, numerics->recenterings[i].better), true);
    text_line(out, "}");
}

static void emit_rejections(const struct emitter *emitter, bool with_excuses) {
    const struct numerics *numerics = emitter->schedule->numerics;
    text_line(emitter->out, "group->rejected = 0;");
    for (int i = 0; i < numerics->guard_count; i++) {
        const struct guard *guard = &numerics->guards[i];
        const char *unless = with_excuses && guard->excuse != NO_NODE
                                 ? arena_print(emitter->arena, " & ~rows_where(group, %s)",
                                               spell_as_mask(emitter, PLACE_DRIVER, guard->excuse))
                                 : "";
        text_line(emitter->out, "group->rejected |= rows_where(group, %s)%s;",
                  spell_as_mask(emitter, PLACE_DRIVER, guard->suspect), unless);
    }
}

static void emit_guard(const struct emitter *emitter, const struct pass *probe) {
    struct text *out = emitter->out;
    emit_rejections(emitter, false);
    text_line(out, "if (group->rejected) {");
    if (probe) {
        emit_pass_call(emitter, probe, false);
        emit_rejections(emitter, true);
    }
    text_line(out, "for (int r = 0; r < group->count; r++)");
    text_line(out, "    if (is_rejected(group, r))");
    text_line(out, "        %s_redo(call, group->first + r);", emitter->prefix);
    text_line(out, "}");
}

static const struct pass *find_pass(const struct schedule *schedule, enum pass_kind kind) {
    for (int i = 0; i < schedule->pass_count; i++)
        if (schedule->passes[i].kind == kind)
            return &schedule->passes[i];
    return NULL;
}

static void emit_group(const struct emitter *emitter) {
    const struct schedule *schedule = emitter->schedule;
    emit_opening_values(emitter, false);
    for (int i = 0; i < schedule->pass_count; i++) {
        if (schedule->passes[i].kind == PASS_SAMPLE || schedule->passes[i].kind == PASS_REDUCE) {
            text_blank_line(emitter->out);
            emit_reducing_pass(emitter, &schedule->passes[i]);
        }
    }
    text_blank_line(emitter->out);
    if (schedule->numerics->guard_count > 0)
        emit_guard(emitter, find_pass(schedule, PASS_PROBE));
    if (find_pass(schedule, PASS_STORE))
        emit_pass_call(emitter, find_pass(schedule, PASS_STORE), false);
    for (int i = 0; i < graph_result_count(emitter->graph); i++)
        if (!graph_result_is_full(emitter->graph, i))
            text_line(emitter->out, "store_row_values(&call->outputs[%d], group, %s);", i,
                      spell_as_number(emitter, PLACE_DRIVER, emitter->graph->results[i]));
}

static void emit_main_function(const struct emitter *emitter) {
    struct text *out = emitter->out;
    int most_reductions = 0;
    for (int i = 0; i < emitter->schedule->pass_count; i++)
        if (emitter->schedule->passes[i].reductions.count > most_reductions)
            most_reductions = emitter->schedule->passes[i].reductions.count;

    text_line(out, "static void %s_run(const struct kernel_call *call) {", emitter->prefix);
    text_line(out, "struct %s_group values = {.base = {.call = call}};", emitter->prefix);
    text_line(out, "struct group *group = &values.base;");
    text_line(out, "const int size = group_size(call);");
    if (most_reductions > 0)
        text_line(out, "vd totals[%d];", most_reductions);
    emit_opening_values(emitter, true);
    text_line(out, "for (; group->first < call->rows; group->first += size) {");
    text_line(out, "group->count = (int)smaller(size, call->rows - group->first);");
    emit_group(emitter);
    text_line(out, "}");
    text_line(out, "if (call->stream)");
    text_line(out, "    finish_streaming();");
    text_line(out, "}\n");
}

const char *emit_kernel(struct text *out, const struct graph *graph, enum variant variant) {
    struct arena *arena = out->arena;
    const struct variant_info *info = &variants[variant];
    const struct numerics *numerics = numerics_fast(arena, graph, info->precision);
    const struct emitter emitter = {
        .out = out,
        .arena = arena,
        .graph = numerics->graph,
        .schedule = schedule_passes(arena, numerics),
        .variant = info,
        .prefix =
            arena_print(arena, "%s_%s", safe_identifier(arena, graph->info->name), info->name),
        .vector = numerics->single ? "vf" : "vd",
        .lanes = numerics->single ? "VF_LANES" : "VD_LANES",
        .block = numerics->single ? "VF_BLOCK" : "VD_BLOCK",
        .arithmetic = numerics->single ? TILEROW_F32 : TILEROW_F64};

    text_line(out, "// ---- %s, for %s ----\n", graph->info->signature, info->name);
    emit_row_access(&emitter);
    for (int i = 0; i < emitter.schedule->pass_count; i++) {
        const struct pass *pass = &emitter.schedule->passes[i];
        if (pass->kind == PASS_STORE || pass->reductions.count > 0)
            emit_pass(&emitter, i);
    }
    if (numerics->guard_count > 0)
        emit_redo(&emitter, graph);
    emit_main_function(&emitter);
    return arena_print(arena, "{%s_run, %d}", emitter.prefix,
                       emitter.schedule->kept.count * (int)tilerow_dtype_size(emitter.arithmetic));
}
