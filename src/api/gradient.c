// The public way to an op's gradient.
#include "api/op.h"
#include "base/name_table.h"
#include "base/text.h"

struct naming {
    const tilerow_op_info *info;
    const char *const *names;
    size_t count;
    struct gradient_request *request;
};

static void want_named(struct arena *arena, void *argument) {
    const struct naming *naming = argument;
    const tilerow_op_info *info = naming->info;
    struct name_table positions = {.arena = arena};
    for (size_t i = 0; i < info->parameter_count; i++)
        name_table_set(&positions, info->parameters[i]->name, (int)i);
    for (size_t i = 0; i < naming->count; i++) {
        const char *name = naming->names[i];
        if (!name)
            arena_fail(arena, TILEROW_ERROR_TYPE, "%s: wrt[%zu] is NULL", info->name, i);
        const int position = name_table_find(&positions, name);
        if (position == NAME_NOT_FOUND) {
            const char *suggestion = name_table_suggest(&positions, name);
            arena_fail(arena, TILEROW_ERROR_VALUE, "%s: has no parameter '%.200s'%s", info->name,
                       name,
                       *suggestion ? suggestion
                                   : arena_print(arena, "; it is called as %s", info->signature));
        }
        if (naming->request->is_wanted[position])
            arena_fail(arena, TILEROW_ERROR_VALUE, "%s: the gradient by '%s' is asked for twice",
                       info->name, name);
        naming->request->is_wanted[position] = true;
    }
}

tilerow_status tilerow_op_gradient(const tilerow_op *op, const char *const *wrt, size_t wrt_count,
                                   tilerow_op **gradient) {
    if (!op || !gradient)
        return fail(TILEROW_ERROR_TYPE, "tilerow_op_gradient: %s is NULL", op ? "gradient" : "op");
    const tilerow_op_info *info = op->graph->info;
    if (wrt_count > 0 && !wrt)
        return fail(TILEROW_ERROR_TYPE, "%s: wrt is NULL, but its count is %zu", info->name,
                    wrt_count);
    struct gradient_request request = {0};
    for (size_t i = 0; i < info->parameter_count; i++) {
        request.kinds[i] = info->parameters[i]->kind;
        request.is_wanted[i] = wrt_count == 0 && request.kinds[i] != TILEROW_SCALAR;
    }
    struct arena arena = {0};
    const tilerow_status status =
        arena_run(&arena, want_named, &(struct naming){info, wrt, wrt_count, &request});
    arena_free(&arena);
    return status == TILEROW_OK ? op_derive(op, &request, gradient) : status;
}
