#include "cpu/run/plan.h"

#include "base/formats.h"
#include "cpu/kernel/lanes/room.h"
#include "cpu/run/lanes.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    // Less work than this takes about as long as handing it to another thread.
    ELEMENTS_PER_THREAD = 16384,
    // What a row costs beyond its elements, in elements.
    ROW_OVERHEAD = 48,
    // A staged panel stays in L1 if it can.
    PANEL_BYTES = 16 << 10,
    // A transposed one is read in runs, which are long while it stays in L2, and two lines at least
    // unless that would make it huge.
    SHORTEST_RUN_BYTES = 2 * CACHE_LINE,
    LONGEST_RUN_BYTES = 1024,
    TRANSPOSED_PANEL_BYTES = 512 << 10,
    LARGEST_PANEL_BYTES = 8 << 20,
    LARGEST_KEPT_BYTES = 1 << 20,
    // Outputs of this size would leave the cache before anyone read them.
    LEAST_STREAMED_BYTES = 16 << 20
};

// Whether a kernel that reads this view as `format` sees what f32 arithmetic is meant to.
static bool fits(const struct view *view, int format) {
    if (view->format == format || !view->is_number)
        return view->format == format;
    double number = (double)(float)format_load(view->format, view->data);
    char stored[sizeof(double)];
    format_store(format, stored, number);
    return format_load(format, stored) == number;
}

enum variant choose_variant(const struct layout *layout) {
    const int format = layout->views[0].format;
    if (format_computes_in_f64(format))
        return VARIANT_F64;
    bool full_fits = format_is_usual(format);
    bool columns_fit = true;
    for (int i = 1; i < layout->count; i++) {
        const struct view *view = &layout->views[i];
        if (i >= layout->input_count && view->kind == TILEROW_FULL && view->format == FORMAT_F64 &&
            !view->cast)
            return VARIANT_F64_WIDENED;
        if (view_has_columns(view) && !is_summed(layout, i) && format != FORMAT_F32 &&
            !view->cast && !fits(view, format))
            *(view->kind == TILEROW_FULL || view->is_whole ? &full_fits : &columns_fit) = false;
    }
    if (format == FORMAT_F32 || !full_fits)
        return VARIANT_F32;
    if (format == FORMAT_BF16)
        return columns_fit ? VARIANT_BF16 : VARIANT_BF16_F32_COLUMNS;
    return columns_fit ? VARIANT_F16 : VARIANT_F16_F32_COLUMNS;
}

struct kernel_types choose_types(const struct graph *graph, const struct layout *layout,
                                 enum variant variant) {
    struct kernel_types types = variant_types(graph, variant);
    for (int i = 0; variant == VARIANT_F32 && i < layout->count; i++) {
        const struct view *view = &layout->views[i];
        const bool is_full = view->kind == TILEROW_FULL && !view->is_number && !view->cast;
        if (view->format != FORMAT_F64 && (is_full || (view->is_whole && view_has_columns(view))))
            types.formats[i] = (uint8_t)view->format;
    }
    for (int i = 0; variant != VARIANT_F64 && i < layout->input_count; i++)
        types.arithmetic.is_whole[i] = layout->views[i].is_whole;
    return types;
}

// How many threads the call is worth.
static int choose_thread_count(const struct layout *layout, int threads) {
    int64_t worth = layout->rows * (layout->width + ROW_OVERHEAD) / ELEMENTS_PER_THREAD;
    if (worth < 1)
        return 1;
    return worth < threads ? (int)worth : threads;
}

static int64_t whole_lines(int64_t bytes) {
    return (bytes + CACHE_LINE - 1) & -(int64_t)CACHE_LINE;
}

// An odd number of lines, so that a panel's rows do not compete for the same cache sets.
int64_t staged_row_step(const struct layout *layout, int format) {
    return whole_lines(layout->width * format_size(format)) | CACHE_LINE;
}

static bool is_in_place(const struct layout *layout, const struct view *output) {
    for (int input = 0; input < layout->input_count; input++)
        if (layout->views[input].data == output->data)
            return true;
    return false;
}

static enum access choose_access(const struct layout *layout, int index, int format,
                                 bool in_lanes) {
    const struct view *view = &layout->views[index];
    const int64_t size = format_size(format);
    const bool is_dense =
        view->column_step == size || layout->width == 1 || (in_lanes && !is_summed(layout, index));
    const bool is_usable =
        view->format == format && is_dense && ((uintptr_t)view->data & (uintptr_t)(size - 1)) == 0;
    // Only a few wide rows are small beside their partial sums.
    if (is_summed(layout, index))
        return is_usable && layout->width > SEGMENT_WIDTH && !is_in_place(layout, view) &&
                       block_count(layout->rows, layout->width) == 1
                   ? ACCESS_SUMMED_IN_PLACE
                   : ACCESS_SUMMED;
    if (!view_has_columns(view) || is_usable)
        return ACCESS_DIRECT;
    if (index >= layout->input_count || !layout_is_same_for_every_row(layout, view))
        return ACCESS_STAGED;
    // A repeated block has no room for four vectors' worth of i64.
    return index > 0 && view->column_step == 0 && format != FORMAT_I64 ? ACCESS_REPEATED
                                                                       : ACCESS_SHARED;
}

