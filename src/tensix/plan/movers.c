// Writes the reader and the writer. They move blocks in the order that the compute kernel takes and
// makes them. Of a row-major tensor they touch only real rows and columns.
#include "tensix/plan/section_code.h"

struct mover {
    const struct planner *planner;
    struct builder *builder;
    bool reads;
    // Of the tile-row that it is at:
    quantity first_page; // its first stick, or its place among the tile-rows
    quantity sticks;
};

static quantity bytes_of(const struct builder *builder, int elements) {
    return NUMBER(elements * (int64_t)program_element_bytes(builder->program));
}

static void transfer(const struct mover *mover, int operand, quantity page, quantity offset,
                     quantity local, quantity bytes) {
    struct builder *builder = mover->builder;
    const quantity tensor = mover->planner->tensors[operand];
    const char *name = arena_print(builder->program->arena, "%s_page", tensor->name);
    const quantity remote =
        PLUS(build_result(builder, name, CALL(CALL_GET_NOC_ADDR, tensor, page)), offset);
    CALL(mover->reads ? CALL_NOC_ASYNC_READ : CALL_NOC_ASYNC_WRITE, mover->reads ? remote : local,
         mover->reads ? local : remote, bytes);
}

// Gives the address of the pages.
static quantity take_pages(const struct mover *mover, int operand, quantity buffer,
                           quantity pages) {
    struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    const bool is_full = graph_tensor_kind(planner->graph, operand) == TILEROW_FULL;
    struct instruction *call =
        CALL(mover->reads ? CALL_CB_RESERVE_BACK : CALL_CB_WAIT_FRONT, buffer, pages);
    call->validity = is_full ? VALID_ALL : VALID_COLUMN_0;
    return build_result(builder,
                        arena_print(planner->arena, "%s_l1", planner->tensors[operand]->name),
                        CALL(mover->reads ? CALL_GET_WRITE_PTR : CALL_GET_READ_PTR, buffer));
}

// Moves real tiles of a full tensor, or with none the one tile of a per-row tensor. A stick's
// offsets are multiples of 64, which suits every alignment.
static void move(const struct mover *mover, int operand, quantity buffer, quantity pages,
                 const struct block *block) {
    struct builder *builder = mover->builder;
    const quantity address = take_pages(mover, operand, buffer, pages);
    const quantity tile_bytes = bytes_of(builder, TILE_ELEMENTS);
    const quantity tile_width = bytes_of(builder, TILE_SIDE);
    if (builder->program->layout == LAYOUT_TILE && !block) {
        transfer(mover, operand, mover->first_page, NUMBER(0), address, tile_bytes);
    } else if (builder->program->layout == LAYOUT_TILE) {
        const quantity tile = build_for(builder, "tile", block->tiles);
        const quantity first = TIMES(mover->first_page, VARIABLE(VARIABLE_WIDTH_TILES));
        transfer(mover, operand, PLUS(PLUS(first, block->first_tile), tile), NUMBER(0),
                 PLUS(address, TIMES(tile, tile_bytes)), tile_bytes);
        build_end(builder);
    } else {
        const quantity offset = block ? TIMES(block->first_tile, tile_width) : NUMBER(0);
        const quantity rest = MINUS(TIMES(VARIABLE(VARIABLE_WIDTH), bytes_of(builder, 1)), offset);
        const quantity stick = build_for(builder, "stick", mover->sticks);
        transfer(mover, operand, PLUS(mover->first_page, stick), offset,
                 PLUS(address, TIMES(TIMES(stick, block ? pages : NUMBER(1)), tile_width)),
                 block ? SMALLER(TIMES(block->tiles, tile_width), rest) : bytes_of(builder, 1));
        build_end(builder);
    }
    CALL(mover->reads ? CALL_NOC_ASYNC_READ_BARRIER : CALL_NOC_ASYNC_WRITE_BARRIER, NULL);
    CALL(mover->reads ? CALL_CB_PUSH_BACK : CALL_CB_POP_FRONT, buffer, pages)->validity =
        block ? VALID_ALL : VALID_COLUMN_0;
}

// Opens the loop over this core's tile-rows.
static void start_tile_rows(struct mover *mover) {
    struct builder *builder = mover->builder;
    const quantity index = PLUS(VARIABLE(VARIABLE_FIRST_TILE_ROW),
                                build_for(builder, "tile_row", VARIABLE(VARIABLE_TILE_ROW_COUNT)));
    if (builder->program->layout == LAYOUT_TILE) {
        mover->first_page = build_let(builder, "band", index);
        return;
    }
    mover->first_page = build_let(builder, "first_row", TIMES(NUMBER(TILE_SIDE), index));
    mover->sticks = build_let(
        builder, "sticks",
        SMALLER(NUMBER(TILE_SIDE), MINUS(VARIABLE(VARIABLE_ROW_COUNT), mover->first_page)));
}

