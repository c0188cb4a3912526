// Picks the elements at a result's edges, and prints them in nested brackets.
#include "preview.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "allocate.h"
#include "formats/array.h"
#include "formats/json.h"

enum {
    MOST_UNABRIDGED = 200, // elements
    INNER_SHOWN = 6,       // along each of the last two axes
    OUTER_SHOWN = 2,
    LINE_COLUMNS = 100,
    NUMBER_CAPACITY = 32
};

typedef struct printer {
    const preview *view;
    const double *next_value;
    int number_columns;
} printer;

preview preview_create(const tilerow_tensor *whole) {
    preview view = {.whole = *whole};
    const bool abridged = count_elements(whole->rank, whole->shape) > MOST_UNABRIDGED;
    for (int axis = 0; axis < whole->rank; axis++) {
        const int64_t most = axis >= whole->rank - 2 ? INNER_SHOWN : OUTER_SHOWN;
        view.shown[axis] = abridged && whole->shape[axis] > most ? most : whole->shape[axis];
    }
    view.value_count = count_elements(whole->rank, view.shown);
    view.values = allocate((size_t)view.value_count, sizeof *view.values);
    return view;
}

void preview_free(preview *view) {
    free(view->values);
}

// The index in the whole result of the shown element at `position`.
static int64_t element_shown_at(const preview *view, int64_t position) {
    int64_t element = 0;
    for (int axis = view->whole.rank - 1; axis >= 0; axis--) {
        int64_t index = position % view->shown[axis];
        if (index >= view->shown[axis] / 2)
            index += view->whole.shape[axis] - view->shown[axis];
        element += index * view->whole.strides[axis];
        position /= view->shown[axis];
    }
    return element;
}

// The position of the first shown element that is not before `element`.
static int64_t first_shown_from(const preview *view, int64_t element) {
    int64_t low = 0;
    for (int64_t high = view->value_count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (element_shown_at(view, middle) < element)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

exit_status preview_take(preview *view, int64_t first, const tilerow_tensor *run) {
    const tilerow_dtype dtype = (tilerow_dtype)run->dtype;
    const int64_t count = count_elements(run->rank, run->shape);
    for (int64_t position = first_shown_from(view, first); position < view->value_count;
         position++) {
        const int64_t element = element_shown_at(view, position) - first;
        if (element >= count)
            break;
        const char *stored = (const char *)run->data + (size_t)element * tilerow_dtype_size(dtype);
        const tilerow_tensor source = tilerow_vector(stored, dtype, 1);
        const tilerow_tensor value = tilerow_vector(&view->values[position], TILEROW_F64, 1);
        if (check_library(tilerow_convert(NULL, &source, &value)) != EXIT_OK)
            return EXIT_FAILED;
    }
    return EXIT_OK;
}

static int format_number(const preview *view, double value, char text[NUMBER_CAPACITY]) {
    // Whole numbers have 0 here, and are printed in full.
    static const int digits[] = {
        [TILEROW_F32] = 7,     [TILEROW_BF16] = 4,    [TILEROW_F16] = 5, [TILEROW_F64] = 9,
        [TILEROW_F8_E4M3] = 4, [TILEROW_F8_E5M2] = 5, [TILEROW_BOOL] = 0};
    if (digits[view->whole.dtype] == 0)
        return snprintf(text, NUMBER_CAPACITY, "%" PRId64,
                        value < 0x1p63 ? (int64_t)value : INT64_MAX);
    return snprintf(text, NUMBER_CAPACITY, "%.*g", digits[view->whole.dtype],
                    isnan(value) ? fabs(value) : value);
}

// What comes before the item at `index` along an axis, other than the first.
static void print_separator(const printer *output, int axis, int64_t index) {
    const int rank = output->view->whole.rank;
    const int per_line = (LINE_COLUMNS - 2 * rank) / (output->number_columns + 1);
    const bool abridged = output->view->shown[axis] < output->view->whole.shape[axis];
    if (axis == rank - 1 && (abridged || index % per_line != 0))
        putchar(' ');
    else
        printf("%s%*s", axis < rank - 2 ? "\n\n" : "\n", axis + 1, "");
}

static void print_axis(printer *output, int axis) {
    const preview *view = output->view;
    if (axis == view->whole.rank) {
        char text[NUMBER_CAPACITY];
        format_number(view, *output->next_value++, text);
        printf("%*s", output->number_columns, text);
        return;
    }
    putchar('[');
    for (int64_t index = 0; index < view->shown[axis]; index++) {
        if (index == view->shown[axis] / 2 && view->shown[axis] < view->whole.shape[axis]) {
            print_separator(output, axis, index);
            fputs("...", stdout);
        }
        if (index > 0)
            print_separator(output, axis, index);
        print_axis(output, axis + 1);
    }
    putchar(']');
}

void preview_print(const preview *view, const char *name) {
    printf("%s: %s ", name, tilerow_dtype_name((tilerow_dtype)view->whole.dtype));
    json_write_integers(stdout, view->whole.shape, view->whole.rank);
    if (view->value_count == 0) {
        puts("\n[]");
        return;
    }

    printer output = {.view = view, .next_value = view->values};
    for (int64_t i = 0; i < view->value_count; i++) {
        char text[NUMBER_CAPACITY];
        const int columns = format_number(view, view->values[i], text);
        if (columns > output.number_columns)
            output.number_columns = columns;
    }
    putchar('\n');
    print_axis(&output, 0);
    putchar('\n');
}
