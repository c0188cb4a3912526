#include "tensix/simulate/stored.h"

static int64_t tiles_for(int64_t elements) {
    return (elements + TILE_SIDE - 1) / TILE_SIDE;
}

static int64_t page_bytes(const struct stored_tensor *tensor) {
    const enum storage storage = tensor->form.storage;
    if (storage == STORED_IN_TILES || storage == STORED_IN_SHARDS)
        return tile_bytes(tensor->form.type == ELEMENT_BF16        ? TILE_BF16
                          : tensor->form.type == ELEMENT_BFLOAT8_B ? TILE_BFLOAT8_B
                                                                   : TILE_F32);
    return (storage == STORED_FLAT ? tensor->height : tensor->columns) *
           element_bytes(tensor->form.type);
}

static int64_t page_count(const struct stored_tensor *tensor) {
    const int64_t batches = tensor->rows / tensor->height;
    if (tensor->form.storage == STORED_IN_TILES)
        return batches * tiles_for(tensor->height) * tiles_for(tensor->columns);
    return tensor->form.storage == STORED_FLAT ? batches : tensor->rows;
}

static int64_t shard_bytes(const struct stored_tensor *tensor) {
    const struct tensors *tensors = &tensor->launch->tensors;
    return tensors->shard_height * tensors->shard_width * page_bytes(tensor);
}

struct stored_tensor stored_allocate(const struct launch *launch, struct model *model,
                                     tilerow_kind kind, struct tensor_form form) {
    const struct program *program = launch->program;
    struct stored_tensor tensor = {.launch = launch,
                                   .model = model,
                                   .form = form,
                                   .rows = kind_has_rows(kind) ? launch->rows : 1,
                                   .columns = kind_has_columns(kind) ? launch->tensors.width : 1,
                                   .height = kind_has_rows(kind) ? launch->tensors.height : 1};
    if (form.storage == STORED_IN_SHARDS) {
        const int64_t bytes = launch->cores * shard_bytes(&tensor);
        tensor.shards = ARENA_NEW(program->arena, unsigned char, bytes);
        model_poison(tensor.shards, (size_t)bytes);
        return tensor;
    }
    if (page_count(&tensor) <= UINT32_MAX && page_bytes(&tensor) <= UINT32_MAX)
        tensor.address = model_dram_allocate(model, (uint32_t)page_count(&tensor),
                                             (uint32_t)page_bytes(&tensor));
    if (!tensor.address)
        arena_fail(program->arena, TILEROW_ERROR_MEMORY,
                   "%s: these tensors do not fit in memory, or in the model's DRAM",
                   program->graph->info->name);
    return tensor;
}

unsigned char *stored_shard(const struct stored_tensor *tensor, int core) {
    return tensor->shards + core * shard_bytes(tensor);
}

// ---- Runs. However it is stored, a row has runs of 16 adjacent elements.

struct element_run {
    unsigned char *page;
    int64_t first; // element of that page
    int64_t count; // of real elements
};

static unsigned char *dram_page(const struct stored_tensor *tensor, int64_t page) {
    return model_dram_page(tensor->model, tensor->address, (uint32_t)page);
}

static unsigned char *tile_at(const struct stored_tensor *tensor, int64_t row, int64_t column) {
    if (!tensor->shards)
        return dram_page(tensor, row * tiles_for(tensor->columns) + column);
    const int64_t height = tensor->launch->tensors.shard_height;
    const int64_t width = tensor->launch->tensors.shard_width;
    const int64_t core = row / height * tensor->launch->parts + column / width;
    return stored_shard(tensor, (int)core) +
           (row % height * width + column % width) * page_bytes(tensor);
}

