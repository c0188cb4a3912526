// Values as one function of the SFPU, the vector unit, which takes its operands from DEST's slots.
#ifndef TILEROW_TENSIX_PLAN_CHAIN_H
#define TILEROW_TENSIX_PLAN_CHAIN_H

#include "tensix/plan/planner.h"

// Which of a node's buffers a tile comes from.
enum leaf_source { FROM_HOME, FROM_LOW, FROM_TOTAL, FROM_INPUT };

// A tile that has to be in DEST before the function runs.
struct leaf {
    node_id id;
    enum leaf_source source;
    int slot;
};

// Its results are in the first slots, in the order of the section's roots. A split element has its
// low part in slot 1, and a running total is in part 0 of slot 0.
struct chain {
    struct lane_function *function;
    struct leaf *leaves;
    int leaf_count;
    int slots;
    int registers;
};

// `first_column` is that of the tile in its row. It may be NULL if the chain is only to be
// measured.
struct chain make_chain(const struct planner *planner, const struct section *section,
                        quantity first_column);

// The SFPU's way to compute a node from its operands.
enum lane_operation lane_operation_of(const struct planner *planner, node_id id);

// The steps around a running total, in slot 0.
enum total_step {
    TOTAL_START,
    TOTAL_ADD_LAST_TILE, // the FPU's terms of a tile that has padding, which are in slot 1
    TOTAL_CARRY,         // the total of the earlier rounds, which is in slot 1
    TOTAL_FINISH,        // makes it ready to be packed; NULL if it is so already
    // For a row that is split over cores:
    TOTAL_FINISH_PART, // makes it one number for each row, to be sent
    TOTAL_START_JOIN,
    TOTAL_JOIN, // a tile of the parts' numbers, which is in slot 1
    TOTAL_FINISH_JOIN
};

// `first_column` is that of the tile in slot 1, for the steps that mask it.
struct lane_function *make_total_step(const struct planner *planner, node_id reduction,
                                      enum total_step step, quantity first_column);

#endif
