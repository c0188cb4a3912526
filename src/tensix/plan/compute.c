// Writes the compute kernel. A buffer is waited for as soon as it is pushed, and is popped after
// the last section that reads it, so it persists exactly as long as it is read again.
#include "graph/formula.h"
#include "tensix/plan/planner.h"

// What the sections of a pass know of the block that they are in.
struct block {
    quantity index;
    quantity first_tile;
    quantity tiles; // that are real; the rest of the block is padding
    quantity resident_start;
    quantity weights_start;
};

struct composer {
    const struct planner *planner;
    struct builder *builder;
    const char *stage_name;
    struct block block;
};

static void start_phase(const struct composer *composer, const char *action, const char *subject,
                        const char *formula) {
    const char *name =
        arena_print(composer->planner->arena, "%s: %s %s", composer->stage_name, action, subject);
    build_phase(composer->builder, name, formula);
}

// The sticks take a whole block of their buffer, even for one tile.
static void tilize(const struct composer *composer, node_id input, quantity tiles) {
    struct builder *builder = composer->builder;
    const quantity sticks = composer->planner->sticks_in;
    const quantity home = composer->planner->homes[input];
    CALL(CALL_CB_WAIT_FRONT, sticks, VARIABLE(VARIABLE_BLOCK));
    CALL(CALL_CB_RESERVE_BACK, home, tiles);
    CALL(CALL_TILIZE_INIT, sticks, tiles, home);
    CALL(CALL_TILIZE_BLOCK, sticks, tiles, home);
    CALL(CALL_TILIZE_UNINIT, sticks, home);
    CALL(CALL_CB_PUSH_BACK, home, tiles);
    CALL(CALL_CB_POP_FRONT, sticks, VARIABLE(VARIABLE_BLOCK));
}

static void untilize(const struct composer *composer, const struct section *section, quantity from,
                     quantity tiles) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    start_phase(composer, "untilize", planner->graph->info->results[section->result]->name, NULL);
    CALL(CALL_CB_RESERVE_BACK, planner->sticks_out, planner->stick_pages_out);
    CALL(CALL_UNTILIZE_INIT, from, tiles, planner->sticks_out);
    CALL(CALL_UNTILIZE_BLOCK, from, tiles, planner->sticks_out);
    CALL(CALL_UNTILIZE_UNINIT, planner->sticks_out);
    CALL(CALL_CB_PUSH_BACK, planner->sticks_out, planner->stick_pages_out);
    CALL(CALL_CB_POP_FRONT, from, tiles);
}

static void pack_slot(struct builder *builder, int slot, quantity buffer) {
    CALL(CALL_TILE_REGS_COMMIT, NULL);
    CALL(CALL_TILE_REGS_WAIT, NULL);
    CALL(CALL_PACK_TILE, NUMBER(slot), buffer);
    CALL(CALL_TILE_REGS_RELEASE, NULL);
}

static void publish(struct builder *builder, quantity buffer, quantity tiles) {
    CALL(CALL_CB_PUSH_BACK, buffer, tiles);
    CALL(CALL_CB_WAIT_FRONT, buffer, tiles);
}

// Opens the loop over a block's real tiles.
static struct chain start_tiles(const struct composer *composer, node_id root) {
    struct builder *builder = composer->builder;
    const struct block *block = &composer->block;
    const quantity tile = build_for(builder, "tile", block->tiles);
    return (struct chain){.planner = composer->planner,
                          .builder = builder,
                          .across_row = true,
                          .root = root,
                          .position = {tile, PLUS(block->first_tile, tile),
                                       PLUS(block->resident_start, tile),
                                       PLUS(block->weights_start, tile)}};
}

static void compute_block(const struct composer *composer, node_id id, node_id root,
                          quantity buffer) {
    struct builder *builder = composer->builder;
    CALL(CALL_CB_RESERVE_BACK, buffer, VARIABLE(VARIABLE_BLOCK));
    struct chain chain = start_tiles(composer, root);
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    pack_slot(builder, chain_compute(&chain, id), buffer);
    build_end(builder);
    publish(builder, buffer, VARIABLE(VARIABLE_BLOCK));
}

