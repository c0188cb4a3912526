// Writes a gradient as op text.
#include "base/name_table.h"
#include "derive/derivation.h"
#include "graph/listing.h"
#include "graph/totals.h"

#include <string.h>

// ---- Kinds

// where(1, value, like) is `value`, of a kind that takes in that of `like`. It costs nothing.
static node_id broadcast(struct graph *graph, node_id value, node_id like) {
    return graph_intern(
        graph, (struct node){PRIMITIVE_WHERE,
                             .kind = kind_join(graph->nodes[value].kind, graph->nodes[like].kind),
                             .operands = {graph_constant(graph, 1), value, like}});
}

static node_id value_with_kind(struct graph *graph, tilerow_kind kind) {
    const node_id first = kind_has_rows(kind) ? 0 : graph_unary(graph, PRIMITIVE_COLUMN_SUM, 0);
    return kind_has_columns(kind) ? first : graph_unary(graph, PRIMITIVE_SUM, first);
}

// A total has no rows in the language, whatever its node's kind.
static node_id with_kind(struct graph *graph, node_id id, bool is_total, tilerow_kind kind) {
    const tilerow_kind own = graph->nodes[id].kind & (is_total ? TILEROW_PER_COLUMN : TILEROW_FULL);
    return own == kind ? id : broadcast(graph, id, value_with_kind(graph, kind));
}

// Copies what the results need, with the kinds that the language asks for.
static struct graph *copy_with_kinds(const struct graph *source, const tilerow_op_info *info) {
    struct graph *graph = graph_create(source->arena, info);
    const int *uses = graph_count_uses(graph->arena, source, NULL);
    const bool *is_total = graph_find_totals(graph->arena, source);
    node_id *map = ARENA_NEW(graph->arena, node_id, source->count);
    for (node_id id = 0; id < source->count; id++) {
        struct node node = source->nodes[id];
        if (!uses[id])
            continue;
        for (int i = 0; i < node_arity(&node); i++)
            node.operands[i] = map[node.operands[i]];
        if (node.primitive == PRIMITIVE_COLUMN_SUM)
            node.operands[0] = with_kind(graph, node.operands[0], false, TILEROW_FULL);
        map[id] = graph_intern(graph, node);
    }
    for (int i = graph_result_count(source) - 1; i >= 0; i--) {
        const node_id id = source->results[i];
        const node_id result = with_kind(graph, map[id], is_total[id], info->results[i]->kind);
        graph->results[i] = graph_name(graph, result, info->results[i]->name);
    }
    return graph;
}

// ---- Names

// The description, with another name for each parameter that would hide one of the language's.
static tilerow_op_info *without_hiding(struct arena *arena, const tilerow_op_info *info,
                                       struct name_table *taken) {
    const struct name_table hidden = listing_reserved_names(arena);
    const tilerow_parameter_info **list =
        ARENA_NEW(arena, const tilerow_parameter_info *, info->parameter_count);
    for (size_t i = 0; i < info->parameter_count; i++)
        name_table_set(taken, info->parameters[i]->name, 0);
    for (size_t i = 0; i < info->parameter_count; i++) {
        tilerow_parameter_info *parameter = ARENA_NEW(arena, tilerow_parameter_info, 1);
        *parameter = *info->parameters[i];
        if (name_table_find(&hidden, parameter->name) != NAME_NOT_FOUND)
            parameter->name = name_table_take(taken, parameter->name);
        list[i] = parameter;
    }
    tilerow_op_info *renamed = ARENA_NEW(arena, tilerow_op_info, 1);
    *renamed = *info;
    renamed->parameters = list;
    return renamed;
}

// Whether the formula can have the gradient's own names for its parameters and results.
static bool has_own_names(const struct listing *formula, const tilerow_op_info *info) {
    const struct graph *graph = formula->graph;
    for (size_t i = 0; i < info->parameter_count; i++)
        if (strcmp(formula->labels[i], info->parameters[i]->name) != 0)
            return false;
    for (node_id id = 0; id < graph->count; id++)
        for (size_t i = 0; formula->labels[id] && i < info->result_count; i++)
            if (id != graph->results[i] && strcmp(formula->labels[id], info->results[i]->name) == 0)
                return false;
    return true;
}

// ---- The text

static void open_definition(struct text *out, const tilerow_op_info *info) {
    text_line(out, "def %s(%s):", info->name, listing_parameters(out->arena, info));
    out->depth++;
    text_line(out, "\"\"\"%s\"\"\"", info->doc);
}

static const char *result_names(struct arena *arena, const tilerow_op_info *info) {
    struct text names = {.arena = arena};
    for (size_t i = 0; i < info->result_count; i++)
        text_item(&names, ", ", "%s", info->results[i]->name);
    return text_string(&names);
}

static void print_body(struct listing *formula) {
    const struct graph *graph = formula->graph;
    struct node_list all = {0};
    for (node_id id = 0; id < graph->count; id++)
        node_list_add(graph->arena, &all, id);
    listing_assign(formula, &all);
    for (int i = 0; i < graph_result_count(graph); i++) {
        const char *value = listing_value(formula, graph->results[i]);
        if (strcmp(value, graph->info->results[i]->name) != 0)
            text_line(&formula->out, "%s = %s", graph->info->results[i]->name, value);
    }
}

static void print_call(struct text *out, const char *callee, const tilerow_op_info *inner,
                       const tilerow_op_info *info) {
    struct text arguments = {.arena = out->arena};
    for (size_t i = 0; i < info->parameter_count; i++)
        text_item(&arguments, ", ", "%s=%s", inner->parameters[i]->name, info->parameters[i]->name);
    text_line(out, "%s = %s(%s)", result_names(out->arena, info), callee, text_string(&arguments));
}

const char *gradient_text(const struct graph *graph) {
    struct arena *arena = graph->arena;
    const tilerow_op_info *info = graph->info;
    struct name_table taken = {.arena = arena};
    tilerow_op_info *inner = without_hiding(arena, info, &taken);
    struct listing formula = listing_start(arena, copy_with_kinds(graph, inner), NULL);
    if (has_own_names(&formula, info)) {
        open_definition(&formula.out, info);
        print_body(&formula);
    } else {
        for (size_t i = 0; i < info->result_count; i++)
            name_table_set(&taken, info->results[i]->name, 0);
        inner->name = name_table_take(&taken, arena_print(arena, "%s_formula", info->name));
        listing_define(&formula);
        text_print(&formula.out, "\n\n");
        open_definition(&formula.out, info);
        print_call(&formula.out, inner->name, inner, info);
    }
    text_line(&formula.out, "return %s", result_names(arena, info));
    return text_string(&formula.out);
}
