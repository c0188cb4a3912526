// Prints a kernel's main function, which takes each group of rows through the loop program. A
// statement's per-row arithmetic is a section: a loop over the group's vectors of rows.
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

static const char *in_driver(const struct emitter *emitter, node_id id) {
    return spell_value(emitter, PLACE_DRIVER, id);
}

// Puts a per-row value where sweeps read it.
static void emit_broadcast(const struct emitter *emitter, node_id id) {
    const char *value = in_driver(emitter, id);
    if (emitter->graph->nodes[id].type == TYPE_BOOL)
        value = arena_print(emitter->arena,
                            emitter->arithmetic == TILEROW_F32 ? "vd_to_single(vd_number(%s))"
                                                               : "vd_number(%s)",
                            value);
    text_line(emitter->out, "%s_set_rows(values.%s%s, %s);", emitter->vector,
              spell_name(emitter, id),
              emitter->program->lifetimes[id] == LIFETIME_CALL ? "" : " + v * VD_LANES", value);
}

static void emit_value(const struct emitter *emitter, node_id id, const char *value) {
    if (emitter->program->lifetimes[id] == LIFETIME_ROW)
        text_line(emitter->out, "%s = %s;", in_driver(emitter, id), value);
    else
        text_line(emitter->out, "%s %s = %s;", spell_type(emitter, PLACE_DRIVER, id),
                  in_driver(emitter, id), value);
    if (emitter->program->is_broadcast[id])
        emit_broadcast(emitter, id);
}

static void emit_values(const struct emitter *emitter, const struct node_list *list) {
    for (int i = 0; i < list->count; i++)
        emit_value(emitter, list->ids[i], row_value_expression(emitter, list->ids[i]));
}

static void open_section(const struct emitter *emitter) {
    text_line(emitter->out, "for (int v = 0; v * VD_LANES < group->count; v++) {");
}

// The call of a sweep's function for any rows.
static const char *general_call(const struct emitter *emitter, const struct sweep *sweep) {
    const char *name = spell_sweep(emitter, sweep);
    if (sweep->kind == PASS_SAMPLE)
        return arena_print(emitter->arena, "%s(group, 0, smaller(call->width, %d), totals);", name,
                           SAMPLE_WIDTH);
    if (sweep->kind == PASS_STORE)
        return arena_print(emitter->arena, "run_pass(group, %s, NULL, 0, NULL);", name);
    struct text combines = {.arena = emitter->arena};
    for (int i = 0; i < sweep->reductions.count; i++)
        text_item(&combines, ", ", "%s",
                  spell_combine(&emitter->graph->nodes[sweep->reductions.ids[i]]));
    return arena_print(emitter->arena,
                       "run_pass(group, %s, (const enum combine[]){%s}, %d, totals);", name,
                       text_string(&combines), sweep->reductions.count);
}

static void emit_sweep_call(const struct emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct sweep_shape *shape = shape_of(emitter, sweep);
    const char *name = spell_sweep(emitter, sweep);
    const char *totals = sweep->kind == PASS_STORE ? "NULL" : "totals";
    const char *end = sweep->kind == PASS_SAMPLE
                          ? arena_print(emitter->arena, "smaller(call->width, %d)", SAMPLE_WIDTH)
                          : "call->width";
    const char *narrow =
        arena_print(emitter->arena, "%s_narrow(group, %s, %s);", name, end, totals);
    if (!shape->has_function[LOOPS_NARROW] || !shape->has_function[LOOPS_ANY]) {
        text_line(out, "%s",
                  shape->has_function[LOOPS_ANY] ? general_call(emitter, sweep) : narrow);
        return;
    }
    const bool streams = sweep->kind == PASS_STORE && !shape->has_fixed_blocks;
    text_line(out, "if (is_narrow(call)%s)", streams ? " && !call->stream" : "");
    text_line(out, "    %s", narrow);
    if (shape->has_function[LOOPS_SPLIT]) {
        text_line(out, "else if (splits_fetches(group))");
        text_line(out, "    %s_split(group, 0, call->width, %s);", name, totals);
    }
    text_line(out, "else");
    text_line(out, "    %s", general_call(emitter, sweep));
}

static void emit_sweep_and_values(const struct emitter *emitter,
                                  const struct statement *statement) {
    const struct node_list reductions =
        statement->sweep ? statement->sweep->reductions : (struct node_list){0};
    if (statement->sweep)
        emit_sweep_call(emitter, statement->sweep);
    if (statement->sweep && statement->sweep->kind == PASS_STORE &&
        graph_summed_count(emitter->graph) > 0)
        text_line(emitter->out, "count_summed_rows(call->sums, group->count);");
    if (reductions.count + statement->values.count == 0)
        return;
    open_section(emitter);
    for (int i = 0; i < reductions.count; i++)
        emit_value(emitter, reductions.ids[i], arena_print(emitter->arena, "totals[%d][v]", i));
    emit_values(emitter, &statement->values);
    text_line(emitter->out, "}");
}

