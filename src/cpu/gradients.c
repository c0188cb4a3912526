#include "cpu/gradients.h"

#include "base/text.h"
#include "derive/derive.h"
#include "graph/totals.h"
#include "lang/library.h"
#include "lang/lower.h"

const struct graph *built_gradient_graph(struct arena *arena, const struct built_gradient *built) {
    const struct graph *op = lower_builtin(arena, built->builtin);
    struct gradient_request request = {0};
    bool has_weights = false;
    for (int i = 0, next = 0; i < graph_parameter_count(op); i++) {
        request.kinds[i] = op->nodes[i].kind;
        request.is_wanted[i] = built->result_of[i] == next;
        next += request.is_wanted[i];
        has_weights |= request.is_wanted[i] && request.kinds[i] == TILEROW_PER_COLUMN;
    }
    struct graph *gradient = derive_gradient(arena, op, &request);
    tilerow_op_info *info = ARENA_NEW(arena, tilerow_op_info, 1);
    *info = *gradient->info;
    if (has_weights)
        info->name = arena_print(arena, "%s_with_weights", info->name);
    gradient->info = info;
    const struct totals totals = graph_split_totals(arena, gradient);
    if (totals.finish)
        arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s needs more than one kernel, and cannot be built ahead of time", info->name);
    return totals.rows;
}
