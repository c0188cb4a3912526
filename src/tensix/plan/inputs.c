// Which inputs a program reads, and when they stay in L1.
#include "tensix/plan/planner.h"

struct node_list inputs_of_kind(const struct planner *planner, tilerow_kind kind) {
    struct node_list inputs = {0};
    for (node_id id = 0; id < graph_parameter_count(planner->graph); id++)
        if (planner->graph->nodes[id].kind == kind && planner->program->passes_reading[id] > 0)
            node_list_add(planner->arena, &inputs, id);
    return inputs;
}

quantity stays_condition(const struct planner *planner, node_id input) {
    const tilerow_kind kind = planner->graph->nodes[input].kind;
    if (kind == TILEROW_PER_COLUMN)
        return program_variable(planner->program, VARIABLE_KEEPS_WEIGHTS);
    bool is_read_again = kind == TILEROW_FULL && planner->program->passes_reading[input] > 1;
    return is_read_again ? program_variable(planner->program, VARIABLE_RESIDENT) : NULL;
}

quantity reload_condition(const struct planner *planner, const struct stage *stage, node_id input) {
    bool was_read = planner->graph->nodes[input].kind == TILEROW_PER_COLUMN;
    for (const struct stage *earlier = planner->stages; earlier < stage; earlier++)
        was_read |= node_list_has(&earlier->inputs, input);
    return was_read ? quantity_of(planner->arena, QUANTITY_NOT, stays_condition(planner, input),
                                  NULL, NULL)
                    : NULL;
}
