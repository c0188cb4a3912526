#include "tensix/plan/fpu.h"

// In ERROR_UNIT. The FPU cuts a tile's elements to 11 bits, or to 10 as a product's first factor. A
// per-row value was rounded to 11. An addition aligns its operands to 11, and a product lacks the
// pass that pairs both factors' low bits.
enum {
    CUT_ERROR = 2,
    FACTOR_CUT_ERROR = 4,
    ROUNDED_ERROR = 1,
    ADDING_ERROR = 1,
    PRODUCT_ERROR = 2
};

static enum broadcast broadcast_of(const struct planner *planner, node_id id) {
    if (is_tiles(planner, id))
        return BROADCAST_NONE;
    return is_weight(planner, id) ? BROADCAST_ROW : BROADCAST_COL;
}

struct fpu_term fpu_term_of(const struct planner *planner, node_id id) {
    const struct node *node = node_at(planner, id);
    const node_id *operands = node->operands;
    const enum fpu_operation operation = node->primitive == PRIMITIVE_MULTIPLY ? FPU_MUL
                                         : node->primitive == PRIMITIVE_ADD    ? FPU_ADD
                                                                               : FPU_SUB;
    // The second operand may be broadcast, and keeps one bit more.
    const bool swaps = operation != FPU_SUB && is_tiles(planner, operands[1]) &&
                       (!is_tiles(planner, operands[0]) || (is_cut_by_l1(planner, operands[0]) &&
                                                            !is_cut_by_l1(planner, operands[1])));
    return (struct fpu_term){{operation, broadcast_of(planner, operands[!swaps]), false},
                             operands[swaps],
                             operands[!swaps]};
}

bool fpu_can_compute(const struct planner *planner, node_id id) {
    const struct node *node = node_at(planner, id);
    if (node->primitive != PRIMITIVE_ADD && node->primitive != PRIMITIVE_SUBTRACT &&
        node->primitive != PRIMITIVE_MULTIPLY)
        return false;
    // Two bf16 numbers that are close enough to cancel are aligned with no loss.
    const bool are_whole =
        !is_cut_by_l1(planner, node->operands[0]) && !is_cut_by_l1(planner, node->operands[1]);
    return planner->program->format == TILE_BF16 && is_tiles(planner, fpu_term_of(planner, id).a) &&
           (are_whole || !planner->values[id].may_cancel);
}

struct fpu_terms fpu_terms_of(const struct planner *planner, node_id id) {
    const struct node *node = node_at(planner, id);
    const node_id a = node->operands[0];
    const node_id b = node->operands[1];
    if (node_is_reduction(node) && planner->values[a].is_fused)
        return (struct fpu_terms){{fpu_term_of(planner, a)}, 1};
    if (node_is_reduction(node))
        return (struct fpu_terms){{{{FPU_ADD, BROADCAST_NONE, true}, NO_NODE, a}}, 1};
    if (!planner->values[a].is_fused && !planner->values[b].is_fused)
        return (struct fpu_terms){{fpu_term_of(planner, id)}, 1};

    const node_id product = planner->values[a].is_fused ? a : b;
    const node_id other = product == a ? b : a;
    const struct fpu_form load = {fpu_term_of(planner, id).form.operation,
                                  broadcast_of(planner, other), false};
    return (struct fpu_terms){{planner->values[other].is_fused
                                   ? fpu_term_of(planner, other)
                                   : (struct fpu_term){load, NO_NODE, other},
                               fpu_term_of(planner, product)},
                              2};
}

static double error_of_operand(const struct planner *planner, node_id id, bool is_first_factor) {
    if (!is_cut_by_l1(planner, id))
        return 0;
    if (!is_tiles(planner, id))
        return ROUNDED_ERROR;
    return is_first_factor ? FACTOR_CUT_ERROR : CUT_ERROR;
}

double fpu_error_of(const struct planner *planner, node_id id) {
    const struct node *node = node_at(planner, id);
    if (node_is_reduction(node))
        return ADDING_ERROR + error_of_operand(planner, node->operands[0], false);
    const struct fpu_term term = fpu_term_of(planner, id);
    const bool multiplies = term.form.operation == FPU_MUL;
    return (multiplies ? PRODUCT_ERROR : ADDING_ERROR) +
           error_of_operand(planner, term.a, multiplies) + error_of_operand(planner, term.b, false);
}
