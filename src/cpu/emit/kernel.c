// Prints a kernel's main function, which takes each group of rows through the passes and does the
// per-row arithmetic between them. That is done in sections: loops over the group's vectors of
// rows.
#include "cpu/emit/emitter.h"

static const char *row_value_expression(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_WIDTH)
        return "vd_splat((double)call->width)";
    if (node->primitive != PRIMITIVE_PARAMETER)
        return spell_operation(emitter, PLACE_DRIVER, id);
    if (node->kind == TILEROW_SCALAR)
        return arena_print(emitter->arena, "vd_splat(load_row_value(&call->inputs[%d], 0))", id);
    return arena_print(emitter->arena, "load_row_values(&call->inputs[%d], group, v)", id);
}

static void emit_value(const struct emitter *emitter, node_id id, const char *value) {
    const char *variable = spell_variable(emitter, PLACE_DRIVER, id);
    if (emitter->spans[id] == SPAN_GROUP)
        text_line(emitter->out, "%s = %s;", variable, value);
    else
        text_line(emitter->out, "%s %s = %s;", spell_type(emitter, PLACE_DRIVER, id), variable,
                  value);
    if (is_broadcast(emitter, id))
        text_line(emitter->out, "%s_set_rows(values.%s%s, %s);", emitter->vector,
                  spell_name(emitter, id), emitter->spans[id] == SPAN_CALL ? "" : " + v * VD_LANES",
                  spell_as_number(emitter, PLACE_DRIVER, id));
}

static void emit_values(const struct emitter *emitter, const struct node_list *list, bool once) {
    for (int i = 0; i < list->count; i++)
        if ((emitter->spans[list->ids[i]] == SPAN_CALL) == once)
            emit_value(emitter, list->ids[i], row_value_expression(emitter, list->ids[i]));
}

static void open_section(const struct emitter *emitter) {
    text_line(emitter->out, "for (int v = 0; v * VD_LANES < group->count; v++) {");
}

static void emit_opening_section(const struct emitter *emitter) {
    const struct node_list *list = &emitter->schedule->row_values;
    bool is_empty = true;
    for (int i = 0; i < list->count; i++)
        is_empty &= emitter->spans[list->ids[i]] == SPAN_CALL;
    if (is_empty)
        return;
    open_section(emitter);
    emit_values(emitter, list, false);
    text_line(emitter->out, "}");
}

static void emit_pass_call(const struct emitter *emitter, const struct pass *pass) {
    const struct node_list *reductions = &pass->reductions;
    const char *name = arena_print(emitter->arena, "%s_pass%d", emitter->prefix,
                                   (int)(pass - emitter->schedule->passes) + 1);
    const bool has_narrow = has_narrow_function(emitter, pass);
    struct text combines = {.arena = emitter->arena};
    for (int i = 0; i < reductions->count; i++)
        text_item(&combines, ", ", "%s", spell_combine(&emitter->graph->nodes[reductions->ids[i]]));

    if (pass->kind == PASS_SAMPLE) {
        text_line(emitter->out, "%s%s smaller(call->width, %d), totals);", name,
                  has_narrow ? "_narrow(group," : "(group, 0,", SAMPLE_WIDTH);
        return;
    }
    const char *totals = pass->kind == PASS_STORE ? "NULL" : "totals";
    if (has_narrow) {
        bool streams = pass->kind == PASS_STORE && !restores_dealt_values(emitter, pass);
        text_line(emitter->out, "if (is_narrow(call)%s)", streams ? " && !call->stream" : "");
        text_line(emitter->out, "    %s_narrow(group, call->width, %s);", name, totals);
        if (has_split_function(emitter, pass)) {
            text_line(emitter->out, "else if (splits_fetches(call))");
            text_line(emitter->out, "    %s_split(group, 0, call->width, %s);", name, totals);
        }
        text_line(emitter->out, "else");
    }
    text_line(emitter->out, "%srun_pass(group, %s, %s, %d, %s);", has_narrow ? "    " : "", name,
              pass->kind == PASS_STORE ? "NULL"
                                       : arena_print(emitter->arena, "(const enum combine[]){%s}",
                                                     text_string(&combines)),
              reductions->count, totals);
}

