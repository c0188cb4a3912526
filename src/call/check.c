#include "call/check.h"

#include "base/error.h"
#include "base/formats.h"
#include "call/overlap.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Sizes and spans stay below this, so that sums of a few of them cannot overflow.
#define LARGEST_SPAN (INT64_C(1) << 60)

// Tensors are numbered as in the layout: the inputs, then the outputs.
struct checker {
    const struct call *call;
    struct layout *layout;
    const tilerow_tensor *first;
    const int *given_axes; // NULL for all
    size_t axis_count;
    axis_set axes;
    // The axis whose steps are the views' column steps; or -1, which leaves them among the others.
    int axis;
    struct columns *columns;                    // NULL for a call along its own one axis
    const tilerow_tensor *tensors[MAX_TENSORS]; // NULL for a default
    struct extent extents[MAX_TENSORS];
};

// Short strings for messages, returned by value so that they need no owner.
struct label {
    char text[MAX_NAME_LENGTH + 32];
};

static struct label name_of(const struct checker *checker, int tensor) {
    const tilerow_op_info *info = checker->call->info;
    int output = tensor - checker->layout->input_count;
    struct label label = {"out"};
    if (output < 0)
        snprintf(label.text, sizeof label.text, "%s", info->parameters[tensor]->name);
    else if (info->result_count > 1)
        snprintf(label.text, sizeof label.text, "out[%d] (%s)", output,
                 info->results[output]->name);
    return label;
}

static struct label shape_of(int rank, const int64_t *shape) {
    struct label label = {"["};
    size_t length = 1;
    for (int axis = 0; axis < rank; axis++)
        length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRId64,
                                   axis ? ", " : "", shape[axis]);
    label.text[length] = ']';
    return label;
}

// The message starts with the op's name and the tensor's.
PRINTF_LIKE(3)
__attribute__((cold)) static void explain(const struct checker *checker, int tensor,
                                          const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_with_list(TILEROW_ERROR_VALUE, format, arguments);
    va_end(arguments);
    fail(TILEROW_ERROR_VALUE, "%s: %s %s", checker->call->info->name, name_of(checker, tensor).text,
         tilerow_last_error());
}

// A macro, so that compilers and analyzers see that the status is no success.
#define REFUSE(checker, tensor, status, ...) (explain(checker, tensor, __VA_ARGS__), (status))

// Returns false if the tensor is too large to exist.
static bool find_extent(const tilerow_tensor *tensor, struct extent *extent) {
    const int64_t size = format_size(tensor->dtype);
    int64_t elements = 1;
    int64_t below = 0;
    int64_t above = 0;
    *extent = (struct extent){0, 0};
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 0)
            return true;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(elements, tensor->shape[axis], &elements) ||
            elements >= LARGEST_SPAN / 8 ||
            __builtin_mul_overflow(tensor->strides[axis], (tensor->shape[axis] - 1) * size,
                                   &reach) ||
            reach <= -LARGEST_SPAN || reach >= LARGEST_SPAN)
            return false;
        *(reach < 0 ? &below : &above) += reach;
    }
    if (above >= LARGEST_SPAN + below)
        return false;
    extent->low = (uintptr_t)tensor->data + (uintptr_t)below;
    extent->high = (uintptr_t)tensor->data + (uintptr_t)(above + size);
    return !tensor->data || extent->low < extent->high;
}

static struct label device_of(const tilerow_tensor *tensor) {
    struct label label = {"the CPU"};
    if (tensor->device.kind == TILEROW_DEVICE_CUDA)
        snprintf(label.text, sizeof label.text, "cuda:%d", tensor->device.index);
    return label;
}

