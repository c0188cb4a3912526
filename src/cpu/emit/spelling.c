// How names, types and operations are written in C.
#include "cpu/emit/emitter.h"

#include <math.h>
#include <string.h>

const char *spell_name(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *name = node->name ? node->name : primitives[node->primitive].name;
    return arena_print(emitter->arena, "%s_%d", safe_identifier(emitter->arena, name), id);
}

const char *spell_c_type(tilerow_dtype dtype) {
    if (dtype == TILEROW_F64)
        return "double";
    return dtype == TILEROW_F32 ? "float" : "uint16_t";
}

const char *spell_format(tilerow_dtype dtype) {
    static const char *const formats[] = {[TILEROW_F32] = "FORMAT_F32",
                                          [TILEROW_BF16] = "FORMAT_BF16",
                                          [TILEROW_F16] = "FORMAT_F16",
                                          [TILEROW_F64] = "FORMAT_F64"};
    return formats[dtype];
}

const char *spell_combine(const struct node *reduction) {
    enum primitive combine = primitives[reduction->primitive].combine;
    if (combine == PRIMITIVE_ADD)
        return "COMBINE_ADD";
    return combine == PRIMITIVE_MAXIMUM ? "COMBINE_MAXIMUM" : "COMBINE_MINIMUM";
}

const char *spell_double(struct arena *arena, double number) {
    if (isnan(number))
        return "(double)NAN";
    if (isinf(number))
        return number > 0 ? "HUGE_VAL" : "-HUGE_VAL";
    const char *digits = number_to_string(arena, number);
    return strpbrk(digits, ".e") ? digits : arena_print(arena, "%s.0", digits);
}

tilerow_dtype stored_type(const struct emitter *emitter, node_id parameter) {
    bool is_full = emitter->graph->nodes[parameter].kind == TILEROW_FULL;
    return is_full ? emitter->variant->full : emitter->variant->column;
}

static const char *vector_at(const struct emitter *emitter, enum place place) {
    return place == PLACE_STEP ? emitter->vector : "vd";
}

static bool is_member_of_row(const struct emitter *emitter, enum place place, node_id id) {
    return place == PLACE_STEP && !node_is_element(&emitter->graph->nodes[id]);
}

static bool is_mask(const struct emitter *emitter, enum place place, node_id id) {
    return primitives[emitter->graph->nodes[id].primitive].class == CLASS_COMPARISON &&
           place != PLACE_REDO && !is_member_of_row(emitter, place, id);
}

const char *spell_type(const struct emitter *emitter, enum place place, node_id id) {
    if (place == PLACE_REDO)
        return "double";
    return arena_print(emitter->arena, "%s%s", vector_at(emitter, place),
                       is_mask(emitter, place, id) ? "_mask" : "");
}

const char *spell_variable(const struct emitter *emitter, enum place place, node_id id) {
    const char *name = spell_name(emitter, id);
    if (is_member_of_row(emitter, place, id))
        return arena_print(emitter->arena, "row->%s", name);
    bool is_array = place == PLACE_DRIVER && emitter->spans[id] == SPAN_GROUP;
    return is_array ? arena_print(emitter->arena, "%s[v]", name) : name;
}

const char *spell_as_number(const struct emitter *emitter, enum place place, node_id id) {
    struct arena *arena = emitter->arena;
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_CONSTANT) {
        const char *number = spell_double(arena, node->number);
        return place == PLACE_REDO
                   ? number
                   : arena_print(arena, "%s_splat(%s)", vector_at(emitter, place), number);
    }
    const char *name = spell_variable(emitter, place, id);
    if (is_mask(emitter, place, id))
        return arena_print(arena, "%s_number(%s)", vector_at(emitter, place), name);
    return name;
}

const char *spell_as_mask(const struct emitter *emitter, enum place place, node_id id) {
    if (is_mask(emitter, place, id))
        return spell_variable(emitter, place, id);
    return arena_print(emitter->arena, "%s_truth(%s)", vector_at(emitter, place),
                       spell_as_number(emitter, place, id));
}

// Vector functions bear their primitive's name, and so do most of libm's.
static const char *scalar_function(enum primitive primitive) {
    static const char *const renamed[PRIMITIVE_COUNT] = {[PRIMITIVE_POWER] = "pow",
                                                         [PRIMITIVE_MINIMUM] = "f64_minimum",
                                                         [PRIMITIVE_MAXIMUM] = "f64_maximum",
                                                         [PRIMITIVE_ABS] = "fabs",
                                                         [PRIMITIVE_RSQRT] = "1 / sqrt",
                                                         [PRIMITIVE_SIGMOID] = "f64_sigmoid",
                                                         [PRIMITIVE_NARROW] = "(double)(float)"};
    return renamed[primitive] ? renamed[primitive] : primitives[primitive].name;
}

const char *spell_operation(const struct emitter *emitter, enum place place, node_id id) {
    struct arena *arena = emitter->arena;
    const struct node *node = &emitter->graph->nodes[id];
    const struct primitive_info *info = &primitives[node->primitive];
    const char *operands[MAX_OPERANDS] = {"", "", ""};
    for (int i = 0; i < info->arity; i++)
        operands[i] = spell_as_number(emitter, place, node->operands[i]);

    if (node->primitive == PRIMITIVE_SHIFT)
        return operands[0];
    if (node->primitive == PRIMITIVE_NEGATE)
        return arena_print(arena, "-%s", operands[0]);
    if (info->symbol && node->primitive != PRIMITIVE_POWER && !is_mask(emitter, place, id))
        return arena_print(arena, "%s %s %s", operands[0], info->symbol, operands[1]);
    if (node->primitive == PRIMITIVE_WHERE && place == PLACE_REDO)
        return arena_print(arena, "%s != 0 ? %s : %s", operands[0], operands[1], operands[2]);
    if (node->primitive == PRIMITIVE_WHERE)
        operands[0] = spell_as_mask(emitter, place, node->operands[0]);

    struct text list = {.arena = arena};
    for (int i = 0; i < MAX_OPERANDS && *operands[i]; i++)
        text_item(&list, ", ", "%s", operands[i]);
    if (place == PLACE_REDO)
        return arena_print(arena, "%s(%s)", scalar_function(node->primitive), text_string(&list));
    if (node->primitive == PRIMITIVE_RSQRT && place == PLACE_DRIVER &&
        emitter->arithmetic == TILEROW_F32)
        return arena_print(arena, "vd_quick_rsqrt(%s)", operands[0]);
    return arena_print(arena, "%s_%s(%s)", vector_at(emitter, place), info->name,
                       text_string(&list));
}
