// Prints a sweep: a loop over a thread's chunks, and within it a loop over a chunk's lanes.
#include "gpu/emit/emitter.h"

static const char *element_type(const struct gpu_emitter *emitter) {
    return emitter->single ? "float" : "double";
}

static const char *element_suffix(const struct gpu_emitter *emitter) {
    return emitter->single ? "f32" : "f64";
}

static bool is_sum(const struct node *reduction) {
    return primitives[reduction->primitive].combine == PRIMITIVE_ADD;
}

static struct node_list reductions_of(const struct sweep *sweep) {
    return sweep->pass ? sweep->pass->reductions : (struct node_list){0};
}

static bool stores_result(const struct gpu_emitter *emitter, const struct sweep *sweep, int index) {
    return sweep->pass && sweep->pass->kind == PASS_STORE &&
           graph_result_is_full(emitter->graph, index);
}

static void open_held_loop(const struct gpu_emitter *emitter, const char *end) {
    text_line(emitter->out, "UNROLL");
    text_line(emitter->out, "for (int held = 0; held < %d; held++) {",
              emitter->variant->held_chunks);
    text_line(emitter->out, "const int column = (held * team_size() + team_member()) * LANES;");
    text_line(emitter->out, "if (column >= %s)", end);
    text_line(emitter->out, "    continue;");
}

void gpu_emit_loads(const struct gpu_emitter *emitter, const struct holding *holding) {
    struct text *out = emitter->out;
    struct text loads = {.arena = emitter->arena, .depth = out->depth + 1};
    for (node_id id = 0; id < emitter->graph->count; id++) {
        const char *name = gpu_spell_name(emitter, id);
        if (holding->saved[id])
            text_line(out, "struct chunk %s_held[%d];", name, emitter->variant->held_chunks);
        if (!holding->loaded[id])
            continue;
        text_line(out, "struct packed %s_held[%d];", name, emitter->variant->held_chunks);
        text_line(out, "const struct strip %s_source = %s;", name, gpu_spell_strip(emitter, id));
        text_line(&loads, "%s_held[held] = load_packed(%s_source, column, true);", name, name);
    }
    if (loads.length == 0)
        return;
    open_held_loop(emitter, "width");
    text_print(out, "%s", text_string(&loads));
    text_line(out, "}");
}

static bool is_held_input(const struct gpu_emitter *emitter, const struct sweep *sweep,
                          node_id id) {
    return sweep->from_registers && gpu_is_chunked_input(emitter, id) &&
           emitter->graph->nodes[id].kind == TILEROW_FULL;
}

// What is the same for all of a sweep's chunks.
static void emit_constants(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        if (!sweep->needed[id] || node->primitive == PRIMITIVE_CONSTANT)
            continue;
        const char *name = gpu_spell_name(emitter, id);
        if (!node_is_element(node)) {
            if (emitter->single)
                text_line(out, "const float %s_single = (float)%s;", name, name);
        } else if (gpu_is_chunked_input(emitter, id)) {
            if (!is_held_input(emitter, sweep, id))
                text_line(out, "const struct strip %s_strip = %s;", name,
                          gpu_spell_strip(emitter, id));
        } else if (node->primitive == PRIMITIVE_PARAMETER) {
            text_line(out, "const %s %s = (real)load_element(%s, 0);", element_type(emitter), name,
                      gpu_spell_strip(emitter, id));
        }
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (stores_result(emitter, sweep, i))
            text_line(out, "const struct strip out%d_strip = %s;", i,
                      gpu_spell_strip(emitter, graph_parameter_count(graph) + i));
}

static void open_chunk_loop(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const enum pass_kind kind = sweep->pass ? sweep->pass->kind : PASS_REDUCE;
    const char *end = "width";
    if (kind == PASS_SAMPLE) {
        text_line(out, "const int end = width < %d ? (int)width : %d;", SAMPLE_WIDTH, SAMPLE_WIDTH);
        end = "end";
    } else if (kind == PASS_PROBE) {
        end = "(rejected ? width : 0)";
    }
    if (sweep->from_registers) {
        open_held_loop(emitter, end);
        return;
    }
    const bool is_hot = kind == PASS_REDUCE && emitter->variant->is_dense;
    text_line(out, is_hot ? "UNROLL_PARTLY" : "NO_UNROLL");
    text_line(out,
              "for (i64 column = team_member() * LANES; column < %s; column += team_size() * "
              "LANES) {",
              end);
    if (!emitter->variant->is_dense)
        text_line(out, "const int count = width - column < LANES ? (int)(width - column) : LANES;");
}

// Every input's chunk is read before any result's is stored, since the two may be the same memory.
static void emit_chunk_reads(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    for (node_id id = 0; id < graph_parameter_count(emitter->graph); id++) {
        if (!sweep->needed[id] || !gpu_is_chunked_input(emitter, id))
            continue;
        const char *const parts[] = {gpu_spell_name(emitter, id),
                                     gpu_spell_format(emitter->variant->formats[id])};
        const char *read = emitter->variant->is_dense ? "load_dense($0_strip, column)"
                                                      : "load_any($0_strip, column, count)";
        if (is_held_input(emitter, sweep, id))
            read = "unpack($1, $0_held[held])";
        text_line(emitter->out, "const struct chunk %s_chunk = %s;", parts[0],
                  fill_pattern(emitter->arena, read, parts));
    }
}