// All tensors are on the first one's device, but a single number may stay on the CPU.
__attribute__((cold, noinline)) static tilerow_status check_device(const struct checker *checker,
                                                                   int index) {
    const tilerow_tensor *tensor = checker->tensors[index];
    const tilerow_tensor *first = checker->tensors[0];
    const tilerow_device device = tensor->device;
    if (device.kind == TILEROW_DEVICE_CPU && tensor->rank == 0)
        return TILEROW_OK;
    if (device.kind != TILEROW_DEVICE_CPU && device.kind != TILEROW_DEVICE_CUDA)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has device kind %d, which is unknown",
                      device.kind);
    if (!checker->call->may_be_on_device)
        return REFUSE(checker, index, TILEROW_ERROR_UNSUPPORTED,
                      "is on %s, but this call takes only tensors on the CPU",
                      device_of(tensor).text);
    if (device.kind == TILEROW_DEVICE_CUDA && device.index < 0)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has device index %d, which is negative",
                      device.index);
    if (device.kind != first->device.kind || device.index != first->device.index)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE, "is on %s, but %s is on %s",
                      device_of(tensor).text, name_of(checker, 0).text, device_of(first).text);
    checker->layout->views[index].is_on_device = true;
    return TILEROW_OK;
}

static tilerow_status check_tensor(struct checker *checker, int index) {
    const tilerow_tensor *tensor = checker->tensors[index];
    if (tensor->dtype < TILEROW_F32 || tensor->dtype >= FORMAT_END)
        return REFUSE(checker, index, TILEROW_ERROR_TYPE, "has dtype %d, which is no tilerow_dtype",
                      tensor->dtype);
    if (tensor->rank < (index == 0) || tensor->rank > TILEROW_MAX_RANK)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE,
                      "has rank %d, but its rank must be from %d to %d", tensor->rank, index == 0,
                      TILEROW_MAX_RANK);
    if ((tensor->device.kind | checker->tensors[0]->device.kind) != TILEROW_DEVICE_CPU) {
        tilerow_status status = check_device(checker, index);
        if (status != TILEROW_OK)
            return status;
    }
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] < 0)
            return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has shape %s, with a negative size",
                          shape_of(tensor->rank, tensor->shape).text);
    if (!find_extent(tensor, &checker->extents[index]))
        return REFUSE(checker, index, TILEROW_ERROR_VALUE,
                      "has shape %s and strides %s, which are too large for any memory",
                      shape_of(tensor->rank, tensor->shape).text,
                      shape_of(tensor->rank, tensor->strides).text);
    if (!tensor->data && checker->extents[index].low != checker->extents[index].high)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has elements, but its data is NULL");
    return TILEROW_OK;
}

static tilerow_status check_axes(struct checker *checker) {
    const int rank = checker->first->rank;
    checker->axis = -1;
    checker->axes = checker->given_axes ? 0 : (1U << rank) - 1;
    if (!checker->given_axes) {
        checker->axis_count = (size_t)rank;
        return TILEROW_OK;
    }
    if (checker->axis_count == 0)
        return fail(TILEROW_ERROR_VALUE, "%s: the list of axes is empty, but rows need an axis",
                    checker->call->info->name);
    for (size_t i = 0; i < checker->axis_count; i++) {
        const int given = checker->given_axes[i];
        if (given < -rank || given >= rank)
            return REFUSE(checker, 0, TILEROW_ERROR_VALUE,
                          "has rank %d, so axis %d is out of range", rank, given);
        const int axis = given < 0 ? given + rank : given;
        if (has_axis(checker->axes, axis))
            return fail(TILEROW_ERROR_VALUE, "%s: axis %d is given twice",
                        checker->call->info->name, axis);
        checker->axes |= 1U << axis;
        checker->axis = checker->columns ? -1 : axis;
    }
    return TILEROW_OK;
}

static tilerow_status check_rows(struct checker *checker) {
    const tilerow_tensor *first = checker->first;
    struct layout *layout = checker->layout;
    const tilerow_status status = check_axes(checker);
    if (status != TILEROW_OK)
        return status;
    layout->device = first->device;
    layout->rank = first->rank;
    layout->rows = checker->extents[0].low != checker->extents[0].high;
    layout->width = 1;
    // A tensor with no rows has passed for small whatever its other sizes.
    bool overflows = false;
    for (int i = 0; i < first->rank; i++) {
        const bool is_along_row = has_axis(checker->axes, i);
        layout->shape[i] = is_along_row ? 1 : first->shape[i];
        layout->rows *= layout->shape[i];
        if (is_along_row)
            overflows |= __builtin_mul_overflow(layout->width, first->shape[i], &layout->width);
    }
    if (overflows)
        return REFUSE(checker, 0, TILEROW_ERROR_VALUE,
                      "has shape %s, whose rows are too large for any memory",
                      shape_of(first->rank, first->shape).text);
    if (layout->width == 0)
        return REFUSE(checker, 0, TILEROW_ERROR_VALUE,
                      "has shape %s, so its rows have no columns; a row needs at least one element",
                      shape_of(first->rank, first->shape).text);
    return TILEROW_OK;
}