// Leaves the section open.
static void emit_pass_and_section(const struct emitter *emitter, const struct pass *pass) {
    if (pass->reductions.count > 0)
        emit_pass_call(emitter, pass);
    open_section(emitter);
    for (int i = 0; i < pass->reductions.count; i++)
        emit_value(emitter, pass->reductions.ids[i],
                   arena_print(emitter->arena, "totals[%d][v]", i));
    emit_values(emitter, &pass->row_values, false);
}

// A row whose shift stays gets the same sums again, so the whole group can be repeated.
static void emit_reducing_pass(const struct emitter *emitter, const struct pass *pass) {
    struct text *out = emitter->out;
    const struct numerics *numerics = emitter->schedule->numerics;
    struct text moved = {.arena = emitter->arena};
    for (int i = 0; i < numerics->recentering_count; i++)
        if (node_list_has(&pass->row_values, numerics->recenterings[i].better))
            text_item(&moved, " | ", "rows_where(vd_not_equal(%s, %s), v)",
                      spell_variable(emitter, PLACE_DRIVER, numerics->recenterings[i].better),
                      spell_variable(emitter, PLACE_DRIVER, numerics->recenterings[i].shift));
    if (moved.length == 0) {
        emit_pass_and_section(emitter, pass);
        text_line(out, "}");
        return;
    }
    text_line(out, "for (bool recentered = false;; recentered = true) {");
    text_line(out, "row_set moved = 0;");
    emit_pass_and_section(emitter, pass);
    text_line(out, "moved |= %s;", text_string(&moved));
    text_line(out, "}");
    text_line(out, "if (recentered || !(moved & all_rows(group)))");
    text_line(out, "    break;");
    open_section(emitter);
    for (int i = 0; i < numerics->recentering_count; i++)
        if (node_list_has(&pass->row_values, numerics->recenterings[i].better))
            emit_value(emitter, numerics->recenterings[i].shift,
                       spell_variable(emitter, PLACE_DRIVER, numerics->recenterings[i].better));
    text_line(out, "}");
    text_line(out, "}");
}

// Closes the section.
static void emit_rejections(const struct emitter *emitter, bool with_excuses) {
    const struct numerics *numerics = emitter->schedule->numerics;
    for (int i = 0; i < numerics->guard_count; i++) {
        const struct guard *guard = &numerics->guards[i];
        const char *unless = with_excuses && guard->excuse != NO_NODE
                                 ? arena_print(emitter->arena, " & ~rows_where(%s, v)",
                                               spell_as_mask(emitter, PLACE_DRIVER, guard->excuse))
                                 : "";
        text_line(emitter->out, "rejected |= rows_where(%s, v)%s;",
                  spell_as_mask(emitter, PLACE_DRIVER, guard->suspect), unless);
    }
    text_line(emitter->out, "}");
    text_line(emitter->out, "group->rejected = rejected & all_rows(group);");
}

static void emit_guard(const struct emitter *emitter, const struct pass *probe) {
    struct text *out = emitter->out;
    text_line(out, "row_set rejected = 0;");
    open_section(emitter);
    emit_rejections(emitter, false);
    if (probe) {
        text_line(out, "if (group->rejected) {");
        text_line(out, "rejected = 0;");
        emit_pass_and_section(emitter, probe);
        emit_rejections(emitter, true);
        text_line(out, "}");
    }
    text_line(out, "for (row_set left = group->rejected; left; left &= left - 1)");
    text_line(out, "    %s_redo(call, group->first + __builtin_ctz(left));", emitter->prefix);
}

static const struct pass *find_pass(const struct schedule *schedule, enum pass_kind kind) {
    for (int i = 0; i < schedule->pass_count; i++)
        if (schedule->passes[i].kind == kind)
            return &schedule->passes[i];
    return NULL;
}

static void emit_group(const struct emitter *emitter) {
    const struct schedule *schedule = emitter->schedule;
    emit_opening_section(emitter);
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
        emit_pass_call(emitter, find_pass(schedule, PASS_STORE));
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (graph_result_is_full(emitter->graph, i))
            continue;
        open_section(emitter);
        text_line(emitter->out, "store_row_values(&call->outputs[%d], group, v, %s);", i,
                  spell_as_number(emitter, PLACE_DRIVER, emitter->graph->results[i]));
        text_line(emitter->out, "}");
    }
}

static int count_full_tensors(const struct graph *graph) {
    int count = 0;
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        count += graph->nodes[id].kind == TILEROW_FULL;
    for (int i = 0; i < graph_result_count(graph); i++)
        count += graph_result_is_full(graph, i);
    return count;
}

