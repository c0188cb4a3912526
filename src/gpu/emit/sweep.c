// Prints a sweep: a loop over a thread's chunks, and within it a loop over a chunk's lanes.
#include "gpu/emit/emitter.h"

static bool is_input(const struct gpu_emitter *emitter, node_id id) {
    return id < graph_parameter_count(emitter->graph);
}

// An input that differs along the row, as far as this variant knows.
static bool is_chunked_input(const struct gpu_emitter *emitter, node_id id) {
    return is_input(emitter, id) && !emitter->variant->is_uniform[id];
}

static bool is_sum(const struct node *reduction) {
    return primitives[reduction->primitive].combine == PRIMITIVE_ADD;
}

void gpu_open_held_loop(const struct gpu_emitter *emitter, const char *end) {
    text_line(emitter->out, "UNROLL");
    text_line(emitter->out, "for (int held = 0; held < %d; held++) {",
              emitter->variant->held_chunks);
    text_line(emitter->out, "const int column = (held * team_size() + team_member()) * LANES;");
    text_line(emitter->out, "if (column >= %s)", end);
    text_line(emitter->out, "    continue;");
}

void gpu_emit_holding(const struct gpu_emitter *emitter) {
    struct text *out = emitter->out;
    const struct node_list *held = &emitter->program->held;
    const int chunks = emitter->variant->held_chunks;
    for (node_id id = 0; id < emitter->graph->count; id++)
        if (emitter->program->buffers[id] != NO_BUFFER_NEEDED)
            text_line(out, "struct chunk %s_held[%d];", gpu_spell_name(emitter, id), chunks);
    if (held->count == 0)
        return;
    for (int i = 0; i < held->count; i++) {
        const char *name = gpu_spell_name(emitter, held->ids[i]);
        text_line(out, "struct packed %s_held[%d];", name, chunks);
        text_line(out, "const struct strip %s_source = %s;", name,
                  gpu_spell_strip(emitter, held->ids[i]));
    }
    gpu_open_held_loop(emitter, "width");
    for (int i = 0; i < held->count; i++) {
        const char *name = gpu_spell_name(emitter, held->ids[i]);
        text_line(out, "%s_held[held] = load_packed(%s_source, column, true);", name, name);
    }
    text_line(out, "}");
}

// What is the same for all of a sweep's chunks.
static void emit_constants(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    for (int i = 0; i < sweep->elements.count; i++) {
        const node_id id = sweep->elements.ids[i];
        if (is_input(emitter, id))
            text_line(out,
                      is_chunked_input(emitter, id) ? "const struct strip %s_strip = %s;"
                                                    : "const real %s = (real)load_element(%s, 0);",
                      gpu_spell_name(emitter, id), gpu_spell_strip(emitter, id));
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (sweep_stores(emitter->program, sweep, i))
            text_line(out, "const struct strip out%d_strip = %s;", i,
                      gpu_spell_strip(emitter, graph_parameter_count(graph) + i));
}

static void open_chunk_loop(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const char *end = "width";
    if (sweep->kind == PASS_SAMPLE) {
        text_line(out, "const int end = width < %d ? (int)width : %d;", SAMPLE_WIDTH, SAMPLE_WIDTH);
        end = "end";
    } else if (sweep->kind == PASS_PROBE) {
        end = "(rejected ? width : 0)";
    }
    if (emitter->variant->held_chunks > 0 && sweep->kind != PASS_PROBE) {
        gpu_open_held_loop(emitter, end);
        return;
    }
    const bool is_hot = sweep->kind == PASS_REDUCE && emitter->variant->is_dense;
    text_line(out, is_hot ? "UNROLL_PARTLY" : "NO_UNROLL");
    text_line(out,
              "for (i64 column = team_member() * LANES; column < %s; column += team_size() * "
              "LANES) {",
              end);
    if (!emitter->variant->is_dense)
        text_line(out, "const int count = width - column < LANES ? (int)(width - column) : LANES;");
}

// In `pattern`, $0 is the input's name and $1 its format.
static void emit_chunk_reads(const struct gpu_emitter *emitter, const struct node_list *values,
                             const char *pattern) {
    for (int i = 0; i < values->count; i++) {
        const node_id id = values->ids[i];
        if (!is_chunked_input(emitter, id))
            continue;
        const char *const parts[] = {gpu_spell_name(emitter, id),
                                     gpu_spell_format((int)input_format(emitter->program, id))};
        text_line(emitter->out, "const struct chunk %s_chunk = %s;", parts[0],
                  fill_pattern(emitter->arena, pattern, parts));
    }
}

static void emit_element(const struct gpu_emitter *emitter, node_id id, bool is_restored) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *name = gpu_spell_name(emitter, id);
    const char *value = "(real)(column + lane)";
    if (is_chunked_input(emitter, id))
        value = arena_print(emitter->arena, "%s_chunk.lane[lane]", name);
    else if (is_input(emitter, id))
        return;
    else if (is_restored)
        value = arena_print(emitter->arena, "%s_held[held].lane[lane]", name);
    else if (node->primitive != PRIMITIVE_COLUMN)
        value = gpu_spell_operation(emitter, id);
    text_line(emitter->out, "%s %s = %s;", gpu_spell_type(node->type), name, value);
}

