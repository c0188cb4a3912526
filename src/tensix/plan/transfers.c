// Moves full and per-row tensors between their pages and the buffers. Of a row-major tensor, and of
// a per-row one, only real elements are touched.
#include "tensix/plan/mover.h"

// The largest alignment that a chip asks of a read. A row of an f32 face has just as many bytes.
enum { READ_ALIGNMENT = 64 };

quantity bytes_of(const struct mover *mover, int tensor, int elements) {
    const struct builder *builder = mover->builder;
    return TIMES(NUMBER(elements), mover->planner->tensors[tensor].bytes);
}

quantity row_in_tile(const struct builder *builder, quantity row) {
    return PLUS(TIMES(OVER(row, NUMBER(FACE_SIDE)), NUMBER(TILE_ELEMENTS / 2)),
                TIMES(MODULO(row, NUMBER(FACE_SIDE)), NUMBER(FACE_SIDE)));
}

quantity page_address(const struct mover *mover, int tensor, quantity page, quantity offset) {
    struct builder *builder = mover->builder;
    const quantity accessor = mover->planner->tensors[tensor].accessor;
    const char *name = arena_print(builder->program->arena, "%s_page", accessor->name);
    return PLUS(build_result(builder, name, CALL(CALL_GET_NOC_ADDR, accessor, page)), offset);
}

void transfer(const struct mover *mover, quantity remote, quantity local, quantity bytes) {
    struct builder *builder = mover->builder;
    CALL(mover->reads ? CALL_NOC_ASYNC_READ : CALL_NOC_ASYNC_WRITE, mover->reads ? remote : local,
         mover->reads ? local : remote, bytes);
}

quantity take_pages(const struct mover *mover, quantity buffer, quantity pages,
                    enum validity validity) {
    struct builder *builder = mover->builder;
    CALL(mover->reads ? CALL_CB_RESERVE_BACK : CALL_CB_WAIT_FRONT, buffer, pages)->validity =
        validity;
    return build_result(builder, program_unique_name(builder->program, "", buffer->name, "_l1"),
                        CALL(mover->reads ? CALL_GET_WRITE_PTR : CALL_GET_READ_PTR, buffer));
}

void give_pages(const struct mover *mover, quantity buffer, quantity pages,
                enum validity validity) {
    struct builder *builder = mover->builder;
    CALL(mover->reads ? CALL_NOC_ASYNC_READ_BARRIER : CALL_NOC_ASYNC_WRITE_BARRIER, NULL);
    CALL(mover->reads ? CALL_CB_PUSH_BACK : CALL_CB_POP_FRONT, buffer, pages)->validity = validity;
}

// ---- Full tensors

// A stick's offsets are multiples of 64, which suits every alignment.
void move_block(const struct mover *mover, int tensor, quantity buffer, quantity pages,
                struct block block) {
    struct builder *builder = mover->builder;
    const quantity address = take_pages(mover, buffer, pages, VALID_ALL);
    const quantity first_tile = PLUS(VARIABLE(VARIABLE_PART_START), block.first_tile);
    if (builder->program->layout == LAYOUT_TILE) {
        const quantity bytes = mover->planner->tensors[tensor].bytes;
        const quantity tile = build_for(builder, "tile", block.tiles);
        const quantity first = TIMES(mover->at.band, VARIABLE(VARIABLE_ROW_TILES));
        transfer(mover, page_address(mover, tensor, PLUS(PLUS(first, first_tile), tile), NUMBER(0)),
                 PLUS(address, TIMES(tile, bytes)), bytes);
    } else {
        const quantity tile_width = bytes_of(mover, tensor, TILE_SIDE);
        const quantity columns =
            SMALLER(TIMES(NUMBER(TILE_SIDE), block.tiles),
                    MINUS(VARIABLE(VARIABLE_WIDTH), TIMES(NUMBER(TILE_SIDE), block.first_tile)));
        const quantity stick = build_for(builder, "stick", mover->at.rows);
        const quantity page = PLUS(mover->at.first_row, stick);
        transfer(mover, page_address(mover, tensor, page, TIMES(first_tile, tile_width)),
                 PLUS(address, TIMES(TIMES(stick, pages), tile_width)),
                 TIMES(columns, bytes_of(mover, tensor, 1)));
    }
    build_end(builder);
    give_pages(mover, buffer, pages, VALID_ALL);
}

void pass_shard(const struct mover *mover, int tensor, quantity buffer) {
    struct builder *builder = mover->builder;
    const quantity pages = VARIABLE(VARIABLE_SHARD_WIDTH);
    if (!mover->planner->tensors[tensor].is_sharded)
        return;
    build_if(builder, mover->planner->tensors[tensor].is_sharded);
    CALL(mover->reads ? CALL_CB_RESERVE_BACK : CALL_CB_WAIT_FRONT, buffer, pages)->validity =
        VALID_ALL;
    CALL(mover->reads ? CALL_CB_PUSH_BACK : CALL_CB_POP_FRONT, buffer, pages)->validity = VALID_ALL;
    build_end(builder);
}

