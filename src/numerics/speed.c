// Replaces the patterns that are slow as written. None costs more than one rounding.
#include "numerics/rewriter.h"

static node_id rewrite_sum(const struct rewriter *rewriter, node_id term_id) {
    const struct node *term = source_node(rewriter, term_id);
    if (term->primitive != PRIMITIVE_MULTIPLY)
        return NO_NODE;
    node_id a = term->operands[0];
    node_id b = term->operands[1];
    if (a == b && rewriter->squares[a] != NO_NODE)
        return rewriter->squares[a];
    return graph_binary(rewriter->graph, PRIMITIVE_DOT, rewriter->map[a], rewriter->map[b]);
}

// One division for the row in place of one for each element. The reciprocal is found in f64 and is
// guarded, which f64 elements could not have. Only a divisor that a sum has rounded already is
// treated so: x / max(x) has to reach exactly 1.
node_id rewrite_division(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    if (!rewriter->numerics->single || node->primitive != PRIMITIVE_DIVIDE ||
        !node_is_element(node) || !rewriter->follows_sum[node->operands[1]])
        return NO_NODE;
    node_id reciprocal = graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1),
                                      rewriter->map[node->operands[1]]);
    return graph_binary(graph, PRIMITIVE_MULTIPLY, rewriter->map[node->operands[0]],
                        graph_name(graph, reciprocal, "reciprocal"));
}

// A product with another use is not fused: both uses must see the same rounding.
static node_id rewrite_addition(const struct rewriter *rewriter, const struct node *node) {
    for (int side = 0; side < 2; side++) {
        const struct node *product = source_node(rewriter, node->operands[side]);
        if (product->primitive != PRIMITIVE_MULTIPLY || !node_is_element(product) ||
            rewriter->uses[node->operands[side]] > 1)
            continue;
        node_id operands[] = {rewriter->map[product->operands[0]],
                              rewriter->map[product->operands[1]],
                              rewriter->map[node->operands[!side]]};
        return graph_apply(rewriter->graph, PRIMITIVE_FMA, operands);
    }
    return NO_NODE;
}

// rsqrt(squares), where numbers may have been added, multiplied or divided in.
static bool is_inverse_root_of(const struct graph *graph, node_id id, node_id squares) {
    if (graph->nodes[id].primitive != PRIMITIVE_RSQRT)
        return false;
    for (id = graph->nodes[id].operands[0]; id != squares;) {
        const struct node *node = &graph->nodes[id];
        if (node->primitive != PRIMITIVE_ADD && node->primitive != PRIMITIVE_MULTIPLY &&
            node->primitive != PRIMITIVE_DIVIDE)
            return false;
        const bool swaps = node->primitive != PRIMITIVE_DIVIDE &&
                           graph->nodes[node->operands[0]].kind == TILEROW_SCALAR;
        if (graph->nodes[node->operands[!swaps]].kind != TILEROW_SCALAR)
            return false;
        id = node->operands[swaps];
    }
    return true;
}

// (shifted - offset) * scale, with one operation for each element in place of two. An infinite
// scale then gives NaN, so it has to be one that is infinite only for a row of zeros.
static node_id rewrite_scaled_centering(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    for (int side = 0; side < 2 && rewriter->numerics->single; side++) {
        const struct node centered = graph->nodes[rewriter->map[node->operands[side]]];
        const node_id scale = rewriter->map[node->operands[!side]];
        if (rewriter->squares[node->operands[side]] == NO_NODE ||
            centered.primitive != PRIMITIVE_SUBTRACT || !node_is_element(&centered) ||
            !is_inverse_root_of(graph, scale, rewriter->squares[node->operands[side]]))
            continue;
        node_id scaled = graph_binary(graph, PRIMITIVE_MULTIPLY, centered.operands[1], scale);
        node_id rest =
            graph_name(graph, graph_unary(graph, PRIMITIVE_NEGATE, scaled), "scaled_offset");
        return graph_apply(graph, PRIMITIVE_FMA, (node_id[]){centered.operands[0], scale, rest});
    }
    return NO_NODE;
}

// rsqrt(mean(v) + eps), which a row's last pass has to wait for, without the division.
static node_id rewrite_inverse_root(const struct rewriter *rewriter, const struct node *node) {
    struct graph *graph = rewriter->graph;
    const struct node sum = graph->nodes[rewriter->map[node->operands[0]]];
    for (int side = 0; side < 2 && rewriter->numerics->single && sum.primitive == PRIMITIVE_ADD;
         side++) {
        const struct node mean = graph->nodes[sum.operands[side]];
        if (mean.primitive != PRIMITIVE_DIVIDE || node_is_element(&sum) ||
            graph->nodes[mean.operands[1]].primitive != PRIMITIVE_WIDTH ||
            graph->nodes[sum.operands[!side]].kind != TILEROW_SCALAR)
            continue;
        node_id rough = divide_roughly(graph, mean.operands[0], mean.operands[1]);
        return graph_unary(graph, PRIMITIVE_RSQRT,
                           graph_binary(graph, PRIMITIVE_ADD, rough, sum.operands[!side]));
    }
    return NO_NODE;
}

node_id rewrite_for_speed(const struct rewriter *rewriter, const struct node *node) {
    if (node->primitive == PRIMITIVE_SUM)
        return rewrite_sum(rewriter, node->operands[0]);
    if (node->primitive == PRIMITIVE_ADD)
        return rewrite_addition(rewriter, node);
    if (node->primitive == PRIMITIVE_RSQRT)
        return rewrite_inverse_root(rewriter, node);
    if (node->primitive == PRIMITIVE_MULTIPLY)
        return rewrite_scaled_centering(rewriter, node);
    return NO_NODE;
}
