#include "tensix/program/launch.h"

#include <inttypes.h>

int64_t launch_budget(const struct launch *launch) {
    return launch->program->chip->l1_bytes - L1_RESERVED_BYTES;
}

int64_t launch_buffer_tiles(const struct launch *launch, int buffer) {
    return quantity_value(launch->program->buffers[buffer].tiles, launch->variables);
}

void launch_set_mode(struct launch *launch, int mode) {
    const struct program *program = launch->program;
    launch->mode = mode;
    launch->variables[VARIABLE_RESIDENT] = mode <= MODE_RESIDENT;
    launch->variables[VARIABLE_KEEPS_WEIGHTS] = mode <= MODE_KEEPS_WEIGHTS;
    launch->variables[VARIABLE_KEEPS_VALUES] = mode <= MODE_KEEPS_VALUES;
    for (int i = 0; i < program->variable_count; i++)
        if (program->variables[i].scope == SCOPE_DERIVED)
            launch->variables[i] =
                quantity_value(program->variables[i].definition, launch->variables);
    launch->l1_bytes = 0;
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        launch->offsets[i] =
            buffer->region == i ? (uint32_t)launch->l1_bytes : launch->offsets[buffer->region];
        if (buffer->region == i)
            launch->l1_bytes += launch_buffer_tiles(launch, i) * tile_bytes(buffer->format);
    }
}

static struct launch start_launch(const struct program *program, int64_t width) {
    const struct launch launch = {
        .program = program,
        .variables = ARENA_NEW(program->arena, int64_t, program->variable_count),
        .offsets = ARENA_NEW(program->arena, uint32_t, program->buffer_count)};
    launch.variables[VARIABLE_WIDTH] = width;
    return launch;
}

int64_t streamed_bytes(const struct program *program, int64_t width) {
    struct launch launch = start_launch(program, width);
    launch_set_mode(&launch, MODE_STREAMED);
    return launch.l1_bytes;
}

struct launch launch_batches(const struct program *program, int64_t rows, int64_t height,
                             int64_t width) {
    const char *name = program->graph->info->name;
    if (width > MOST_TILE_COLUMNS || rows > MOST_TILE_ROWS)
        arena_fail(program->arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s: has %" PRId64 " rows of %" PRId64
                   ", but a tile program takes at most %d rows of %d",
                   name, rows, width, MOST_TILE_ROWS, MOST_TILE_COLUMNS);
    const bool is_tiled = program->layout == LAYOUT_TILE;
    struct launch launch = start_launch(program, width);
    launch.rows = rows;
    launch.height = is_tiled ? height : rows;
    launch.tile_rows =
        rows > 0 ? rows / launch.height * ((launch.height + TILE_SIDE - 1) / TILE_SIDE) : 0;
    launch.cores =
        launch.tile_rows < program->chip->cores ? (int)launch.tile_rows : program->chip->cores;
    launch.variables[VARIABLE_ROW_COUNT] = rows;
    launch.variables[VARIABLE_TILED_WEIGHTS] = is_tiled ? UINT32_MAX : 0;
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        launch_set_mode(&launch, mode);
        if (launch.l1_bytes <= launch_budget(&launch))
            return launch;
    }
    arena_fail(program->arena, TILEROW_ERROR_UNSUPPORTED,
               "%s: needs %" PRId64 " bytes of L1 even when streamed, but %s has %" PRId64
               " for buffers",
               name, launch.l1_bytes, program->chip->name, launch_budget(&launch));
}

void launch_select_core(const struct launch *launch, int core) {
    const int64_t least = launch->tile_rows / launch->cores;
    const int64_t larger_shares = launch->tile_rows % launch->cores;
    launch->variables[VARIABLE_FIRST_TILE_ROW] =
        core * least + (core < larger_shares ? core : larger_shares);
    launch->variables[VARIABLE_TILE_ROW_COUNT] = least + (core < larger_shares);
}

static int64_t tensor_bytes(const struct launch *launch, tilerow_kind kind) {
    const int64_t rows = kind == TILEROW_PER_COLUMN ? launch->rows > 0 : launch->rows;
    const int64_t columns = kind == TILEROW_PER_ROW ? 1 : launch->variables[VARIABLE_WIDTH];
    return rows * columns * program_element_bytes(launch->program);
}

// Tiles move whole, with their padding. Of a tile of weights, only the first row moves.
static int64_t moved_bytes(const struct launch *launch, tilerow_kind kind) {
    const struct program *program = launch->program;
    const int64_t tiles = kind == TILEROW_PER_ROW ? 1 : launch->variables[VARIABLE_WIDTH_TILES];
    if (program->layout == LAYOUT_ROW_MAJOR || launch->rows == 0)
        return tensor_bytes(launch, kind);
    if (kind == TILEROW_PER_COLUMN)
        return tiles * TILE_SIDE * program_element_bytes(program);
    return launch->tile_rows * tiles * tile_bytes(program->format);
}

struct traffic launch_traffic(const struct launch *launch) {
    const struct graph *graph = launch->program->graph;
    struct traffic traffic = {0};
    for (int i = 0; i < graph_parameter_count(graph); i++) {
        const tilerow_kind kind = graph->nodes[i].kind;
        int64_t times = launch->program->times_read[i][launch->mode];
        traffic.minimum_read_bytes += times ? tensor_bytes(launch, kind) : 0;
        if (kind == TILEROW_PER_COLUMN)
            times *= launch->variables[VARIABLE_KEEPS_WEIGHTS] ? launch->cores : launch->tile_rows;
        traffic.read_bytes += times * moved_bytes(launch, kind);
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        traffic.written_bytes += moved_bytes(launch, graph->info->results[i]->kind);
    return traffic;
}
