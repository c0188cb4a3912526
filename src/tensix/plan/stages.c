// Turns the schedule into stages of sections.
#include "tensix/plan/chain.h"
#include "tensix/plan/fpu.h"

static void note(struct planner *planner, struct node_list *list, node_id id) {
    if (id != NO_NODE && !node_list_has(list, id))
        node_list_add(planner->arena, list, id);
}

static void note_chain(struct planner *planner, struct section *section) {
    const struct chain chain = make_chain(planner, section, NULL);
    const int slots = chain.slots + (section->kind == SECTION_COLUMN_SUM);
    planner->program->full_sync |= slots > DEST_TILES_HALF_SYNC;
    for (const struct leaf *leaf = chain.leaves; leaf < chain.leaves + chain.leaf_count; leaf++) {
        if (leaf->source != FROM_INPUT)
            note(planner, leaf->source == FROM_TOTAL ? &section->totals : &section->reads,
                 leaf->id);
        // The FPU alone has no use for the low part of a per-row value.
        if (leaf->source == FROM_HOME && !node_is_element(node_at(planner, leaf->id)))
            planner->values[leaf->id].is_split = is_cut_by_l1(planner, leaf->id);
    }
}

// The high part of a split value is rounded already, and a result must not be rounded twice.
static enum engine engine_for(const struct planner *planner, const struct section *section) {
    const node_id root = section->roots.ids[0];
    const struct value *value = &planner->values[root];
    if (section->kind == SECTION_RESULT && value->has_home)
        return is_tiles(planner, root) && !value->is_split ? ENGINE_NONE : ENGINE_SFPU;
    const bool is_for_tiles = section->kind == SECTION_ACCUMULATE ||
                              (section->kind < SECTION_COLUMN_SUM && is_tiles(planner, root));
    return value->on_fpu && is_for_tiles ? ENGINE_FPU : ENGINE_SFPU;
}

static void add_section(struct planner *planner, struct stage *stage, struct section section) {
    const node_id root = section.roots.ids[0];
    section.engine = engine_for(planner, &section);
    const struct fpu_terms terms =
        section.engine == ENGINE_FPU ? fpu_terms_of(planner, root) : (struct fpu_terms){0};
    for (int i = 0; i < terms.count; i++) {
        note(planner, &section.reads, terms.items[i].a);
        note(planner, &section.reads, terms.items[i].b);
    }
    if (section.engine == ENGINE_NONE)
        note(planner, &section.reads, root);
    if (section.engine == ENGINE_SFPU)
        note_chain(planner, &section);
    ARENA_APPEND(planner->arena, stage->sections, stage->section_count, section);
}

static void add_single(struct planner *planner, struct stage *stage, enum section_kind kind,
                       node_id root, int result) {
    struct section section = {.kind = kind, .result = result};
    node_list_add(planner->arena, &section.roots, root);
    add_section(planner, stage, section);
}

static void add_stage(struct planner *planner, struct stage stage) {
    if (stage.section_count > 0)
        ARENA_APPEND(planner->arena, planner->stages, planner->stage_count, stage);
}

static bool fits_half_of_dest(const struct planner *planner, const struct section *section) {
    const struct chain chain = make_chain(planner, section, NULL);
    // Storing a low part, which is not yet known to be needed, takes a register more.
    return chain.slots <= DEST_TILES_HALF_SYNC && chain.registers < VECTOR_REGISTERS;
}