// ---- Weights

// Opens a loop over the block's tiles, and gives the address of each one's row in the left face.
static quantity open_weight_rows(struct builder *builder, quantity address,
                                 const struct block *block, quantity *tile) {
    enum { ROWS_IN_FACE = WEIGHT_ROWS / 2, ROW_STEP = FACE_SIDE * TILE_SIDE / WEIGHT_ROWS };
    const quantity index = build_for(builder, "tile", block->tiles);
    const quantity half =
        TIMES(OVER(index, NUMBER(ROWS_IN_FACE)), bytes_of(builder, TILE_ELEMENTS / 2));
    const quantity row = TIMES(MODULO(index, NUMBER(ROWS_IN_FACE)), bytes_of(builder, ROW_STEP));
    *tile = PLUS(block->first_tile, index);
    return build_let(builder, "row", PLUS(PLUS(address, half), row));
}

static void read_tiled_weights(const struct mover *mover, node_id id, quantity address,
                               const struct block *block) {
    struct builder *builder = mover->builder;
    quantity tile;
    const quantity row = open_weight_rows(builder, address, block, &tile);
    const quantity offset =
        TIMES(build_for(builder, "face", NUMBER(2)), bytes_of(builder, FACE_SIDE * FACE_SIDE));
    transfer(mover, id, tile, offset, PLUS(row, offset), bytes_of(builder, FACE_SIDE));
    build_end(builder);
    build_end(builder);
    CALL(CALL_NOC_ASYNC_READ_BARRIER, NULL);
}

// Blackhole could not read a stick's next 16 weights straight into the right face, as they are
// misaligned for it. So they land below the first 16, and are moved from there.
static void read_row_major_weights(const struct mover *mover, node_id id, quantity address,
                                   const struct block *block) {
    struct builder *builder = mover->builder;
    quantity tile;
    quantity row = open_weight_rows(builder, address, block, &tile);
    const quantity offset = TIMES(tile, bytes_of(builder, TILE_SIDE));
    const quantity rest = MINUS(TIMES(VARIABLE(VARIABLE_WIDTH), bytes_of(builder, 1)), offset);
    transfer(mover, id, NUMBER(0), offset, row, SMALLER(bytes_of(builder, TILE_SIDE), rest));
    build_end(builder);
    CALL(CALL_NOC_ASYNC_READ_BARRIER, NULL);
    row = open_weight_rows(builder, address, block, &tile);
    const quantity word =
        build_for(builder, "word", NUMBER(bytes_of(builder, FACE_SIDE)->number / 4));
    const quantity place = PLUS(row, TIMES(NUMBER(4), word));
    const quantity bits = build_result(
        builder, "bits", CALL(CALL_LOAD_WORD, PLUS(place, bytes_of(builder, FACE_SIDE))));
    CALL(CALL_STORE_WORD, PLUS(place, bytes_of(builder, FACE_SIDE * FACE_SIDE)), bits);
    build_end(builder);
    build_end(builder);
}

// Those of a block; or, with none, of the whole row.
static void read_weights(const struct mover *mover, node_id id, const struct block *block) {
    struct builder *builder = mover->builder;
    const struct block row = {NUMBER(0), VARIABLE(VARIABLE_WIDTH_TILES)};
    const quantity buffer = mover->planner->values[id].input;
    const quantity pages = weight_tiles(builder, !block);
    const quantity address = take_pages(mover, id, buffer, pages);
    int64_t bit = 1;
    for (node_id earlier = 0; earlier < id; earlier++)
        bit <<= mover->planner->graph->info->parameters[earlier]->kind == TILEROW_PER_COLUMN;
    const quantity flags = VARIABLE(VARIABLE_TILED_WEIGHTS);
    build_if(builder,
             BINARY(QUANTITY_EQUAL, MODULO(bit > 1 ? OVER(flags, NUMBER(bit)) : flags, NUMBER(2)),
                    NUMBER(1)));
    read_tiled_weights(mover, id, address, block ? block : &row);
    build_else(builder);
    read_row_major_weights(mover, id, address, block ? block : &row);
    build_end(builder);
    CALL(CALL_CB_PUSH_BACK, buffer, pages)->validity = VALID_WEIGHT_ROWS;
}

// ---- The reader

static void name_read(const struct mover *mover, const char *when, node_id input) {
    const struct planner *planner = mover->planner;
    build_phase(mover->builder,
                arena_print(planner->arena, "%s: read %s", when, node_at(planner, input)->name),
                NULL);
}

