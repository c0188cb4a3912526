// Sums across rows, in the compute kernel and the writer. print/files/lanes.h describes a tile of
// sums.
//
// A core keeps one such tile for each group of its part, in a buffer through which they go round
// once for each tile-row. At the end it adds those of its children, in their order, and hands the
// result to its parent. So the order of the additions depends on the shares alone.
#include "tensix/plan/mover.h"

static quantity is_root(const struct builder *builder) {
    return EQUALS(VARIABLE(VARIABLE_FIRST_TILE_ROW), NUMBER(0));
}

void plan_sum_buffers(struct planner *planner) {
    const struct builder own = builder_start(planner->program, NULL);
    const struct builder *builder = &own;
    if (graph_summed_count(planner->graph) == 0)
        return;
    const quantity whole_blocks = MINUS(VARIABLE(VARIABLE_BLOCKS), NUMBER(1));
    const quantity rest =
        MINUS(VARIABLE(VARIABLE_WIDTH_TILES), TIMES(whole_blocks, VARIABLE(VARIABLE_BLOCK)));
    planner->sum_tiles = add_derived(planner, "sum_tiles", "tiles of sums, one for each group",
                                     PLUS(TIMES(whole_blocks, VARIABLE(VARIABLE_GROUPS)),
                                          divided_upward(builder, rest, VARIABLE(VARIABLE_GROUP))));
    struct buffer buffer = {.name = "sums_in",
                            .purpose = "a child's column sums",
                            .format = TILE_F32,
                            .tensor = NO_TENSOR,
                            .is_shared = true,
                            .tiles = NUMBER(1),
                            .producer = ROLE_WRITER,
                            .consumer = ROLE_COMPUTE};
    planner->sums_in = program_add_buffer(planner->program, buffer);
    buffer.name = "sums_out";
    buffer.purpose = "column sums, for the parent";
    buffer.is_shared = false;
    buffer.producer = ROLE_COMPUTE;
    buffer.consumer = ROLE_WRITER;
    planner->sums_out = program_add_buffer(planner->program, buffer);
}

// ---- The compute kernel

void start_column_sums(const struct planner *planner, struct builder *builder, int result) {
    build_for(builder, "tile", planner->sum_tiles);
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    CALL(CALL_CLEAR_SUMS, NUMBER(0));
    pack_single_tiles(builder, &planner->sums[result], 1);
    build_end(builder);
}

void finish_column_sums(const struct planner *planner, struct builder *builder, int result) {
    const quantity sums = planner->sums[result];
    build_phase(builder,
                arena_print(planner->arena, "end: join the cores' %s",
                            planner->graph->info->results[result]->name),
                NULL);
    build_for(builder, "tile", TIMES(VARIABLE(VARIABLE_CHILDREN), planner->sum_tiles));
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    take_tile(builder, sums, 0);
    take_tile(builder, planner->sums_in, 1);
    CALL(CALL_MERGE_SUMS, NUMBER(1), NUMBER(0));
    pack_single_tiles(builder, &sums, 1);
    build_end(builder);

    build_for(builder, "tile", planner->sum_tiles);
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    take_tile(builder, sums, 0);
    build_if(builder, is_root(builder));
    CALL(CALL_FINISH_SUMS, NUMBER(0));
    pack_single_tiles(builder, &planner->results[result], 1);
    build_else(builder);
    pack_single_tiles(builder, &planner->sums_out, 1);
    build_end(builder);
    build_end(builder);
}

// ---- The writer

static void ask_children(const struct mover *mover) {
    struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    const quantity child = build_for(builder, "child", VARIABLE(VARIABLE_CHILDREN));
    const quantity link = PLUS(TIMES(NUMBER(RECTANGLE_WORDS), VARIABLE(VARIABLE_RECTANGLES)),
                               TIMES(NUMBER(CHILD_WORDS), child));
    const quantity x = read_link(builder, "child_x", link);
    const quantity y = read_link(builder, "child_y", PLUS(link, NUMBER(1)));
    build_for(builder, "tile", planner->sum_tiles);
    CALL(CALL_CB_RESERVE_BACK, planner->sums_in, NUMBER(1));
    send_signal(builder, x, y, SEMAPHORE_ASKED);
    await_signals(builder, SEMAPHORE_SENT, NUMBER(1));
    CALL(CALL_CB_PUSH_BACK, planner->sums_in, NUMBER(1))->validity = VALID_ALL;
    build_end(builder);
    build_end(builder);
}

