// Which values the FPU works on. All the others go to the SFPU.
#include "tensix/plan/planner.h"

// The FPU subtracts a column from a tile in one call.
bool is_fpu_difference(const struct planner *planner, const struct node *node) {
    return node->primitive == PRIMITIVE_SUBTRACT && planner->feeds_fpu[node->operands[0]] &&
           planner->feeds_fpu[node->operands[1]] && node->kind == TILEROW_FULL &&
           planner->graph->nodes[node->operands[0]].kind == TILEROW_FULL &&
           planner->graph->nodes[node->operands[1]].kind == TILEROW_PER_ROW;
}

bool is_summed_by_fpu(const struct planner *planner, node_id id) {
    const struct node *node = &planner->graph->nodes[id];
    return node->primitive == PRIMITIVE_SUM && planner->feeds_fpu[node->operands[0]];
}

// The FPU's inputs have 19 bits, so it gets only bf16 inputs and single elements of them. A per-row
// value that is also broadcast by itself has to be f32, and so is not among them.
void choose_fpu_inputs(struct planner *planner) {
    const struct graph *graph = planner->graph;
    bool *feeds = planner->feeds_fpu;
    for (node_id id = 0; planner->program->format == TILE_BF16 && id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        feeds[id] = (node->primitive == PRIMITIVE_PARAMETER && node->kind == TILEROW_FULL) ||
                    (node_is_reduction(node) && node->primitive != PRIMITIVE_SUM &&
                     feeds[node->operands[0]]);
    }
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        for (int i = 0;
             node_is_element(node) && !is_fpu_difference(planner, node) && i < node_arity(node);
             i++)
            feeds[node->operands[i]] &= node_is_element(&graph->nodes[node->operands[i]]);
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            feeds[graph->results[i]] &= node_is_element(&graph->nodes[graph->results[i]]);
}
