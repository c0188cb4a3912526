// Writes the reader and the writer. They move blocks of sticks in the order that the compute kernel
// takes and makes them, and touch only real rows and columns.
#include "tensix/plan/planner.h"

enum { BF16_ONE = 0x3f80, FACE_BYTES = 2 * FACE_SIDE * FACE_SIDE };

// A rectangle of a tensor: `sticks` pages from `first_page`, and of each `bytes` bytes from
// `offset`.
struct rectangle {
    quantity first_page; // NULL, with `sticks`, for the one page of a per-column tensor
    quantity sticks;
    quantity offset; // may be NULL
    quantity bytes;
    quantity stride; // in L1
};

static enum validity validity_of(tilerow_kind kind) {
    if (kind == TILEROW_FULL)
        return VALID_ALL;
    return kind == TILEROW_PER_ROW ? VALID_COLUMN_0 : VALID_ROW_0;
}

static void transfer(struct builder *builder, quantity tensor, quantity address,
                     const struct rectangle *part, bool reads) {
    quantity page = NUMBER(0);
    if (part->sticks) {
        const quantity stick = build_for(builder, "stick", part->sticks);
        page = PLUS(part->first_page, stick);
        address = PLUS(address, TIMES(stick, part->stride));
    }
    quantity remote = build_result(builder, "page", CALL(CALL_GET_NOC_ADDR, tensor, page));
    remote = part->offset ? PLUS(remote, part->offset) : remote;
    CALL(reads ? CALL_NOC_ASYNC_READ : CALL_NOC_ASYNC_WRITE, reads ? remote : address,
         reads ? address : remote, part->bytes);
    if (part->sticks)
        build_end(builder);
}

static const char *l1_name(const struct planner *planner, int operand) {
    return arena_print(planner->arena, "%s_l1", planner->tensors[operand]->name);
}

static void read_input(const struct planner *planner, struct builder *builder, node_id input,
                       struct rectangle part) {
    const struct node *node = &planner->graph->nodes[input];
    if (node->kind == TILEROW_PER_COLUMN)
        part.sticks = NULL;
    CALL(CALL_CB_RESERVE_BACK, planner->sticks_in, VARIABLE(VARIABLE_BLOCK));
    const quantity address = build_result(builder, l1_name(planner, input),
                                          CALL(CALL_GET_WRITE_PTR, planner->sticks_in));
    transfer(builder, planner->tensors[input], address, &part, true);
    CALL(CALL_NOC_ASYNC_READ_BARRIER, NULL);
    CALL(CALL_CB_PUSH_BACK, planner->sticks_in, VARIABLE(VARIABLE_BLOCK))->validity =
        validity_of(node->kind);
}

static void write_result(const struct planner *planner, struct builder *builder, int result,
                         const struct rectangle *part) {
    const tilerow_result_info *info = planner->graph->info->results[result];
    build_phase(builder, arena_print(planner->arena, "write %s", info->name), NULL);
    CALL(CALL_CB_WAIT_FRONT, planner->sticks_out, planner->stick_pages_out)->validity =
        validity_of(info->kind);
    const quantity address =
        build_result(builder, l1_name(planner, graph_parameter_count(planner->graph) + result),
                     CALL(CALL_GET_READ_PTR, planner->sticks_out));
    transfer(builder, planner->tensors[graph_parameter_count(planner->graph) + result], address,
             part, false);
    CALL(CALL_NOC_ASYNC_WRITE_BARRIER, NULL);
    CALL(CALL_CB_POP_FRONT, planner->sticks_out, planner->stick_pages_out);
}

// Opens the loop over this core's tile-rows, and gives the rectangle of a per-row tensor.
static struct rectangle start_tile_rows(struct builder *builder) {
    const quantity element_bytes = VARIABLE(VARIABLE_ELEMENT_BYTES);
    const quantity tile_row = build_for(builder, "tile_row", VARIABLE(VARIABLE_TILE_ROW_COUNT));
    const quantity first_row =
        build_let(builder, "first_row",
                  TIMES(NUMBER(TILE_SIDE), PLUS(VARIABLE(VARIABLE_FIRST_TILE_ROW), tile_row)));
    const quantity sticks = build_let(builder, "sticks",
                                      BINARY(QUANTITY_MINIMUM, NUMBER(TILE_SIDE),
                                             MINUS(VARIABLE(VARIABLE_ROW_COUNT), first_row)));
    return (struct rectangle){first_row, sticks, NULL, element_bytes,
                              TIMES(NUMBER(TILE_SIDE), element_bytes)};
}