// The first argument's shape along its rows.
static struct label shape_of_row(const struct checker *checker) {
    int64_t shape[TILEROW_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; axis < checker->first->rank; axis++)
        if (has_axis(checker->axes, axis))
            shape[rank++] = checker->first->shape[axis];
    return shape_of(rank, shape);
}

static tilerow_status refuse_shape(const struct checker *checker, int index,
                                   const int64_t *wanted) {
    const tilerow_tensor *tensor = checker->tensors[index];
    const struct layout *layout = checker->layout;
    tilerow_kind kind = layout->views[index].kind;
    struct label shape = shape_of(tensor->rank, tensor->shape);
    if (kind == TILEROW_SCALAR)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has shape %s, but must be one number%s",
                      shape.text, index < layout->input_count ? "" : ", of shape []");
    if (kind == TILEROW_PER_COLUMN && tensor->rank == 1 && checker->axis_count == 1)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE,
                      "has %" PRId64 " elements, but the rows of %s have %" PRId64,
                      tensor->shape[0], name_of(checker, 0).text, layout->width);
    if (kind == TILEROW_PER_COLUMN)
        return REFUSE(checker, index, TILEROW_ERROR_VALUE,
                      "has shape %s, but must have one value for each column of %s: shape %s",
                      shape.text, name_of(checker, 0).text, shape_of_row(checker).text);
    return REFUSE(checker, index, TILEROW_ERROR_VALUE, "has shape %s, but must %s %s, %s %s",
                  shape.text, index < layout->input_count ? "broadcast to" : "have shape",
                  shape_of(layout->rank, wanted).text,
                  kind == TILEROW_FULL ? "the shape of" : "one value for each row of",
                  name_of(checker, 0).text);
}

// Lines a tensor's axes up with those of `wanted`, from the last, and finds its steps. With
// `lacks_row_axes`, it has none for the axes that rows run along. Returns whether it fits.
static inline bool line_up(const struct checker *checker, int index, const int64_t *wanted,
                           bool lacks_row_axes) {
    const tilerow_tensor *tensor = checker->tensors[index];
    const struct layout *layout = checker->layout;
    struct view *view = &checker->layout->views[index];
    const bool is_output = index >= layout->input_count;
    const bool has_rows = view->kind & TILEROW_PER_ROW;
    const bool has_row_axes = view->kind != TILEROW_SCALAR && !lacks_row_axes;
    const axis_set axes = (has_rows ? ~checker->axes : 0) | (has_row_axes ? checker->axes : 0);
    const int count = (int)checker->axis_count;
    const int rank = (has_rows ? layout->rank - count : 0) + (has_row_axes ? count : 0);
    if (is_output && tensor->rank != rank)
        return false;
    int axis = layout->rank;
    for (int own = tensor->rank - 1; own >= 0; own--) {
        do
            axis--;
        while (axis >= 0 && !has_axis(axes, axis));
        // An input may have more axes than its kind, if they all have size 1.
        const int64_t size = axis >= 0 ? wanted[axis] : 1;
        if (tensor->shape[own] != size && (is_output || tensor->shape[own] != 1))
            return false;
        if (tensor->shape[own] > 1 && (layout->rows > 0 || !has_rows))
            *(axis == checker->axis ? &view->column_step : &view->steps[axis]) =
                tensor->strides[own] * format_size(tensor->dtype);
    }
    return true;
}

// A number is f64 whatever it was meant as, so it goes by its value. One that stands for elements
// is read as f32.
static bool is_whole_number(const struct view *view) {
    if (!view->is_number || view->is_on_device || view->format != FORMAT_F64)
        return false;
    const double number = format_load(FORMAT_F64, view->data);
    return number == rint(number) && (view->kind == TILEROW_PER_ROW || fabs(number) <= 0x1p24);
}

static bool holds_long_wholes(const struct view *view) {
    return format_is_long(view->format) || (view->kind == TILEROW_PER_ROW && is_whole_number(view));
}