// ---- Per-row tensors. The compute kernel has each number as an f32 at the start of its row of a
// tile. In the tensor's own type, it passes through the same row of the tile's right face.

struct row_number {
    quantity in_tile;
    quantity remote;
    quantity beside;
};

// It needs its build_end.
static struct row_number open_rows(const struct mover *mover, int tensor, quantity tile) {
    struct builder *builder = mover->builder;
    const struct tensor_names *names = &mover->planner->tensors[tensor];
    const quantity height = VARIABLE(VARIABLE_HEIGHT);
    const quantity stick = build_for(builder, "stick", mover->at.rows);
    const quantity row = build_let(builder, "row", PLUS(mover->at.first_row, stick));
    const quantity batch = build_let(builder, "batch", OVER(row, height));
    const quantity y = build_let(builder, "y", MODULO(row, height));
    const quantity is_tiled = has_storage(builder, names, STORED_IN_TILES);
    const quantity is_flat = has_storage(builder, names, STORED_FLAT);
    const quantity bands = divided_upward(builder, height, NUMBER(TILE_SIDE));
    const quantity page = CHOOSE(is_tiled, PLUS(TIMES(batch, bands), OVER(y, NUMBER(TILE_SIDE))),
                                 mover->reads ? CHOOSE(is_flat, batch, row) : row);
    const quantity element =
        build_let(builder, "element",
                  CHOOSE(is_tiled, row_in_tile(builder, MODULO(y, NUMBER(TILE_SIDE))),
                         mover->reads ? CHOOSE(is_flat, y, NUMBER(0)) : NUMBER(0)));
    struct row_number number;
    number.remote = page_address(mover, tensor, page, TIMES(element, names->bytes));
    number.in_tile = build_let(builder, "in_tile",
                               PLUS(tile, TIMES(NUMBER(F32_BYTES), row_in_tile(builder, stick))));
    number.beside = build_let(builder, "beside",
                              PLUS(PLUS(number.in_tile, NUMBER(F32_FACE_BYTES)),
                                   MODULO(number.remote, NUMBER(READ_ALIGNMENT))));
    return number;
}

// A bf16 program takes an f32 in two parts, which lanes::high and lanes::low describe.
static void store_row_number(struct builder *builder, quantity address, quantity bits) {
    if (builder->program->format == TILE_F32) {
        CALL(CALL_STORE_WORD, address, bits);
        return;
    }
    const quantity low_bits = NUMBER(0x2000);
    const quantity high = build_let(builder, "high", PLUS(bits, NUMBER(0x1000)));
    CALL(CALL_STORE_WORD, address, high);
    CALL(CALL_STORE_WORD, PLUS(address, NUMBER(F32_BYTES)),
         PLUS(TIMES(MODULO(high, low_bits), low_bits), NUMBER(0x20000000)));
}

void read_row_numbers(const struct mover *mover, node_id id) {
    struct builder *builder = mover->builder;
    const struct tensor_names *names = &mover->planner->tensors[id];
    const quantity buffer = mover->planner->values[id].input;
    const quantity tile = take_pages(mover, buffer, NUMBER(1), VALID_COLUMN_0);
    struct row_number number = open_rows(mover, id, tile);
    transfer(mover, number.remote, number.beside, names->bytes);
    build_end(builder);
    CALL(CALL_NOC_ASYNC_READ_BARRIER, NULL);
    number = open_rows(mover, id, tile);
    store_row_number(
        builder, number.in_tile,
        build_result(builder, "bits", CALL(CALL_LOAD_NUMBER, number.beside, names->type)));
    build_end(builder);
    CALL(CALL_CB_PUSH_BACK, buffer, NUMBER(1))->validity = VALID_COLUMN_0;
}

// Every core of a team has them, and the first one writes them.
void write_row_numbers(const struct mover *mover, int tensor) {
    struct builder *builder = mover->builder;
    const struct tensor_names *names = &mover->planner->tensors[tensor];
    const quantity buffer = mover->planner->row_result;
    const quantity tile = take_pages(mover, buffer, NUMBER(1), VALID_COLUMN_0);
    build_if(builder, EQUALS(VARIABLE(VARIABLE_PART), NUMBER(0)));
    const struct row_number number = open_rows(mover, tensor, tile);
    const quantity bits = build_result(builder, "bits", CALL(CALL_LOAD_WORD, number.in_tile));
    CALL(CALL_STORE_NUMBER, number.beside, names->type, bits);
    transfer(mover, number.remote, number.beside, names->bytes);
    build_end(builder);
    build_end(builder);
    give_pages(mover, buffer, NUMBER(1), VALID_COLUMN_0);
}