static void compute_tile(const struct composer *composer, struct chain chain, node_id id,
                         quantity buffer) {
    struct builder *builder = composer->builder;
    chain.planner = composer->planner;
    chain.builder = builder;
    CALL(CALL_CB_RESERVE_BACK, buffer, NUMBER(1));
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    pack_slot(builder, chain_compute(&chain, id), buffer);
    publish(builder, buffer, NUMBER(1));
}

// Column 0 of a row's first tile is its first element, where any per-row value is kept.
static void take_first(const struct composer *composer, node_id first) {
    struct builder *builder = composer->builder;
    const quantity zero = NUMBER(0);
    build_if(builder, BINARY(QUANTITY_EQUAL, composer->block.index, zero));
    compute_tile(
        composer,
        (struct chain){.across_row = true, .root = NO_NODE, .position = {zero, zero, zero, zero}},
        composer->planner->graph->nodes[first].operands[0], composer->planner->homes[first]);
    build_end(builder);
}

static quantity is_last_tile(struct builder *builder, const struct chain *chain) {
    return BINARY(QUANTITY_EQUAL, chain->position.in_row,
                  MINUS(VARIABLE(VARIABLE_WIDTH_TILES), NUMBER(1)));
}

// Padding holds stale bits, so it is replaced, not multiplied away.
static void mask_padding(struct builder *builder, struct chain *chain, int term,
                         quantity identity) {
    const int mask = chain_take_slot(chain);
    const int filler = chain_take_slot(chain);
    const quantity has_padding = BINARY(QUANTITY_LESS, VARIABLE(VARIABLE_WIDTH),
                                        TIMES(NUMBER(TILE_SIDE), VARIABLE(VARIABLE_WIDTH_TILES)));
    build_if(builder, BINARY(QUANTITY_AND, has_padding, is_last_tile(builder, chain)));
    build_broadcast(builder, CALL_BCAST_ROW, chain->planner->mask, NUMBER(0), mask);
    SFPU(SFPU_FILL_TILE_BITCAST, NUMBER(filler), identity);
    SFPU(SFPU_WHERE_TILE, NUMBER(mask), NUMBER(term), NUMBER(filler), NUMBER(term));
    build_end(builder);
}

// The total is in slot 0. On the SFPU it is a whole tile, whose columns are joined only when it is
// read.
static void accumulate(const struct composer *composer, node_id id) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const struct node *node = &planner->graph->nodes[id];
    const quantity total = planner->accumulators[id];
    const quantity identity = quantity_float(planner->arena, reduction_identity(node->primitive));
    const bool on_fpu = is_summed_by_fpu(planner, id);
    CALL(CALL_TILE_REGS_ACQUIRE, NULL);
    build_if(builder, BINARY(QUANTITY_EQUAL, composer->block.index, NUMBER(0)));
    SFPU(SFPU_FILL_TILE_BITCAST, NUMBER(0), identity);
    build_else(builder);
    CALL(CALL_COPY_TILE, total, NUMBER(0), NUMBER(0));
    CALL(CALL_CB_POP_FRONT, total, NUMBER(1));
    build_end(builder);
    if (on_fpu)
        CALL(CALL_REDUCE_INIT, planner->homes[node->operands[0]], planner->scaler, total);

    struct chain chain = start_tiles(composer, NO_NODE);
    chain_take_slot(&chain);
    if (on_fpu) {
        CALL(CALL_REDUCE_TILE, planner->homes[node->operands[0]], planner->scaler,
             tile_of_input(&chain, node->operands[0]),
             CHOOSE(is_last_tile(builder, &chain), NUMBER(1), NUMBER(0)), NUMBER(0));
    } else {
        const int term = chain_compute(&chain, node->operands[0]);
        mask_padding(builder, &chain, term, identity);
        SFPU(sfpu_operation_of(primitives[node->primitive].combine), NUMBER(0), NUMBER(term),
             NUMBER(0));
    }
    build_end(builder);
    CALL(CALL_CB_RESERVE_BACK, total, NUMBER(1));
    pack_slot(builder, 0, total);
    if (on_fpu)
        CALL(CALL_REDUCE_UNINIT, NULL);
    publish(builder, total, NUMBER(1));
}

