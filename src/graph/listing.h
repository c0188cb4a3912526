// Prints a graph as assignments. Every stage of the compiler is shown this way.
#ifndef TILEROW_GRAPH_LISTING_H
#define TILEROW_GRAPH_LISTING_H

#include "base/name_table.h"
#include "base/text.h"
#include "graph/graph.h"

struct listing {
    struct text out;
    const struct graph *graph;
    // A name that no other value has. NULL for one that is written out where it is used.
    const char **labels;
};

// The language's own functions and numbers, which no label may hide.
struct name_table listing_reserved_names(struct arena *arena);

// The values in `pinned`, which may be NULL, are listed even if no result needs them.
struct listing listing_start(struct arena *arena, const struct graph *graph,
                             const struct node_list *pinned);

// The value's label, or else its formula.
const char *listing_value(const struct listing *listing, node_id id);

// A list of those, with commas between.
const char *listing_names(const struct listing *listing, const struct node_list *values);

// One line for each computed value that has a label.
void listing_assign(struct listing *listing, const struct node_list *values);

// What a definition has between its brackets.
const char *listing_parameters(struct arena *arena, const tilerow_op_info *info);

// The whole graph, as a definition.
void listing_define(struct listing *listing);

#endif
