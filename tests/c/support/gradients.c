// Derives gradients through tilerow_op_gradient, and gives scalar results their shape.
#include "gradients.h"

static void free_op(void *op) {
    tilerow_op_free(op);
}

const tilerow_op *gradient_by(const tilerow_op *op, const char *const *names, size_t count) {
    tilerow_op *gradient = NULL;
    REQUIRE(tilerow_op_gradient(op, names, count, &gradient) == TILEROW_OK);
    defer(free_op, gradient);
    return gradient;
}

const tilerow_op *gradient_of(const tilerow_op *op) {
    return gradient_by(op, NULL, 0);
}

const tilerow_op_info *info_of(const tilerow_op *op) {
    const tilerow_op_info *info = NULL;
    REQUIRE(tilerow_op_describe(op, &info) == TILEROW_OK);
    return info;
}

op_call new_call_of_any_kinds(const tilerow_op *op, tilerow_tensor x) {
    op_call call = new_call(op, x);
    for (size_t i = 0; i < call.info->result_count; i++)
        if (call.info->results[i]->kind == TILEROW_SCALAR)
            call.outputs[i] = new_guarded(type_of(&x), 0, NULL, GUARD_AFTER);
    return call;
}
