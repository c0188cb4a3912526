// Prints the function that redoes a rejected row: the plain formula, an element at a time, in f64.
#include "cpu/emit/emitter.h"

static const char *value_of(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_WIDTH)
        return "(double)call->width";
    if (node->primitive == PRIMITIVE_COLUMN)
        return "(double)i";
    if (node->primitive != PRIMITIVE_PARAMETER)
        return spell_operation(emitter, PLACE_REDO, id);
    if (!node_is_element(node))
        return arena_print(emitter->arena, "load_row_value(&call->inputs[%d], row)", id);
    return arena_print(emitter->arena, "load_element(&call->inputs[%d], %s, row, i)", id,
                       spell_format(stored_type(emitter, id)));
}

static void emit_values(const struct emitter *emitter, const struct node_list *list) {
    for (int i = 0; i < list->count; i++)
        text_line(emitter->out, "double %s = %s;", spell_name(emitter, list->ids[i]),
                  value_of(emitter, list->ids[i]));
}

static void emit_loop(const struct emitter *emitter, const struct pass *pass) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    const struct node_list *reductions = &pass->reductions;
    for (int i = 0; i < reductions->count; i++)
        text_line(out, "double %s = %s;", spell_name(emitter, reductions->ids[i]),
                  spell_double(emitter->arena,
                               reduction_identity(graph->nodes[reductions->ids[i]].primitive)));
    text_line(out, "for (int64_t i = 0; i < call->width; i++) {");
    emit_values(emitter, &pass->elements);
    for (int i = 0; i < reductions->count; i++) {
        const struct node *node = &graph->nodes[reductions->ids[i]];
        const char *name = spell_name(emitter, reductions->ids[i]);
        const char *term = spell_as_number(emitter, PLACE_REDO, node->operands[0]);
        enum primitive combine = primitives[node->primitive].combine;
        if (combine == PRIMITIVE_ADD)
            text_line(out, "%s += %s;", name, term);
        else
            text_line(out, "%s = f64_%s(%s, %s);", name, primitives[combine].name, name, term);
    }
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "store_element(&call->outputs[%d], %s, row, i, %s);", i,
                      spell_format(emitter->variant->full),
                      spell_as_number(emitter, PLACE_REDO, graph->results[i]));
    text_line(out, "}");
    emit_values(emitter, &pass->row_values);
}

void emit_redo(const struct emitter *kernel, const struct graph *source) {
    struct emitter emitter = *kernel;
    struct text *out = emitter.out;
    emitter.schedule =
        schedule_passes(emitter.arena, numerics_plain(emitter.arena, source, PRECISION_WIDENED));
    emitter.graph = emitter.schedule->graph;

    text_line(out, "// The rare row that overflows or underflows f32 is done again here, in f64.");
    text_line(out, "KERNEL_OUTLINE void %s_redo(const struct kernel_call *call, int64_t row) {",
              emitter.prefix);
    emit_values(&emitter, &emitter.schedule->row_values);
    for (int i = 0; i < emitter.schedule->pass_count; i++)
        emit_loop(&emitter, &emitter.schedule->passes[i]);
    for (int i = 0; i < graph_result_count(emitter.graph); i++)
        if (!graph_result_is_full(emitter.graph, i))
            text_line(out, "store_row_value(&call->outputs[%d], row, %s);", i,
                      spell_as_number(&emitter, PLACE_REDO, emitter.graph->results[i]));
    text_line(out, "}\n");
}
