#include "cpu/copy.h"

#include "cpu/kernel/driver.h"

// A tile of any type fits in L1 beside the lines that it is gathered from.
enum { TILE_ROWS = 32, TILE_COLUMNS = 32 };

KERNEL_INLINE vf load_singles(int format, const char *from, int count) {
    if (format == FORMAT_F32)
        return vf_load_f32(from, count);
    return format == FORMAT_BF16 ? vf_load_bf16(from, count) : vf_load_f16(from, count);
}

KERNEL_INLINE void store_singles(int format, char *to, vf value, int count) {
    if (format == FORMAT_F32)
        vf_store_f32(to, value, count, false);
    else if (format == FORMAT_BF16)
        vf_store_bf16(to, value, count);
    else
        vf_store_f16(to, value, count, false);
}

KERNEL_INLINE void convert_vector(char *to, int to_format, const char *from, int from_format,
                                  int count) {
    vf singles = load_singles(from_format, from, count);
    if (to_format != FORMAT_F64) {
        store_singles(to_format, to, singles, count);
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
    } else if (from_format != FORMAT_F64) {
        for (; i + VF_LANES <= count; i += VF_LANES)
            convert_vector(to + i * to_size, to_format, from + i * from_size, from_format,
                           VF_LANES);
        if (i < count)
            convert_vector(to + i * to_size, to_format, from + i * from_size, from_format,
                           (int)(count - i));
    } else {
        for (; to_format == FORMAT_F32 && i + VD_LANES <= count; i += VD_LANES)
            vf_set_rows(to + i * to_size, vd_load_f64(from + i * from_size, VD_LANES));
        for (; i < count; i++)
            format_store(to_format, to + i * to_size,
                         format_load(FORMAT_F64, from + i * from_size));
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
    if (from.format == FORMAT_F64)
        move_elements(to, from, rows, columns, sizeof(double));
    else if (from.format == FORMAT_F32)
        move_elements(to, from, rows, columns, sizeof(float));
    else
        move_elements(to, from, rows, columns, sizeof(uint16_t));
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

// The build names this function for the instruction set.
copy_function COPY_PANEL;

void COPY_PANEL(const struct panel *to, const struct panel *from, int64_t rows, int64_t columns) {
    if (is_dense(to) && is_dense(from)) {
        convert_rows(*to, *from, rows, columns);
        return;
    }
    for (int64_t column = 0; column < columns; column += TILE_COLUMNS)
        for (int64_t row = 0; row < rows; row += TILE_ROWS)
            copy_tile(corner(to, row, column), corner(from, row, column),
                      smaller(TILE_ROWS, rows - row), smaller(TILE_COLUMNS, columns - column));
}
