// Says which built-in ops an op's formula contains, and what it adds to them. It compares graphs,
// so a formula that is written out is recognized as well as a call.
#include "graph/formula.h"
#include "lang/library.h"
#include "lang/lower.h"
#include "tensix/print/print.h"

#include <string.h>

struct match {
    const struct graph *pattern;
    const struct graph *graph;
    node_id bound[MAX_PARAMETERS];
    struct node_list covered;
};

static bool matches(struct match *match, node_id pattern_id, node_id id) {
    const struct node *wanted = &match->pattern->nodes[pattern_id];
    const struct node *node = &match->graph->nodes[id];
    if (wanted->primitive == PRIMITIVE_PARAMETER) {
        match->bound[pattern_id] =
            match->bound[pattern_id] == NO_NODE ? id : match->bound[pattern_id];
        return match->bound[pattern_id] == id;
    }
    // A weight that was left at its default of 1 has been folded away.
    if (wanted->primitive == PRIMITIVE_MULTIPLY &&
        match->pattern->nodes[wanted->operands[1]].kind == TILEROW_PER_COLUMN &&
        (node->primitive != PRIMITIVE_MULTIPLY ||
         !node_is_element(&match->graph->nodes[node->operands[1]])))
        return matches(match, wanted->operands[0], id);
    bool same = wanted->primitive == node->primitive && wanted->number == node->number;
    for (int i = 0; same && i < node_arity(node); i++)
        same = matches(match, wanted->operands[i], node->operands[i]);
    if (same && !node_list_has(&match->covered, id))
        node_list_add(match->pattern->arena, &match->covered, id);
    return same;
}

// The largest built-in op whose one result is this node, other than the op itself.
static struct match largest_match(const struct graph *graph, const struct graph *const *library,
                                  node_id id) {
    struct match best = {0};
    for (; *library; library++) {
        struct match match = {.pattern = *library, .graph = graph};
        for (int i = 0; i < MAX_PARAMETERS; i++)
            match.bound[i] = NO_NODE;
        if (graph_result_count(*library) == 1 &&
            strcmp((*library)->info->name, graph->info->name) != 0 &&
            matches(&match, (*library)->results[0], id) && match.covered.count > best.covered.count)
            best = match;
    }
    return best;
}

static const struct graph *const *load_library(struct arena *arena) {
    const struct graph **library = NULL;
    int count = 0;
    for (bool more = true; more;) {
        const struct graph *graph = builtin_ops[count].name ? lower_builtin(arena, count) : NULL;
        ARENA_APPEND(arena, library, count, graph);
        more = graph != NULL;
    }
    return library;
}

static const char *value_text(struct arena *arena, const struct graph *graph, node_id id) {
    return graph->nodes[id].name ? graph->nodes[id].name : formula_of(arena, graph, id);
}

static const char *document_of(const struct graph *graph, const struct text *sources,
                               const struct text *additions) {
    struct text out = {.arena = sources->arena};
    text_line(&out, "# %s: analysis\n\n## The ops that it derives from\n", graph->info->name);
    if (sources->length > 0)
        text_print(&out,
                   "Its formula contains these built-in ops, outermost first.\n\n| op | of | "
                   "giving | which does |\n|---|---|---|---|\n%s",
                   text_string(sources));
    else
        text_line(&out, "Its formula contains no other built-in op.");
    text_line(&out, "\n## What it adds to them\n");
    if (additions->length > 0)
        text_print(&out, "| operation | kind | formula |\n|---|---|---|\n%s",
                   text_string(additions));
    else
        text_line(&out, "Nothing: it is those ops, fused.");
    return text_string(&out);
}

struct analysis print_analysis(const struct package *package) {
    struct arena *arena = package->arena;
    const struct graph *graph = package->source;
    const struct graph *const *library = load_library(arena);
    const int *uses = graph_count_uses(arena, graph, NULL);
    bool *covered = ARENA_NEW(arena, bool, graph->count);
    struct text sources = {.arena = arena};
    struct text additions = {.arena = arena};
    struct text source_names = {.arena = arena};
    struct text addition_names = {.arena = arena};
    for (node_id id = graph->count - 1; id >= 0; id--) {
        const struct match match =
            uses[id] && !covered[id] ? largest_match(graph, library, id) : (struct match){0};
        for (int i = 0; i < match.covered.count; i++)
            covered[match.covered.ids[i]] = true;
        if (!match.pattern)
            continue;
        text_item(&source_names, ", ", "%s", match.pattern->info->name);
        text_line(&sources, "| `%s` | `%s` | `%s` | %s |", match.pattern->info->name,
                  value_text(arena, graph, match.bound[0]), value_text(arena, graph, id),
                  match.pattern->info->doc);
    }
    bool is_named[PRIMITIVE_COUNT] = {false};
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        if (!uses[id] || covered[id] || node_arity(node) == 0)
            continue;
        if (!is_named[node->primitive])
            text_item(&addition_names, ", ", "%s", primitives[node->primitive].name);
        is_named[node->primitive] = true;
        text_line(&additions, "| %s | %s | `%s` |", primitives[node->primitive].name,
                  kind_name(node->kind), formula_of(arena, graph, id));
    }
    const char *summary =
        arena_print(arena, "contains %s; adds %s",
                    source_names.length ? text_string(&source_names) : "no other built-in op",
                    addition_names.length ? text_string(&addition_names) : "nothing");
    return (struct analysis){document_of(graph, &sources, &additions), summary};
}
