#include "graph/listing.h"

#include "graph/formula.h"

// A value that is nested deeper than this gets a line of its own.
enum { DEEPEST_NESTING = 3 };

// `taken` has, for each name, the last number that was put after it.
static const char *new_label(struct name_table *taken, const struct node *node) {
    const char *stem = node->name ? node->name : primitives[node->primitive].name;
    const char *label = stem;
    while (name_table_find(taken, label) != NAME_NOT_FOUND) {
        const int number = name_table_find(taken, stem) + 1;
        name_table_set(taken, stem, number);
        label = arena_print(taken->arena, "%s_%d", stem, number);
    }
    name_table_set(taken, label, 1);
    return label;
}

// The values that go from per-row arithmetic to elements, and those in `pinned`.
static bool *find_handed_over(struct arena *arena, const struct graph *graph,
                              const struct node_list *pinned) {
    bool *handed_over = ARENA_NEW(arena, bool, graph->count);
    for (int i = 0; pinned && i < pinned->count; i++)
        handed_over[pinned->ids[i]] = true;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        for (int i = 0; node->type != TYPE_REAL && node_is_element(node) && i < node_arity(node);
             i++)
            handed_over[node->operands[i]] |= !node_is_element(&graph->nodes[node->operands[i]]);
    return handed_over;
}

struct name_table listing_reserved_names(struct arena *arena) {
    struct name_table names = {.arena = arena};
    for (int i = 0; i < PRIMITIVE_COUNT; i++)
        if (primitives[i].doc)
            name_table_set(&names, primitives[i].name, 0);
    name_table_set(&names, "inf", 0);
    name_table_set(&names, "nan", 0);
    return names;
}

struct listing listing_start(struct arena *arena, const struct graph *graph,
                             const struct node_list *pinned) {
    const char **labels = ARENA_NEW(arena, const char *, graph->count);
    const int *uses = graph_count_uses(arena, graph, pinned);
    const bool *handed_over = find_handed_over(arena, graph, pinned);
    int *nesting = ARENA_NEW(arena, int, graph->count);
    struct name_table taken = listing_reserved_names(arena);
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        name_table_set(&taken, labels[id] = graph->nodes[id].name, 1);

    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        if (!uses[id] || node_arity(node) == 0)
            continue;
        for (int i = 0; i < node_arity(node); i++)
            if (!labels[node->operands[i]] && nesting[node->operands[i]] >= nesting[id])
                nesting[id] = nesting[node->operands[i]] + 1;
        const bool is_typed_reduction = node->type != TYPE_REAL && node_is_reduction(node);
        if (node->name || uses[id] > 1 || handed_over[id] || is_typed_reduction ||
            nesting[id] >= DEEPEST_NESTING)
            labels[id] = new_label(&taken, node);
    }
    return (struct listing){{.arena = arena}, graph, labels};
}

const char *listing_value(const struct listing *listing, node_id id) {
    if (listing->labels[id])
        return listing->labels[id];
    return formula_with_labels(listing->out.arena, listing->graph, listing->labels, id);
}

const char *listing_names(const struct listing *listing, const struct node_list *values) {
    struct text names = {.arena = listing->out.arena};
    for (int i = 0; i < values->count; i++)
        text_item(&names, ", ", "%s", listing_value(listing, values->ids[i]));
    return text_string(&names);
}

static void assign(struct listing *listing, node_id id) {
    const struct node *node = &listing->graph->nodes[id];
    const bool is_typed = node->type != TYPE_REAL;
    if (listing->labels[id] && node_arity(node) > 0)
        text_line(&listing->out, "%s%s%s = %s", listing->labels[id], is_typed ? ": " : "",
                  is_typed ? type_name(node->type) : "",
                  formula_with_labels(listing->out.arena, listing->graph, listing->labels, id));
}

void listing_assign(struct listing *listing, const struct node_list *values) {
    for (int i = 0; i < values->count; i++)
        assign(listing, values->ids[i]);
}

const char *listing_parameters(struct arena *arena, const tilerow_op_info *info) {
    struct text list = {.arena = arena};
    for (size_t i = 0; i < info->parameter_count; i++) {
        const tilerow_parameter_info *parameter = info->parameters[i];
        if (parameter->keyword_only && !info->parameters[i - 1]->keyword_only)
            text_item(&list, ", ", "*");
        text_item(&list, ", ", "%s", parameter->name);
        if (parameter->kind != TILEROW_FULL)
            text_print(&list, ": %s", kind_name(parameter->kind));
        if (parameter->has_default)
            text_print(&list, " = %s", number_to_string(arena, parameter->default_value));
    }
    return text_string(&list);
}

void listing_define(struct listing *listing) {
    const struct graph *graph = listing->graph;
    struct text *out = &listing->out;
    struct text results = {.arena = out->arena};
    text_line(out, "def %s(%s):", graph->info->name, listing_parameters(out->arena, graph->info));
    out->depth++;
    for (node_id id = 0; id < graph->count; id++)
        assign(listing, id);
    for (int i = 0; i < graph_result_count(graph); i++)
        text_item(&results, ", ", "%s", listing_value(listing, graph->results[i]));
    text_line(out, "return %s", text_string(&results));
    out->depth--;
}
