// Replaces each chain(a, b) with a product.
#include "numerics/numerics.h"

const struct graph *without_chains(struct arena *arena, const struct graph *canonical) {
    struct graph *graph = graph_create(arena, canonical->info);
    node_id *map = ARENA_NEW(arena, node_id, canonical->count);
    for (node_id id = 0; id < canonical->count; id++) {
        struct node node = canonical->nodes[id];
        const bool is_chain = node.primitive == PRIMITIVE_CHAIN;
        node.primitive = is_chain ? PRIMITIVE_MULTIPLY : node.primitive;
        map[id] = graph_copy_node(graph, &node, map);
        for (int side = 0; is_chain && side < 2; side++)
            map[id] =
                graph_where(graph, map[node.operands[side]], map[id], graph_constant(graph, 0));
    }
    for (int i = 0; i < graph_result_count(canonical); i++)
        graph->results[i] = map[canonical->results[i]];
    return graph;
}