// With few rows, or few blocks of them, threads do better to share each row than to take uneven
// numbers of rows. The evaluator has no kernel, and cannot.
static void share_work(const struct layout *layout, const struct kernel *kernel, int threads,
                       struct cpu_plan *plan) {
    plan->sum_count = 0;
    for (int i = layout->input_count; i < layout->count; i++)
        plan->sum_count += is_summed(layout, i);
    plan->block_count = plan->sum_count > 0 ? block_count(layout->rows, layout->width) : 0;
    const int64_t parts = plan->sum_count > 0 ? plan->block_count : layout->rows;
    threads = choose_thread_count(layout, threads);
    if (kernel && has_rows_in_lanes(kernel)) {
        const struct lane_work work = share_lane_work(layout, parts, threads);
        plan->task_count = work.task_count;
        plan->threads_per_row = work.threads_per_row;
        return;
    }
    bool within_rows = kernel && threads > 1 && layout->width > SEGMENT_WIDTH &&
                       parts < 4 * (int64_t)threads && parts % threads != 0;
    plan->threads_per_row = within_rows ? threads : 1;
    plan->task_count = within_rows ? 1 : (int)(threads < parts ? threads : parts);
}

static int64_t transposed_panel_rows(int64_t row_bytes, int64_t row_step) {
    int64_t run = LONGEST_RUN_BYTES;
    while (run > SHORTEST_RUN_BYTES && run / row_step > TRANSPOSED_PANEL_BYTES / row_bytes)
        run /= 2;
    const int64_t most = LARGEST_PANEL_BYTES / row_bytes;
    return run / row_step < most ? run / row_step : most;
}

// The most that any has.
static int64_t rows_of_task(const struct layout *layout, const struct cpu_plan *plan) {
    return plan->task_count > 1 ? (layout->rows - 1) / plan->task_count + 1 : layout->rows;
}

static int64_t choose_panel_rows(const struct layout *layout, const struct cpu_plan *plan) {
    int64_t row_bytes = 0;
    int64_t finest_step = INT64_MAX; // of a transposed view
    for (int i = 0; i < layout->count; i++) {
        const struct view *view = &layout->views[i];
        if (plan->routes[i].access != ACCESS_STAGED)
            continue;
        row_bytes += staged_row_step(layout, plan->routes[i].format);
        int64_t row_step = llabs(layout_row_step(layout, view));
        if (row_step > 0 && row_step < llabs(view->column_step) && row_step < finest_step)
            finest_step = row_step;
    }
    if (row_bytes == 0)
        return layout->rows;
    int64_t rows = PANEL_BYTES / row_bytes;
    if (finest_step < CACHE_LINE)
        rows = transposed_panel_rows(row_bytes, finest_step);
    const int64_t task_rows = rows_of_task(layout, plan);
    if (rows < 1 || task_rows < 1)
        return 1;
    return rows < task_rows ? rows : task_rows;
}

// Saturates, so that an impossible size fails to be allocated and does not wrap around.
static int64_t reserve(int64_t *used, int64_t bytes) {
    int64_t offset = *used;
    if (__builtin_add_overflow(offset, whole_lines(bytes), used))
        *used = INT64_MAX;
    return offset;
}

// Judged by the page of the middle row.
static bool is_untouched(const struct layout *layout, const struct view *view) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t middle = (uintptr_t)(view->data + layout->shape[0] / 2 * view->steps[0] +
                                         layout->width / 2 * view->column_step);
    unsigned char resident = 1;
    return mincore((void *)(middle & -page), 1, &resident) == 0 && !(resident & 1);
}

static bool is_worth_streaming(const struct layout *layout, const struct cpu_plan *plan) {
    if (!isa_gains_by_streaming(plan->task_count * plan->threads_per_row))
        return false;
    for (int output = layout->input_count; output < layout->count; output++) {
        const struct view *view = &layout->views[output];
        if (view->kind != TILEROW_FULL)
            continue;
        if (plan->routes[output].access != ACCESS_DIRECT ||
            layout->rows * layout->width * format_size(view->format) < LEAST_STREAMED_BYTES)
            return false;
        // Then the lines are in cache already, as inputs or because the system has just cleared
        // them, and streaming would only evict them early.
        if (is_in_place(layout, view) || is_untouched(layout, view))
            return false;
    }
    return true;
}

// A view that can hold the kernel's buffers, or -1.
static int find_output_for_buffers(const struct layout *layout, const struct kernel *kernel,
                                   const struct cpu_plan *plan) {
    for (int i = layout->input_count; i < layout->count; i++)
        if (layout->views[i].kind == TILEROW_FULL &&
            format_size(plan->routes[i].format) == kernel->kept_column_bytes &&
            !is_in_place(layout, &layout->views[i]))
            return i;
    return -1;
}