static struct element_run run_at(const struct stored_tensor *tensor, int64_t row, int64_t column) {
    row %= tensor->rows;
    const int64_t batch = row / tensor->height;
    const int64_t in_batch = row % tensor->height;
    const int64_t rest = tensor->columns - column;
    const int64_t count = rest < FACE_SIDE ? rest : FACE_SIDE;
    if (tensor->form.storage == STORED_IN_STICKS)
        return (struct element_run){dram_page(tensor, row), column, count};
    if (tensor->form.storage == STORED_FLAT)
        return (struct element_run){dram_page(tensor, batch), in_batch, count};
    const int64_t tile_row = batch * tiles_for(tensor->height) + in_batch / TILE_SIDE;
    const int64_t face = in_batch % TILE_SIDE / FACE_SIDE * 2 + column % TILE_SIDE / FACE_SIDE;
    return (struct element_run){tile_at(tensor, tile_row, column / TILE_SIDE),
                                (face * FACE_SIDE + in_batch % FACE_SIDE) * FACE_SIDE, count};
}

static int format_of(enum element_type type) {
    if (type == ELEMENT_INT32)
        return FORMAT_I32;
    return type == ELEMENT_BF16 ? FORMAT_BF16 : FORMAT_F32;
}

// Padding within a run cannot be NaN, whose exponent would wipe out the real elements. So it
// repeats the largest of them.
static void store_shared_exponent(struct element_run run, const double *values) {
    uint32_t words[FACE_SIDE];
    uint32_t largest = 0;
    for (int64_t i = 0; i < FACE_SIDE; i++) {
        words[i] = i < run.count ? f32_to_bits((float)values[i]) : largest;
        largest = (words[i] & INT32_MAX) > largest ? words[i] & INT32_MAX : largest;
    }
    model_encode_bfloat8(run.page, (uint32_t)(run.first / FACE_SIDE), words);
}

static void store_run(enum element_type type, struct element_run run, const double *values) {
    if (type == ELEMENT_BFLOAT8_B) {
        store_shared_exponent(run, values);
        return;
    }
    for (int64_t i = 0; i < run.count; i++) {
        unsigned char *element = run.page + (run.first + i) * element_bytes(type);
        if (type == ELEMENT_UINT32)
            memcpy(element, &(uint32_t){(uint32_t)fmin(fmax(rint(values[i]), 0), UINT32_MAX)},
                   sizeof(uint32_t));
        else
            format_store(format_of(type), element, values[i]);
    }
}

static void load_run(enum element_type type, struct element_run run, double *values) {
    uint32_t words[FACE_SIDE];
    if (type == ELEMENT_BFLOAT8_B) {
        model_decode_bfloat8(run.page, (uint32_t)(run.first / FACE_SIDE), words);
        for (int64_t i = 0; i < run.count; i++)
            values[i] = (double)f32_from_bits(words[i]);
        return;
    }
    const unsigned char *first = run.page + run.first * element_bytes(type);
    if (type == ELEMENT_UINT32)
        memcpy(words, first, (size_t)run.count * sizeof *words);
    for (int64_t i = 0; i < run.count; i++)
        values[i] = type == ELEMENT_UINT32
                        ? words[i]
                        : format_load(format_of(type), first + i * element_bytes(type));
}

void stored_write_row(const struct stored_tensor *tensor, int64_t row, struct row_view from) {
    for (int64_t start = 0; start < tensor->columns; start += FACE_SIDE) {
        const struct element_run run = run_at(tensor, row, start);
        double values[FACE_SIDE] = {0};
        for (int64_t i = 0; i < run.count; i++)
            values[i] = format_load(from.format, from.data + (start + i) * from.step);
        store_run(tensor->form.type, run, values);
    }
}

void stored_read_row(const struct stored_tensor *tensor, int64_t row, struct row_view to) {
    for (int64_t start = 0; start < tensor->columns; start += FACE_SIDE) {
        const struct element_run run = run_at(tensor, row, start);
        double values[FACE_SIDE] = {0};
        load_run(tensor->form.type, run, values);
        for (int64_t i = 0; i < run.count; i++)
            format_store(to.format, to.data + (start + i) * to.step, values[i]);
    }
}