// Bytes and small numbers lose nothing in f32, so they need to count as whole only beside an int32
// or an int64, whose sum with them has to be exact.
static void mark_short_wholes(const bool *counts, struct layout *layout) {
    bool has_long = false;
    for (int i = 1; i < layout->input_count; i++)
        has_long |= layout->views[i].is_whole && format_is_long(layout->views[i].format);
    for (int i = 1; has_long && i < layout->input_count; i++) {
        struct view *view = &layout->views[i];
        view->is_whole = counts[i] && (format_is_whole(view->format) || is_whole_number(view));
    }
}

// A per-row input may leave out the row's axes, but only where it does not fit as it is.
static tilerow_status bind_view(const struct checker *checker, int index) {
    const tilerow_tensor *tensor = checker->tensors[index];
    const struct layout *layout = checker->layout;
    struct view *view = &checker->layout->views[index];
    const bool is_input = index < layout->input_count;
    const int64_t *wanted = view->kind == TILEROW_PER_ROW ? layout->shape : checker->first->shape;
    view->data = tensor->data;
    view->format = tensor->dtype;
    view->is_number = tensor->rank == 0;
    view->is_whole = is_input && checker->call->counts && checker->call->counts[index] &&
                     holds_long_wholes(view);
    if (line_up(checker, index, wanted, false))
        return TILEROW_OK;
    memset(view->steps, 0, sizeof view->steps);
    if (is_input && view->kind == TILEROW_PER_ROW && line_up(checker, index, wanted, true))
        return TILEROW_OK;
    return refuse_shape(checker, index, wanted);
}

// Up to this, the format has every whole number.
static double last_whole_of(int format) {
    const struct format_limits limits = format_limits(format);
    return format_is_whole(format) ? limits.largest : ldexp(2, limits.mantissa_bits);
}

static tilerow_status check_index(const struct checker *checker, int index) {
    const struct view *view = &checker->layout->views[index];
    const int64_t last = checker->layout->width - 1;
    const bool cast_loses = view->cast && last_whole_of(view->cast) < (double)last;
    const int format = cast_loses ? view->cast : view->format;
    if (last_whole_of(format) >= (double)last)
        return TILEROW_OK;
    return REFUSE(checker, index, TILEROW_ERROR_TYPE,
                  "is an index of up to %" PRId64
                  ", but its dtype, %s, has every whole number only up to %.0f; %s",
                  last, tilerow_dtype_name((tilerow_dtype)format), last_whole_of(format),
                  cast_loses ? "cast it with int64() in the formula"
                             : "give it a wider dtype, such as int64");
}

static tilerow_status check_operand(struct checker *checker, int index) {
    const struct call *call = checker->call;
    const int output = index - checker->layout->input_count;
    const tilerow_parameter_info *parameter = output < 0 ? call->info->parameters[index] : NULL;
    struct view *view = &checker->layout->views[index];
    *view = (struct view){.kind = parameter ? parameter->kind : call->info->results[output]->kind};
    if (!parameter)
        checker->tensors[index] = call->outputs[output];
    else
        checker->tensors[index] =
            (size_t)index < call->argument_count ? call->arguments[index] : NULL;

    if (!checker->tensors[index]) {
        if (!parameter || !parameter->has_default)
            return REFUSE(checker, index, TILEROW_ERROR_TYPE, "is missing");
        view->data = (char *)(uintptr_t)&parameter->default_value;
        view->format = FORMAT_F64;
        view->is_number = true;
        return TILEROW_OK;
    }
    tilerow_status status = check_tensor(checker, index);
    if (status == TILEROW_OK && index == 0) {
        checker->first = checker->tensors[0];
        status = check_rows(checker);
    }
    if (status == TILEROW_OK)
        status = bind_view(checker, index);
    if (status != TILEROW_OK || parameter)
        return status;
    view->cast = (uint8_t)call->info->results[output]->cast;
    return call->info->results[output]->is_index ? check_index(checker, index) : TILEROW_OK;
}

// Totals are made after the last row, and may read an input that a row's result has replaced.
static bool may_replace(const struct layout *layout, const struct view *a, const struct view *b) {
    return a->data == b->data && a->format == b->format && a->column_step == b->column_step &&
           memcmp(a->steps, b->steps, (size_t)layout->rank * sizeof *a->steps) == 0 &&
           (a->kind == b->kind || !layout_has_totals(layout));
}

