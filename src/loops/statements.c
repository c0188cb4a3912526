// Puts the sweeps in their order, with the recentering, the guard and the stores around them.
#include "loops/steps.h"

struct builder {
    struct arena *arena;
    struct loop_program *program;
    const struct schedule *schedule;
};

static void add(const struct builder *builder, struct block *block, struct statement statement) {
    ARENA_APPEND(builder->arena, block->statements, block->count, statement);
}

// A pass with nothing to reduce has no sweep, and only its per-row values are left.
static struct statement statement_of(const struct builder *builder, const struct pass *pass) {
    const struct loop_program *program = builder->program;
    for (int i = 0; i < program->sweep_count; i++)
        if (program->sweeps[i].number == pass - builder->schedule->passes + 1)
            return (struct statement){STATEMENT_SWEEP, pass->row_values,
                                      .sweep = &program->sweeps[i]};
    return (struct statement){STATEMENT_VALUES, .values = pass->row_values};
}

static void add_opening(const struct builder *builder) {
    struct loop_program *program = builder->program;
    const struct node_list *all = &builder->schedule->row_values;
    struct statement opening = {.kind = STATEMENT_VALUES};
    for (int i = 0; i < all->count; i++) {
        const bool is_invariant = program->graph->nodes[all->ids[i]].kind == TILEROW_SCALAR;
        node_list_add(builder->arena, is_invariant ? &program->invariants : &opening.values,
                      all->ids[i]);
    }
    if (opening.values.count > 0)
        add(builder, &program->body, opening);
    if (program->sweep_count > 0 && program->sweeps[0].number == 0)
        add(builder, &program->body, (struct statement){STATEMENT_SWEEP, .sweep = program->sweeps});
}

// The shifts that this pass may move, and what the sample before it has made from them.
static struct statement move_after(const struct builder *builder, const struct pass *pass) {
    const struct graph *graph = builder->program->graph;
    const struct numerics *numerics = builder->schedule->numerics;
    struct statement move = {.kind = STATEMENT_MOVE};
    bool *changes = ARENA_NEW(builder->arena, bool, graph->count);
    for (int i = 0; i < numerics->recentering_count; i++) {
        const struct recentering recentering = numerics->recenterings[i];
        if (!node_list_has(&pass->row_values, recentering.better))
            continue;
        ARENA_APPEND(builder->arena, move.moves, move.move_count, recentering);
        move.repeats = recentering.repeats > move.repeats ? recentering.repeats : move.repeats;
        changes[recentering.shift] = true;
    }
    for (int i = 0; move.move_count > 0 && i < pass[-1].row_values.count; i++) {
        const node_id id = pass[-1].row_values.ids[i];
        bool follows = false;
        for (int j = 0; j < node_arity(&graph->nodes[id]); j++)
            follows |= changes[graph_operand(graph, id, j)];
        if (follows)
            node_list_add(builder->arena, &move.values, id);
        changes[id] |= follows;
    }
    return move;
}

static void add_reduction(const struct builder *builder, const struct pass *pass) {
    const struct statement move = move_after(builder, pass);
    struct statement statement = statement_of(builder, pass);
    if (move.move_count > 0) {
        struct block body = {0};
        add(builder, &body, statement);
        add(builder, &body, move);
        statement = (struct statement){STATEMENT_REPEAT, .body = body};
    }
    add(builder, &builder->program->body, statement);
}

static struct statement rejection(const struct builder *builder, bool with_excuses) {
    const struct numerics *numerics = builder->schedule->numerics;
    struct statement reject = {.kind = STATEMENT_REJECT};
    for (int i = 0; i < numerics->guard_count; i++) {
        struct guard guard = numerics->guards[i];
        guard.excuse = with_excuses ? guard.excuse : NO_NODE;
        ARENA_APPEND(builder->arena, reject.guards, reject.guard_count, guard);
    }
    return reject;
}

static void add_guard(const struct builder *builder, const struct pass *probe) {
    add(builder, &builder->program->body, rejection(builder, false));
    if (!probe)
        return;
    struct statement second_look = {.kind = STATEMENT_IF_REJECTED};
    add(builder, &second_look.body, statement_of(builder, probe));
    add(builder, &second_look.body, rejection(builder, true));
    add(builder, &builder->program->body, second_look);
}

static const struct pass *find_pass(const struct schedule *schedule, enum pass_kind kind) {
    for (int i = 0; i < schedule->pass_count; i++)
        if (schedule->passes[i].kind == kind)
            return &schedule->passes[i];
    return NULL;
}

static bool has_per_row_result(const struct graph *graph) {
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_per_row(graph, i))
            return true;
    return false;
}

void build_statements(struct loop_program *program, const struct schedule *schedule) {
    const struct builder builder = {program->graph->arena, program, schedule};
    add_opening(&builder);
    for (int i = 0; i < schedule->pass_count; i++)
        if (schedule->passes[i].kind == PASS_SAMPLE || schedule->passes[i].kind == PASS_REDUCE)
            add_reduction(&builder, &schedule->passes[i]);
    if (program->redo)
        add_guard(&builder, find_pass(schedule, PASS_PROBE));
    if (find_pass(schedule, PASS_STORE))
        add(&builder, &program->body, statement_of(&builder, find_pass(schedule, PASS_STORE)));
    if (has_per_row_result(program->graph))
        add(&builder, &program->body, (struct statement){.kind = STATEMENT_STORE});
    if (program->redo)
        add(&builder, &program->body, (struct statement){.kind = STATEMENT_REDO});
}