static void read_input(const struct mover *mover, node_id id, const struct block *block) {
    const struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    if (is_weight(planner, id))
        read_weights(mover, id, block);
    else if (planner->sticks_in)
        move(mover, id, planner->sticks_in, VARIABLE(VARIABLE_BLOCK), block);
    else
        move(mover, id, planner->values[id].input, block ? VARIABLE(VARIABLE_BLOCK) : NUMBER(1),
             block);
}

// The inputs take turns, a block at a time. Inputs come first among the visits.
static void read_pass(const struct mover *mover, const struct stage *stage) {
    struct builder *builder = mover->builder;
    const struct visit *end = stage->visits;
    mode_set reads = 0;
    for (; end < stage->visits + stage->visit_count && is_input(mover->planner, end->id); end++)
        reads |= end->made;
    if (!reads)
        return;
    build_if(builder, mode_condition(builder, reads));
    const struct block block =
        name_block(builder, build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS)));
    for (const struct visit *visit = stage->visits; visit < end; visit++) {
        name_read(mover, stage_name(mover->planner, stage), visit->id);
        build_if(builder, visit->made == reads ? NULL : mode_condition(builder, visit->made));
        read_input(mover, visit->id, &block);
        build_end(builder);
    }
    build_end(builder);
    build_end(builder);
}

void plan_reader(const struct planner *planner) {
    struct builder own = builder_start(planner->program, &planner->program->kernels[ROLE_READER]);
    struct builder *builder = &own;
    struct mover mover = {.planner = planner, .builder = builder, .reads = true};
    const struct node_list weights = inputs_of_kind(planner, TILEROW_PER_COLUMN);
    for (int i = 0; i < weights.count; i++) {
        name_read(&mover, "start", weights.ids[i]);
        build_if(builder, VARIABLE(VARIABLE_KEEPS_WEIGHTS));
        read_input(&mover, weights.ids[i], NULL);
        build_end(builder);
    }
    start_tile_rows(&mover);
    const struct node_list row_inputs = inputs_of_kind(planner, TILEROW_PER_ROW);
    for (int i = 0; i < row_inputs.count; i++) {
        name_read(&mover, "per row", row_inputs.ids[i]);
        read_input(&mover, row_inputs.ids[i], NULL);
    }
    for (int i = 0; i < planner->stage_count; i++)
        read_pass(&mover, &planner->stages[i]);
    build_end(builder);
}

// ---- The writer

static void make_zeros(const struct planner *planner, struct builder *builder) {
    build_phase(builder, "make zeros", NULL);
    CALL(CALL_CB_RESERVE_BACK, planner->zeros, NUMBER(1));
    const quantity address =
        build_result(builder, "zeros_l1", CALL(CALL_GET_WRITE_PTR, planner->zeros));
    const quantity word = build_for(builder, "word", NUMBER(TILE_ELEMENTS));
    CALL(CALL_STORE_WORD, PLUS(address, TIMES(NUMBER(4), word)), NUMBER(0));
    build_end(builder);
    CALL(CALL_CB_PUSH_BACK, planner->zeros, NUMBER(1))->validity = VALID_ALL;
}

// Sticks come a group at a time, as they leave DEST.
static void write_result(const struct mover *mover, int result, const struct block *block) {
    struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    const int operand = graph_parameter_count(planner->graph) + result;
    build_phase(
        builder,
        arena_print(planner->arena, "write %s", planner->graph->info->results[result]->name), NULL);
    if (!planner->sticks_out) {
        move(mover, operand, block ? planner->result : planner->row_result,
             block ? result_pages(builder) : NUMBER(1), block);
    } else if (!block) {
        move(mover, operand, planner->sticks_out, planner->stick_pages_out, NULL);
    } else {
        struct block group = open_groups(builder, block->tiles);
        group.first_tile = PLUS(block->first_tile, group.first_tile);
        move(mover, operand, planner->sticks_out, planner->stick_pages_out, &group);
        build_end(builder);
    }
}

void plan_writer(const struct planner *planner) {
    struct builder own = builder_start(planner->program, &planner->program->kernels[ROLE_WRITER]);
    struct builder *builder = &own;
    struct mover mover = {.planner = planner, .builder = builder};
    const struct graph *graph = planner->graph;
    if (planner->zeros)
        make_zeros(planner, builder);
    start_tile_rows(&mover);
    if (planner->result) {
        const struct block block =
            name_block(builder, build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS)));
        for (int i = 0; i < graph_result_count(graph); i++)
            if (graph_result_is_full(graph, i))
                write_result(&mover, i, &block);
        build_end(builder);
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (!graph_result_is_full(graph, i))
            write_result(&mover, i, NULL);
    build_end(builder);
}