static void answer_parent(const struct mover *mover) {
    struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    const quantity x = VARIABLE(VARIABLE_PARENT_X);
    const quantity y = VARIABLE(VARIABLE_PARENT_Y);
    const quantity inbox =
        build_result(builder, "sums_in_l1", CALL(CALL_GET_WRITE_PTR, planner->sums_in));
    const quantity target = core_address(builder, "target", x, y, inbox);
    build_for(builder, "tile", planner->sum_tiles);
    const quantity own = take_pages(mover, planner->sums_out, NUMBER(1), VALID_ALL);
    await_signals(builder, SEMAPHORE_ASKED, NUMBER(1));
    transfer(mover, target, own, NUMBER(F32_TILE_BYTES));
    give_pages(mover, planner->sums_out, NUMBER(1), VALID_ALL);
    send_signal(builder, x, y, SEMAPHORE_SENT);
    build_end(builder);
}

// Sixteen sums at a time, which is one row of a face.
static void write_group(const struct mover *mover, int tensor, quantity sums, struct block group) {
    enum { ROW_STEP = FACE_SIDE * TILE_SIDE / TILE_ROW_GROUPS, FACE = FACE_SIDE * FACE_SIDE };
    struct builder *builder = mover->builder;
    const quantity slot = build_for(builder, "slot", group.tiles);
    const quantity face = build_for(builder, "face", NUMBER(2));
    const quantity tile = build_let(
        builder, "tile", PLUS(PLUS(VARIABLE(VARIABLE_PART_START), group.first_tile), slot));
    const quantity column = build_let(
        builder, "column", PLUS(TIMES(NUMBER(TILE_SIDE), tile), TIMES(NUMBER(FACE_SIDE), face)));
    const quantity is_tiled =
        has_storage(builder, &mover->planner->tensors[tensor], STORED_IN_TILES);
    const quantity bytes = bytes_of(mover, tensor, 1);
    const quantity in_face = TIMES(NUMBER(FACE), face);
    build_if(builder, IS_LESS(column, VARIABLE(VARIABLE_ROW_WIDTH)));
    transfer(mover,
             page_address(mover, tensor, CHOOSE(is_tiled, tile, NUMBER(0)),
                          TIMES(CHOOSE(is_tiled, in_face, column), bytes)),
             PLUS(sums, TIMES(PLUS(in_face, TIMES(NUMBER(ROW_STEP), slot)), bytes)),
             TIMES(SMALLER(NUMBER(FACE_SIDE), MINUS(VARIABLE(VARIABLE_ROW_WIDTH), column)), bytes));
    build_end(builder);
    build_end(builder);
    build_end(builder);
}

void write_column_sums(const struct mover *mover, int result) {
    struct builder *builder = mover->builder;
    const struct planner *planner = mover->planner;
    const quantity buffer = planner->results[result];
    build_phase(builder,
                arena_print(planner->arena, "join and write %s",
                            planner->graph->info->results[result]->name),
                NULL);
    ask_children(mover);
    build_if(builder, is_root(builder));
    const struct block block =
        name_block(builder, build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS)));
    struct block group = open_groups(builder, block.tiles);
    group.first_tile = PLUS(block.first_tile, group.first_tile);
    write_group(mover, result_tensor(planner, result),
                take_pages(mover, buffer, NUMBER(1), VALID_ALL), group);
    give_pages(mover, buffer, NUMBER(1), VALID_ALL);
    build_end(builder);
    build_end(builder);
    build_else(builder);
    answer_parent(mover);
    build_end(builder);
}
