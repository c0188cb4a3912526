#include "api/totals.h"

#include "base/formats.h"

size_t totals_sum_bytes(const struct totals *totals, const struct layout *whole) {
    size_t bytes = 0;
    // Saturates, so that it fails to be allocated.
    return __builtin_mul_overflow(whole->width, (size_t)totals->sum_count * sizeof(double),
                                  &bytes) ||
                   bytes > PTRDIFF_MAX
               ? PTRDIFF_MAX
               : bytes;
}

static void add_sums(const struct totals *totals, char *sums, tilerow_kind kind,
                     struct layout *layout) {
    for (int i = 0; i < totals->sum_count; i++)
        layout->views[layout->count++] =
            (struct view){sums + i * layout->width * (int64_t)sizeof(double), FORMAT_F64, kind,
                          .is_on_device = layout->device.kind != TILEROW_DEVICE_CPU,
                          .column_step = sizeof(double)};
}

void totals_rows_layout(const struct totals *totals, const struct layout *whole, char *sums,
                        struct layout *rows) {
    *rows = *whole;
    rows->count = whole->input_count;
    for (int i = whole->input_count; i < whole->count; i++)
        if (kind_has_rows(whole->views[i].kind))
            rows->views[rows->count++] = whole->views[i];
    add_sums(totals, sums, TILEROW_PER_COLUMN, rows);
}

void totals_finish_layout(const struct totals *totals, const struct layout *whole, char *sums,
                          struct layout *finish) {
    *finish =
        (struct layout){whole->device, .rows = 1, .width = whole->width, .rank = 1, .shape = {1}};
    add_sums(totals, sums, TILEROW_FULL, finish);
    finish->input_count = graph_parameter_count(totals->finish);
    for (int i = 0; i < whole->count; i++) {
        struct view view = whole->views[i];
        if (kind_has_rows(view.kind))
            continue;
        if (i >= whole->input_count)
            view.kind = kind_join(view.kind, TILEROW_PER_ROW);
        finish->views[finish->count++] = view;
    }
}
