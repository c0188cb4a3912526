// Chooses what a thread holds in registers between passes: the inputs as they are in memory, or
// values made from them where those take no more room than a thread has to spare.
#include "gpu/emit/emitter.h"

#include "base/float_formats.h"

static bool *new_flags(const struct gpu_emitter *emitter) {
    return ARENA_NEW(emitter->arena, bool, emitter->graph->count);
}

bool gpu_is_chunked_input(const struct gpu_emitter *emitter, node_id id) {
    return id < graph_parameter_count(emitter->graph) &&
           node_is_element(&emitter->graph->nodes[id]) && !emitter->variant->is_uniform[id];
}

static void mark_operands(const struct node *node, bool *flags) {
    for (int i = 0; i < node_arity(node); i++)
        flags[node->operands[i]] = true;
}

static void mark_roots(const struct graph *graph, const struct pass *pass, bool *flags) {
    for (int i = 0; i < pass->reductions.count; i++)
        mark_operands(&graph->nodes[pass->reductions.ids[i]], flags);
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        flags[graph->results[i]] |= graph_result_is_full(graph, i);
}

// Follows the sweep's roots down, as far as the values that are held.
static void trace_sweep(const struct gpu_emitter *emitter, struct sweep *sweep, const bool *held) {
    for (node_id id = emitter->graph->count - 1; id >= 0; id--) {
        const struct node *node = &emitter->graph->nodes[id];
        sweep->restored[id] = sweep->needed[id] && sweep->from_registers && held[id];
        if (sweep->needed[id] && node_is_element(node) && !sweep->restored[id])
            mark_operands(node, sweep->needed);
    }
}

// The full values that need no reduction, and that the rest of the op is made from. For a norm of
// x + residual, it is that sum.
static bool *find_frontier(const struct gpu_emitter *emitter) {
    const struct graph *graph = emitter->graph;
    const struct schedule *schedule = emitter->schedule;
    bool *is_late = new_flags(emitter);
    for (node_id id = 0; id < graph->count; id++) {
        is_late[id] = node_is_reduction(&graph->nodes[id]);
        for (int i = 0; i < node_arity(&graph->nodes[id]); i++)
            is_late[id] |= is_late[graph->nodes[id].operands[i]];
    }
    bool *frontier = new_flags(emitter);
    for (int i = 0; i < schedule->pass_count; i++)
        if (schedule->passes[i].kind != PASS_PROBE)
            mark_roots(graph, &schedule->passes[i], frontier);
    for (node_id id = graph->count - 1; id >= 0; id--) {
        const struct node *node = &graph->nodes[id];
        if (frontier[id] && is_late[id] && node_is_element(node))
            mark_operands(node, frontier);
        frontier[id] &= !is_late[id] && node->kind == TILEROW_FULL && node_arity(node) > 0;
    }
    return frontier;
}

static struct sweep new_sweep(const struct gpu_emitter *emitter, const struct pass *pass) {
    // A probe is rare, and may need inputs that are not worth their registers.
    const bool holds = emitter->variant->held_chunks > 0 && !(pass && pass->kind == PASS_PROBE);
    return (struct sweep){pass, holds, new_flags(emitter), new_flags(emitter), new_flags(emitter)};
}

static void note_sweep(const struct gpu_emitter *emitter, const struct sweep *sweep,
                       struct holding *holding) {
    for (node_id id = 0; id < emitter->graph->count; id++) {
        holding->saved[id] |= sweep->saved[id];
        holding->loaded[id] |= sweep->from_registers && sweep->needed[id] &&
                               gpu_is_chunked_input(emitter, id) &&
                               emitter->graph->nodes[id].kind == TILEROW_FULL;
    }
}

// `frontier` may be NULL. With `keeps`, the costly values that the schedule names are held too.
static struct holding plan(const struct gpu_emitter *emitter, const bool *frontier, bool keeps) {
    const struct schedule *schedule = emitter->schedule;
    struct holding holding = {new_flags(emitter), new_flags(emitter), new_sweep(emitter, NULL),
                              ARENA_NEW(emitter->arena, struct sweep, schedule->pass_count)};
    for (node_id id = 0; frontier && id < emitter->graph->count; id++)
        holding.preparation.needed[id] = holding.preparation.saved[id] = frontier[id];
    trace_sweep(emitter, &holding.preparation, holding.saved);
    note_sweep(emitter, &holding.preparation, &holding);
    for (int i = 0; i < schedule->pass_count; i++) {
        const struct pass *pass = &schedule->passes[i];
        struct sweep *sweep = &holding.sweeps[i];
        *sweep = new_sweep(emitter, pass);
        mark_roots(emitter->graph, pass, sweep->needed);
        trace_sweep(emitter, sweep, holding.saved);
        for (int j = 0; keeps && j < pass->saves.count; j++) {
            const node_id id = pass->saves.ids[j];
            sweep->saved[id] = sweep->needed[id] && !sweep->restored[id];
        }
        note_sweep(emitter, sweep, &holding);
    }
    return holding;
}

// The most registers that one chunk takes between two sweeps.
static int count_registers(const struct gpu_emitter *emitter, const struct holding *holding) {
    const int lanes = gpu_lanes(emitter->variant->first_format);
    bool *is_live = new_flags(emitter);
    int most = 0;
    for (int i = emitter->schedule->pass_count - 1; i >= 0; i--) {
        const struct sweep *sweep = &holding->sweeps[i];
        int bytes = 0;
        for (node_id id = 0; sweep->from_registers && id < emitter->graph->count; id++) {
            is_live[id] &= !sweep->saved[id];
            is_live[id] |= sweep->restored[id] || (sweep->needed[id] && holding->loaded[id]);
            if (is_live[id] && holding->loaded[id])
                bytes += (int)format_size(emitter->variant->formats[id]);
            else if (is_live[id])
                bytes += emitter->single ? (int)sizeof(float) : (int)sizeof(double);
        }
        most = bytes > most ? bytes : most;
    }
    return most * lanes / (int)sizeof(float);
}

struct holding gpu_plan_holding(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks == 0 || emitter->schedule->pass_count < 2)
        return plan(emitter, NULL, false);
    const int chunks = gpu_usual_chunks(emitter->graph, emitter->variant->first_format);
    const bool *frontier = find_frontier(emitter);
    // The less is computed twice, the better.
    const struct holding choices[] = {plan(emitter, frontier, true), plan(emitter, NULL, true),
                                      plan(emitter, frontier, false)};
    const int budget = emitter->single ? GPU_USUAL_REGISTERS : GPU_USUAL_REGISTERS / 2;
    for (int i = 0; i < COUNT_OF(choices); i++)
        if (count_registers(emitter, &choices[i]) * chunks <= budget)
            return choices[i];
    return plan(emitter, NULL, false);
}