static bool has_elements(const struct checker *checker, int index) {
    return checker->tensors[index] && checker->extents[index].low != checker->extents[index].high;
}

static tilerow_status check_overlaps(const struct checker *checker, int output) {
    const struct layout *layout = checker->layout;
    const tilerow_tensor *tensor = checker->tensors[output];
    if (tensor_overlaps_itself(tensor))
        return REFUSE(checker, output, TILEROW_ERROR_VALUE,
                      "has strides %s, so its elements overlap each other",
                      shape_of(tensor->rank, tensor->strides).text);
    for (int other = 0; other < output; other++) {
        const bool is_input = other < layout->input_count;
        if (!has_elements(checker, other) ||
            (is_input && may_replace(layout, &layout->views[output], &layout->views[other])))
            continue;
        if (tensors_overlap(tensor, checker->extents[output], checker->tensors[other],
                            checker->extents[other]))
            return REFUSE(checker, output, TILEROW_ERROR_VALUE, "overlaps %s; %s",
                          name_of(checker, other).text,
                          is_input
                              ? "an output may be exactly an input, or else must lie apart from it"
                              : "outputs must lie apart");
    }
    return TILEROW_OK;
}

static tilerow_status check_counts(const struct call *call) {
    const tilerow_op_info *info = call->info;
    if (call->argument_count > info->parameter_count)
        return fail(TILEROW_ERROR_TYPE, "%s: takes at most %zu argument%s, but was given %zu",
                    info->name, info->parameter_count, info->parameter_count == 1 ? "" : "s",
                    call->argument_count);
    if (call->output_count != info->result_count)
        return fail(TILEROW_ERROR_TYPE, "%s: needs %zu output%s, but was given %zu", info->name,
                    info->result_count, info->result_count == 1 ? "" : "s", call->output_count);
    if ((call->argument_count > 0 && !call->arguments) || !call->outputs)
        return fail(TILEROW_ERROR_TYPE, "%s: the array of %s is NULL", info->name,
                    call->outputs ? "arguments" : "outputs");
    return TILEROW_OK;
}

static tilerow_status check_columns(const struct checker *checker) {
    struct layout *layout = checker->layout;
    columns_take(checker->columns, layout, checker->axes, checker->first->shape);
    const int index = columns_find_scattered(checker->columns, layout);
    if (index < 0 || layout->device.kind == TILEROW_DEVICE_CPU ||
        (layout->rows == 0 && !layout_has_totals(layout)))
        return TILEROW_OK;
    const tilerow_tensor *tensor = checker->tensors[index];
    return REFUSE(checker, index, TILEROW_ERROR_UNSUPPORTED,
                  "has shape %s and strides %s, so the axes of its rows do not join into one "
                  "stride, as they must on %s; pass a dense copy in which they lie side by side",
                  shape_of(tensor->rank, tensor->shape).text,
                  shape_of(tensor->rank, tensor->strides).text, device_of(checker->first).text);
}

tilerow_status check_call_along(const struct call *call, const int *axes, size_t axis_count,
                                struct layout *layout, struct columns *columns) {
    // Not zeroed: a small op takes less time than clearing these arrays would.
    struct checker checker;
    checker.call = call;
    checker.layout = layout;
    checker.given_axes = axes;
    checker.axis_count = axis_count;
    checker.columns = columns;
    layout->input_count = (int)call->info->parameter_count;
    layout->count = layout->input_count + (int)call->info->result_count;

    tilerow_status status = check_counts(call);
    int checked = 0;
    for (; checked < layout->count && status == TILEROW_OK; checked++)
        status = check_operand(&checker, checked);
    for (int i = 0; i < checked && status == TILEROW_OK; i++)
        if (i >= layout->input_count && has_elements(&checker, i))
            status = check_overlaps(&checker, i);
    if (status == TILEROW_OK && columns)
        status = check_columns(&checker);
    if (status == TILEROW_OK)
        mark_short_wholes(call->counts, layout);
    if (status == TILEROW_OK && layout->rows > 0)
        layout_simplify(layout);
    return status;
}

tilerow_status check_call(const struct call *call, struct layout *layout) {
    return check_call_along(call, &call->axis, 1, layout, NULL);
}
