// Prints per-row arithmetic. Each thread of a row's team does it for itself, and gets the same
// values.
#include "gpu/emit/emitter.h"

static const char *row_value_expression(const struct gpu_emitter *emitter, node_id id) {
    enum primitive primitive = emitter->graph->nodes[id].primitive;
    if (primitive == PRIMITIVE_WIDTH)
        return graph_summed_count(emitter->graph) > 0 ? "width_anew(call)" : "(double)call->width";
    if (primitive == PRIMITIVE_PARAMETER)
        return arena_print(emitter->arena, "load_element(%s, 0)", gpu_spell_strip(emitter, id));
    return gpu_spell_operation(emitter, id);
}

static const char *type_of(const struct gpu_emitter *emitter, node_id id) {
    return gpu_spell_type(emitter->graph->nodes[id].type);
}

void gpu_emit_declarations(const struct gpu_emitter *emitter, const struct node_list *values) {
    for (int i = 0; i < values->count; i++)
        text_line(emitter->out, "%s %s;", type_of(emitter, values->ids[i]),
                  gpu_spell_name(emitter, values->ids[i]));
}

void gpu_emit_row_values(const struct gpu_emitter *emitter, const struct node_list *values,
                         bool are_declared) {
    for (int i = 0; i < values->count; i++)
        text_line(emitter->out, "%s%s%s = %s;",
                  are_declared ? "" : type_of(emitter, values->ids[i]), are_declared ? "" : " ",
                  gpu_spell_name(emitter, values->ids[i]),
                  row_value_expression(emitter, values->ids[i]));
}

void gpu_emit_row_results(const struct gpu_emitter *emitter, const char *condition) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    text_line(out, "team_wait(); // a result may replace an input that the whole team reads");
    text_line(out, "if (%s && team_member() == 0) {", condition);
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_per_row(graph, i))
            text_line(out, "store_element(%s, 0, %s);",
                      gpu_spell_strip(emitter, graph_parameter_count(graph) + i),
                      gpu_spell_value(emitter, graph->results[i]));
    text_line(out, "}");
}
