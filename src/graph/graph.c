#include "graph/graph.h"

#include <math.h>
#include <string.h>

// Beyond this, the roundings of repeated multiplication add up to more than pow's own error.
enum { LARGEST_EXPANDED_POWER = 8 };

const char *kind_name(tilerow_kind kind) {
    static const char *const names[] = {"Scalar", "PerRow", "PerColumn", "full"};
    return names[kind];
}

const char *type_name(enum value_type type) {
    static const char *const names[] = {
        [TYPE_REAL] = "real", [TYPE_BOOL] = "bool", [TYPE_F32] = "f32", [TYPE_F64] = "f64"};
    return names[type];
}

static uint64_t number_bits(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static bool same_node(const struct node *a, const struct node *b) {
    if (a->primitive != b->primitive || a->type != b->type || a->parameter != b->parameter ||
        number_bits(a->number) != number_bits(b->number))
        return false;
    if (primitives[a->primitive].commutative && a->operands[0] == b->operands[1] &&
        a->operands[1] == b->operands[0])
        return true;
    return memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

// The bucket that holds the node's twin, or the empty one where it belongs.
static node_id *bucket_for(const struct graph *graph, const struct node *node) {
    const uint64_t mixer = 0x9e3779b97f4a7c15U;
    uint64_t hash = number_bits(node->number) + (uint64_t)node->parameter * PRIMITIVE_COUNT;
    hash = (hash ^ hash >> 32) + node->primitive;
    // Summed, so that the order of a commutative node's operands does not matter.
    for (int i = 0; i < node_arity(node); i++)
        hash += (uint64_t)node->operands[i] * mixer >> 20;
    size_t index = (size_t)(hash * mixer >> 32) & (graph->bucket_count - 1);
    while (graph->buckets[index] != NO_NODE &&
           !same_node(&graph->nodes[graph->buckets[index]], node))
        index = (index + 1) & (graph->bucket_count - 1);
    return &graph->buckets[index];
}

node_id graph_intern(struct graph *graph, struct node node) {
    if (2 * (size_t)graph->count >= graph->bucket_count) {
        graph->bucket_count = graph->bucket_count ? 2 * graph->bucket_count : 64;
        graph->buckets = ARENA_NEW(graph->arena, node_id, graph->bucket_count);
        for (size_t i = 0; i < graph->bucket_count; i++)
            graph->buckets[i] = NO_NODE;
        for (node_id id = 0; id < graph->count; id++)
            *bucket_for(graph, &graph->nodes[id]) = id;
    }
    node_id *bucket = bucket_for(graph, &node);
    if (*bucket == NO_NODE)
        *bucket = ARENA_APPEND(graph->arena, graph->nodes, graph->count, node);
    return *bucket;
}

node_id graph_constant(struct graph *graph, double number) {
    return graph_intern(graph, (struct node){.primitive = PRIMITIVE_CONSTANT, .number = number});
}

struct graph *graph_create(struct arena *arena, const tilerow_op_info *info) {
    struct graph *graph = ARENA_NEW(arena, struct graph, 1);
    graph->arena = arena;
    graph->info = info;
    for (int i = 0; i < graph_parameter_count(graph); i++)
        graph_intern(graph, (struct node){.primitive = PRIMITIVE_PARAMETER,
                                          .kind = info->parameters[i]->kind,
                                          .parameter = i,
                                          .name = info->parameters[i]->name});
    return graph;
}

node_id graph_leaf(struct graph *graph, enum primitive primitive) {
    tilerow_kind kind = primitive == PRIMITIVE_COLUMN ? TILEROW_PER_COLUMN : TILEROW_SCALAR;
    return graph_intern(
        graph,
        (struct node){.primitive = primitive, .kind = kind, .name = primitives[primitive].name});
}

bool graph_is_constant(const struct graph *graph, node_id id, double number) {
    const struct node *node = &graph->nodes[id];
    return node->primitive == PRIMITIVE_CONSTANT &&
           number_bits(node->number) == number_bits(number);
}

static node_id fold_constants(struct graph *graph, enum primitive primitive,
                              const node_id *operands) {
    double numbers[MAX_OPERANDS] = {0};
    for (int i = 0; i < primitives[primitive].arity; i++) {
        if (graph->nodes[operands[i]].primitive != PRIMITIVE_CONSTANT)
            return NO_NODE;
        numbers[i] = graph->nodes[operands[i]].number;
    }
    return graph_constant(graph, primitive_evaluate(primitive, numbers));
}

static node_id whole_power(struct graph *graph, node_id base, int exponent) {
    if (exponent < 0) {
        node_id power = whole_power(graph, base, -exponent);
        return graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1), power);
    }
    if (exponent <= 1)
        return exponent ? base : graph_constant(graph, 1);
    node_id half = whole_power(graph, base, exponent / 2);
    node_id square = graph_binary(graph, PRIMITIVE_MULTIPLY, half, half);
    return exponent % 2 ? graph_binary(graph, PRIMITIVE_MULTIPLY, square, base) : square;
}

