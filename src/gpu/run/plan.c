#include "gpu/run/plan.h"

#include "base/formats.h"
#include "gpu/kernel/workspace.h"

_Static_assert(GPU_ROW_AXES == TILEROW_MAX_RANK - 1, "one axis runs along the rows");
_Static_assert((int)GPU_BOOL == FORMAT_BOOL && GPU_BOOL + 1 == FORMAT_END,
               "kernels know each format");

static enum precision choose_precision(const struct layout *layout) {
    if (format_computes_in_f64(layout->views[0].format))
        return PRECISION_DOUBLE;
    for (int i = layout->input_count; i < layout->count; i++)
        if (layout->views[i].kind == TILEROW_FULL && layout->views[i].format == FORMAT_F64)
            return PRECISION_WIDENED;
    return PRECISION_SINGLE;
}

// A number in the host's memory is read now, and travels with the launch.
static void describe_tensor(const struct layout *layout, const struct view *view,
                            struct gpu_tensor *tensor) {
    tensor->address = (uintptr_t)view->data;
    tensor->format = view->format;
    tensor->column_step = view->column_step;
    for (int axis = 0; axis < GPU_ROW_AXES; axis++)
        tensor->steps[axis] = axis < layout->rank ? view->steps[axis] : 0;
    if (!view->is_on_device) {
        const double number = format_load(view->format, view->data);
        memcpy(&tensor->address, &number, sizeof number);
        tensor->format = GPU_NUMBER;
    }
}

static bool has_whole_chunks(const struct layout *layout, const struct view *view, int lanes) {
    const int64_t size = format_size(view->format);
    const int64_t alignment = lanes * size < GPU_CHUNK_BYTES ? lanes * size : GPU_CHUNK_BYTES;
    uint64_t offsets = (uintptr_t)view->data;
    for (int axis = 0; axis < layout->rank; axis++)
        offsets |= (uint64_t)view->steps[axis];
    return view->column_step == size && (offsets & (uint64_t)(alignment - 1)) == 0;
}

static bool is_uniform(const struct layout *layout, int index) {
    const struct view *view = &layout->views[index];
    return index > 0 && index < layout->input_count && kind_has_columns(view->kind) &&
           view->column_step == 0;
}

// The join writes the column sums, so their types and steps are nothing to the op's own kernel.
static bool is_sum(const struct layout *layout, int index) {
    return index >= layout->input_count && layout->views[index].kind == TILEROW_PER_COLUMN;
}

static bool is_dense(const struct layout *layout, int lanes) {
    for (int i = 0; i < layout->count; i++)
        if (kind_has_columns(layout->views[i].kind) && !is_uniform(layout, i) &&
            !is_sum(layout, i) && !has_whole_chunks(layout, &layout->views[i], lanes))
            return false;
    return layout->width % lanes == 0;
}

static void describe_call(const struct layout *layout, struct gpu_call *call) {
    call->first_row = 0;
    call->rows = layout->rows;
    call->width = layout->width;
    call->rank = layout->rank;
    for (int axis = 0; axis < GPU_ROW_AXES; axis++)
        call->shape[axis] = axis < layout->rank ? layout->shape[axis] : 1;
    for (int i = 0; i < layout->count; i++) {
        if (is_sum(layout, i))
            call->tensors[i] = (struct gpu_tensor){0};
        else
            describe_tensor(layout, &layout->views[i], &call->tensors[i]);
    }
}

static void choose_variant(const struct graph *graph, const struct layout *layout,
                           struct gpu_plan *plan) {
    const int format = layout->views[0].format;
    const enum precision precision = choose_precision(layout);
    struct gpu_variant *variant = &plan->variant;
    *variant = (struct gpu_variant){.first_format = (uint8_t)format,
                                    .arithmetic.precision = (uint8_t)precision,
                                    .is_dense = precision != PRECISION_WIDENED &&
                                                is_dense(layout, gpu_lanes(format))};
    for (int i = 0; precision != PRECISION_DOUBLE && i < layout->input_count; i++)
        variant->arithmetic.is_whole[i] = layout->views[i].is_whole;
    variant->has_outer_axes = !variant->is_dense || layout->rank > 1;
    if (!variant->is_dense)
        return;
    for (int i = 0; i < layout->count; i++) {
        variant->formats[i] = (uint8_t)plan->call.tensors[i].format;
        variant->is_uniform[i] = is_uniform(layout, i);
    }
    if (plan->geometry.chunks * gpu_held_registers(graph, variant) <= GPU_MOST_REGISTERS)
        variant->held_chunks = (uint8_t)plan->geometry.chunks;
}

static void plan_workspace(const struct layout *layout, struct gpu_plan *plan) {
    const int real_bytes = gpu_real_bytes(&plan->variant);
    const int column_bytes = GPU_TOTAL_BYTES + (plan->variant.held_chunks ? 0 : real_bytes);
    const int64_t part = column_bytes * GPU_PART_COLUMNS(layout->width);
    plan->teams = gpu_team_count(layout->rows, layout->width, gpu_lanes(layout->views[0].format),
                                 real_bytes, plan->sums, plan->geometry);
    plan->workspace_bytes = (size_t)(plan->teams * plan->sums * part);
    plan->call.tensors[layout->count] =
        (struct gpu_tensor){0, GPU_F64, GPU_TOTAL_BYTES, {plan->sums * part, part}};
}

void plan_gpu_call(const struct graph *graph, const struct layout *layout, struct gpu_plan *plan) {
    const int format = layout->views[0].format;
    plan->sums = graph_summed_count(graph);
    plan->teams = 0;
    plan->workspace_bytes = 0;
    plan->geometry =
        gpu_geometry_for(layout->width, gpu_lanes(format), gpu_usual_chunks(graph, format),
                         gpu_most_chunks(graph, format));
    describe_call(layout, &plan->call);
    choose_variant(graph, layout, plan);
    if (plan->sums > 0)
        plan_workspace(layout, plan);
}

void plan_gpu_join(const struct layout *layout, struct gpu_plan *plan) {
    struct gpu_call *call = &plan->call;
    call->rows = plan->teams;
    call->tensors[plan->sums] = call->tensors[layout->count];
    struct gpu_tensor *next = call->tensors;
    for (int i = 0; i < layout->count; i++)
        if (is_sum(layout, i))
            describe_tensor(layout, &layout->views[i], next++);
}
