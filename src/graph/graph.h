// An op as a graph of values. Nodes are unique, and come after their operands, so a walk is a loop.
#ifndef TILEROW_GRAPH_GRAPH_H
#define TILEROW_GRAPH_GRAPH_H

#include "base/arena.h"
#include "graph/limits.h"
#include "graph/primitive.h"

typedef int node_id;

enum { NO_NODE = -1 };

struct node {
    enum primitive primitive;
    // What the value really varies with. A default such as `weight: PerColumn = 1` is a scalar
    // here.
    tilerow_kind kind;
    node_id operands[MAX_OPERANDS];
    int parameter;    // its position, for a parameter
    double number;    // for a constant
    const char *name; // of a variable that holds it, or NULL
};

struct node_list {
    node_id *ids;
    int count;
};

struct graph {
    struct arena *arena;
    const tilerow_op_info *info;
    struct node *nodes;
    int count;
    node_id results[MAX_RESULTS];
    node_id *buckets;    // a hash table of the nodes
    size_t bucket_count; // a power of two
};

// The kinds are bit sets: a value that varies with both the row and the column is full.
static inline tilerow_kind kind_join(tilerow_kind a, tilerow_kind b) {
    return (tilerow_kind)(a | b);
}

static inline bool kind_has_columns(tilerow_kind kind) {
    return kind & TILEROW_PER_COLUMN;
}

// "Scalar", "PerRow", "PerColumn" or "full".
const char *kind_name(tilerow_kind kind);

// An element differs along the row; any other node is one number for the whole row.
static inline bool node_is_element(const struct node *node) {
    return kind_has_columns(node->kind);
}

static inline bool node_is_reduction(const struct node *node) {
    return primitives[node->primitive].class == CLASS_REDUCTION;
}

static inline int node_arity(const struct node *node) {
    return primitives[node->primitive].arity;
}

static inline int graph_parameter_count(const struct graph *graph) {
    return (int)graph->info->parameter_count;
}

static inline int graph_result_count(const struct graph *graph) {
    return (int)graph->info->result_count;
}

static inline bool graph_result_is_full(const struct graph *graph, int result) {
    return graph->info->results[result]->kind == TILEROW_FULL;
}

// The parameters are its first nodes, so that a parameter's id is its position.
struct graph *graph_create(struct arena *arena, const tilerow_op_info *info);

// These may move `graph->nodes`. They fold constants and simplify, but never in a way that an
// infinity, a NaN or the sign of a zero could show.
node_id graph_constant(struct graph *graph, double number);
node_id graph_leaf(struct graph *graph, enum primitive primitive);
node_id graph_apply(struct graph *graph, enum primitive primitive, const node_id *operands);
node_id graph_unary(struct graph *graph, enum primitive primitive, node_id a);
node_id graph_binary(struct graph *graph, enum primitive primitive, node_id a, node_id b);
node_id graph_where(struct graph *graph, node_id condition, node_id a, node_id b);

// Adds the like of another graph's node, whose operands `map` has placed here already.
node_id graph_copy_node(struct graph *graph, const struct node *node, const node_id *map);

// Gives a computed value a name, if `name` is not NULL, and returns it.
node_id graph_name(struct graph *graph, node_id id, const char *name);

bool graph_is_constant(const struct graph *graph, node_id id, double number);

// How often each node is needed by the results, by `also` (which may be NULL), or by what they
// need.
int *graph_count_uses(struct arena *arena, const struct graph *graph, const struct node_list *also);

// A copy in which each parameter with a number in `fixed` (which may be short) is that number.
struct graph *graph_fix_parameters(struct arena *arena, const struct graph *graph,
                                   const double *const *fixed, size_t fixed_count);

void node_list_add(struct arena *arena, struct node_list *list, node_id id);
bool node_list_has(const struct node_list *list, node_id id);

#endif
