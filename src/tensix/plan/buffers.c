// Gives the plan its circular buffers, with their sizes in each mode.
#include "graph/formula.h"
#include "tensix/plan/planner.h"

// A data mover fills or empties one while the compute kernel has the other.
enum { DOUBLED = 2 };

static quantity add_buffer(struct planner *planner, const char *name, const char *purpose,
                           enum tile_format format, quantity tiles) {
    return program_add_buffer(planner->program, (struct buffer){.name = name,
                                                                .purpose = purpose,
                                                                .format = format,
                                                                .tiles = tiles,
                                                                .producer = ROLE_COMPUTE,
                                                                .consumer = ROLE_COMPUTE});
}

static struct buffer *buffer_of(const struct planner *planner, quantity buffer) {
    return &planner->program->buffers[buffer->number];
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

// A whole row, in the modes where one stays or is one round; in the others, so many blocks.
// A frugal plan's own buffers all have one size, so that any two can share.
static quantity size_for_elements(const struct planner *planner, const struct builder *builder,
                                  node_id id, int blocks) {
    mode_set whole = planner->is_frugal && !is_input(planner, id) ? 1U << MODE_KEEPS_VALUES : 0;
    for (const struct stage *stage = planner->stages;
         stage < planner->stages + planner->stage_count; stage++) {
        const struct visit *visit = find_visit(stage, id);
        whole |= visit ? whole_row_modes(stage, visit) : 0;
    }
    return by_mode(builder, whole, ALL_MODES,
                   TIMES(VARIABLE(VARIABLE_BLOCKS), VARIABLE(VARIABLE_BLOCK)),
                   TIMES(NUMBER(blocks), VARIABLE(VARIABLE_BLOCK)));
}

// The reader puts tiles and weights straight into their own buffer. Sticks are tilized into it.
static void add_input(struct planner *planner, const struct builder *builder, node_id id) {
    const struct node *node = node_at(planner, id);
    struct value *value = &planner->values[id];
    const bool is_direct = planner->program->layout == LAYOUT_TILE || is_weight(planner, id);
    const int copies = is_direct ? DOUBLED : 1;
    quantity tiles = NUMBER(copies);
    if (is_weight(planner, id))
        tiles = CHOOSE(VARIABLE(VARIABLE_KEEPS_WEIGHTS), weight_tiles(builder, true),
                       TIMES(NUMBER(copies), weight_tiles(builder, false)));
    else if (node_is_element(node))
        tiles = size_for_elements(planner, builder, id, copies);
    const char *purpose =
        is_weight(planner, id) ? "with 32 in every fourth row of a tile" : "as tiles";
    add_tensor(planner, id, node->name);
    value->input = add_buffer(
        planner,
        node_is_element(node) ? node->name : arena_print(planner->arena, "%s_tile", node->name),
        arena_print(planner->arena, "%s, %s", node->name, purpose), planner->program->format,
        tiles);
    value->home = node_is_element(node) ? value->input : NULL;
    buffer_of(planner, value->input)->producer = is_direct ? ROLE_READER : ROLE_COMPUTE;
    buffer_of(planner, value->input)->persistent =
        is_weight(planner, id) ||
        (node_is_element(node) && count_sections_reading(planner, id) > 1);
}

static void add_home(struct planner *planner, const struct builder *builder, node_id id) {
    const struct node *node = node_at(planner, id);
    struct value *value = &planner->values[id];
    const bool is_element = node_is_element(node);
    if (value->home && !planner->is_frugal)
        return;
    const char *formula = formula_of(planner->arena, planner->graph, id);
    const quantity tiles = is_element ? size_for_elements(planner, builder, id, 1) : NUMBER(1);
    const bool persistent = !is_element || count_sections_reading(planner, id) > 1;
    value->home = add_buffer(planner, value_name(planner, id), formula, TILE_F32, tiles);
    buffer_of(planner, value->home)->persistent = persistent;
    if (!is_element || !value->is_split)
        return;
    value->low =
        add_buffer(planner, arena_print(planner->arena, "low_%s", value_name(planner, id)),
                   arena_print(planner->arena, "the last 13 bits of %s", formula), TILE_F32, tiles);
    buffer_of(planner, value->low)->persistent = persistent;
}

static void add_total(struct planner *planner, const struct builder *builder, node_id id) {
    planner->values[id].total = add_buffer(
        planner,
        arena_print(planner->arena, "running_%s", primitives[node_at(planner, id)->primitive].name),
        arena_print(planner->arena, "%s, so far", formula_of(planner->arena, planner->graph, id)),
        TILE_F32, NUMBER(1));
}

static quantity add_result_buffer(struct planner *planner, const struct builder *builder,
                                  bool is_full) {
    const bool is_direct = planner->program->layout == LAYOUT_TILE;
    const quantity push = is_full ? result_pages(builder) : NUMBER(1);
    const quantity buffer = add_buffer(
        planner, is_full ? "result" : "row_result",
        is_full ? "blocks of every full result, as tiles" : "each per-row result, in column 0",
        planner->program->format, TIMES(NUMBER(is_direct ? DOUBLED : 1), push));
    buffer_of(planner, buffer)->consumer = is_direct ? ROLE_WRITER : ROLE_COMPUTE;
    return buffer;
}

static void add_section_buffers(struct planner *planner, const struct builder *builder,
                                const struct section *section) {
    if (section->kind == SECTION_RESULT && !planner->result)
        planner->result = add_result_buffer(planner, builder, true);
    else if (section->kind == SECTION_ROW_RESULT && !planner->row_result)
        planner->row_result = add_result_buffer(planner, builder, false);
    else if (section->kind == SECTION_ACCUMULATE)
        add_total(planner, builder, section->roots.ids[0]);
    else if (section->kind != SECTION_RESULT && section->kind != SECTION_ROW_RESULT)
        for (int i = 0; i < section->roots.count; i++)
            add_home(planner, builder, section->roots.ids[i]);
}

static void add_stage_buffers(struct planner *planner, const struct builder *builder,
                              struct stage *stage) {
    for (int i = 0; i < stage->section_count; i++)
        add_section_buffers(planner, builder, &stage->sections[i]);
    for (int i = 0; i < stage->visit_count; i++) {
        stage->visits[i].home = planner->values[stage->visits[i].id].home;
        stage->visits[i].low = planner->values[stage->visits[i].id].low;
    }
}

static void add_sticks_in(struct planner *planner, const struct builder *builder) {
    if (inputs_of_kind(planner, TILEROW_FULL).count +
            inputs_of_kind(planner, TILEROW_PER_ROW).count ==
        0)
        return;
    planner->sticks_in =
        add_buffer(planner, "sticks_in", "blocks of every input, row-major",
                   planner->program->format, TIMES(NUMBER(DOUBLED), VARIABLE(VARIABLE_BLOCK)));
    buffer_of(planner, planner->sticks_in)->producer = ROLE_READER;
}

static void add_sticks_out(struct planner *planner, const struct builder *builder) {
    planner->stick_pages_out = planner->result ? VARIABLE(VARIABLE_GROUP) : NUMBER(1);
    planner->sticks_out =
        add_buffer(planner, "sticks_out", "groups of every result, row-major",
                   planner->program->format, TIMES(NUMBER(DOUBLED), planner->stick_pages_out));
    buffer_of(planner, planner->sticks_out)->consumer = ROLE_WRITER;
}

void plan_buffers(struct planner *planner) {
    const struct graph *graph = planner->graph;
    const struct builder builder = builder_start(planner->program, NULL);
    const bool has_sticks = planner->program->layout == LAYOUT_ROW_MAJOR;
    if (has_sticks)
        add_sticks_in(planner, &builder);
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        if (program_reads(planner->program, id))
            add_input(planner, &builder, id);
    for (int i = 0; i < planner->stage_count; i++)
        add_stage_buffers(planner, &builder, &planner->stages[i]);
    for (int i = 0; i < graph_result_count(graph); i++)
        add_tensor(planner, graph_parameter_count(graph) + i, graph->info->results[i]->name);
    if (has_sticks)
        add_sticks_out(planner, &builder);
}

// It is f32, as the other operand of SrcA mostly is. The writer makes it, having nothing else to do
// at the start.
quantity zeros_buffer(struct planner *planner) {
    if (planner->zeros)
        return planner->zeros;
    planner->zeros = add_buffer(planner, "zeros", "0, to which the FPU adds a tile to load it",
                                TILE_F32, quantity_number(planner->arena, 1));
    buffer_of(planner, planner->zeros)->producer = ROLE_WRITER;
    buffer_of(planner, planner->zeros)->persistent = true;
    return planner->zeros;
}

quantity result_pages(const struct builder *builder) {
    return builder->program->layout == LAYOUT_TILE
               ? VARIABLE(VARIABLE_BLOCK)
               : TIMES(VARIABLE(VARIABLE_GROUPS), VARIABLE(VARIABLE_GROUP));
}
