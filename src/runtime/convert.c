// tilerow_convert, which is checked as if it were the op `def convert(source): return source`.
#include "cpu/isa.h"
#include "runtime/check.h"
#include "runtime/float_mode.h"

static const tilerow_parameter_info source_info = {.name = "source", .kind = TILEROW_FULL};
static const tilerow_result_info out_info = {.name = "out", .kind = TILEROW_FULL};
static const tilerow_parameter_info *const parameters[] = {&source_info};
static const tilerow_result_info *const results[] = {&out_info};
static const tilerow_op_info convert_info = {.name = "convert",
                                             .parameter_count = 1,
                                             .parameters = parameters,
                                             .result_count = 1,
                                             .results = results};

// An op refuses a single number and a row of no columns, which are both fine to copy.
static const tilerow_tensor *with_an_axis(const tilerow_tensor *tensor, tilerow_tensor *widened) {
    if (!tensor || tensor->rank != 0)
        return tensor;
    *widened = *tensor;
    widened->rank = 1;
    widened->shape[0] = 1;
    return widened;
}

static bool have_same_empty_shape(const tilerow_tensor *a, const tilerow_tensor *b) {
    bool is_empty = false;
    if (!a || !b || a->rank != b->rank || a->rank > TILEROW_MAX_RANK)
        return false;
    for (int axis = 0; axis < a->rank; axis++) {
        if (a->shape[axis] != b->shape[axis] || a->shape[axis] < 0)
            return false;
        is_empty |= a->shape[axis] == 0;
    }
    return is_empty;
}

tilerow_status tilerow_convert(const tilerow_tensor *source, const tilerow_tensor *out) {
    if (have_same_empty_shape(source, out))
        return TILEROW_OK;
    tilerow_tensor widened[2];
    if (source && out && source->rank == out->rank) {
        source = with_an_axis(source, &widened[0]);
        out = with_an_axis(out, &widened[1]);
    }
    struct layout layout;
    tilerow_status status =
        check_call(&(struct call){&convert_info, -1, &source, 1, &out, 1}, &layout);
    const float_mode callers_mode = float_mode_enter();
    for (int64_t row = 0; status == TILEROW_OK && row < layout.rows;) {
        struct row_run run = layout_run(&layout, row, layout.rows);
        struct panel from = layout_panel(&layout, 0, &run);
        struct panel to = layout_panel(&layout, 1, &run);
        isa_copy_function(isa_best())(&to, &from, run.count, layout.width);
        row += run.count;
    }
    float_mode_leave(callers_mode);
    return status;
}
