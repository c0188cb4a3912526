// Prints the parts of a TTNN package's Python that depend on the op.
#include "tensix/print/print.h"
#include "tensix/print/report.h"

#include <math.h>
#include <string.h>

static const char *python_number(struct arena *arena, double number) {
    const char *digits = number_to_string(arena, number);
    if (!isfinite(number))
        return arena_print(arena, "float(\"%s\")", digits);
    return strpbrk(digits, ".e") ? digits : arena_print(arena, "%s.0", digits);
}

const char *print_init_py(const struct package *package) {
    const char *name = package->source->info->name;
    return arena_print(
        package->arena,
        "\"\"\"%s, as a TTNN operation.\"\"\"\n\nfrom .op import %s\n\n__all__ = [\"%s\"]\n", name,
        name, name);
}

// Plain ASCII on one line, with nothing that could end the docstring.
static const char *summary_of(struct arena *arena, const tilerow_op_info *info) {
    char *summary = arena_copy_string(arena, info->doc, strcspn(info->doc, "\n"));
    for (char *letter = summary; *letter; letter++)
        if (*letter == '"' || *letter == '\\' || *letter < ' ' || *letter > '~')
            *letter = *letter == '"' ? '\'' : '?';
    return *summary ? summary : arena_print(arena, "Compute %s, as op.row defines it.", info->name);
}

static void print_parameters(struct text *out, const tilerow_op_info *info) {
    bool keywords_began = false;
    for (size_t i = 0; i < info->parameter_count; i++) {
        const tilerow_parameter_info *parameter = info->parameters[i];
        const char *type = parameter->kind == TILEROW_SCALAR ? "float" : "ttnn.Tensor | float";
        if (parameter->keyword_only && !keywords_began)
            text_line(out, "    *,");
        keywords_began = parameter->keyword_only;
        text_line(out, "    %s: %s%s%s,", parameter->name, i == 0 ? "ttnn.Tensor" : type,
                  parameter->has_default ? " = " : "",
                  parameter->has_default ? python_number(out->arena, parameter->default_value)
                                         : "");
    }
    if (!keywords_began)
        text_line(out, "    *,");
    text_line(out, "    memory_config: ttnn.MemoryConfig | None = None,");
}

const char *print_op_py(const struct package *package) {
    const tilerow_op_info *info = package->source->info;
    struct text out = {.arena = package->arena};
    struct text arguments = {.arena = package->arena};
    struct text types = {.arena = package->arena};
    struct text results = {.arena = package->arena};
    for (size_t i = 0; i < info->parameter_count; i++)
        text_item(&arguments, ", ", "%s", info->parameters[i]->name);
    for (size_t i = 0; i < info->result_count; i++) {
        text_item(&types, ", ", "ttnn.Tensor");
        text_item(&results, ", ", "results[%zu]", i);
    }
    text_line(&out, "\"\"\"The op's public function.\"\"\"\n\nfrom __future__ import "
                    "annotations\n\nimport ttnn\n");
    text_line(&out, "from .launch import run as _run\nfrom .plan import PLAN as _PLAN\n\n");
    text_line(&out, "def %s(", info->name);
    print_parameters(&out, info);
    text_line(&out, info->result_count > 1 ? ") -> tuple[%s]:" : ") -> %s:", text_string(&types));
    text_line(&out, "    \"\"\"%s\n", summary_of(package->arena, info));
    text_line(&out, "    Tensors are tiled or row-major, interleaved, on the device, and all "
                    "bfloat16 or all float32.");
    text_line(&out, "    Results go to `memory_config`, or else where the first input is. "
                    "docs/specification.md has");
    text_line(&out, "    the shapes.\n    \"\"\"");
    text_line(&out, "    results = _run(_PLAN, [%s], memory_config)", text_string(&arguments));
    text_line(&out, "    return %s", text_string(&results));
    return text_string(&out);
}

static const char *variant_name(const struct program *program) {
    return arena_print(program->arena, "%s_%s", tile_format_name(program->format),
                       layout_name(program->layout));
}

static void print_buffers(struct text *out, const struct program *program) {
    bool *needed = ARENA_NEW(out->arena, bool, program->variable_count);
    for (int i = 0; i < program->buffer_count; i++)
        quantity_mark_variables(program->buffers[i].tiles, needed);
    for (int i = VARIABLE_GROUP; i >= VARIABLE_WIDTH_TILES; i--)
        quantity_mark_variables(needed[i] ? program->variables[i].definition : NULL, needed);
    text_print(out,
               "def %s_buffers(\n    width: int, resident: bool, keeps_weights: bool, "
               "keeps_values: bool\n) -> list[Buffer]:\n",
               variant_name(program));
    for (int i = VARIABLE_WIDTH_TILES; i <= VARIABLE_GROUP; i++)
        if (needed[i])
            text_line(out, "    %s = %s  # %s", program->variables[i].name,
                      quantity_text(out->arena, program->variables[i].definition, DIALECT_PYTHON),
                      program->variables[i].meaning);
    text_line(out, "    return [");
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        text_line(out, "        Buffer(\"%s\", %d, \"%s\", %s%s),", buffer->name, buffer->index,
                  tile_format_name(buffer->format),
                  quantity_text(out->arena, buffer->tiles, DIALECT_PYTHON),
                  buffer->region == i ? ""
                                      : arena_print(out->arena, ", shares=\"%s\"",
                                                    program->buffers[buffer->region].name));
    }
    text_line(out, "    ]\n\n");
}