// An output is the best place, as its lines have to be fetched anyway, and that then happens while
// the costly values are being computed.
static void place_buffers(const struct layout *layout, const struct kernel *kernel,
                          struct cpu_plan *plan) {
    const bool fits = kernel->kept_column_bytes > 0 && layout->width <= LARGEST_KEPT_BYTES &&
                      kept_bytes(kernel, layout->width) <= LARGEST_KEPT_BYTES;
    plan->buffers = fits ? BUFFERS_IN_SCRATCH : BUFFERS_NOWHERE;
    plan->kept_offset = 0;
    plan->kept_output = find_output_for_buffers(layout, kernel, plan);
    if (plan->kept_output >= 0 && (fits ? !plan->stream : kernel->is_compute_bound)) {
        plan->buffers = BUFFERS_IN_OUTPUT;
        plan->stream = false;
    } else if (fits) {
        plan->kept_offset = reserve(&plan->task_bytes, kept_bytes(kernel, layout->width));
    }
}

// Saturates, as reserve does.
static int64_t sum_rows_bytes(const struct layout *layout, int count, int format) {
    int64_t bytes = 0;
    const bool overflows =
        layout->width > INT64_MAX / 2 ||
        __builtin_mul_overflow(sum_stride(layout->width), count * format_size(format), &bytes);
    return overflows || bytes > INT64_MAX / 2 ? INT64_MAX / 2 : bytes;
}

// The totals come last, as a few rows never touch them.
static void place_totals(const struct layout *layout, struct cpu_plan *plan) {
    if (plan->sum_count == 0)
        return;
    int most = 1;
    for (int task = 0; task < plan->task_count; task++) {
        const int needed =
            totals_needed((int)share_start(plan->block_count, plan->task_count, task),
                          (int)share_start(plan->block_count, plan->task_count, task + 1));
        most = needed > most ? needed : most;
    }
    plan->state_offset = reserve(&plan->task_bytes, sizeof(struct task_sums));
    plan->totals_offset =
        reserve(&plan->task_bytes, sum_rows_bytes(layout, most * plan->sum_count, FORMAT_F64));
}

static void plan_dense_rows(const struct layout *layout, const struct kernel *kernel,
                            struct cpu_plan *plan) {
    const int64_t task_rows = rows_of_task(layout, plan);
    plan->task_elements =
        (plan->panel_rows < task_rows ? plan->panel_rows : task_rows) * layout->width;
    plan->stream = is_worth_streaming(layout, plan);
    plan->room = (struct room){0};
    plan->room_offset = 0;
    plan->is_in_place = false;
    place_buffers(layout, kernel, plan);
}

static void plan_rows_in_lanes(const struct layout *layout, const struct kernel *kernel,
                               struct cpu_plan *plan) {
    plan->task_elements = layout->rows * layout->width;
    plan->stream = false;
    plan->buffers = BUFFERS_NOWHERE;
    plan->kept_offset = 0;
    plan->is_in_place = false;
    for (int i = layout->input_count; i < layout->count; i++)
        plan->is_in_place |= is_in_place(layout, &layout->views[i]);
    plan->room = plan_room(layout, kernel, plan->panel_rows, plan->threads_per_row);
    plan->room_offset =
        reserve(&plan->task_bytes, room_bytes(&kernel->lanes, layout->width, &plan->room));
}

void plan_cpu_call(const struct layout *layout, const struct kernel *kernel, int threads,
                   struct cpu_plan *plan) {
    const bool in_lanes = has_rows_in_lanes(kernel);
    for (int i = 0; i < layout->count; i++) {
        const struct view *view = &layout->views[i];
        struct route *route = &plan->routes[i];
        route->format = view_has_columns(view) ? kernel->formats[i] : view->format;
        route->access = choose_access(layout, i, route->format, in_lanes);
    }
    share_work(layout, kernel, threads, plan);
    plan->panel_rows = in_lanes ? choose_strip_rows(layout, kernel, plan->task_count)
                                : choose_panel_rows(layout, plan);

    plan->shared_bytes = 0;
    plan->task_bytes = 0;
    for (int i = 0; i < layout->count; i++) {
        struct route *route = &plan->routes[i];
        if (route->access == ACCESS_REPEATED)
            route->offset = reserve(&plan->shared_bytes, REPEATED_BLOCK_BYTES);
        else if (route->access == ACCESS_SHARED)
            route->offset = reserve(&plan->shared_bytes, staged_row_step(layout, route->format));
        else if (route->access == ACCESS_STAGED)
            route->offset = reserve(&plan->task_bytes,
                                    plan->panel_rows * staged_row_step(layout, route->format));
        else if (route->access == ACCESS_SUMMED)
            route->offset = reserve(&plan->task_bytes, sum_rows_bytes(layout, 1, route->format));
    }
    (in_lanes ? plan_rows_in_lanes : plan_dense_rows)(layout, kernel, plan);
    place_totals(layout, plan);
}

void plan_evaluator_call(const struct layout *layout, int64_t scratch_bytes, int threads,
                         struct cpu_plan *plan) {
    *plan = (struct cpu_plan){.task_bytes = whole_lines(scratch_bytes)};
    share_work(layout, NULL, threads, plan);
    place_totals(layout, plan);
}
