#include "cpu/run/copy.h"

#include "cpu/kernel/prefetch.h"
#include "cpu/kernel/transpose.h"

// A tile of any type fits in L1 beside the lines that it is gathered from.
enum { TILE_ROWS = 32, TILE_COLUMNS = 32 };

// A smaller tensor is likely to be in cache.
enum { LEAST_PREFETCHED_BYTES = 1 << 20 };

KERNEL_INLINE void convert_vector(char *to, int to_format, const char *from, int from_format,
                                  int count) {
    vf singles = vf_load(from_format, from, count);
    if (to_format != FORMAT_F64) {
        vf_store(to_format, to, singles, count);
        return;
    }
    vd_store_f64(to, vf_widen_low(singles), (int)smaller(count, VD_LANES), false);
    if (count > VD_LANES)
        vd_store_f64(to + sizeof(vd), vf_widen_high(singles), count - VD_LANES, false);
}

static void convert_span(char *to, int to_format, const char *from, int from_format,
                         int64_t count) {
    const int64_t to_size = format_size(to_format);
    const int64_t from_size = format_size(from_format);
    int64_t i = 0;
    if (to_format == from_format) {
        memmove(to, from, (size_t)(count * to_size));
    } else if (from_format != FORMAT_F64 &&
               (!format_is_long(from_format) || to_format == FORMAT_F32)) {
        for (; i + VF_LANES <= count; i += VF_LANES)
            convert_vector(to + i * to_size, to_format, from + i * from_size, from_format,
                           VF_LANES);
        if (i < count)
            convert_vector(to + i * to_size, to_format, from + i * from_size, from_format,
                           (int)(count - i));
    } else {
        for (; to_format == FORMAT_F32 && i + VD_LANES <= count; i += VD_LANES)
            vf_set_rows(to + i * to_size,
                        vd_to_single(vd_load_f64(from + i * from_size, VD_LANES)));
        for (; i < count; i++)
            format_store(to_format, to + i * to_size,
                         format_load(from_format, from + i * from_size));
    }
}

KERNEL_INLINE void move_elements(struct panel to, struct panel from, int64_t rows, int64_t columns,
                                 size_t size) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            memmove(to.data + row * to.row_step + column * to.column_step,
                    from.data + row * from.row_step + column * from.column_step, size);
}

// Between panels of one type.
static void move_tile(struct panel to, struct panel from, int64_t rows, int64_t columns) {
    const int64_t size = format_size(from.format);
    if (size == 8)
        move_elements(to, from, rows, columns, 8);
    else if (size == 4)
        move_elements(to, from, rows, columns, 4);
    else if (size == 2)
        move_elements(to, from, rows, columns, 2);
    else
        move_elements(to, from, rows, columns, 1);
}

static bool is_dense(const struct panel *panel) {
    return panel->column_step == format_size(panel->format);
}

static void convert_rows(struct panel to, struct panel from, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; row++)
        convert_span(to.data + row * to.row_step, to.format, from.data + row * from.row_step,
                     from.format, columns);
}

static struct panel dense_tile(void *memory, int format) {
    return (struct panel){memory, TILE_COLUMNS * format_size(format), format_size(format), format};
}

static void copy_tile(struct panel to, struct panel from, int64_t rows, int64_t columns) {
    double gathered[TILE_ROWS * TILE_COLUMNS];
    double converted[TILE_ROWS * TILE_COLUMNS];
    if (to.format == from.format) {
        move_tile(to, from, rows, columns);
        return;
    }
    struct panel source = is_dense(&from) ? from : dense_tile(gathered, from.format);
    struct panel target = is_dense(&to) ? to : dense_tile(converted, to.format);
    if (!is_dense(&from))
        move_tile(source, from, rows, columns);
    convert_rows(target, source, rows, columns);
    if (!is_dense(&to))
        move_tile(to, target, rows, columns);
}

static struct panel corner(const struct panel *panel, int64_t row, int64_t column) {
    struct panel moved = *panel;
    moved.data += row * panel->row_step + column * panel->column_step;
    return moved;
}

static void copy_by_tiles(struct panel to, struct panel from, int64_t rows, int64_t columns) {
    for (int64_t column = 0; column < columns; column += TILE_COLUMNS)
        for (int64_t row = 0; row < rows; row += TILE_ROWS)
            copy_tile(corner(&to, row, column), corner(&from, row, column),
                      smaller(TILE_ROWS, rows - row), smaller(TILE_COLUMNS, columns - column));
}

static bool is_transposed(const struct panel *panel) {
    return panel->row_step == format_size(panel->format);
}

// From one vector's worth of dense elements to the next such.
static int64_t vector_step(const struct panel *panel) {
    return is_dense(panel) ? panel->row_step : panel->column_step;
}

static void transpose_square(struct panel to, struct panel from) {
    if (format_size(to.format) == 8)
        transpose_64_bits(to.data, vector_step(&to), from.data, vector_step(&from));
    else if (format_size(to.format) == 4)
        transpose_32_bits(to.data, vector_step(&to), from.data, vector_step(&from));
    else
        transpose_16_bits(to.data, vector_step(&to), from.data, vector_step(&from));
}

// A transposed panel's columns lie far apart, where no hardware prefetcher follows. This fetches
// one line of each, which may be the one after the last whole line.
static void fetch_across(const struct panel *panel, int64_t row, int64_t column, int64_t columns) {
    const char *first = moved_by(panel->data, row * panel->row_step + column * panel->column_step);
    for (int64_t i = 0; i < columns; i++)
        prefetch(first, i * panel->column_step, 1, true);
}

// Squares at the far edges overlap their neighbours.
static void copy_by_squares(struct panel to, struct panel from, int64_t rows, int64_t columns) {
    const int64_t side = VECTOR_BYTES / format_size(to.format);
    const struct panel far = is_dense(&to) ? from : to;
    const bool fetches = columns * far.column_step > LEAST_PREFETCHED_BYTES;
    for (int64_t next_column = 0; next_column < columns; next_column += side) {
        const int64_t column = smaller(next_column, columns - side);
        for (int64_t next_row = 0; next_row < rows; next_row += side) {
            const int64_t row = smaller(next_row, rows - side);
            if (fetches && next_row * far.row_step % CACHE_LINE == 0)
                fetch_across(&far, row, column + side, side);
            transpose_square(corner(&to, row, column), corner(&from, row, column));
        }
        if (fetches)
            fetch_across(&far, rows - 1, column + side, side);
    }
}

// The build names this function for the instruction set.
copy_function COPY_PANEL;

void COPY_PANEL(const struct panel *to, const struct panel *from, int64_t rows, int64_t columns) {
    const bool transposes =
        (is_dense(to) && is_transposed(from)) || (is_transposed(to) && is_dense(from));
    if (is_dense(to) && is_dense(from))
        convert_rows(*to, *from, rows, columns);
    else if (transposes && to->format == from->format && format_size(to->format) > 1 &&
             smaller(rows, columns) >= VECTOR_BYTES / format_size(to->format))
        copy_by_squares(*to, *from, rows, columns);
    else
        copy_by_tiles(*to, *from, rows, columns);
}
