// Prints a pass's step, which does one vector of one row.
#include "cpu/emit/emitter.h"

#include <string.h>

// A larger step is called, not copied five times, which bounds the C compiler's time.
enum { LARGEST_INLINED_STEP = 48, COSTLY_WEIGHT = 8 };

static const char *load_expression(const struct emitter *emitter, node_id parameter) {
    struct arena *arena = emitter->arena;
    const char *name = spell_name(emitter, parameter);
    const char *format = tilerow_dtype_name(stored_type(emitter, parameter));
    const char *block = parameter == 0
                            ? arena_print(arena, "row->%s + i", name)
                            : arena_print(arena, "row->%s + (i & row->%s_mask)", name, name);
    if (emitter->deals)
        return arena_print(arena, "deal_%s(%s, lane, count, dealt)", format, block);
    return arena_print(arena, "%s_load_%s(%s + lane, count)", emitter->vector, format, block);
}

static const char *kept_place(const struct emitter *emitter, node_id id) {
    int buffer = 0;
    while (emitter->schedule->kept.ids[buffer] != id)
        buffer++;
    return arena_print(emitter->arena, "row->kept + %s(i & row->kept_mask) + lane",
                       buffer ? arena_print(emitter->arena, "%d * row->kept_width + ", buffer)
                              : "");
}

static const char *element_expression(const struct emitter *emitter, node_id id) {
    enum primitive primitive = emitter->graph->nodes[id].primitive;
    if (primitive == PRIMITIVE_PARAMETER)
        return load_expression(emitter, id);
    if (primitive != PRIMITIVE_COLUMN)
        return spell_operation(emitter, PLACE_STEP, id);
    return emitter->deals ? "deal_columns(i, lane, dealt)"
                          : arena_print(emitter->arena, "%s_column(i + lane)", emitter->vector);
}

static void emit_element(const struct emitter *emitter, const struct pass *pass, node_id id) {
    const char *vector = emitter->vector;
    const char *format = tilerow_dtype_name(emitter->arithmetic);
    const char *type = spell_type(emitter, PLACE_STEP, id);
    const char *value = element_expression(emitter, id);
    if (node_list_has(&pass->restores, id)) {
        const char *load = arena_print(emitter->arena, "%s_load_%s(%s, count)", vector, format,
                                       kept_place(emitter, id));
        if (strcmp(type, vector) != 0)
            load = arena_print(emitter->arena, "%s_truth(%s)", vector, load);
        value = arena_print(emitter->arena, "restores ? %s : %s", load, value);
    }
    text_line(emitter->out, "%s %s = %s;", type, spell_name(emitter, id), value);
    if (node_list_has(&pass->saves, id))
        text_line(emitter->out, "%s_store_%s(%s, %s, count, false);", vector, format,
                  kept_place(emitter, id), spell_as_number(emitter, PLACE_STEP, id));
}

static void emit_accumulation(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *vector = emitter->vector;
    const char *partial = arena_print(emitter->arena, "partial->%s", spell_name(emitter, id));
    const char *term = spell_as_number(emitter, PLACE_STEP, node->operands[0]);
    const char *updated =
        node->primitive == PRIMITIVE_DOT
            ? arena_print(emitter->arena, "%s_fma(%s, %s, %s)", vector, term,
                          spell_as_number(emitter, PLACE_STEP, node->operands[1]), partial)
            : arena_print(emitter->arena, "%s_combine(%s, %s, %s)", vector, spell_combine(node),
                          term, partial);
    text_line(emitter->out, "%s = %s_update(%s, %s, count);", partial, vector, partial, updated);
}

// Whether an f32 weight's signalling NaN could reach the value unchanged. Arithmetic quiets one,
// unless the C compiler can do without it, as it can for -1 * x.
static bool may_signal(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    bool quiets = node->primitive == PRIMITIVE_ADD || node->primitive == PRIMITIVE_SUBTRACT ||
                  node->primitive == PRIMITIVE_MULTIPLY || node->primitive == PRIMITIVE_DIVIDE ||
                  node->primitive == PRIMITIVE_FMA;
    for (int i = 0; i < node_arity(node); i++)
        quiets &= emitter->graph->nodes[node->operands[i]].primitive != PRIMITIVE_CONSTANT;
    return emitter->variant->column == TILEROW_F32 && !quiets;
}

static void emit_store(const struct emitter *emitter, int result) {
    const node_id id = emitter->graph->results[result];
    const char *value = spell_as_number(emitter, PLACE_STEP, id);
    if (!emitter->deals) {
        text_line(emitter->out, "%s_store_%s(row->out%d + i + lane, %s, count, stream & %u);",
                  emitter->vector, tilerow_dtype_name(emitter->variant->full), result, value,
                  1U << result);
        return;
    }
    if (may_signal(emitter, id))
        value = arena_print(emitter->arena, "vf_quiet(%s)", value);
    text_line(
        emitter->out,
        "collect_bf16(row->out%d + i, lane, count, dealt, stream & %u, &row->out%d_even, %s);",
        result, 1U << result, result, value);
}

bool is_step_inlined(const struct emitter *emitter, const struct pass *pass) {
    int weight = pass->reductions.count;
    for (int i = 0; i < pass->elements.count; i++) {
        const struct node *node = &emitter->graph->nodes[pass->elements.ids[i]];
        weight += primitives[node->primitive].costly ? COSTLY_WEIGHT : 1;
    }
    return weight <= LARGEST_INLINED_STEP;
}

void emit_step(const struct emitter *emitter, const struct pass *pass, const char *name) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    text_line(out, "%s void %s_step(",
              is_step_inlined(emitter, pass) ? "KERNEL_INLINE" : "KERNEL_OUTLINE", name);
    text_line(
        out, "    struct %s_row *row, int64_t i, int lane, int count, %s%s%s) {", emitter->prefix,
        emitter->deals ? "bool dealt, " : "", pass->restores.count > 0 ? "bool restores, " : "",
        pass->kind == PASS_STORE ? "unsigned stream"
                                 : arena_print(emitter->arena, "struct %s_partial *partial", name));
    if (pass->broadcasts.count == 0 &&
        (pass->elements.count == 0 || pass->elements.ids[0] >= graph_parameter_count(graph)))
        text_line(out, "(void)row;");
    for (int i = 0; i < pass->elements.count; i++)
        emit_element(emitter, pass, pass->elements.ids[i]);
    for (int i = 0; i < pass->reductions.count; i++)
        emit_accumulation(emitter, pass->reductions.ids[i]);
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            emit_store(emitter, i);
    text_line(out, "}\n");
}
