// Plans a tile program: its variables here, and then each step in its order.
#include "tensix/plan/plan.h"

#include "schedule/pipeline.h"
#include "tensix/plan/planner.h"
#include "tensix/program/estimate.h"

// A longer loop of the SFPU gains little from knowing its addresses.
enum { MOST_UNROLLED_STEPS = 24 };

// In tiles. A larger block shares its inits among more of them, and takes more of L1. Row-major
// tensors have more buffers of that size, for their sticks.
static const int largest_blocks[LAYOUT_COUNT] = {[LAYOUT_ROW_MAJOR] = 12, [LAYOUT_TILE] = 16};

static void add_variable(struct builder *builder, const char *name, enum variable_scope scope,
                         quantity definition, const char *meaning) {
    program_add_variable(builder->program, (struct variable){name, scope, meaning, definition, 0});
}

// The parts are as even as they can be, so the last one lacks less than a tile for each.
static void add_division(struct builder *builder, int whole, int largest,
                         const char *const *names) {
    const int parts = builder->program->variable_count;
    add_variable(builder, names[0], SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(whole), NUMBER(largest)), names[1]);
    add_variable(builder, names[2], SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(whole), VARIABLE(parts)), names[3]);
}

static void add_variables(struct builder *builder) {
    add_variable(builder, "width", SCOPE_COMPILE_TIME, NULL, "elements in a row");
    add_variable(builder, "resident", SCOPE_COMPILE_TIME, NULL,
                 "whether a tile-row's inputs stay in L1 between passes");
    add_variable(builder, "keeps_weights", SCOPE_COMPILE_TIME, NULL,
                 "whether per-column inputs stay in L1 throughout");
    add_variable(builder, "keeps_values", SCOPE_COMPILE_TIME, NULL,
                 "whether computed elements stay in L1 between passes");
    add_variable(builder, "tiled_weights", SCOPE_COMPILE_TIME, NULL,
                 "a bit for each per-column parameter that is in tiles");
    add_variable(builder, "Wt", SCOPE_DERIVED,
                 divided_upward(builder, VARIABLE(VARIABLE_WIDTH), NUMBER(TILE_SIDE)),
                 "tiles in a tile-row");
    add_division(builder, VARIABLE_WIDTH_TILES, builder->program->largest_block,
                 (const char *[]){"blocks", "blocks in a tile-row", "block",
                                  "tiles in a block, which buffers move together"});
    add_division(builder, VARIABLE_BLOCK, DEST_TILES_HALF_SYNC,
                 (const char *[]){"groups", "groups in a block", "group",
                                  "tiles in a group, which fits DEST"});
    add_variable(builder, "rounds", SCOPE_DERIVED,
                 CHOOSE(VARIABLE(VARIABLE_KEEPS_VALUES), NUMBER(1), VARIABLE(VARIABLE_BLOCKS)),
                 "rounds of a pass that reduces");
    add_variable(builder, "round_blocks", SCOPE_DERIVED,
                 OVER(VARIABLE(VARIABLE_BLOCKS), VARIABLE(VARIABLE_ROUNDS)), "blocks in a round");
    add_variable(builder, "row_count", SCOPE_RUN_TIME, NULL, "rows in the whole tensor");
    add_variable(builder, "first_tile_row", SCOPE_RUN_TIME, NULL, "where this core's share starts");
    add_variable(builder, "tile_row_count", SCOPE_RUN_TIME, NULL, "this core's share");
}

static void add_scalars(struct planner *planner) {
    struct program *program = planner->program;
    for (node_id id = 0; id < graph_parameter_count(planner->graph); id++)
        if (node_at(planner, id)->kind == TILEROW_SCALAR)
            planner->values[id].input = program_add_variable(
                program, (struct variable){
                             program_unique_name(program, "", node_at(planner, id)->name, "_bits"),
                             SCOPE_SCALAR, NULL, NULL, id});
}

