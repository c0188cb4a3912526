#include "cpu/variant.h"

#include "graph/wholes.h"

const struct variant_info variants[VARIANT_COUNT] = {
    [VARIANT_F32] = {"f32", TILEROW_F32, TILEROW_F32, PRECISION_SINGLE},
    [VARIANT_BF16] = {"bf16", TILEROW_BF16, TILEROW_BF16, PRECISION_SINGLE},
    [VARIANT_BF16_F32_COLUMNS] = {"bf16_f32", TILEROW_BF16, TILEROW_F32, PRECISION_SINGLE},
    [VARIANT_F16] = {"f16", TILEROW_F16, TILEROW_F16, PRECISION_SINGLE},
    [VARIANT_F16_F32_COLUMNS] = {"f16_f32", TILEROW_F16, TILEROW_F32, PRECISION_SINGLE},
    [VARIANT_F64] = {"f64", TILEROW_F64, TILEROW_F64, PRECISION_DOUBLE},
    [VARIANT_F64_WIDENED] = {"f64_widened", TILEROW_F64, TILEROW_F64, PRECISION_WIDENED},
};

enum variant variant_of_dtype(tilerow_dtype dtype) {
    enum variant variant = 0;
    while (variants[variant].full != dtype)
        variant++;
    return variant;
}

enum variant variant_canonical(const struct graph *graph, enum variant variant) {
    bool differs = false;
    if (variants[variant].precision == PRECISION_WIDENED)
        differs = numerics_widening_matters(graph);
    else
        for (int i = 0; i < graph_parameter_count(graph); i++)
            differs |= graph->nodes[i].kind == TILEROW_PER_COLUMN;
    return differs ? variant : variant_of_dtype(variants[variant].full);
}

struct kernel_types variant_types(const struct graph *graph, enum variant variant) {
    const struct variant_info *info = &variants[variant];
    struct kernel_types types = {.arithmetic.precision = (uint8_t)info->precision};
    for (int i = 0; i < graph_tensor_count(graph); i++) {
        const tilerow_kind kind = graph_tensor_kind(graph, i);
        if (kind == TILEROW_PER_COLUMN && i >= graph_parameter_count(graph))
            types.formats[i] = info->full == TILEROW_F64 ? TILEROW_F64 : TILEROW_F32;
        else if (kind == TILEROW_FULL && i >= graph_parameter_count(graph))
            types.formats[i] = (uint8_t)tilerow_result_dtype(
                graph->info->results[i - graph_parameter_count(graph)], info->full);
        else if (kind_has_columns(kind))
            types.formats[i] = (uint8_t)(kind == TILEROW_FULL ? info->full : info->column);
    }
    return types;
}

struct kernel_types variant_built_types(struct arena *arena, const struct graph *graph,
                                        enum variant variant) {
    struct kernel_types types = variant_types(graph, variant);
    const bool *counts = graph_find_counting_parameters(arena, graph);
    for (int i = 0; i < graph_parameter_count(graph); i++)
        types.arithmetic.is_whole[i] = counts[i] && graph->nodes[i].kind == TILEROW_PER_ROW;
    return types;
}

const struct loop_program *cpu_loops(struct arena *arena, const struct graph *graph,
                                     const struct kernel_types *types) {
    return loops_compile(arena, graph, &(struct loops_target){*types, .keeping = KEEP_IN_BUFFERS});
}
