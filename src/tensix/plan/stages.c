// Turns the schedule into stages of sections, and decides which values pass through a buffer.
#include "tensix/plan/planner.h"

enum {
    // One slot is left for a running total.
    MOST_CHAIN_SLOTS = DEST_TILES_FULL_SYNC - 1,
    // A total, a term, the mask, and what padding is replaced with.
    ACCUMULATING_SLOTS = 4,
    // Bounds the recursion over a chain, and the size of the code for one.
    LONGEST_CHAIN = 200
};

static struct chain try_chain(const struct planner *planner, node_id id, node_id root) {
    struct chain chain = {.planner = planner, .root = root};
    chain_compute(&chain, id);
    return chain;
}

// The operand that is computed with the most slots, or NO_NODE if all are simply loaded.
static node_id neediest_operand(const struct planner *planner, const struct node *node) {
    node_id neediest = NO_NODE;
    for (int i = 0; i < node_arity(node); i++) {
        node_id operand = node->operands[i];
        if (node_arity(&planner->graph->nodes[operand]) > 0 && !planner->has_home[operand] &&
            (neediest == NO_NODE || planner->slots[operand] > planner->slots[neediest]))
            neediest = operand;
    }
    return neediest;
}

// Per-row values that are broadcast need a home. So does any value that DEST has no room for.
static void choose_homes(struct planner *planner, const struct schedule *schedule) {
    const struct graph *graph = planner->graph;
    for (const struct pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++)
        for (int i = 0; i < pass->broadcasts.count; i++)
            planner->has_home[pass->broadcasts.ids[i]] =
                node_arity(&graph->nodes[pass->broadcasts.ids[i]]) > 0;

    const int *uses = graph_count_uses(planner->arena, graph, NULL);
    int *depth = ARENA_NEW(planner->arena, int, graph->count);
    for (node_id id = 0; id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        planner->slots[id] = 1;
        if (!uses[id] || node_arity(node) == 0 || node_is_reduction(node))
            continue;
        while ((planner->slots[id] = try_chain(planner, id, id).slots_used) > MOST_CHAIN_SLOTS)
            planner->has_home[neediest_operand(planner, node)] = true;
        for (int i = 0; i < node_arity(node); i++)
            if (!planner->has_home[node->operands[i]] && depth[node->operands[i]] >= depth[id])
                depth[id] = depth[node->operands[i]] + 1;
        planner->has_home[id] |= depth[id] == LONGEST_CHAIN;
    }
}

static void add_section(struct planner *planner, struct stage *stage, struct section section) {
    const struct graph *graph = planner->graph;
    const bool has_term = section.kind == SECTION_ACCUMULATE || section.kind == SECTION_FIRST;
    const bool makes_root = section.kind == SECTION_TEMPORARY || section.kind == SECTION_ROW_VALUE;
    struct chain chain =
        try_chain(planner, has_term ? graph->nodes[section.root].operands[0] : section.root,
                  makes_root ? section.root : NO_NODE);
    int slots = chain.slots_used + (section.kind == SECTION_ACCUMULATE);
    planner->program->full_sync |= slots > DEST_TILES_HALF_SYNC;
    section.reads = chain.reads;
    for (int i = 0; i < chain.reads.count; i++) {
        node_id read = chain.reads.ids[i];
        if (read < graph_parameter_count(graph) && node_is_element(&graph->nodes[read]) &&
            !node_list_has(&stage->inputs, read))
            node_list_add(planner->arena, &stage->inputs, read);
    }
    ARENA_APPEND(planner->arena, stage->sections, stage->section_count, section);
}

static void add_stage(struct planner *planner, struct stage stage) {
    if (stage.section_count > 0)
        ARENA_APPEND(planner->arena, planner->stages, planner->stage_count, stage);
}

static void add_row_stage(struct planner *planner, const struct node_list *reductions,
                          const struct node_list *values) {
    struct stage stage = {0};
    const struct node_list *lists[] = {reductions, values};
    for (int list = 0; list < COUNT_OF(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            if (planner->has_home[lists[list]->ids[i]])
                add_section(
                    planner, &stage,
                    (struct section){.kind = SECTION_ROW_VALUE, .root = lists[list]->ids[i]});
    add_stage(planner, stage);
}

// The first elements that a sample pass is for are taken in the first block of the pass after it.
static void add_pass(struct planner *planner, const struct pass *pass,
                     const struct node_list *firsts) {
    const struct graph *graph = planner->graph;
    struct stage stage = {.is_pass = true};
    for (node_id id = 0; id < graph->count; id++) {
        if (planner->has_home[id] && node_list_has(&pass->elements, id))
            add_section(planner, &stage, (struct section){.kind = SECTION_TEMPORARY, .root = id});
        else if (node_is_reduction(&graph->nodes[id]) && node_list_has(firsts, id))
            add_section(planner, &stage, (struct section){.kind = SECTION_FIRST, .root = id});
        else if (node_is_reduction(&graph->nodes[id]) && node_list_has(&pass->reductions, id))
            add_section(planner, &stage, (struct section){.kind = SECTION_ACCUMULATE, .root = id});
    }
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            add_section(
                planner, &stage,
                (struct section){.kind = SECTION_RESULT, .root = graph->results[i], .result = i});
    add_stage(planner, stage);
}

void plan_stages(struct planner *planner, const struct schedule *schedule) {
    _Static_assert((int)ACCUMULATING_SLOTS <= DEST_TILES_HALF_SYNC,
                   "masking never needs full sync");
    const struct graph *graph = planner->graph;
    const struct node_list none = {0};
    const struct node_list *firsts = &none;
    choose_fpu_inputs(planner);
    choose_homes(planner, schedule);
    add_row_stage(planner, &none, &schedule->row_values);
    for (const struct pass *pass = schedule->passes; pass < schedule->passes + schedule->pass_count;
         pass++) {
        if (pass->kind != PASS_SAMPLE) {
            add_pass(planner, pass, firsts);
            add_row_stage(planner, &pass->reductions, &pass->row_values);
        }
        firsts = pass->kind == PASS_SAMPLE ? &pass->reductions : &none;
    }
    struct stage last = {0};
    for (int i = 0; i < graph_result_count(graph); i++)
        if (!graph_result_is_full(graph, i))
            add_section(planner, &last,
                        (struct section){
                            .kind = SECTION_ROW_RESULT, .root = graph->results[i], .result = i});
    add_stage(planner, last);
}