// An op with many buffers gets smaller blocks, so that a streamed row leaves half of L1 to tensors.
// It goes by the chip with less of that, since a package is for both.
static void fit_blocks(struct builder *builder) {
    struct program *program = builder->program;
    const int64_t room = chips[0].l1_bytes - L1_RESERVED_BYTES;
    while (program->largest_block > 1 &&
           streamed_bytes(program, (int64_t)TILE_SIDE * program->largest_block) >
               (program->largest_block > DEST_TILES_HALF_SYNC ? room / 2 : room)) {
        program->largest_block -=
            program->largest_block > DEST_TILES_HALF_SYNC ? DEST_TILES_HALF_SYNC : 1;
        program->variables[VARIABLE_BLOCKS].definition =
            divided_upward(builder, VARIABLE(VARIABLE_WIDTH_TILES), NUMBER(program->largest_block));
    }
}

static void set_unrolling(struct instruction *call, void *program) {
    if (call->function)
        call->function->is_unrolled =
            !((struct program *)program)->is_compact &&
            call->function->loop_end - call->function->loop_start <= MOST_UNROLLED_STEPS;
}

// Calls are inlined, and short loops of the SFPU are unrolled, unless the kernels would then
// come near the end of the code space. The compiler may copy inlined code, up to 1.6 times over.
static void fit_code(struct program *program) {
    code_visit(&program->kernels[ROLE_COMPUTE], set_unrolling, program);
    program->is_compact = 8 * estimate_all_code_bytes(program, NULL) > 5 * KERNEL_CODE_BYTES;
    code_visit(&program->kernels[ROLE_COMPUTE], set_unrolling, program);
}

static struct program *plan_once(struct arena *arena, const struct schedule *schedule,
                                 const struct chip *chip, enum tile_format format,
                                 enum tensor_layout layout, bool is_frugal) {
    struct program *program = ARENA_NEW(arena, struct program, 1);
    *program = (struct program){.arena = arena,
                                .graph = schedule->graph,
                                .chip = chip,
                                .format = format,
                                .layout = layout,
                                .largest_block = largest_blocks[layout],
                                .names = {.arena = arena}};
    struct planner planner = {.arena = arena,
                              .program = program,
                              .graph = schedule->graph,
                              .is_frugal = is_frugal,
                              .uses = graph_count_uses(arena, schedule->graph, NULL),
                              .values = ARENA_NEW(arena, struct value, schedule->graph->count)};
    struct builder builder = builder_start(program, NULL);
    add_variables(&builder);
    add_scalars(&planner);

    find_sensitivities(&planner);
    choose_engines(&planner, schedule);
    plan_stages(&planner, schedule);
    plan_residence(&planner);
    plan_buffers(&planner);

    plan_compute(&planner);
    plan_reader(&planner);
    plan_writer(&planner);
    share_l1(program);
    fit_blocks(&builder);
    insert_inits(program);
    fit_code(program);
    return program;
}

static bool fits_chip(const struct program *program) {
    return program->index_count <= program->chip->buffer_count &&
           estimate_all_code_bytes(program, NULL) <= KERNEL_CODE_BYTES;
}

// A plan that the chip has no room for is made again, with as few sections and buffers as can be.
struct program *plan_program(struct arena *arena, const struct graph *graph,
                             const struct chip *chip, enum tile_format format,
                             enum tensor_layout layout) {
    const enum form form = format == TILE_BF16 ? FORM_BF16_TILES : FORM_TILES;
    const struct schedule *schedule =
        run_pipeline(arena, graph, form, ARITHMETIC(PRECISION_SINGLE)).schedule;
    struct program *program = plan_once(arena, schedule, chip, format, layout, false);
    if (fits_chip(program))
        return program;
    struct program *frugal = plan_once(arena, schedule, chip, format, layout, true);
    if (program->index_count > chip->buffer_count ||
        (frugal->index_count <= chip->buffer_count &&
         estimate_all_code_bytes(frugal, NULL) < estimate_all_code_bytes(program, NULL)))
        program = frugal;
    if (program->index_count > chip->buffer_count)
        arena_fail(
            arena, TILEROW_ERROR_UNSUPPORTED,
            "%s: needs %d circular buffers at once, but %s has %d; split it into smaller ops",
            graph->info->name, program->index_count, chip->name, chip->buffer_count);
    return program;
}
