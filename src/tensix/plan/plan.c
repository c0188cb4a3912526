// Plans a tile program: its variables and buffers here, and then each kernel.
#include "tensix/plan/plan.h"

#include "graph/formula.h"
#include "schedule/pipeline.h"
#include "tensix/plan/planner.h"

// The reader runs this many blocks ahead of the compute kernel, and the writer this many behind.
enum { BLOCKS_READ_AHEAD = 4, BLOCKS_WRITTEN_BEHIND = 2 };

static quantity divided_upward(struct builder *builder, quantity a, quantity b) {
    quantity below =
        b->kind == QUANTITY_NUMBER ? PLUS(a, NUMBER(b->number - 1)) : MINUS(PLUS(a, b), NUMBER(1));
    return BINARY(QUANTITY_DIVIDE, below, b);
}

static void add_variable(struct builder *builder, const char *name, enum variable_scope scope,
                         quantity definition, const char *meaning) {
    program_add_variable(builder->program, (struct variable){name, scope, meaning, definition, 0});
}

// Blocks are as even as they can be, so a prime Wt pads the last one by less than a tile for each.
static void add_shape_variables(struct builder *builder) {
    add_variable(builder, "width", SCOPE_COMPILE_TIME, NULL, "elements in a row");
    add_variable(builder, "resident", SCOPE_COMPILE_TIME, NULL,
                 "whether a tile-row stays in L1 between passes");
    add_variable(builder, "keeps_weights", SCOPE_COMPILE_TIME, NULL,
                 "whether per-column inputs stay in L1 throughout");
    add_variable(builder, "Wt", SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(VARIABLE_WIDTH), NUMBER(TILE_SIDE)),
                 "tiles in a tile-row");
    add_variable(builder, "blocks", SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(VARIABLE_WIDTH_TILES),
                                NUMBER(program_dest_tiles(builder->program))),
                 "blocks in a tile-row");
    add_variable(builder, "block", SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(VARIABLE_WIDTH_TILES), VARIABLE(VARIABLE_BLOCKS)),
                 "tiles in a block, which fits DEST");
    add_variable(builder, "element_bytes", SCOPE_DERIVED,
                 NUMBER(program_element_bytes(builder->program)), "of every tensor");
    add_variable(builder, "row_count", SCOPE_RUN_TIME, NULL, "rows in the whole tensor");
    add_variable(builder, "first_tile_row", SCOPE_RUN_TIME, NULL, "where this core's share starts");
    add_variable(builder, "tile_row_count", SCOPE_RUN_TIME, NULL, "this core's share");
}

static quantity add_private_buffer(struct planner *planner, const char *name, const char *purpose,
                                   enum tile_format format, quantity tiles) {
    return program_add_buffer(planner->program, (struct buffer){.name = name,
                                                                .purpose = purpose,
                                                                .format = format,
                                                                .tiles = tiles,
                                                                .producer = ROLE_COMPUTE,
                                                                .consumer = ROLE_COMPUTE});
}

// The reader makes these once, and they are never popped until the end.
static quantity add_constant_buffer(struct planner *planner, const char *name, const char *purpose,
                                    enum tile_format format, int tiles) {
    return program_add_buffer(planner->program,
                              (struct buffer){.name = name,
                                              .purpose = purpose,
                                              .format = format,
                                              .tiles = quantity_number(planner->arena, tiles),
                                              .producer = ROLE_READER,
                                              .consumer = ROLE_COMPUTE,
                                              .persistent = true});
}

static void add_tensor(struct planner *planner, int operand, const char *name) {
    planner->tensors[operand] = program_add_variable(
        planner->program,
        (struct variable){program_unique_name(planner->program, "", name, "_tensor"), SCOPE_TENSOR,
                          NULL, NULL, operand});
}

static int count_sections_reading(const struct planner *planner, node_id id) {
    int count = 0;
    for (const struct stage *stage = planner->stages;
         stage < planner->stages + planner->stage_count; stage++)
        for (int i = 0; i < stage->section_count; i++)
            count += node_list_has(&stage->sections[i].reads, id);
    return count;
}

static void add_input(struct planner *planner, struct builder *builder, node_id id) {
    struct program *program = planner->program;
    const struct node *node = &planner->graph->nodes[id];
    if (node->kind == TILEROW_SCALAR) {
        planner->homes[id] = program_add_variable(
            program, (struct variable){program_unique_name(program, "", node->name, "_bits"),
                                       SCOPE_SCALAR, NULL, NULL, id});
        return;
    }
    for (int i = 0; i < planner->stage_count; i++)
        program->passes_reading[id] += node_list_has(&planner->stages[i].inputs, id);
    if (node->kind == TILEROW_PER_ROW)
        program->passes_reading[id] = count_sections_reading(planner, id) > 0;
    if (program->passes_reading[id] == 0)
        return;

    quantity tiles = NUMBER(1);
    if (stays_condition(planner, id))
        tiles = CHOOSE(stays_condition(planner, id),
                       TIMES(VARIABLE(VARIABLE_BLOCKS), VARIABLE(VARIABLE_BLOCK)),
                       VARIABLE(VARIABLE_BLOCK));
    else if (node_is_element(node))
        tiles = VARIABLE(VARIABLE_BLOCK);
    add_tensor(planner, id, node->name);
    planner->homes[id] = add_private_buffer(
        planner, node->name, arena_print(planner->arena, "%s, as tiles", node->name),
        node_is_element(node) ? program->format : TILE_F32, tiles);
    if (node->kind == TILEROW_PER_COLUMN && program->format == TILE_BF16 && !planner->zeros)
        planner->zeros = add_constant_buffer(
            planner, "zeros", "0, to which the FPU adds a row of weights to broadcast it",
            TILE_BF16, 1);
    program->buffers[planner->homes[id]->number].persistent =
        node->kind != TILEROW_FULL || count_sections_reading(planner, id) > 1;
}