// Opens the loop over a row's blocks. Their offsets are multiples of 64, which suits every
// alignment.
static struct rectangle start_blocks(struct builder *builder, struct rectangle rows) {
    const quantity element_bytes = VARIABLE(VARIABLE_ELEMENT_BYTES);
    const quantity index = build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS));
    rows.stride =
        build_let(builder, "block_bytes",
                  TIMES(TIMES(NUMBER(TILE_SIDE), element_bytes), VARIABLE(VARIABLE_BLOCK)));
    rows.offset = build_let(builder, "offset", TIMES(index, rows.stride));
    rows.bytes =
        build_let(builder, "bytes",
                  BINARY(QUANTITY_MINIMUM, rows.stride,
                         MINUS(TIMES(element_bytes, VARIABLE(VARIABLE_WIDTH)), rows.offset)));
    return rows;
}

// Whether a column of the last tile is a real one.
static quantity is_real(struct builder *builder, quantity column) {
    const quantity before =
        TIMES(NUMBER(TILE_SIDE), MINUS(VARIABLE(VARIABLE_WIDTH_TILES), NUMBER(1)));
    return BINARY(QUANTITY_LESS, PLUS(before, column), VARIABLE(VARIABLE_WIDTH));
}

// An f32 tile's row 0 is the first row of its faces 0 and 1.
static void store_row(struct builder *builder, quantity address, bool is_mask) {
    const quantity column = build_for(builder, "column", NUMBER(TILE_SIDE));
    const quantity element =
        build_let(builder, "element",
                  PLUS(TIMES(NUMBER(FACE_SIDE * FACE_SIDE),
                             BINARY(QUANTITY_DIVIDE, column, NUMBER(FACE_SIDE))),
                       BINARY(QUANTITY_REMAINDER, column, NUMBER(FACE_SIDE))));
    const quantity one = quantity_float(builder->program->arena, 1);
    CALL(CALL_STORE_WORD, PLUS(address, TIMES(NUMBER(4), element)),
         is_mask ? CHOOSE(is_real(builder, column), one, NUMBER(0)) : UNARY(QUANTITY_BITS, column));
    build_end(builder);
}

// Two tiles that are 0 but for the first row of each face. A word holds two bf16 columns.
static void store_scalers(struct builder *builder, quantity address) {
    const quantity face = build_for(builder, "face", NUMBER(4));
    const quantity word = build_for(builder, "word", NUMBER(FACE_SIDE / 2));
    const quantity column =
        build_let(builder, "column",
                  PLUS(TIMES(NUMBER(FACE_SIDE), BINARY(QUANTITY_REMAINDER, face, NUMBER(2))),
                       TIMES(NUMBER(2), word)));
    const quantity place =
        build_let(builder, "place",
                  PLUS(PLUS(address, TIMES(NUMBER(FACE_BYTES), face)), TIMES(NUMBER(4), word)));
    const quantity ones = NUMBER(BF16_ONE << 16 | BF16_ONE);
    CALL(CALL_STORE_WORD, place, ones);
    CALL(CALL_STORE_WORD, PLUS(place, NUMBER(tile_bytes(TILE_BF16))),
         CHOOSE(is_real(builder, PLUS(column, NUMBER(1))), ones,
                CHOOSE(is_real(builder, column), NUMBER(BF16_ONE), NUMBER(0))));
    build_end(builder);
    build_end(builder);
}

