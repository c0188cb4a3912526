// tilerow_convert, which is checked as if it were the op `def convert(source): return source`.
#include "call/check.h"
#include "cpu/run/isa.h"
#include "host/float_mode.h"

#include <string.h>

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
static const tilerow_tensor *with_columns(const tilerow_tensor *tensor, tilerow_tensor *reshaped) {
    if (tensor->rank > 0 && tensor->shape[tensor->rank - 1] != 0)
        return tensor;
    *reshaped = *tensor;
    reshaped->rank = 2;
    reshaped->shape[0] = tensor->rank == 0;
    reshaped->shape[1] = 1;
    return reshaped;
}

static bool have_same_shape(const tilerow_tensor *a, const tilerow_tensor *b) {
    return a && b && a->rank == b->rank && a->rank >= 0 && a->rank <= TILEROW_MAX_RANK &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

tilerow_status tilerow_convert(const tilerow_context *context, const tilerow_tensor *source,
                               const tilerow_tensor *out) {
    tilerow_tensor reshaped[2];
    if (have_same_shape(source, out)) {
        source = with_columns(source, &reshaped[0]);
        out = with_columns(out, &reshaped[1]);
    }
    tilerow_isa isa = TILEROW_ISA_AUTO;
    struct layout layout;
    tilerow_status status = tilerow_context_get_isa(context, &isa);
    if (status == TILEROW_OK)
        status = check_call(&(struct call){&convert_info, -1, &source, 1, &out, 1, false, NULL},
                            &layout);
    const float_mode callers_mode = float_mode_enter();
    for (int64_t row = 0; status == TILEROW_OK && row < layout.rows;) {
        struct row_run run = layout_run(&layout, row, layout.rows);
        struct panel from = layout_panel(&layout, 0, &run);
        struct panel to = layout_panel(&layout, 1, &run);
        isa_copy_function(isa)(&to, &from, run.count, layout.width);
        row += run.count;
    }
    float_mode_leave(callers_mode);
    return status;
}