static void emit_move(const struct emitter *emitter, const struct statement *move) {
    struct text *out = emitter->out;
    text_line(out, "row_set moved = 0;");
    open_section(emitter);
    for (int i = 0; i < move->move_count; i++)
        text_line(out, "moved |= rows_where(vd_not_equal(%s, %s), v);",
                  in_driver(emitter, move->moves[i].better),
                  in_driver(emitter, move->moves[i].shift));
    text_line(out, "}");
    text_line(out, "if (moves == %d || !(moved & all_rows(group)))", move->repeats);
    text_line(out, "    break;");
    open_section(emitter);
    for (int i = 0; i < move->move_count; i++)
        emit_value(emitter, move->moves[i].shift, in_driver(emitter, move->moves[i].better));
    emit_values(emitter, &move->values);
    text_line(out, "}");
}

static void emit_rejection(const struct emitter *emitter, const struct statement *reject) {
    struct text *out = emitter->out;
    text_line(out, "rejected = 0;");
    open_section(emitter);
    for (int i = 0; i < reject->guard_count; i++) {
        const struct guard *guard = &reject->guards[i];
        const char *unless = guard->excuse == NO_NODE
                                 ? ""
                                 : arena_print(emitter->arena, " & ~rows_where(%s, v)",
                                               in_driver(emitter, guard->excuse));
        text_line(out, "rejected |= rows_where(%s, v)%s;", in_driver(emitter, guard->suspect),
                  unless);
    }
    text_line(out, "}");
    text_line(out, "group->rejected = rejected & all_rows(group);");
}

static void emit_row_results(const struct emitter *emitter) {
    open_section(emitter);
    for (int i = 0; i < graph_result_count(emitter->graph); i++)
        if (graph_result_is_per_row(emitter->graph, i))
            text_line(emitter->out, "store_row_values(&call->outputs[%d], group, v, %s);", i,
                      in_driver(emitter, emitter->graph->results[i]));
    text_line(emitter->out, "}");
}

static void emit_block(const struct emitter *emitter, const struct block *block) {
    struct text *out = emitter->out;
    for (int i = 0; i < block->count; i++) {
        const struct statement *statement = &block->statements[i];
        if (i > 0)
            text_blank_line(out);
        switch (statement->kind) {
        case STATEMENT_VALUES:
        case STATEMENT_SWEEP:
            emit_sweep_and_values(emitter, statement);
            break;
        case STATEMENT_REPEAT:
        case STATEMENT_IF_REJECTED:
            text_line(out, statement->kind == STATEMENT_REPEAT ? "for (int moves = 0;; moves++) {"
                                                               : "if (group->rejected) {");
            emit_block(emitter, &statement->body);
            text_line(out, "}");
            break;
        case STATEMENT_MOVE:
            emit_move(emitter, statement);
            break;
        case STATEMENT_REJECT:
            emit_rejection(emitter, statement);
            break;
        case STATEMENT_STORE:
            emit_row_results(emitter);
            break;
        case STATEMENT_REDO:
            text_line(out, "for (row_set left = group->rejected; left; left &= left - 1)");
            text_line(out, "    %s_redo(call, group->first + __builtin_ctz(left));",
                      emitter->prefix);
            break;
        }
    }
}

// What a row has in each column, over all full tensors.
static size_t column_bytes(const struct loop_program *program) {
    size_t bytes = 0;
    for (int i = 0; i < graph_tensor_count(program->graph); i++)
        if (graph_tensor_kind(program->graph, i) == TILEROW_FULL)
            bytes += tilerow_dtype_size(program->types.formats[i]);
    return bytes;
}

static int count_most_reductions(const struct loop_program *program, bool with_probes) {
    int most = 0;
    for (int i = 0; i < program->sweep_count; i++) {
        const struct sweep *sweep = &program->sweeps[i];
        if (sweep->reductions.count > most && (with_probes || sweep->kind != PASS_PROBE))
            most = sweep->reductions.count;
    }
    return most;
}

// Many reductions make the per-row arithmetic long. Sharing it among more rows then gains more than
// staying in L1 does.
static size_t bytes_for_group_size(const struct loop_program *program) {
    enum { MANY_REDUCTIONS = 4 };
    return count_most_reductions(program, false) < MANY_REDUCTIONS ? column_bytes(program)
                                                                   : sizeof(float);
}