static void write_section(const struct composer *composer, const struct section *section) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const node_id id = section->root;
    const struct node *node = &planner->graph->nodes[id];
    const char *name = node->name ? node->name : primitives[node->primitive].name;
    if (section->kind == SECTION_RESULT || section->kind == SECTION_ROW_RESULT)
        name = planner->graph->info->results[section->result]->name;
    start_phase(composer, section->kind == SECTION_ACCUMULATE ? "accumulate" : "compute", name,
                formula_of(planner->arena, planner->graph, id));
    switch (section->kind) {
    case SECTION_TEMPORARY:
        compute_block(composer, id, id, planner->homes[id]);
        break;
    case SECTION_FIRST:
        take_first(composer, id);
        break;
    case SECTION_ACCUMULATE:
        accumulate(composer, id);
        break;
    case SECTION_RESULT:
        compute_block(composer, id, NO_NODE, planner->result);
        untilize(composer, section, planner->result, VARIABLE(VARIABLE_BLOCK));
        break;
    case SECTION_ROW_VALUE:
        compute_tile(composer, (struct chain){.root = id}, id, planner->homes[id]);
        if (node_is_reduction(node))
            CALL(CALL_CB_POP_FRONT, planner->accumulators[id], NUMBER(1));
        break;
    case SECTION_ROW_RESULT:
        compute_tile(composer, (struct chain){.root = NO_NODE}, id, planner->row_result);
        untilize(composer, section, planner->row_result, NUMBER(1));
        break;
    }
}

// Whether a section after `position` reads the node: in this stage alone, or in any.
static bool is_read_later(const struct planner *planner, const struct stage *stage, int position,
                          node_id id, bool anywhere) {
    const struct stage *end = anywhere ? planner->stages + planner->stage_count : stage + 1;
    for (; stage < end; stage++, position = -1)
        for (int i = position + 1; i < stage->section_count; i++)
            if (node_list_has(&stage->sections[i].reads, id))
                return true;
    return false;
}

// Pops what this section is the last to read: the elements of one block, or else what lasts a row.
static void pop_spent(const struct composer *composer, const struct stage *stage, int position,
                      bool of_block) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const struct node_list *reads = &stage->sections[position].reads;
    for (int i = 0; i < reads->count; i++) {
        const node_id id = reads->ids[i];
        const struct node *node = &planner->graph->nodes[id];
        const quantity buffer = planner->homes[id] ? planner->homes[id] : planner->accumulators[id];
        const quantity stays =
            node->primitive == PRIMITIVE_PARAMETER ? stays_condition(planner, id) : NULL;
        if (!buffer || is_read_later(planner, stage, position, id, !of_block))
            continue;
        if (of_block && node_is_element(node)) {
            build_if(builder, stays ? UNARY(QUANTITY_NOT, stays) : NULL);
            CALL(CALL_CB_POP_FRONT, buffer, VARIABLE(VARIABLE_BLOCK));
            build_end(builder);
        } else if (!of_block && !node_is_element(node)) {
            CALL(CALL_CB_POP_FRONT, buffer, NUMBER(1));
        } else if (!of_block && stays && node->kind == TILEROW_FULL) {
            build_if(builder, stays);
            CALL(CALL_CB_POP_FRONT, buffer,
                 TIMES(VARIABLE(VARIABLE_BLOCKS), VARIABLE(VARIABLE_BLOCK)));
            build_end(builder);
        }
    }
}

static void load_block(const struct composer *composer, const struct stage *stage, node_id input) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const quantity reloads = reload_condition(planner, stage, input);
    quantity waited = VARIABLE(VARIABLE_BLOCK);
    // Waits count from the front, so a row that stays is waited for in growing totals.
    if (!reloads && stays_condition(planner, input))
        waited = PLUS(composer->block.resident_start, waited);
    const struct node *node = &planner->graph->nodes[input];
    const char *when = node->kind == TILEROW_FULL ? ", if streamed" : ", if not kept";
    start_phase(composer, "tilize",
                arena_print(planner->arena, "%s%s", node->name, reloads ? when : ""), NULL);
    build_if(builder, reloads);
    tilize(composer, input, VARIABLE(VARIABLE_BLOCK));
    CALL(CALL_CB_WAIT_FRONT, planner->homes[input], waited);
    build_end(builder);
}

