// Prints the function that redoes a rejected row: the plain formula, an element at a time, in f64.
#include "gpu/emit/emitter.h"

static void emit_row_values(const struct gpu_emitter *emitter, const struct node_list *list) {
    for (int i = 0; i < list->count; i++)
        text_line(emitter->out, "const double %s = %s;", gpu_spell_name(emitter, list->ids[i]),
                  gpu_spell_row_value(emitter, list->ids[i]));
}

static void emit_element(const struct gpu_emitter *emitter, node_id id) {
    const enum primitive primitive = emitter->graph->nodes[id].primitive;
    const char *name = gpu_spell_name(emitter, id);
    const char *value = "(double)column";
    if (primitive == PRIMITIVE_PARAMETER)
        value = arena_print(emitter->arena, "load_element(%s_strip, column)", name);
    else if (primitive != PRIMITIVE_COLUMN)
        value = gpu_spell_operation(emitter, id, false);
    text_line(emitter->out, "const double %s = %s;", name, value);
}

static void emit_strips(const struct gpu_emitter *emitter) {
    const struct graph *graph = emitter->graph;
    for (node_id id = 0; id < graph_parameter_count(graph); id++) {
        bool is_read = false;
        for (int i = 0; i < emitter->schedule->pass_count; i++)
            is_read |= node_list_has(&emitter->schedule->passes[i].elements, id);
        if (is_read)
            text_line(emitter->out, "const struct strip %s_strip = %s;",
                      gpu_spell_name(emitter, id), gpu_spell_strip(emitter, id));
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(emitter->out, "const struct strip out%d_strip = %s;", i,
                      gpu_spell_strip(emitter, graph_parameter_count(graph) + i));
}

static void emit_pass(const struct gpu_emitter *emitter, const struct pass *pass) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    const struct node_list *reductions = &pass->reductions;
    for (int i = 0; i < reductions->count; i++) {
        const double start = reduction_identity(graph->nodes[reductions->ids[i]].primitive);
        text_line(out, "double %s = %s;", gpu_spell_name(emitter, reductions->ids[i]),
                  gpu_spell_number(emitter->arena, start, false));
    }
    text_line(out, "NO_UNROLL");
    text_line(out, "for (i64 column = team_member(); column < width; column += team_size()) {");
    for (int i = 0; i < pass->elements.count; i++)
        emit_element(emitter, pass->elements.ids[i]);
    for (int i = 0; i < reductions->count; i++) {
        const struct node *node = &graph->nodes[reductions->ids[i]];
        const char *name = gpu_spell_name(emitter, reductions->ids[i]);
        text_line(out, "%s = combine_f64(%s, %s, %s);", name, gpu_spell_combine(node), name,
                  gpu_spell_value(emitter, node->operands[0], false));
    }
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "store_element(out%d_strip, column, %s);", i,
                      gpu_spell_value(emitter, graph->results[i], false));
    text_line(out, "}");
    for (int i = 0; i < reductions->count; i++) {
        const char *name = gpu_spell_name(emitter, reductions->ids[i]);
        text_line(out, "%s = reduce_f64(team, %s, %s);", name,
                  gpu_spell_combine(&graph->nodes[reductions->ids[i]]), name);
    }
    emit_row_values(emitter, &pass->row_values);
}

void gpu_emit_redo(const struct gpu_emitter *kernel, const struct graph *source, const char *name) {
    struct gpu_emitter emitter = *kernel;
    struct text *out = emitter.out;
    emitter.schedule =
        schedule_passes(emitter.arena, numerics_plain(emitter.arena, source, PRECISION_WIDENED));
    emitter.graph = emitter.schedule->graph;
    emitter.single = false;

    text_line(out,
              "// The rare row that overflows or underflows f32 is done again here, in f64. A");
    text_line(out, "// row that only keeps it company has a width of 0.");
    text_line(out, "INLINE void %s_redo(", name);
    text_line(out, "    const struct gpu_call *call, struct team *team, i64 row, i64 width) {");
    emit_strips(&emitter);
    emit_row_values(&emitter, &emitter.schedule->row_values);
    for (int i = 0; i < emitter.schedule->pass_count; i++)
        emit_pass(&emitter, &emitter.schedule->passes[i]);
    gpu_emit_row_results(&emitter, "width > 0");
    text_line(out, "}\n");
}
