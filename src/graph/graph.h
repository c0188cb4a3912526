// An op as a graph of values. Nodes are unique, and come after their operands, so a walk is a loop.
#ifndef TILEROW_GRAPH_GRAPH_H
#define TILEROW_GRAPH_GRAPH_H

#include "base/arena.h"
#include "graph/limits.h"
#include "graph/primitive.h"

typedef int node_id;

enum { NO_NODE = -1 };

// A formula's values are real numbers, until the numerics give each a type that a machine has. Each
// of those holds every value of the ones before it.
enum value_type { TYPE_REAL, TYPE_BOOL, TYPE_F32, TYPE_F64 };

// A stretch of op text.
struct span {
    const char *start;
    int length;
};

struct node {
    enum primitive primitive;
    enum value_type type;
    // What the value really varies with. A default such as `weight: PerColumn = 1` is a scalar
    // here.
    tilerow_kind kind;
    node_id operands[MAX_OPERANDS];
    int parameter;    // its position, for a parameter
    double number;    // for a constant
    const char *name; // of a variable that holds it, or NULL
    struct span span; // of the operator that made it, if that is known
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

static inline bool kind_has_rows(tilerow_kind kind) {
    return kind & TILEROW_PER_ROW;
}

// "Scalar", "PerRow", "PerColumn" or "full".
const char *kind_name(tilerow_kind kind);

// Such as "f32".
const char *type_name(enum value_type type);

// An element differs along the row; any other node is one number for the whole row.
static inline bool node_is_element(const struct node *node) {
    return kind_has_columns(node->kind);
}

static inline bool node_is_reduction(const struct node *node) {
    return primitives[node->primitive].class == CLASS_REDUCTION;
}

static inline bool node_is_comparison(const struct node *node) {
    return primitives[node->primitive].class == CLASS_COMPARISON;
}

static inline int node_arity(const struct node *node) {
    return primitives[node->primitive].arity;
}

static inline bool graph_is(const struct graph *graph, node_id id, enum primitive primitive) {
    return graph->nodes[id].primitive == primitive;
}

static inline node_id graph_operand(const struct graph *graph, node_id id, int position) {
    return graph->nodes[id].operands[position];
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

static inline bool graph_result_is_per_row(const struct graph *graph, int result) {
    return graph->info->results[result]->kind == TILEROW_PER_ROW;
}

// In the graph that a target gets, it is a sum across rows, and its node is the term of one row.
static inline bool graph_result_is_summed(const struct graph *graph, int result) {
    return graph->info->results[result]->kind == TILEROW_PER_COLUMN;
}

// Whether it is full or summed, and so comes from the store pass.
static inline bool graph_result_has_columns(const struct graph *graph, int result) {
    return kind_has_columns(graph->info->results[result]->kind);
}

static inline int graph_summed_count(const struct graph *graph) {
    int count = 0;
    for (int i = 0; i < graph_result_count(graph); i++)
        count += graph_result_is_summed(graph, i);
    return count;
}

// Tensors are numbered through the parameters, and then the results.
static inline int graph_tensor_count(const struct graph *graph) {
    return graph_parameter_count(graph) + graph_result_count(graph);
}

static inline tilerow_kind graph_tensor_kind(const struct graph *graph, int tensor) {
    const int result = tensor - graph_parameter_count(graph);
    return result < 0 ? graph->nodes[tensor].kind : graph->info->results[result]->kind;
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

// Adds a node just as it is, unless it has a twin.
node_id graph_intern(struct graph *graph, struct node node);

// Adds the like of another graph's node, whose operands `map` has placed here already.
node_id graph_copy_node(struct graph *graph, const struct node *node, const node_id *map);

// Gives a computed value a name, if `name` is not NULL, and returns it.
node_id graph_name(struct graph *graph, node_id id, const char *name);

// Gives a value the name and the span of the one that it stands for, and returns it.
node_id graph_inherit(struct graph *graph, node_id id, const struct node *original);

bool graph_is_constant(const struct graph *graph, node_id id, double number);

// How often each node is needed by the results, by `also` (which may be NULL), or by what they
// need.
int *graph_count_uses(struct arena *arena, const struct graph *graph, const struct node_list *also);

// For each node, whether it is per row, and made from a sum.
bool *graph_find_sum_followers(struct arena *arena, const struct graph *graph);

// A copy in which each parameter with a number in `fixed` (which may be short) is that number.
struct graph *graph_fix_parameters(struct arena *arena, const struct graph *graph,
                                   const double *const *fixed, size_t fixed_count);

// The graph with each stop_gradient(v) replaced by v.
const struct graph *graph_without_stops(struct arena *arena, const struct graph *graph);

void node_list_add(struct arena *arena, struct node_list *list, node_id id);
bool node_list_has(const struct node_list *list, node_id id);

#endif
