// Prints how a row's terms reach their column sums. gpu/kernel/chains.h has the pieces.
#include "gpu/emit/emitter.h"

int gpu_sum_of_result(const struct graph *graph, int result) {
    int sum = 0;
    for (int i = 0; i < result; i++)
        sum += graph_result_is_summed(graph, i);
    return sum;
}

void gpu_emit_for_sums(const struct gpu_emitter *emitter, const char *pattern) {
    for (int sum = 0; sum < graph_summed_count(emitter->graph); sum++) {
        const char *number = arena_print(emitter->arena, "%d", sum);
        text_line(emitter->out, "%s", fill_pattern(emitter->arena, pattern, &number));
    }
}

void gpu_emit_chain_loads(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks == 0)
        gpu_emit_for_sums(emitter, "struct chunk sum$0 = load_dense(chains_of(call, $0), column);");
}

void gpu_emit_chain_add(const struct gpu_emitter *emitter, int result) {
    const char *chain =
        arena_print(emitter->arena, "sum%d%s.lane[lane]", gpu_sum_of_result(emitter->graph, result),
                    emitter->variant->held_chunks > 0 ? "_held[held]" : "");
    text_line(emitter->out, "%s = chain_add(%s, %s);", chain, chain,
              gpu_spell_value(emitter, emitter->graph->results[result]));
}

void gpu_emit_chain_stores(const struct gpu_emitter *emitter) {
    if (emitter->variant->held_chunks == 0)
        gpu_emit_for_sums(emitter, "store_dense(chains_of(call, $0), column, sum$0);");
}