static node_id simplify_power(struct graph *graph, node_id base, node_id exponent) {
    double number = graph->nodes[exponent].number;
    if (graph->nodes[exponent].primitive != PRIMITIVE_CONSTANT)
        return NO_NODE;
    if (fabs(number) == 0.5)
        return graph_unary(graph, number > 0 ? PRIMITIVE_SQRT : PRIMITIVE_RSQRT, base);
    if (fabs(number) <= LARGEST_EXPANDED_POWER && number == trunc(number))
        return whole_power(graph, base, (int)number);
    return NO_NODE;
}

static node_id simplify_chain(struct graph *graph, const node_id *operands) {
    for (int side = 0; side < 2; side++) {
        const struct node *node = &graph->nodes[operands[side]];
        if (node->primitive == PRIMITIVE_CONSTANT && isfinite(node->number))
            return node->number == 0 ? graph_constant(graph, 0)
                                     : graph_apply(graph, PRIMITIVE_MULTIPLY, operands);
    }
    return operands[0] == operands[1] ? graph_apply(graph, PRIMITIVE_MULTIPLY, operands) : NO_NODE;
}

static node_id simplify_arithmetic(struct graph *graph, enum primitive primitive,
                                   const node_id *operands) {
    const struct node first = graph->nodes[operands[0]];
    switch (primitive) {
    case PRIMITIVE_NEGATE:
        return first.primitive == PRIMITIVE_NEGATE ? first.operands[0] : NO_NODE;
    case PRIMITIVE_AT_LEAST_FLOAT32:
        return operands[0];
    case PRIMITIVE_SUBTRACT:
        return graph_is_constant(graph, operands[1], 0) ? operands[0] : NO_NODE;
    case PRIMITIVE_MULTIPLY:
        if (graph_is_constant(graph, operands[0], 1))
            return operands[1];
        return graph_is_constant(graph, operands[1], 1) ? operands[0] : NO_NODE;
    case PRIMITIVE_CHAIN:
        return simplify_chain(graph, operands);
    case PRIMITIVE_DIVIDE:
        return graph_is_constant(graph, operands[1], 1) ? operands[0] : NO_NODE;
    case PRIMITIVE_POWER:
        return simplify_power(graph, operands[0], operands[1]);
    case PRIMITIVE_WHERE:
        if (first.primitive == PRIMITIVE_CONSTANT)
            return operands[first.number != 0 ? 1 : 2];
        return operands[1] == operands[2] ? operands[1] : NO_NODE;
    case PRIMITIVE_MINIMUM:
    case PRIMITIVE_MAXIMUM:
        return operands[0] == operands[1] ? operands[0] : NO_NODE;
    default:
        return NO_NODE;
    }
}

static node_id simplify_reduction(struct graph *graph, enum primitive primitive, node_id term) {
    bool uniform = !node_is_element(&graph->nodes[term]);
    if (primitive == PRIMITIVE_SUM && uniform)
        return graph_binary(graph, PRIMITIVE_MULTIPLY, term, graph_leaf(graph, PRIMITIVE_WIDTH));
    if (uniform && primitives[primitive].doc)
        return term;
    if (primitive != PRIMITIVE_MEAN)
        return NO_NODE;
    node_id sum = graph_unary(graph, PRIMITIVE_SUM, term);
    return graph_binary(graph, PRIMITIVE_DIVIDE, sum, graph_leaf(graph, PRIMITIVE_WIDTH));
}