static void print_chips(struct text *out, const struct package *package) {
    struct text items = {.arena = out->arena};
    int indices = 0;
    for (int variant = 0; variant < VARIANT_COUNT; variant++) {
        const struct program *program = package_variant(package, variant);
        indices = program->index_count > indices ? program->index_count : indices;
    }
    for (int i = 0; i < COUNT_OF(chips); i++)
        if (indices <= chips[i].buffer_count)
            text_item(&items, ", ", "\"%s\": Chip(%u)", chips[i].name,
                      (unsigned)(chips[i].l1_bytes - L1_RESERVED_BYTES));
    text_line(out, "    chips={%s},", text_string(&items));
}

static void print_operands(struct text *out, const tilerow_op_info *info) {
    struct text defaults = {.arena = out->arena};
    text_line(out, "    parameters=(");
    for (size_t i = 0; i < info->parameter_count; i++) {
        const tilerow_parameter_info *parameter = info->parameters[i];
        text_line(out, "        Operand(\"%s\", \"%s\"),", parameter->name,
                  kind_name(parameter->kind));
        if (parameter->has_default)
            text_item(&defaults, ", ", "\"%s\": %s", parameter->name,
                      python_number(out->arena, parameter->default_value));
    }
    text_line(out, "    ),\n    defaults={%s},\n    results=(", text_string(&defaults));
    for (size_t i = 0; i < info->result_count; i++)
        text_line(out, "        Operand(\"%s\", \"%s\"),", info->results[i]->name,
                  kind_name(info->results[i]->kind));
    text_line(out, "    ),");
}

static void print_runtime_arguments(struct text *out, const struct program *program,
                                    enum role role) {
    const bool *needed = variables_needed(program, role);
    struct text items = {.arena = out->arena};
    for (int i = 0; i < program->variable_count; i++) {
        const struct variable *variable = &program->variables[i];
        if (needed[i] && variable->scope == SCOPE_RUN_TIME)
            text_item(&items, " ", "\"%s\",", variable->name);
        else if (needed[i] && (variable->scope == SCOPE_TENSOR || variable->scope == SCOPE_SCALAR))
            text_item(&items, " ", "%d,", variable->operand);
    }
    const bool has_several = strchr(text_string(&items), ' ');
    text_line(out, "                \"%s\": (%.*s),", role_name(role),
              (int)items.length - has_several, text_string(&items));
}

static void print_variant(struct text *out, const struct program *program) {
    text_line(out, "        (\"%s\", \"%s\"): Variant(", tile_format_name(program->format),
              layout_name(program->layout));
    text_line(out, "            full_sync=%s,", program->full_sync ? "True" : "False");
    text_print(out, "            buffers=%s_buffers,\n            runtime_args={\n",
               variant_name(program));
    for (enum role role = 0; role < ROLE_COUNT; role++)
        print_runtime_arguments(out, program, role);
    text_print(out, "            },\n        ),\n");
}

const char *print_plan_py(const struct package *package) {
    struct text out = {.arena = package->arena};
    text_line(&out, "\"\"\"The op's plan: its buffers, and its kernels' arguments. It has to agree "
                    "with kernels/.\"\"\"\n");
    text_line(&out, "from .launch import Buffer, Chip, Operand, Plan, Variant\n\n");
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        print_buffers(&out, package_variant(package, variant));
    text_line(&out, "PLAN = Plan(\n    name=\"%s\",", package->source->info->name);
    print_chips(&out, package);
    print_operands(&out, package->source->info);
    text_print(&out, "    variants={\n");
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        print_variant(&out, package_variant(package, variant));
    text_print(&out, "    },\n    fidelity=\"HiFi%d\",\n    modes=(\n", PROGRAM_FIDELITY);
    for (int mode = 0; mode < MODE_COUNT; mode++)
        text_line(&out, "        (%s, %s, %s),", mode <= MODE_RESIDENT ? "True" : "False",
                  mode <= MODE_KEEPS_WEIGHTS ? "True" : "False",
                  mode <= MODE_KEEPS_VALUES ? "True" : "False");
    text_print(&out, "    ),\n    largest_width=%d,\n)\n", MOST_TILE_COLUMNS);
    return text_string(&out);
}

// PyTorch's spelling, with $0, $1 and $2 for the operands; else its function has the primitive's
// name.
static const char *const torch_spellings[PRIMITIVE_COUNT] = {
    [PRIMITIVE_WIDTH] = "v0.new_tensor(v0.shape[-1])",
    [PRIMITIVE_COLUMN] = "torch.arange(v0.shape[-1], dtype=torch.float64)",
    [PRIMITIVE_NEGATE] = "-$0",
    [PRIMITIVE_WHERE] = "torch.where($0 != 0, $1, $2)",
    [PRIMITIVE_SUM] = "$0.sum(-1, keepdim=True)",
    [PRIMITIVE_MAX] = "$0.amax(-1, keepdim=True)",
    [PRIMITIVE_MIN] = "$0.amin(-1, keepdim=True)"};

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
                  graph_result_is_full(graph, i) ? "v0.shape" : "(*v0.shape[:-1], 1)");
    text_line(&out, "    ]");
    return text_string(&out);
}