// Per-row values share a section where they can, since they mostly share their operands.
static void add_row_values(struct planner *planner, struct stage stage,
                           const struct node_list *first, const struct node_list *second) {
    struct section group = {.kind = SECTION_ROW_VALUES};
    for (int i = 0; i < first->count + second->count; i++) {
        const node_id id = i < first->count ? first->ids[i] : second->ids[i - first->count];
        if (!planner->values[id].has_home ||
            (is_input(planner, id) && node_at(planner, id)->kind == TILEROW_PER_ROW))
            continue;
        node_list_add(planner->arena, &group.roots, id);
        if (group.roots.count > 1 && !fits_half_of_dest(planner, &group)) {
            group.roots.count--;
            add_section(planner, &stage, group);
            group.roots = (struct node_list){0};
            node_list_add(planner->arena, &group.roots, id);
        }
    }
    if (group.roots.count > 0)
        add_section(planner, &stage, group);
    add_stage(planner, stage);
}

// The per-row inputs, and whatever else needs no pass.
static void add_first_stage(struct planner *planner, const struct schedule *schedule) {
    struct stage stage = {0};
    struct node_list constants = {0};
    for (node_id id = 0; id < planner->graph->count; id++) {
        if (graph_is(planner->graph, id, PRIMITIVE_CONSTANT))
            node_list_add(planner->arena, &constants, id);
        if (is_input(planner, id) && node_at(planner, id)->kind == TILEROW_PER_ROW &&
            planner->uses[id])
            add_single(planner, &stage, SECTION_FIRST, id, 0);
    }
    add_row_values(planner, stage, &constants, &schedule->row_values);
}

static void add_accumulations(struct planner *planner, struct stage *stage, const struct pass *pass,
                              node_id start, node_id end) {
    for (int i = 0; i < pass->reductions.count; i++)
        if (start <= pass->reductions.ids[i] && pass->reductions.ids[i] < end)
            add_single(planner, stage, SECTION_ACCUMULATE, pass->reductions.ids[i], 0);
}

// The first elements that a sample pass is for are taken in the first round of the pass after it.
// They come before every total, so that the cores of a team exchange them first in any mode.
static void add_pass(struct planner *planner, const struct pass *pass, const struct pass *sample) {
    const struct graph *graph = planner->graph;
    const node_id last_first = sample ? sample->reductions.ids[sample->reductions.count - 1] : 0;
    struct stage stage = {.kind = pass->kind == PASS_STORE ? STAGE_STORE : STAGE_REDUCE};
    for (node_id id = graph_parameter_count(graph); id < graph->count; id++) {
        if (planner->values[id].has_home && (node_list_has(&pass->elements, id) ||
                                             (sample && node_list_has(&sample->elements, id))))
            add_single(planner, &stage, SECTION_ELEMENTS, id, 0);
        else if (sample && node_list_has(&sample->reductions, id))
            add_single(planner, &stage, SECTION_FIRST, id, 0);
        if (id >= last_first)
            add_accumulations(planner, &stage, pass, id == last_first ? 0 : id, id + 1);
    }
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_has_columns(graph, i))
            add_single(planner, &stage,
                       graph_result_is_full(graph, i) ? SECTION_RESULT : SECTION_COLUMN_SUM,
                       graph->results[i], i);
    add_stage(planner, stage);
}

void plan_stages(struct planner *planner, const struct schedule *schedule) {
    const struct graph *graph = planner->graph;
    const struct pass *sample = NULL;
    add_first_stage(planner, schedule);
    for (const struct pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++) {
        if (pass->kind != PASS_SAMPLE) {
            add_pass(planner, pass, sample);
            add_row_values(planner, (struct stage){0}, &pass->reductions, &pass->row_values);
        }
        sample = pass->kind == PASS_SAMPLE ? pass : NULL;
    }
    struct stage last = {0};
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_per_row(graph, i))
            add_single(planner, &last, SECTION_ROW_RESULT, graph->results[i], i);
    add_stage(planner, last);
}

const char *stage_name(const struct planner *planner, const struct stage *stage) {
    int passes = 0;
    for (const struct stage *each = planner->stages; each <= stage; each++)
        passes += each->kind != STAGE_PER_ROW;
    return stage->kind == STAGE_PER_ROW ? "per row"
                                        : arena_print(planner->arena, "pass %d", passes);
}
