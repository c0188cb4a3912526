#include "tensix/program/launch.h"

#include <inttypes.h>

// Weights go first, as reading them again costs a thirty-second of what a row's rereading does.
const struct mode modes[MODE_COUNT] = {{true, true}, {true, false}, {false, false}};

int64_t launch_budget(const struct launch *launch) {
    return launch->program->chip->l1_bytes - L1_RESERVED_BYTES;
}

int64_t launch_buffer_tiles(const struct launch *launch, int buffer) {
    return quantity_value(launch->program->buffers[buffer].tiles, launch->variables);
}

void launch_place_buffers(struct launch *launch) {
    const struct program *program = launch->program;
    launch->l1_bytes = 0;
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        launch->offsets[i] =
            buffer->region == i ? (uint32_t)launch->l1_bytes : launch->offsets[buffer->region];
        if (buffer->region == i)
            launch->l1_bytes += launch_buffer_tiles(launch, i) * tile_bytes(buffer->format);
    }
}

struct launch launch_program(const struct program *program, int64_t rows, int64_t width) {
    const char *name = program->graph->info->name;
    if (width > MOST_TILE_COLUMNS || rows > MOST_TILE_ROWS)
        arena_fail(program->arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s: has %" PRId64 " rows of %" PRId64
                   ", but a tile program takes at most %d rows of %d",
                   name, rows, width, MOST_TILE_ROWS, MOST_TILE_COLUMNS);
    struct launch launch = {.program = program,
                            .rows = rows,
                            .tile_rows = (rows + TILE_SIDE - 1) / TILE_SIDE,
                            .variables =
                                ARENA_NEW(program->arena, int64_t, program->variable_count),
                            .offsets = ARENA_NEW(program->arena, uint32_t, program->buffer_count)};
    launch.cores =
        launch.tile_rows < program->chip->cores ? (int)launch.tile_rows : program->chip->cores;
    launch.variables[VARIABLE_WIDTH] = width;
    launch.variables[VARIABLE_ROW_COUNT] = rows;
    for (int i = 0; i < program->variable_count; i++)
        if (program->variables[i].scope == SCOPE_DERIVED)
            launch.variables[i] =
                quantity_value(program->variables[i].definition, launch.variables);
    for (int i = 0; i < MODE_COUNT; i++) {
        launch.variables[VARIABLE_RESIDENT] = modes[i].resident;
        launch.variables[VARIABLE_KEEPS_WEIGHTS] = modes[i].keeps_weights;
        launch_place_buffers(&launch);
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

struct traffic launch_traffic(const struct launch *launch) {
    const struct graph *graph = launch->program->graph;
    struct traffic traffic = {0};
    for (int i = 0; i < graph_parameter_count(graph); i++) {
        const tilerow_kind kind = graph->nodes[i].kind;
        const int64_t passes = launch->program->passes_reading[i];
        int64_t times = launch->variables[VARIABLE_RESIDENT] ? 1 : passes;
        if (kind == TILEROW_PER_COLUMN)
            times = launch->variables[VARIABLE_KEEPS_WEIGHTS] ? launch->cores
                                                              : launch->tile_rows * passes;
        traffic.read_bytes += passes ? times * tensor_bytes(launch, kind) : 0;
        traffic.minimum_read_bytes += passes ? tensor_bytes(launch, kind) : 0;
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        traffic.written_bytes += tensor_bytes(launch, graph->info->results[i]->kind);
    return traffic;
}