static void emit_declarations(const struct emitter *emitter) {
    const struct loop_program *program = emitter->program;
    const int most_reductions = count_most_reductions(program, true);
    if (most_reductions > 0)
        text_line(emitter->out, "group_values totals[%d];", most_reductions);
    if (program->redo)
        text_line(emitter->out, "row_set rejected;");
    for (node_id id = 0; id < emitter->graph->count; id++)
        if (program->lifetimes[id] == LIFETIME_ROW)
            text_line(emitter->out, "%s %s[GROUP_VECTORS];", spell_type(emitter, PLACE_DRIVER, id),
                      spell_name(emitter, id));
}

// The columns that the store pass takes in whole blocks.
static void emit_dealt_columns(const struct emitter *emitter) {
    const struct loop_program *program = emitter->program;
    const bool has_narrow =
        shape_of(emitter, &program->sweeps[program->sweep_count - 1])->has_function[LOOPS_NARROW];
    text_line(emitter->out, "call->sums->dealt_columns = call->width & -(%sVF_BLOCK);",
              has_narrow ? "is_narrow(call) ? (int)NARROW_BLOCK : (int)" : "");
}

static void emit_main_function(const struct emitter *emitter) {
    struct text *out = emitter->out;
    const bool has_sums = graph_summed_count(emitter->graph) > 0;
    text_line(out, "static void %s_run(const struct kernel_call *call) {", emitter->prefix);
    text_line(out, "struct %s_group values;", emitter->prefix);
    text_line(out, "struct group *group = &values.base;");
    text_line(out, "*group = (struct group){.call = call};");
    if (emitter->shape.l2_gain != L2_GAIN_NONE)
        text_line(out, "group->to_l2 = %smay_fetch_to_l2(call);",
                  emitter->shape.l2_gain == L2_GAIN_WITH_AVX512 ? "VECTOR_BYTES == CACHE_LINE && "
                                                                : "");
    text_line(out, "const int size = group_size(group, %zu);",
              bytes_for_group_size(emitter->program));
    emit_declarations(emitter);
    emit_values(emitter, &emitter->program->invariants);
    if (has_sums && emitter->shape.deals)
        emit_dealt_columns(emitter);
    text_line(out, "for (; group->first < call->rows; group->first += group->count) {");
    text_line(out, "group->count = (int)smaller(size, call->rows - group->first);");
    if (has_sums)
        text_line(out,
                  "group->count = (int)smaller(group->count, rows_left_in_chain(call->sums));");
    emit_block(emitter, &emitter->program->body);
    text_line(out, "}");
    text_line(out, "if (call->stream)");
    text_line(out, "    finish_streaming();");
    text_line(out, "}\n");
}

static void emit_formats(const struct emitter *emitter) {
    struct text formats = {.arena = emitter->arena};
    for (int i = 0; i < graph_tensor_count(emitter->graph); i++) {
        const tilerow_dtype format = emitter->program->types.formats[i];
        text_item(&formats, ", ", "%s", format ? spell_format(format) : "0");
    }
    text_line(emitter->out, "static const unsigned char %s_formats[] = {%s};\n", emitter->prefix,
              text_string(&formats));
}

const char *emit_kernel(struct text *out, const struct graph *graph,
                        const struct kernel_types *types) {
    struct arena *arena = out->arena;
    const struct loop_program *program = cpu_loops(arena, graph, types);
    const bool is_single = program->element_type == TYPE_F32;
    const char *type = tilerow_dtype_name(types->formats[0]);
    const struct emitter emitter = {
        .out = out,
        .arena = arena,
        .program = program,
        .graph = program->graph,
        .shape = plan_shape(program),
        .prefix = arena_print(arena, "%s_%s", safe_identifier(arena, graph->info->name), type),
        .vector = is_single ? "vf" : "vd",
        .lanes = is_single ? "VF_LANES" : "VD_LANES",
        .block = is_single ? "VF_BLOCK" : "VD_BLOCK",
        .arithmetic = is_single ? TILEROW_F32 : TILEROW_F64};

    text_line(out, "// ---- %s, for %s ----\n", graph->info->signature, type);
    emit_formats(&emitter);
    emit_row_access(&emitter);
    if (program->buffer_count > 0)
        emit_replay(&emitter);
    for (int i = 0; i < program->sweep_count; i++)
        emit_sweep(&emitter, &program->sweeps[i]);
    if (program->redo)
        emit_redo(&emitter);
    emit_main_function(&emitter);
    return arena_print(
        arena, "{%s_run, %zu, %s_formats, %s, VECTOR_BYTES < CACHE_LINE}", emitter.prefix,
        (size_t)program->buffer_count * tilerow_dtype_size(emitter.arithmetic), emitter.prefix,
        graph_summed_count(graph) > 0 ? arena_print(arena, "%s_drain", emitter.vector) : "NULL");
}
