#include "gpu/variant.h"

#include "base/float_formats.h"
#include "gpu/kernel/geometry.h"

enum { REGISTER_BYTES = 4 };

int gpu_lanes(int first_format) {
    return GPU_CHUNK_BYTES / (int)format_size(first_format);
}

// A chunk takes a register for each lane once it is f32, or else its bytes in each full input.
int gpu_usual_chunks(const struct graph *graph, int first_format) {
    int registers = 0;
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        if (graph->nodes[id].kind == TILEROW_FULL)
            registers += GPU_CHUNK_BYTES / REGISTER_BYTES;
    if (registers < gpu_lanes(first_format))
        registers = gpu_lanes(first_format);
    // f64 arithmetic, its exp above all, needs many registers of its own.
    if (first_format == FORMAT_F64)
        registers *= 2;
    int chunks = 1;
    while (2 * chunks * registers <= GPU_USUAL_REGISTERS)
        chunks *= 2;
    return chunks;
}

int gpu_input_registers(const struct graph *graph, const struct gpu_variant *variant) {
    int bytes = 0;
    for (node_id id = 0; id < graph_parameter_count(graph); id++)
        if (graph->nodes[id].kind == TILEROW_FULL && !variant->is_uniform[id])
            bytes += (int)format_size(variant->formats[id]);
    return bytes * gpu_lanes(variant->first_format) / REGISTER_BYTES;
}

const struct loop_program *gpu_loops(struct arena *arena, const struct graph *graph,
                                     const struct gpu_variant *variant) {
    const int registers =
        variant->precision == PRECISION_SINGLE ? GPU_USUAL_REGISTERS : GPU_USUAL_REGISTERS / 2;
    const int columns =
        gpu_usual_chunks(graph, variant->first_format) * gpu_lanes(variant->first_format);
    struct loops_target target = {.types.precision = variant->precision,
                                  .keeping =
                                      variant->held_chunks ? KEEP_IN_REGISTERS : KEEP_NOWHERE,
                                  .register_bytes = registers * REGISTER_BYTES / columns,
                                  .is_uniform = variant->is_uniform};
    memcpy(target.types.formats, variant->formats, sizeof variant->formats);
    target.types.formats[0] = variant->first_format;
    return loops_compile(arena, graph, &target);
}

struct gpu_variant gpu_general_variant(tilerow_dtype dtype) {
    return (struct gpu_variant){.first_format = (uint8_t)dtype,
                                .precision =
                                    dtype == TILEROW_F64 ? PRECISION_DOUBLE : PRECISION_SINGLE};
}

struct gpu_variant gpu_usual_variant(const struct graph *graph, tilerow_dtype dtype) {
    struct gpu_variant variant = gpu_general_variant(dtype);
    variant.is_dense = true;
    variant.held_chunks = (uint8_t)gpu_usual_chunks(graph, (int)dtype);
    for (int i = 0; i < graph_tensor_count(graph); i++)
        variant.formats[i] = graph_tensor_kind(graph, i) == TILEROW_SCALAR ? 0 : (uint8_t)dtype;
    return variant;
}
