// How names and operations are written, in the C that CUDA and OpenCL have in common.
#include "gpu/emit/emitter.h"

#include <math.h>
#include <string.h>

const char *gpu_spell_name(const struct gpu_emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *name = node->name ? node->name : primitives[node->primitive].name;
    return arena_print(emitter->arena, "%s_%d", safe_identifier(emitter->arena, name), id);
}

const char *gpu_spell_format(int format) {
    static const char *const formats[] = {[0] = "GPU_NUMBER",
                                          [TILEROW_F32] = "GPU_F32",
                                          [TILEROW_BF16] = "GPU_BF16",
                                          [TILEROW_F16] = "GPU_F16",
                                          [TILEROW_F64] = "GPU_F64"};
    return formats[format];
}

const char *gpu_spell_combine(const struct node *reduction) {
    enum primitive combine = primitives[reduction->primitive].combine;
    if (combine == PRIMITIVE_ADD)
        return "COMBINE_ADD";
    return combine == PRIMITIVE_MAXIMUM ? "COMBINE_MAXIMUM" : "COMBINE_MINIMUM";
}

const char *gpu_spell_number(struct arena *arena, double number, bool single) {
    const double size = fabs(single ? (double)(float)number : number);
    const char *digits = number_to_string(arena, size);
    if (!isfinite(size))
        digits = arena_print(arena, "%s%s_F32", single ? "" : "(double)",
                             isnan(size) ? "NAN" : "INFINITY");
    else
        digits = arena_print(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                             single ? "f" : "");
    return signbit(number) ? arena_print(arena, "(-%s)", digits) : digits;
}

const char *gpu_spell_value(const struct gpu_emitter *emitter, node_id id, bool single) {
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_CONSTANT)
        return gpu_spell_number(emitter->arena, node->number, single);
    const char *name = gpu_spell_name(emitter, id);
    return single && !node_is_element(node) ? arena_print(emitter->arena, "%s_single", name) : name;
}

// Both languages overload their own functions for f32 and f64. Ours bear the type in their names.
static const char *function_of(struct arena *arena, enum primitive primitive, bool single) {
    static const char *const renamed[PRIMITIVE_COUNT] = {[PRIMITIVE_POWER] = "pow",
                                                         [PRIMITIVE_ABS] = "fabs",

                                                         [PRIMITIVE_NARROW] = "(float)"};
    static const bool is_ours[PRIMITIVE_COUNT] = {
        [PRIMITIVE_MULTIPLY] = true, [PRIMITIVE_DIVIDE] = true, [PRIMITIVE_MINIMUM] = true,
        [PRIMITIVE_MAXIMUM] = true,  [PRIMITIVE_RSQRT] = true,  [PRIMITIVE_SIGMOID] = true,
        [PRIMITIVE_EXP_BELOW] = true};
    if (is_ours[primitive])
        return arena_print(arena, "%s_%s", primitives[primitive].name, single ? "f32" : "f64");
    return renamed[primitive] ? renamed[primitive] : primitives[primitive].name;
}

const char *gpu_spell_operation(const struct gpu_emitter *emitter, node_id id, bool single) {
    struct arena *arena = emitter->arena;
    const struct node *node = &emitter->graph->nodes[id];
    const struct primitive_info *info = &primitives[node->primitive];
    const char *operands[MAX_OPERANDS] = {"", "", ""};
    struct text list = {.arena = arena};
    for (int i = 0; i < info->arity; i++) {
        operands[i] = gpu_spell_value(emitter, node->operands[i], single);
        text_item(&list, ", ", "%s", operands[i]);
    }
    if (node->primitive == PRIMITIVE_SHIFT)
        return operands[0];
    if (node->primitive == PRIMITIVE_NEGATE)
        return arena_print(arena, "-%s", operands[0]);
    if (node->primitive == PRIMITIVE_WHERE)
        return arena_print(arena, "%s != 0 ? %s : %s", operands[0], operands[1], operands[2]);
    if (info->class == CLASS_COMPARISON || info->precedence == PRECEDENCE_SUM)
        return arena_print(arena, "%s %s %s", operands[0], info->symbol, operands[1]);
    return arena_print(arena, "%s(%s)", function_of(arena, node->primitive, single),
                       text_string(&list));
}

const char *gpu_spell_row_value(const struct gpu_emitter *emitter, node_id id) {
    enum primitive primitive = emitter->graph->nodes[id].primitive;
    if (primitive == PRIMITIVE_WIDTH)
        return "(double)call->width";
    if (primitive == PRIMITIVE_PARAMETER)
        return arena_print(emitter->arena, "load_element(%s, 0)", gpu_spell_strip(emitter, id));
    return gpu_spell_operation(emitter, id, false);
}

const char *gpu_spell_strip(const struct gpu_emitter *emitter, int tensor) {
    const struct gpu_variant *variant = emitter->variant;
    const char *format = arena_print(emitter->arena, "(int)call->tensors[%d].format", tensor);
    if (variant->is_dense || tensor == 0)
        format = gpu_spell_format(tensor == 0 ? variant->first_format : variant->formats[tensor]);
    const bool is_number = variant->is_dense && variant->formats[tensor] == 0;
    if (is_number || (tensor < graph_parameter_count(emitter->graph) &&
                      !(emitter->graph->nodes[tensor].kind & TILEROW_PER_ROW)))
        return arena_print(emitter->arena, "shared_strip(call, %d, %s)", tensor, format);
    return arena_print(emitter->arena, "strip_of(call, %d, %s, row)", tensor, format);
}
