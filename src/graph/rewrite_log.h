// Which rewrites have fired, for `tilerow emit --stage numerics`.
#ifndef TILEROW_GRAPH_REWRITE_LOG_H
#define TILEROW_GRAPH_REWRITE_LOG_H

#include "graph/graph.h"

struct fired_rewrite {
    const char *rule;
    const struct graph *graph;
    node_id original;
};

struct rewrite_log {
    struct fired_rewrite *items;
    int count;
};

// Notes that `rule` has replaced the node `original`.
static inline void log_rewrite(struct rewrite_log *log, const char *rule, const struct graph *graph,
                               node_id original) {
    const struct fired_rewrite fired = {rule, graph, original};
    ARENA_APPEND(graph->arena, log->items, log->count, fired);
}

#endif