static void emit_main_function(const struct emitter *emitter) {
    struct text *out = emitter->out;
    int most_reductions = 0;
    for (int i = 0; i < emitter->schedule->pass_count; i++)
        if (emitter->schedule->passes[i].reductions.count > most_reductions)
            most_reductions = emitter->schedule->passes[i].reductions.count;

    text_line(out, "static void %s_run(const struct kernel_call *call) {", emitter->prefix);
    text_line(out, "struct %s_group values;", emitter->prefix);
    text_line(out, "struct group *group = &values.base;");
    text_line(out, "*group = (struct group){.call = call};");
    text_line(out, "const int size = group_size(call, %d * sizeof(%s));",
              count_full_tensors(emitter->graph), spell_c_type(emitter->variant->full));
    if (most_reductions > 0)
        text_line(out, "group_values totals[%d];", most_reductions);
    for (node_id id = 0; id < emitter->graph->count; id++)
        if (emitter->spans[id] == SPAN_GROUP)
            text_line(out, "%s %s[GROUP_VECTORS];", spell_type(emitter, PLACE_DRIVER, id),
                      spell_name(emitter, id));
    emit_values(emitter, &emitter->schedule->row_values, true);
    text_line(out, "for (; group->first < call->rows; group->first += size) {");
    text_line(out, "group->count = (int)smaller(size, call->rows - group->first);");
    emit_group(emitter);
    text_line(out, "}");
    text_line(out, "if (call->stream)");
    text_line(out, "    finish_streaming();");
    text_line(out, "}\n");
}

// Sections are numbered from 1, so that 0 is for a node that the main function does not compute.
static void place_in_section(const struct graph *graph, const struct node_list *list, int section,
                             int *sections, enum span *spans) {
    for (int i = 0; i < list->count; i++) {
        const struct node *node = &graph->nodes[list->ids[i]];
        if (section == 1 && node->kind == TILEROW_SCALAR)
            spans[list->ids[i]] = SPAN_CALL;
        else
            sections[list->ids[i]] = section;
        for (int j = 0; !node_is_reduction(node) && j < node_arity(node); j++)
            if (sections[node->operands[j]] != 0 && sections[node->operands[j]] != section)
                spans[node->operands[j]] = SPAN_GROUP;
    }
}

static const enum span *find_spans(struct arena *arena, const struct schedule *schedule) {
    const struct graph *graph = schedule->graph;
    enum span *spans = ARENA_NEW(arena, enum span, graph->count);
    int *sections = ARENA_NEW(arena, int, graph->count);
    place_in_section(graph, &schedule->row_values, 1, sections, spans);
    for (int i = 0; i < schedule->pass_count; i++) {
        place_in_section(graph, &schedule->passes[i].reductions, i + 2, sections, spans);
        place_in_section(graph, &schedule->passes[i].row_values, i + 2, sections, spans);
    }
    struct node_list lasting = numerics_roots(schedule->numerics, true);
    for (int i = 0; i < schedule->numerics->recentering_count; i++)
        node_list_add(arena, &lasting, schedule->numerics->recenterings[i].shift);
    for (int i = 0; i < graph_result_count(graph); i++)
        if (!graph_result_is_full(graph, i))
            node_list_add(arena, &lasting, graph->results[i]);
    for (int i = 0; i < lasting.count; i++)
        if (sections[lasting.ids[i]] != 0)
            spans[lasting.ids[i]] = SPAN_GROUP;
    return spans;
}

const char *emit_kernel(struct text *out, const struct graph *graph, enum variant variant) {
    struct arena *arena = out->arena;
    const struct variant_info *info = &variants[variant];
    const struct numerics *numerics = numerics_fast(arena, graph, info->precision);
    const struct schedule *schedule = schedule_passes(arena, numerics);
    const struct emitter emitter = {
        .out = out,
        .arena = arena,
        .graph = numerics->graph,
        .schedule = schedule,
        .variant = info,
        .prefix =
            arena_print(arena, "%s_%s", safe_identifier(arena, graph->info->name), info->name),
        .vector = numerics->single ? "vf" : "vd",
        .lanes = numerics->single ? "VF_LANES" : "VD_LANES",
        .block = numerics->single ? "VF_BLOCK" : "VD_BLOCK",
        .arithmetic = numerics->single ? TILEROW_F32 : TILEROW_F64,
        .deals = info->full == TILEROW_BF16,
        .spans = find_spans(arena, schedule)};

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
