// Prints whole files: a prelude, the kernel headers, an op's kernels, and a way to call them.
#include "base/embedded.h"
#include "gpu/emit/emitter.h"
#include "gpu/kernel/geometry.h"
#include "graph/formula.h"

// The headers in gpu/kernel/, under the names by which they include each other.
extern const struct embedded_file gpu_kernel_headers[];

static void emit_header(struct text *out, const char *name) {
    embedded_amalgamate(out, gpu_kernel_headers, arena_print(out->arena, "gpu/kernel/%s", name));
    text_blank_line(out);
}

static void emit_settings(struct text *out, const struct graph *graph,
                          const struct gpu_variant *variant) {
    text_line(out, "#define GPU_TENSOR_COUNT %d", graph_tensor_count(graph));
    text_line(out, "#define FIRST_FORMAT %s", gpu_spell_format(variant->first_format));
    text_line(out, "#define LANES %d", gpu_lanes(variant->first_format));
    text_line(out, "#define OUTER_AXES %d", variant->has_outer_axes);
    text_line(out, "#define SINGLE %d\n", variant->precision == PRECISION_SINGLE);
}

static const char *class_of(const struct graph *graph, const struct gpu_variant *variant) {
    if (!variant->is_dense)
        return "general";
    if (variant->held_chunks == 0)
        return "streamed";
    return variant->held_chunks > gpu_usual_chunks(graph, variant->first_format) ? "wide" : "usual";
}

static int largest_block(const struct graph *graph, const struct gpu_variant *variant) {
    const bool is_usual = variant->held_chunks == gpu_usual_chunks(graph, variant->first_format);
    return is_usual ? GPU_LARGEST_USUAL_TEAM : GPU_LARGEST_TEAM;
}

const char *gpu_kernel_name(struct arena *arena, const struct graph *graph,
                            const struct gpu_variant *variant) {
    return arena_print(arena, "tilerow_%s_%s_%s", safe_identifier(arena, graph->info->name),
                       tilerow_dtype_name(variant->first_format), class_of(graph, variant));
}

// The body, and the kernel up to where it has to call that body.
static const char *open_kernel(struct text *out, const struct graph *graph,
                               const struct gpu_variant *variant, const char *name,
                               const char *parameters) {
    const char *body = arena_print(out->arena, "%s_row", name);
    text_line(out, "// ---- %s: the %s kernel ----\n", graph->info->signature,
              class_of(graph, variant));
    gpu_emit_body(out, graph, variant, body);
    text_line(out, "KERNEL(%d) void %s(%s) {", largest_block(graph, variant), name, parameters);
    text_line(out, "DECLARE_TEAM(team);");
    return body;
}

static void close_kernel(struct text *out, const char *body) {
    text_line(out, "%s(&call, &team);", body);
    text_line(out, "}\n");
}

const char *gpu_emit_loadable_file(struct arena *arena, const struct graph *graph,
                                   const struct gpu_variant *variant) {
    struct text out = {.arena = arena};
    emit_settings(&out, graph, variant);
    text_line(&out, "#ifdef __OPENCL_VERSION__");
    emit_header(&out, "prelude_opencl.h");
    text_line(&out, "#else");
    emit_header(&out, "prelude_cuda.h");
    text_line(&out, "#endif");
    emit_header(&out, "access.h");
    const char *name = gpu_kernel_name(arena, graph, variant);
    close_kernel(&out, open_kernel(&out, graph, variant, name, "const struct gpu_call call"));
    return text_string(&out);
}

// ---- Files for users

// The plain parameters, and what is made of them.
struct wrapper {
    struct arena *arena;
    const struct graph *graph; // with its fixed parameters built in
    tilerow_dtype dtype;
    const char *space; // the qualifier of pointers
    struct gpu_variant dense;
    int count;
    struct text parameters;
    struct text arguments;
    struct text shapes;
    struct text tensors;
    struct text addresses; // of the arrays that have columns, or-ed together
};

static const char *storage_type(tilerow_dtype dtype) {
    if (dtype == TILEROW_F64)
        return "double";
    return dtype == TILEROW_F32 ? "float" : "unsigned short";
}

