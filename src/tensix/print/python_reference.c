// Prints an op's formula in PyTorch, for a TTNN package's own tests.
#include "tensix/print/print.h"

// PyTorch's spelling, with $0, $1 and $2 for the operands; else its function has the primitive's
// name.
static const char *const torch_spellings[PRIMITIVE_COUNT] = {
    [PRIMITIVE_WIDTH] = "v0.new_tensor(v0.shape[-1])",
    [PRIMITIVE_COLUMN] = "torch.arange(v0.shape[-1], dtype=torch.float64)",
    [PRIMITIVE_NEGATE] = "-$0",
    [PRIMITIVE_WHERE] = "torch.where($0 != 0, $1, $2)",
    [PRIMITIVE_CHAIN] = "torch.where(($0 == 0) | ($1 == 0), 0.0, $0 * $1)",
    [PRIMITIVE_FLOAT32] = "$0.float().double()",
    [PRIMITIVE_BFLOAT16] = "$0.bfloat16().double()",
    [PRIMITIVE_INT8] = "$0.nan_to_num().round().clamp(-128, 127)",
    [PRIMITIVE_UINT8] = "$0.nan_to_num().round().clamp(0, 255)",
    [PRIMITIVE_INT32] = "$0.nan_to_num().round().clamp(-(2.0**31), 2.0**31 - 1)",
    [PRIMITIVE_INT64] = "$0.nan_to_num().round().clamp(-(2.0**63), 2.0**63)",
    [PRIMITIVE_STOP_GRADIENT] = "$0",
    [PRIMITIVE_COLUMN_SUM] = "$0.expand(v0.shape).flatten(0, -2).sum(0, keepdim=True)",
    [PRIMITIVE_SUM] = "$0.sum(-1, keepdim=True)",
    [PRIMITIVE_MAX] = "$0.amax(-1, keepdim=True)",
    [PRIMITIVE_MIN] = "$0.amin(-1, keepdim=True)"};

static const char *const result_shapes[] = {[TILEROW_PER_ROW] = "(*v0.shape[:-1], 1)",
                                            [TILEROW_PER_COLUMN] = "(1, v0.shape[-1])",
                                            [TILEROW_FULL] = "v0.shape"};

static const char *torch_expression(struct arena *arena, const struct node *node) {
    const struct primitive_info *info = &primitives[node->primitive];
    const char *pattern = torch_spellings[node->primitive];
    const char *operands[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++)
        operands[i] = arena_print(arena, "v%d", node->operands[i]);
    if (node->primitive == PRIMITIVE_CONSTANT)
        return arena_print(arena, "v0.new_tensor(%s)", python_number(arena, node->number));
    if (!pattern && info->symbol)
        pattern =
            arena_print(arena, info->class == CLASS_COMPARISON ? "($0 %s $1).double()" : "$0 %s $1",
                        info->symbol);
    if (!pattern)
        pattern =
            arena_print(arena, "torch.%s(%s)", info->name, info->arity == 1 ? "$0" : "$0, $1");
    return fill_pattern(arena, pattern, operands);
}

const char *print_reference_py(const struct package *package) {
    const struct graph *graph = package->source;
    const int *uses = graph_count_uses(package->arena, graph, NULL);
    struct text out = {.arena = package->arena};
    struct text parameters = {.arena = package->arena};
    struct text names = {.arena = package->arena};
    for (node_id id = 0; id < graph_parameter_count(graph); id++) {
        text_item(&parameters, ", ", "v%d", id);
        text_item(&names, ", ", "%s", graph->nodes[id].name);
    }
    text_line(
        &out,
        "\"\"\"The op's formula in PyTorch, with its calls inlined.\"\"\"\n\nimport torch\n\n");
    text_line(&out, "def reference(%s):\n    \"\"\"Takes %s, as f64 tensors.\"\"\"",
              text_string(&parameters), text_string(&names));
    for (node_id id = graph_parameter_count(graph); id < graph->count; id++) {
        const struct node *node = &graph->nodes[id];
        if (uses[id])
            text_line(&out, "    v%d = %s%s%s", id, torch_expression(package->arena, node),
                      node->name ? "  # " : "", node->name ? node->name : "");
    }
    text_line(&out, "    return [");
    for (int i = 0; i < graph_result_count(graph); i++)
        text_line(&out, "        torch.broadcast_to(v%d, %s),", graph->results[i],
                  result_shapes[graph->info->results[i]->kind]);
    text_line(&out, "    ]");
    return text_string(&out);
}
