// Replaces the patterns that are slow as written. None costs more than one rounding.
#include "numerics/rewriter.h"

#include <math.h>

// The product that a node sums, or NULL.
static const struct node *summed_product(const struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    const struct node *term = source_node(rewriter, node->operands[0]);
    return node->primitive == PRIMITIVE_SUM && term->primitive == PRIMITIVE_MULTIPLY ? term : NULL;
}

node_id rewrite_squares(struct rewriter *rewriter, node_id id) {
    const struct node *term = summed_product(rewriter, id);
    if (!term || term->operands[0] != term->operands[1])
        return NO_NODE;
    return rewriter->squares[term->operands[0]];
}

node_id sum_of(struct rewriter *rewriter, node_id term) {
    const struct node *node = source_node(rewriter, term);
    if (node->primitive != PRIMITIVE_MULTIPLY)
        return graph_unary(rewriter->graph, PRIMITIVE_SUM, rewriter->map[term]);
    return graph_binary(rewriter->graph, PRIMITIVE_DOT, rewriter->map[node->operands[0]],
                        rewriter->map[node->operands[1]]);
}

node_id rewrite_dot(struct rewriter *rewriter, node_id id) {
    return summed_product(rewriter, id) ? sum_of(rewriter, source_node(rewriter, id)->operands[0])
                                        : NO_NODE;
}

// One division for the row in place of one for each element. The reciprocal is found in f64 and is
// guarded, which f64 elements could not have. Only a divisor that a sum has rounded already is
// treated so: x / max(x) has to reach exactly 1.
node_id rewrite_division(struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    struct graph *graph = rewriter->graph;
    if (!has_single_elements(rewriter) || node->primitive != PRIMITIVE_DIVIDE ||
        !node_is_element(node) || !rewriter->follows_sum[node->operands[1]])
        return NO_NODE;
    node_id reciprocal = graph_binary(graph, PRIMITIVE_DIVIDE, graph_constant(graph, 1),
                                      rewriter->map[node->operands[1]]);
    return graph_binary(graph, PRIMITIVE_MULTIPLY, rewriter->map[node->operands[0]],
                        graph_name(graph, reciprocal, "reciprocal"));
}

// A product with another use is not fused: both uses must see the same rounding. Nor is one that
// something is subtracted from, as that may be meant to give 0; but a gradient's terms are.
node_id rewrite_addition(struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    const bool subtracts = node->primitive == PRIMITIVE_SUBTRACT &&
                           rewriter->is_chain[node->operands[0]] &&
                           !node_is_element(source_node(rewriter, node->operands[1]));
    for (int side = 0; side < 2 && (node->primitive == PRIMITIVE_ADD || subtracts); side++) {
        const struct node *product = source_node(rewriter, node->operands[side]);
        if (product->primitive != PRIMITIVE_MULTIPLY || !node_is_element(product) ||
            rewriter->uses[node->operands[side]] > 1)
            continue;
        node_id operands[] = {rewriter->map[product->operands[0]],
                              rewriter->map[product->operands[1]],
                              rewriter->map[node->operands[!side]]};
        if (subtracts)
            operands[2] = graph_unary(rewriter->graph, PRIMITIVE_NEGATE, operands[2]);
        return graph_apply(rewriter->graph, PRIMITIVE_FMA, operands);
    }
    return NO_NODE;
}

// rsqrt(squares), where numbers may have been added, multiplied or divided in.
static bool is_inverse_root_of(const struct graph *graph, node_id id, node_id squares) {
    if (graph->nodes[id].primitive != PRIMITIVE_QUICK_RSQRT)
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

// An infinite scale would give inf - inf. That is right only for a row of zeros.
static void guard_scale(struct numerics *numerics, node_id scale, node_id squares) {
    struct graph *graph = numerics->graph;
    const node_id zero = graph_constant(graph, 0);
    const node_id is_flat = graph_binary(graph, PRIMITIVE_EQUAL, squares, zero);
    add_guard(numerics, size_is(graph, graph_where(graph, is_flat, zero, scale), HUGE_VAL), NO_NODE,
              "infinite_scale");
}

// (shifted - offset) * scale, with one operation for each element in place of two. The scale has to
// be the row's own, so that the two products are no larger than the result's root mean square.
node_id rewrite_scaled_centering(struct rewriter *rewriter, node_id id) {
    struct graph *graph = rewriter->graph;
    const struct node *node = source_node(rewriter, id);
    for (int side = 0; side < 2 && node->primitive == PRIMITIVE_MULTIPLY; side++) {
        const struct node centered = graph->nodes[rewriter->map[node->operands[side]]];
        const node_id scale = rewriter->map[node->operands[!side]];
        const node_id squares = rewriter->squares[node->operands[side]];
        if (squares == NO_NODE || centered.primitive != PRIMITIVE_SUBTRACT ||
            !node_is_element(&centered) || !is_inverse_root_of(graph, scale, squares))
            continue;
        guard_scale(rewriter->numerics, scale, squares);
        node_id scaled = graph_binary(graph, PRIMITIVE_MULTIPLY, centered.operands[1], scale);
        node_id rest =
            graph_name(graph, graph_unary(graph, PRIMITIVE_NEGATE, scaled), "scaled_offset");
        return graph_apply(graph, PRIMITIVE_FMA, (node_id[]){centered.operands[0], scale, rest});
    }
    return NO_NODE;
}

// mean(v) + eps, without the division. Any other value stays as it is.
static node_id without_division(struct graph *graph, node_id id) {
    const struct node sum = graph->nodes[id];
    for (int side = 0; side < 2 && sum.primitive == PRIMITIVE_ADD; side++) {
        const struct node mean = graph->nodes[sum.operands[side]];
        if (mean.primitive != PRIMITIVE_DIVIDE ||
            !graph_is(graph, mean.operands[1], PRIMITIVE_WIDTH) ||
            graph->nodes[sum.operands[!side]].kind != TILEROW_SCALAR)
            continue;
        node_id rough = divide_roughly(graph, mean.operands[0], mean.operands[1]);
        return graph_binary(graph, PRIMITIVE_ADD, rough, sum.operands[!side]);
    }
    return id;
}

// A per-row rsqrt, which a row's last pass has to wait for, and which f32 elements need only
// roughly.
node_id rewrite_inverse_root(struct rewriter *rewriter, node_id id) {
    const struct node *node = source_node(rewriter, id);
    if (node->primitive != PRIMITIVE_RSQRT || node->kind != TILEROW_PER_ROW ||
        !has_single_elements(rewriter) || rewriter->is_careful[id])
        return NO_NODE;
    return graph_unary(rewriter->graph, PRIMITIVE_QUICK_RSQRT,
                       without_division(rewriter->graph, rewriter->map[node->operands[0]]));
}
