#include "tensix/simulate/dram.h"

#include "base/formats.h"

static int64_t tiles_for(int64_t elements) {
    return (elements + TILE_SIDE - 1) / TILE_SIDE;
}

struct dram_tensor dram_allocate(const struct launch *launch, struct model *model,
                                 tilerow_kind kind) {
    const struct program *program = launch->program;
    struct dram_tensor tensor = {.launch = launch,
                                 .model = model,
                                 .rows = kind_has_rows(kind) ? launch->rows : 1,
                                 .columns =
                                     kind_has_columns(kind) ? launch->variables[VARIABLE_WIDTH] : 1,
                                 .height = kind_has_rows(kind) ? launch->height : 1};
    const int64_t tiles = (kind_has_rows(kind) ? launch->tile_rows : 1) * tiles_for(tensor.columns);
    if (program->layout == LAYOUT_ROW_MAJOR)
        tensor.address =
            model_dram_allocate(model, (uint32_t)tensor.rows,
                                (uint32_t)tensor.columns * program_element_bytes(program));
    else if (tiles <= UINT32_MAX)
        tensor.address = model_dram_allocate(model, (uint32_t)tiles, tile_bytes(program->format));
    return tensor;
}

// In either layout, a row has runs of 16 adjacent elements. This is the one from `column` on.
static struct row_view run_at(const struct dram_tensor *tensor, int64_t row, int64_t column) {
    const struct program *program = tensor->launch->program;
    int64_t page = row = row % tensor->rows;
    int64_t element = column;
    if (program->layout == LAYOUT_TILE) {
        const int64_t in_batch = row % tensor->height;
        const int64_t tile_row =
            row / tensor->height * tiles_for(tensor->height) + in_batch / TILE_SIDE;
        const int64_t face = in_batch % TILE_SIDE / FACE_SIDE * 2 + column % TILE_SIDE / FACE_SIDE;
        page = tile_row * tiles_for(tensor->columns) + column / TILE_SIDE;
        element = (face * FACE_SIDE + in_batch % FACE_SIDE) * FACE_SIDE;
    }
    char *bytes = model_dram_page(tensor->model, tensor->address, (uint32_t)page);
    return (struct row_view){bytes + element * program_element_bytes(program),
                             program_element_bytes(program),
                             program->format == TILE_F32 ? FORMAT_F32 : FORMAT_BF16};
}

static void copy_row(const struct dram_tensor *tensor, int64_t row, struct row_view host,
                     bool writes) {
    for (int64_t start = 0; start < tensor->columns; start += FACE_SIDE) {
        const struct row_view run = run_at(tensor, row, start);
        const struct row_view own = {host.data + start * host.step, host.step, host.format};
        const struct row_view from = writes ? own : run;
        const struct row_view to = writes ? run : own;
        for (int64_t i = 0; i < FACE_SIDE && start + i < tensor->columns; i++)
            format_store(to.format, to.data + i * to.step,
                         format_load(from.format, from.data + i * from.step));
    }
}

void dram_write_row(const struct dram_tensor *tensor, int64_t row, struct row_view from) {
    copy_row(tensor, row, from, true);
}

void dram_read_row(const struct dram_tensor *tensor, int64_t row, struct row_view to) {
    copy_row(tensor, row, to, false);
}