static void add_operand(struct wrapper *wrapper, const char *name, tilerow_kind kind,
                        bool is_input) {
    static const char *const shapes[] = {[TILEROW_SCALAR] = "a number",
                                         [TILEROW_PER_ROW] = "[rows]",
                                         [TILEROW_PER_COLUMN] = "[width]",
                                         [TILEROW_FULL] = "[rows, width]"};
    const int index = wrapper->count++;
    text_line(&wrapper->shapes, "//     %-24s %s", name, shapes[kind]);
    text_print(&wrapper->arguments, ", %s", name);
    if (kind == TILEROW_SCALAR) {
        text_print(&wrapper->parameters, ", double %s", name);
        text_line(&wrapper->tensors, "{f64_to_bits(%s), GPU_NUMBER, 0, {0}},", name);
        return;
    }
    wrapper->dense.formats[index] = (uint8_t)wrapper->dtype;
    text_print(&wrapper->parameters, ", %s%s%s *%s", wrapper->space, is_input ? "const " : "",
               storage_type(wrapper->dtype), name);
    const size_t size = tilerow_dtype_size(wrapper->dtype);
    text_line(&wrapper->tensors, "{(u64)%s, FIRST_FORMAT, %zu, {%zu%s}},", name, size,
              kind == TILEROW_PER_COLUMN ? 0 : size, kind == TILEROW_FULL ? " * width" : "");
    if (kind_has_columns(kind))
        text_item(&wrapper->addresses, " | ", "(u64)%s", name);
}

static void add_operands(struct wrapper *wrapper, const double *const *fixed, size_t fixed_count) {
    const struct graph *graph = wrapper->graph;
    for (node_id id = 0; id < graph_parameter_count(graph); id++) {
        const char *name = identifier_of(wrapper->arena, graph, id);
        if ((size_t)id < fixed_count && fixed[id]) {
            wrapper->dense.is_uniform[wrapper->count++] = true;
            text_line(&wrapper->tensors, "{0, GPU_NUMBER, 0, {0}}, // %s is built in", name);
        } else {
            add_operand(wrapper, name, graph->nodes[id].kind, true);
        }
    }
    for (int i = 0; i < graph_result_count(graph); i++) {
        const tilerow_result_info *result = graph->info->results[i];
        const char *name = safe_identifier(wrapper->arena, result->name);
        add_operand(wrapper, arena_print(wrapper->arena, "%s_out%d", name, i), result->kind, false);
    }
}

static void emit_plain_kernel(struct text *out, const struct wrapper *wrapper,
                              const struct gpu_variant *variant, const char *name) {
    const char *body = open_kernel(
        out, wrapper->graph, variant, name,
        arena_print(out->arena, "i64 rows, i64 width%s", text_string(&wrapper->parameters)));
    text_line(out, "const struct gpu_call call = {0, rows, width, 1, {rows}, {");
    text_print(out, "%s", text_string(&wrapper->tensors));
    text_line(out, "}};");
    close_kernel(out, body);
}

// The dense kernels, and the host function that chooses among them and the general one.
static void emit_launcher(struct text *out, const struct wrapper *wrapper,
                          const struct gpu_variant *general, const char *declaration) {
    const int usual = gpu_usual_chunks(wrapper->graph, (int)wrapper->dtype);
    struct text choices = {.arena = out->arena, .depth = 1};
    for (int chunks = 0; chunks <= 2 * usual; chunks += usual) {
        struct gpu_variant variant = wrapper->dense;
        variant.held_chunks = (uint8_t)chunks;
        if (chunks * gpu_input_registers(wrapper->graph, &variant) > GPU_MOST_REGISTERS)
            continue;
        const char *name = gpu_kernel_name(out->arena, wrapper->graph, &variant);
        emit_plain_kernel(out, wrapper, &variant, name);
        text_line(&choices, chunks ? "if (is_dense && geometry.chunks == %d)" : "if (is_dense)",
                  chunks);
        text_line(&choices, "    kernel = %s;", name);
    }
    text_line(out, "#ifndef __CUDACC_RTC__\n");
    emit_header(out, "geometry.h");
    text_line(out, "%s {", declaration);
    text_line(out, "if (rows <= 0 || width <= 0)");
    text_line(out, "    return rows == 0 && width > 0 ? cudaSuccess : cudaErrorInvalidValue;");
    text_line(out, "const gpu_geometry geometry = gpu_geometry_for(width, LANES, %d);", usual);
    text_line(out, "const i64 blocks = (rows - 1) / geometry.rows + 1;");
    text_line(out, "if (blocks > 0x7fffffff)");
    text_line(out, "    return cudaErrorInvalidValue;");
    text_line(out, "const bool is_dense = width %% LANES == 0 && (%s) %% GPU_CHUNK_BYTES == 0;",
              text_string(&wrapper->addresses));
    text_line(out, "auto kernel = %s;", gpu_kernel_name(out->arena, wrapper->graph, general));
    text_print(out, "%s", text_string(&choices));
    text_line(out, "const dim3 block(geometry.team, geometry.rows);");
    text_line(out, "kernel<<<(unsigned)blocks, block, 0, stream>>>(rows, width%s);",
              text_string(&wrapper->arguments));
    text_line(out, "return cudaGetLastError();");
    text_line(out, "}\n\n#endif");
}