node_id graph_apply(struct graph *graph, enum primitive primitive, const node_id *operands) {
    if (primitives[primitive].class == CLASS_TOTAL)
        return graph_intern(
            graph, (struct node){primitive, .kind = TILEROW_PER_COLUMN, .operands = {operands[0]}});
    bool reduces = primitives[primitive].class == CLASS_REDUCTION;
    node_id simpler = reduces ? simplify_reduction(graph, primitive, operands[0])
                              : fold_constants(graph, primitive, operands);
    if (simpler == NO_NODE && !reduces)
        simpler = simplify_arithmetic(graph, primitive, operands);
    if (simpler != NO_NODE)
        return simpler;

    struct node node = {.primitive = primitive};
    for (int i = 0; i < node_arity(&node); i++) {
        node.operands[i] = operands[i];
        node.kind = kind_join(node.kind, graph->nodes[operands[i]].kind);
    }
    if (reduces)
        node.kind = TILEROW_PER_ROW;
    return graph_intern(graph, node);
}

node_id graph_unary(struct graph *graph, enum primitive primitive, node_id a) {
    return graph_apply(graph, primitive, (node_id[MAX_OPERANDS]){a});
}

node_id graph_binary(struct graph *graph, enum primitive primitive, node_id a, node_id b) {
    return graph_apply(graph, primitive, (node_id[MAX_OPERANDS]){a, b});
}

node_id graph_where(struct graph *graph, node_id condition, node_id a, node_id b) {
    return graph_apply(graph, PRIMITIVE_WHERE, (node_id[MAX_OPERANDS]){condition, a, b});
}

node_id graph_name(struct graph *graph, node_id id, const char *name) {
    if (name && node_arity(&graph->nodes[id]) > 0)
        graph->nodes[id].name = name;
    return id;
}

node_id graph_inherit(struct graph *graph, node_id id, const struct node *original) {
    if (!graph->nodes[id].span.start)
        graph->nodes[id].span = original->span;
    return graph_name(graph, id, original->name);
}

node_id graph_copy_node(struct graph *graph, const struct node *node, const node_id *map) {
    if (node_arity(node) == 0)
        return graph_intern(graph, *node);
    node_id operands[MAX_OPERANDS] = {0};
    for (int i = 0; i < node_arity(node); i++)
        operands[i] = map[node->operands[i]];
    return graph_inherit(graph, graph_apply(graph, node->primitive, operands), node);
}

int *graph_count_uses(struct arena *arena, const struct graph *graph,
                      const struct node_list *also) {
    int *uses = ARENA_NEW(arena, int, graph->count);
    for (int i = 0; also && i < also->count; i++)
        uses[also->ids[i]]++;
    for (int i = 0; i < graph_result_count(graph); i++)
        uses[graph->results[i]]++;
    for (node_id id = graph->count - 1; id >= 0; id--)
        for (int i = 0; uses[id] && i < node_arity(&graph->nodes[id]); i++)
            uses[graph->nodes[id].operands[i]]++;
    return uses;
}

bool *graph_find_sum_followers(struct arena *arena, const struct graph *graph) {
    bool *follows = ARENA_NEW(arena, bool, graph->count);
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        follows[id] = node->primitive == PRIMITIVE_SUM;
        for (int i = 0; !node_is_element(node) && i < node_arity(node); i++)
            follows[id] |= follows[node->operands[i]];
    }
    return follows;
}

struct graph *graph_fix_parameters(struct arena *arena, const struct graph *graph,
                                   const double *const *fixed, size_t fixed_count) {
    struct graph *copy = graph_create(arena, graph->info);
    node_id *map = ARENA_NEW(arena, node_id, graph->count);
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        bool is_fixed = node->primitive == PRIMITIVE_PARAMETER &&
                        (size_t)node->parameter < fixed_count && fixed[node->parameter];
        map[id] = is_fixed ? graph_constant(copy, *fixed[node->parameter])
                           : graph_copy_node(copy, node, map);
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        copy->results[i] = map[graph->results[i]];
    return copy;
}

const struct graph *graph_without_stops(struct arena *arena, const struct graph *graph) {
    bool has_stop = false;
    for (node_id id = 0; id < graph->count; id++)
        has_stop |= graph_is(graph, id, PRIMITIVE_STOP_GRADIENT);
    if (!has_stop)
        return graph;
    struct graph *copy = graph_create(arena, graph->info);
    node_id *map = ARENA_NEW(arena, node_id, graph->count);
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        map[id] = node->primitive == PRIMITIVE_STOP_GRADIENT
                      ? graph_inherit(copy, map[node->operands[0]], node)
                      : graph_copy_node(copy, node, map);
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        copy->results[i] = map[graph->results[i]];
    return copy;
}

void node_list_add(struct arena *arena, struct node_list *list, node_id id) {
    ARENA_APPEND(arena, list->ids, list->count, id);
}

bool node_list_has(const struct node_list *list, node_id id) {
    for (int i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}