static void write_pass(struct composer *composer, const struct stage *stage) {
    struct builder *builder = composer->builder;
    struct block *block = &composer->block;
    block->index = build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS));
    block->first_tile =
        build_let(builder, "first_tile", TIMES(block->index, VARIABLE(VARIABLE_BLOCK)));
    block->tiles = build_let(builder, "tiles",
                             BINARY(QUANTITY_MINIMUM, VARIABLE(VARIABLE_BLOCK),
                                    MINUS(VARIABLE(VARIABLE_WIDTH_TILES), block->first_tile)));
    block->resident_start = build_let(
        builder, "row_start", CHOOSE(VARIABLE(VARIABLE_RESIDENT), block->first_tile, NUMBER(0)));
    block->weights_start =
        build_let(builder, "weights_start",
                  CHOOSE(VARIABLE(VARIABLE_KEEPS_WEIGHTS), block->first_tile, NUMBER(0)));
    for (int i = 0; i < stage->inputs.count; i++)
        load_block(composer, stage, stage->inputs.ids[i]);
    for (int i = 0; i < stage->section_count; i++) {
        write_section(composer, &stage->sections[i]);
        pop_spent(composer, stage, i, true);
    }
    build_end(builder);
    for (int i = 0; i < stage->section_count; i++)
        pop_spent(composer, stage, i, false);
}

static void write_tile_row(struct composer *composer) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const struct node_list row_inputs = inputs_of_kind(planner, TILEROW_PER_ROW);
    int passes = 0;
    composer->stage_name = "per row";
    for (int i = 0; i < row_inputs.count; i++) {
        start_phase(composer, "tilize", planner->graph->nodes[row_inputs.ids[i]].name, NULL);
        tilize(composer, row_inputs.ids[i], NUMBER(1));
        CALL(CALL_CB_WAIT_FRONT, planner->homes[row_inputs.ids[i]], NUMBER(1));
    }
    for (const struct stage *stage = planner->stages;
         stage < planner->stages + planner->stage_count; stage++) {
        composer->stage_name =
            stage->is_pass ? arena_print(planner->arena, "pass %d", ++passes) : "per row";
        if (stage->is_pass)
            write_pass(composer, stage);
        for (int i = 0; !stage->is_pass && i < stage->section_count; i++) {
            write_section(composer, &stage->sections[i]);
            pop_spent(composer, stage, i, false);
        }
    }
}

// Waits for what lasts throughout, or pops it.
static void call_on_lasting(const struct composer *composer, const struct node_list *weights,
                            enum metalium_call call) {
    struct builder *builder = composer->builder;
    const struct planner *planner = composer->planner;
    const quantity constants[] = {planner->scaler, planner->mask, planner->columns, planner->zeros};
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (constants[i])
            CALL(call, constants[i], planner->program->buffers[constants[i]->number].tiles);
    build_if(builder, weights->count ? VARIABLE(VARIABLE_KEEPS_WEIGHTS) : NULL);
    for (int i = 0; i < weights->count; i++)
        CALL(call, planner->homes[weights->ids[i]],
             TIMES(VARIABLE(VARIABLE_BLOCKS), VARIABLE(VARIABLE_BLOCK)));
    build_end(builder);
}

void plan_compute(struct planner *planner) {
    struct builder own = builder_start(planner->program, &planner->program->kernels[ROLE_COMPUTE]);
    struct builder *builder = &own;
    struct composer composer = {.planner = planner, .builder = builder, .stage_name = "start"};
    const struct node_list weights = inputs_of_kind(planner, TILEROW_PER_COLUMN);
    build_phase(builder, "start", NULL);
    CALL(CALL_HW_STARTUP, planner->sticks_in, planner->sticks_in, planner->sticks_out);
    for (int i = 0; i < weights.count; i++) {
        start_phase(&composer, "tilize", planner->graph->nodes[weights.ids[i]].name, NULL);
        build_if(builder, VARIABLE(VARIABLE_KEEPS_WEIGHTS));
        build_for(builder, "b", VARIABLE(VARIABLE_BLOCKS));
        tilize(&composer, weights.ids[i], VARIABLE(VARIABLE_BLOCK));
        build_end(builder);
        build_end(builder);
    }
    call_on_lasting(&composer, &weights, CALL_CB_WAIT_FRONT);
    build_for(builder, "tile_row", VARIABLE(VARIABLE_TILE_ROW_COUNT));
    write_tile_row(&composer);
    build_end(builder);
    if (weights.count > 0 || planner->scaler || planner->mask || planner->columns)
        build_phase(builder, "end", NULL);
    call_on_lasting(&composer, &weights, CALL_CB_POP_FRONT);
}