static void emit_opening_comment(struct text *out, const struct wrapper *wrapper,
                                 tilerow_target target, const char *declaration) {
    text_line(out, "// %s, for %s, as tilerow %d.%d.%d compiles it.",
              wrapper->graph->info->signature, tilerow_dtype_name(wrapper->dtype),
              TILEROW_VERSION_MAJOR, TILEROW_VERSION_MINOR, TILEROW_VERSION_PATCH);
    text_line(out, "//\n//     %s;\n//", declaration);
    text_line(out, "// Arrays are dense, row-major, and on the device:\n//\n%s//",
              text_string(&wrapper->shapes));
    text_line(
        out,
        "// An output may be exactly one of the inputs, and may not otherwise overlap anything.");
    if (target == TILEROW_TARGET_CUDA) {
        text_line(out, "// The function launches one kernel on the stream, and does not wait.\n//");
        text_line(out, "// Build it with nvcc, and never with --use_fast_math.");
    } else {
        text_line(out, "// Enqueue it with a local size of (T, R) and a global size of");
        text_line(out,
                  "// (T * ceil(rows / R), R). T threads share a row, and T decides the order");
        text_line(out, "// of summation. T and R are powers of two, and T * R is at most %d.\n//",
                  GPU_LARGEST_TEAM);
        text_line(out, "// It needs cl_khr_fp64. Never build it with -cl-fast-relaxed-math.");
    }
    text_line(out, "// The op's own code is at the end, after the headers.\n");
}

const char *gpu_emit_standalone_file(struct arena *arena, const struct graph *graph,
                                     tilerow_target target, tilerow_dtype dtype,
                                     const double *const *fixed, size_t fixed_count) {
    const bool is_cuda = target == TILEROW_TARGET_CUDA;
    const struct gpu_variant general = gpu_general_variant(dtype);
    const struct text blank = {.arena = arena};
    struct wrapper wrapper = {.arena = arena,
                              .graph = graph_fix_parameters(arena, graph, fixed, fixed_count),
                              .dtype = dtype,
                              .space = is_cuda ? "" : "__global ",
                              .dense = general,
                              .parameters = blank,
                              .arguments = blank,
                              .shapes = blank,
                              .tensors = {.arena = arena, .depth = 2},
                              .addresses = blank};
    wrapper.dense.is_dense = true;
    add_operands(&wrapper, fixed, fixed_count);
    const char *entry =
        arena_print(arena, "tilerow_%s_%s", graph->info->name, tilerow_dtype_name(dtype));
    const char *const parts[] = {entry, text_string(&wrapper.parameters)};
    const char *declaration =
        fill_pattern(arena,
                     is_cuda ? "extern \"C\" cudaError_t $0(long long rows, long long "
                               "width$1, cudaStream_t stream)"
                             : "__kernel void $0(long rows, long width$1)",
                     parts);

    struct text out = {.arena = arena};
    emit_opening_comment(&out, &wrapper, target, declaration);
    emit_settings(&out, graph, &general);
    emit_header(&out, is_cuda ? "prelude_cuda.h" : "prelude_opencl.h");
    emit_header(&out, "access.h");
    emit_plain_kernel(&out, &wrapper, &general,
                      is_cuda ? gpu_kernel_name(arena, graph, &general) : entry);
    if (is_cuda)
        emit_launcher(&out, &wrapper, &general, declaration);
    return text_string(&out);
}