static void emit_element(const struct gpu_emitter *emitter, const struct sweep *sweep, node_id id) {
    const char *name = gpu_spell_name(emitter, id);
    const enum primitive primitive = emitter->graph->nodes[id].primitive;
    const char *value = "(real)(column + lane)";
    if (sweep->restored[id])
        value = arena_print(emitter->arena, "%s_held[held].lane[lane]", name);
    else if (gpu_is_chunked_input(emitter, id))
        value = arena_print(emitter->arena, "%s_chunk.lane[lane]", name);
    else if (primitive == PRIMITIVE_PARAMETER)
        return;
    else if (primitive != PRIMITIVE_COLUMN)
        value = gpu_spell_operation(emitter, id, emitter->single);
    text_line(emitter->out, "const %s %s = %s;", element_type(emitter), name, value);
    if (sweep->saved[id])
        text_line(emitter->out, "%s_held[held].lane[lane] = %s;", name, name);
}

static void emit_accumulation(const struct gpu_emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *const parts[] = {
        gpu_spell_name(emitter, id), gpu_spell_value(emitter, node->operands[0], emitter->single),
        gpu_spell_value(emitter, node->operands[node_arity(node) - 1], emitter->single),
        primitives[primitives[node->primitive].combine].name, element_suffix(emitter)};
    const char *pattern = is_sum(node) ? "$0_part[lane % 2] += $1;" : "$0_own = $3_$4($0_own, $1);";
    if (node->primitive == PRIMITIVE_DOT)
        pattern = "$0_part[lane % 2] = fma($1, $2, $0_part[lane % 2]);";
    text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, parts));
}

static void emit_lanes(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    const struct node_list reductions = reductions_of(sweep);
    text_line(out, "UNROLL");
    text_line(out, "for (int lane = 0; lane < LANES; lane++) {");
    if (!emitter->variant->is_dense && reductions.count > 0) {
        text_line(out, "if (lane >= count)");
        text_line(out, "    continue;");
    }
    for (node_id id = 0; id < graph->count; id++)
        if (sweep->needed[id] && node_is_element(&graph->nodes[id]))
            emit_element(emitter, sweep, id);
    for (int i = 0; i < reductions.count; i++)
        emit_accumulation(emitter, reductions.ids[i]);
    for (int i = 0; i < graph_result_count(graph); i++)
        if (stores_result(emitter, sweep, i))
            text_line(out, "out%d.lane[lane] = %s;", i,
                      gpu_spell_value(emitter, graph->results[i], emitter->single));
    text_line(out, "}");
}

// Prints `for_sum` or `for_extreme`, unless it is NULL, for each reduction. In them, $0 is its
// name, $1 the elements' type, $2 that type's suffix, $3 how it combines, and $4 what it starts
// from.
static void emit_for_reductions(const struct gpu_emitter *emitter, const struct sweep *sweep,
                                const char *for_sum, const char *for_extreme) {
    const struct node_list reductions = reductions_of(sweep);
    for (int i = 0; i < reductions.count; i++) {
        const struct node *node = &emitter->graph->nodes[reductions.ids[i]];
        // Unlike adding to 0, adding to -0 changes nothing, and so costs nothing.
        const double start = is_sum(node) ? -0.0 : reduction_identity(node->primitive);
        const char *const parts[] = {gpu_spell_name(emitter, reductions.ids[i]),
                                     element_type(emitter), element_suffix(emitter),
                                     gpu_spell_combine(node),
                                     gpu_spell_number(emitter->arena, start, emitter->single)};
        const char *pattern = is_sum(node) ? for_sum : for_extreme;
        if (pattern)
            text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, parts));
    }
}

void gpu_emit_sweep(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const int result_count = graph_result_count(emitter->graph);
    emit_constants(emitter, sweep);
    emit_for_reductions(emitter, sweep, "struct total $0_own = {0, 0};", "$1 $0_own = $4;");
    open_chunk_loop(emitter, sweep);
    emit_chunk_reads(emitter, sweep);
    emit_for_reductions(emitter, sweep, "$1 $0_part[2] = {$4, $4};", NULL);
    for (int i = 0; i < result_count; i++)
        if (stores_result(emitter, sweep, i))
            text_line(out, "struct chunk out%d;", i);
    emit_lanes(emitter, sweep);
    emit_for_reductions(emitter, sweep, "total_add(&$0_own, $0_part[0], $0_part[1]);", NULL);
    for (int i = 0; i < result_count; i++)
        if (stores_result(emitter, sweep, i))
            text_line(out,
                      emitter->variant->is_dense ? "store_dense(out%d_strip, column, out%d);"
                                                 : "store_any(out%d_strip, column, count, out%d);",
                      i, i);
    text_line(out, "}");
    emit_for_reductions(emitter, sweep, "$0 = reduce_f64(team, $3, total_value($0_own));",
                        "$0 = reduce_$2(team, $3, $0_own);");
}
