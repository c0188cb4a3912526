// A value as calls of the FPU, the matrix unit, which takes both operands of each from buffers.
#ifndef TILEROW_TENSIX_PLAN_FPU_H
#define TILEROW_TENSIX_PLAN_FPU_H

#include "tensix/plan/planner.h"

struct fpu_term {
    struct fpu_form form;
    node_id a; // whole tiles; NO_NODE stands for zeros
    node_id b; // which may be broadcast
};

// They go to one DEST slot, in this order. Only a product adds to what the slot has.
struct fpu_terms {
    struct fpu_term items[2];
    int count;
};

// Whether one call can compute the node from its operands.
bool fpu_can_compute(const struct planner *planner, node_id id);

// That call.
struct fpu_term fpu_term_of(const struct planner *planner, node_id id);

// The calls for a node that is on the FPU, with the products that are fused into it. For a sum,
// they are those for one tile of its terms.
struct fpu_terms fpu_terms_of(const struct planner *planner, node_id id);

// What the FPU may lose in this node, with what it cuts from the operands, in ERROR_UNIT.
double fpu_error_of(const struct planner *planner, node_id id);

#endif