static void emit_accumulation(const struct gpu_emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *const parts[] = {gpu_spell_name(emitter, id),
                                 gpu_spell_value(emitter, node->operands[0]),
                                 gpu_spell_value(emitter, node->operands[node_arity(node) - 1]),
                                 primitives[primitives[node->primitive].combine].name,
                                 type_name(emitter->program->element_type)};
    const char *pattern = is_sum(node) ? "$0_part[lane % 2] += $1;" : "$0_own = $3_$4($0_own, $1);";
    if (node->primitive == PRIMITIVE_DOT)
        pattern = "$0_part[lane % 2] = fma($1, $2, $0_part[lane % 2]);";
    else if (node->primitive == PRIMITIVE_WIDE_DOT)
        pattern = "total_add_product(&$0_own, $1, $2);";
    text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, parts));
}

static void emit_lanes(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    text_line(out, "UNROLL");
    text_line(out, "for (int lane = 0; lane < LANES; lane++) {");
    if (!emitter->variant->is_dense && sweep->reductions.count > 0) {
        text_line(out, "if (lane >= count)");
        text_line(out, "    continue;");
    }
    for (int i = 0; i < sweep->restores.count; i++)
        emit_element(emitter, sweep->restores.ids[i], true);
    for (int i = 0; i < sweep->elements.count; i++)
        emit_element(emitter, sweep->elements.ids[i], false);
    for (int i = 0; i < sweep->saves.count; i++) {
        const char *name = gpu_spell_name(emitter, sweep->saves.ids[i]);
        text_line(out, "%s_held[held].lane[lane] = %s;", name, name);
    }
    for (int i = 0; i < sweep->reductions.count; i++)
        emit_accumulation(emitter, sweep->reductions.ids[i]);
    for (int i = 0; i < graph_result_count(graph); i++) {
        if (sweep_stores(emitter->program, sweep, i))
            text_line(out, "out%d.lane[lane] = %s;", i,
                      gpu_spell_value(emitter, graph->results[i]));
        else if (sweep_adds(emitter->program, sweep, i))
            gpu_emit_chain_add(emitter, i);
    }
    text_line(out, "}");
}

// What to print for each kind of reduction; NULL for nothing. In a pattern, $0 is the reduction's
// name, $1 the elements' type, $2 how it combines, and $3 what it starts from.
struct patterns {
    const char *sum;
    const char *wide_sum;
    const char *extreme;
};

static void emit_for_reductions(const struct gpu_emitter *emitter, const struct sweep *sweep,
                                struct patterns patterns) {
    const enum value_type type = emitter->program->element_type;
    for (int i = 0; i < sweep->reductions.count; i++) {
        const struct node *node = &emitter->graph->nodes[sweep->reductions.ids[i]];
        // Unlike adding to 0, adding to -0 changes nothing, and so costs nothing.
        const double start = is_sum(node) ? -0.0 : reduction_identity(node->primitive);
        const char *const parts[] = {gpu_spell_name(emitter, sweep->reductions.ids[i]),
                                     type_name(type), gpu_spell_combine(node),
                                     gpu_spell_number(emitter->arena, start, type)};
        const char *pattern = is_sum(node) ? patterns.sum : patterns.extreme;
        if (node->primitive == PRIMITIVE_WIDE_DOT)
            pattern = patterns.wide_sum;
        if (pattern)
            text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, parts));
    }
}

void gpu_emit_sweep(const struct gpu_emitter *emitter, const struct sweep *sweep) {
    static const char start[] = "struct total $0_own = {0, 0};";
    static const char finish[] = "$0 = reduce_f64(team, $2, total_value($0_own));";
    struct text *out = emitter->out;
    const bool is_dense = emitter->variant->is_dense;
    const int result_count = graph_result_count(emitter->graph);
    emit_constants(emitter, sweep);
    emit_for_reductions(emitter, sweep, (struct patterns){start, start, "real $0_own = $3;"});
    open_chunk_loop(emitter, sweep);
    // Every input's chunk is read before any result's is stored, since the two may be the same
    // memory.
    emit_chunk_reads(emitter, &sweep->restores, "unpack($1, $0_held[held])");
    emit_chunk_reads(emitter, &sweep->elements,
                     is_dense ? "load_dense($0_strip, column)"
                              : "load_any($0_strip, column, count)");
    emit_for_reductions(emitter, sweep, (struct patterns){.sum = "real $0_part[2] = {$3, $3};"});
    for (int i = 0; i < result_count; i++)
        if (sweep_stores(emitter->program, sweep, i))
            text_line(out, "struct chunk out%d;", i);
    if (sweep->kind == PASS_STORE)
        gpu_emit_chain_loads(emitter);
    emit_lanes(emitter, sweep);
    if (sweep->kind == PASS_STORE)
        gpu_emit_chain_stores(emitter);
    emit_for_reductions(emitter, sweep,
                        (struct patterns){.sum = "total_add(&$0_own, $0_part[0], $0_part[1]);"});
    for (int i = 0; i < result_count; i++)
        if (sweep_stores(emitter->program, sweep, i))
            text_line(out,
                      is_dense ? "store_dense(out%d_strip, column, out%d);"
                               : "store_any(out%d_strip, column, count, out%d);",
                      i, i);
    text_line(out, "}");
    emit_for_reductions(emitter, sweep,
                        (struct patterns){finish, finish, "$0 = reduce_$1(team, $2, $0_own);"});
}