static void make_constant(const struct planner *planner, struct builder *builder, quantity buffer) {
    if (!buffer)
        return;
    const struct buffer *info = &planner->program->buffers[buffer->number];
    const bool is_whole = info->format == TILE_BF16;
    build_phase(builder, arena_print(planner->arena, "make %s", info->name), info->purpose);
    CALL(CALL_CB_RESERVE_BACK, buffer, info->tiles);
    const quantity address =
        build_result(builder, arena_print(planner->arena, "%s_address", info->name),
                     CALL(CALL_GET_WRITE_PTR, buffer));
    if (is_whole) {
        const quantity word =
            build_for(builder, "word", NUMBER(info->tiles->number * tile_bytes(TILE_BF16) / 4));
        CALL(CALL_STORE_WORD, PLUS(address, TIMES(NUMBER(4), word)), NUMBER(0));
        build_end(builder);
    } else {
        store_row(builder, address, buffer == planner->mask);
    }
    if (buffer == planner->scaler)
        store_scalers(builder, address);
    CALL(CALL_CB_PUSH_BACK, buffer, info->tiles)->validity = is_whole ? VALID_ALL : VALID_ROW_0;
}

static void name_read(const struct planner *planner, struct builder *builder, const char *when,
                      node_id input) {
    build_phase(builder,
                arena_print(planner->arena, "%s: read %s", when, planner->graph->nodes[input].name),
                NULL);
}

// A lone input's condition goes around the loop over blocks; several inputs take turns inside it.
static void read_pass(const struct planner *planner, struct builder *builder,
                      const struct stage *stage, const char *name, struct rectangle rows) {
    const struct node_list *inputs = &stage->inputs;
    const bool is_lone = inputs->count == 1;
    if (is_lone)
        name_read(planner, builder, name, inputs->ids[0]);
    build_if(builder, is_lone ? reload_condition(planner, stage, inputs->ids[0]) : NULL);
    const struct rectangle block = start_blocks(builder, rows);
    for (int i = 0; i < inputs->count; i++) {
        if (!is_lone)
            name_read(planner, builder, name, inputs->ids[i]);
        build_if(builder, is_lone ? NULL : reload_condition(planner, stage, inputs->ids[i]));
        read_input(planner, builder, inputs->ids[i], block);
        build_end(builder);
    }
    build_end(builder);
    build_end(builder);
}

void plan_reader(const struct planner *planner) {
    struct builder own = builder_start(planner->program, &planner->program->kernels[ROLE_READER]);
    struct builder *builder = &own;
    make_constant(planner, builder, planner->scaler);
    make_constant(planner, builder, planner->mask);
    make_constant(planner, builder, planner->columns);
    make_constant(planner, builder, planner->zeros);
    const struct node_list weights = inputs_of_kind(planner, TILEROW_PER_COLUMN);
    for (int i = 0; i < weights.count; i++) {
        name_read(planner, builder, "start", weights.ids[i]);
        build_if(builder, VARIABLE(VARIABLE_KEEPS_WEIGHTS));
        read_input(planner, builder, weights.ids[i], start_blocks(builder, (struct rectangle){0}));
        build_end(builder);
        build_end(builder);
    }

    const struct rectangle rows = start_tile_rows(builder);
    const struct node_list row_inputs = inputs_of_kind(planner, TILEROW_PER_ROW);
    for (int i = 0; i < row_inputs.count; i++) {
        name_read(planner, builder, "per row", row_inputs.ids[i]);
        read_input(planner, builder, row_inputs.ids[i], rows);
    }
    int passes = 0;
    for (const struct stage *stage = planner->stages;
         stage < planner->stages + planner->stage_count; stage++) {
        passes += stage->is_pass;
        if (stage->inputs.count > 0)
            read_pass(planner, builder, stage, arena_print(planner->arena, "pass %d", passes),
                      rows);
    }
    build_end(builder);
}

void plan_writer(const struct planner *planner) {
    struct builder own = builder_start(planner->program, &planner->program->kernels[ROLE_WRITER]);
    struct builder *builder = &own;
    const struct graph *graph = planner->graph;
    const struct rectangle rows = start_tile_rows(builder);
    if (planner->result) {
        const struct rectangle block = start_blocks(builder, rows);
        for (int i = 0; i < graph_result_count(graph); i++)
            if (graph_result_is_full(graph, i))
                write_result(planner, builder, i, &block);
        build_end(builder);
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (!graph_result_is_full(graph, i))
            write_result(planner, builder, i, &rows);
    build_end(builder);
}
