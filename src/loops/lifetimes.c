// Finds how long each per-row value has to live, and which of them a sweep reads.
#include "loops/steps.h"

struct tracker {
    struct loop_program *program;
    const struct statement **homes; // for each node, the last statement that computed it
};

static void use(const struct tracker *tracker, const struct statement *statement, node_id id) {
    if (id != NO_NODE && tracker->homes[id] && tracker->homes[id] != statement)
        tracker->program->lifetimes[id] = LIFETIME_ROW;
}

static void track_sweep(const struct tracker *tracker, const struct statement *statement) {
    const struct sweep *sweep = statement->sweep;
    for (int i = 0; i < sweep->broadcasts.count; i++)
        tracker->program->is_broadcast[sweep->broadcasts.ids[i]] = true;
    for (int i = 0; i < sweep->reductions.count; i++)
        tracker->homes[sweep->reductions.ids[i]] = statement;
}

static void track_block(const struct tracker *tracker, const struct block *block) {
    const struct graph *graph = tracker->program->graph;
    for (int position = 0; position < block->count; position++) {
        const struct statement *statement = &block->statements[position];
        if (statement->sweep)
            track_sweep(tracker, statement);
        for (int i = 0; i < statement->move_count; i++) {
            use(tracker, statement, statement->moves[i].shift);
            use(tracker, statement, statement->moves[i].better);
        }
        for (int i = 0; i < statement->values.count; i++) {
            const node_id id = statement->values.ids[i];
            for (int j = 0; j < node_arity(&graph->nodes[id]); j++)
                use(tracker, statement, graph_operand(graph, id, j));
            tracker->homes[id] = statement;
        }
        for (int i = 0; i < statement->guard_count; i++) {
            use(tracker, statement, statement->guards[i].suspect);
            use(tracker, statement, statement->guards[i].excuse);
        }
        for (int i = 0; statement->kind == STATEMENT_STORE && i < graph_result_count(graph); i++)
            if (graph_result_is_per_row(graph, i))
                use(tracker, statement, graph->results[i]);
        track_block(tracker, &statement->body);
    }
}

void find_lifetimes(struct loop_program *program) {
    struct arena *arena = program->graph->arena;
    const int count = program->graph->count;
    program->lifetimes = ARENA_NEW(arena, enum lifetime, count);
    program->is_broadcast = ARENA_NEW(arena, bool, count);
    for (int i = 0; i < program->invariants.count; i++)
        program->lifetimes[program->invariants.ids[i]] = LIFETIME_CALL;
    track_block(&(struct tracker){program, ARENA_NEW(arena, const struct statement *, count)},
                &program->body);
}