static void add_home(struct planner *planner, struct builder *builder, node_id id) {
    const struct node *node = &planner->graph->nodes[id];
    const bool is_element = node_is_element(node);
    if (planner->homes[id])
        return;
    planner->homes[id] =
        add_private_buffer(planner, node->name ? node->name : primitives[node->primitive].name,
                           formula_of(planner->arena, planner->graph, id),
                           planner->feeds_fpu[id] ? TILE_BF16 : TILE_F32,
                           is_element ? VARIABLE(VARIABLE_BLOCK) : NUMBER(1));
    planner->program->buffers[planner->homes[id]->number].persistent =
        !is_element || count_sections_reading(planner, id) > 1;
}

static void add_accumulator(struct planner *planner, struct builder *builder, node_id id) {
    const struct node *node = &planner->graph->nodes[id];
    planner->accumulators[id] = add_private_buffer(
        planner, arena_print(planner->arena, "running_%s", primitives[node->primitive].name),
        arena_print(planner->arena, "%s, so far", formula_of(planner->arena, planner->graph, id)),
        TILE_F32, NUMBER(1));
    if (is_summed_by_fpu(planner, id) && !planner->scaler)
        planner->scaler = add_constant_buffer(
            planner, "scaler", "reduce scalers of 1: for whole tiles, and for the last", TILE_BF16,
            2);
    if (!is_summed_by_fpu(planner, id) && !planner->mask)
        planner->mask = add_constant_buffer(
            planner, "mask", "1 in the last tile's real columns, and 0 in its padding", TILE_F32,
            1);
}

static void add_section_buffers(struct planner *planner, struct builder *builder,
                                const struct section *section) {
    const enum tile_format format = planner->program->format;
    if (section->kind == SECTION_ACCUMULATE)
        add_accumulator(planner, builder, section->root);
    else if (section->kind != SECTION_RESULT && section->kind != SECTION_ROW_RESULT)
        add_home(planner, builder, section->root);
    else if (section->kind == SECTION_RESULT && !planner->result)
        planner->result = add_private_buffer(planner, "result", "a block of a result, as tiles",
                                             format, VARIABLE(VARIABLE_BLOCK));
    else if (section->kind == SECTION_ROW_RESULT && !planner->row_result)
        planner->row_result = add_private_buffer(
            planner, "row_result", "a per-row result, in column 0", format, NUMBER(1));
    for (int i = 0; i < section->reads.count && !planner->columns; i++)
        if (planner->graph->nodes[section->reads.ids[i]].primitive == PRIMITIVE_COLUMN)
            planner->columns =
                add_constant_buffer(planner, "columns", "0 to 31, in row 0", TILE_F32, 1);
}

static void add_buffers(struct planner *planner, struct builder *builder) {
    struct program *program = planner->program;
    const struct graph *graph = planner->graph;
    planner->sticks_in = program_add_buffer(
        program,
        (struct buffer){.name = "sticks_in",
                        .purpose = "blocks of every input, row-major",
                        .format = program->format,
                        .tiles = TIMES(NUMBER(BLOCKS_READ_AHEAD), VARIABLE(VARIABLE_BLOCK)),
                        .producer = ROLE_READER,
                        .consumer = ROLE_COMPUTE});
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        add_input(planner, builder, id);
    for (const struct stage *stage = planner->stages;
         stage < planner->stages + planner->stage_count; stage++)
        for (int i = 0; i < stage->section_count; i++)
            add_section_buffers(planner, builder, &stage->sections[i]);
    for (int i = 0; i < graph_result_count(graph); i++)
        add_tensor(planner, graph_parameter_count(graph) + i, graph->info->results[i]->name);

    planner->stick_pages_out = planner->result ? VARIABLE(VARIABLE_BLOCK) : NUMBER(1);
    planner->sticks_out = program_add_buffer(
        program, (struct buffer){.name = "sticks_out",
                                 .purpose = "blocks of every result, row-major",
                                 .format = program->format,
                                 .tiles = planner->result ? TIMES(NUMBER(BLOCKS_WRITTEN_BEHIND),
                                                                  VARIABLE(VARIABLE_BLOCK))
                                                          : NUMBER(BLOCKS_WRITTEN_BEHIND),
                                 .producer = ROLE_COMPUTE,
                                 .consumer = ROLE_WRITER});
}

struct program *plan_program(struct arena *arena, const struct graph *graph,
                             const struct chip *chip, enum tile_format format) {
    const struct schedule *schedule =
        run_pipeline(arena, graph, FORM_TILES, PRECISION_SINGLE).schedule;
    const int count = schedule->graph->count;
    struct program *program = ARENA_NEW(arena, struct program, 1);
    *program = (struct program){.arena = arena,
                                .graph = schedule->graph,
                                .chip = chip,
                                .format = format,
                                .names = {.arena = arena}};
    struct planner planner = {.arena = arena,
                              .program = program,
                              .graph = schedule->graph,
                              .feeds_fpu = ARENA_NEW(arena, bool, count),
                              .has_home = ARENA_NEW(arena, bool, count),
                              .slots = ARENA_NEW(arena, int, count),
                              .homes = ARENA_NEW(arena, quantity, count),
                              .accumulators = ARENA_NEW(arena, quantity, count),
                              .scratch = ARENA_NEW(arena, int, 2 * count)};
    struct builder builder = builder_start(program, NULL);
    plan_stages(&planner, schedule);
    add_shape_variables(&builder);
    add_buffers(&planner, &builder);
    plan_reader(&planner);
    plan_compute(&planner);
    plan_writer(&planner);
    share_l1(program);
    insert_inits(program);
    return program;
}
