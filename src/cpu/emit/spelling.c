// How names, types and operations are written in C.
#include "cpu/emit/emitter.h"
#include "graph/formula.h"

#include <math.h>
#include <string.h>

const char *spell_name(const struct emitter *emitter, node_id id) {
    return identifier_of(emitter->arena, emitter->graph, id);
}

const char *spell_sweep(const struct emitter *emitter, const struct sweep *sweep) {
    return arena_print(emitter->arena, "%s_pass%d", emitter->prefix, sweep->number);
}

static const struct {
    const char *c_type;
    const char *constant;
} formats[] = {[TILEROW_F32] = {"float", "FORMAT_F32"},
               [TILEROW_BF16] = {"uint16_t", "FORMAT_BF16"},
               [TILEROW_F16] = {"uint16_t", "FORMAT_F16"},
               [TILEROW_F64] = {"double", "FORMAT_F64"},
               [TILEROW_F8_E4M3] = {"uint8_t", "FORMAT_F8_E4M3"},
               [TILEROW_F8_E5M2] = {"uint8_t", "FORMAT_F8_E5M2"},
               [TILEROW_I8] = {"int8_t", "FORMAT_I8"},
               [TILEROW_U8] = {"uint8_t", "FORMAT_U8"},
               [TILEROW_I32] = {"int32_t", "FORMAT_I32"},
               [TILEROW_I64] = {"int64_t", "FORMAT_I64"},
               [TILEROW_BOOL] = {"uint8_t", "FORMAT_BOOL"}};

const char *spell_c_type(tilerow_dtype dtype) {
    return formats[dtype].c_type;
}

const char *spell_format(tilerow_dtype dtype) {
    return formats[dtype].constant;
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

// The vector type whose lanes the values of a place have.
static const char *vector_at(const struct emitter *emitter, enum place place) {
    return place == PLACE_STEP ? emitter->vector : "vd";
}

// With the lanes of an f64 vector, f32 values fill half of one.
static bool is_half(const struct emitter *emitter, enum place place, enum value_type type) {
    return type == TYPE_F32 && strcmp(vector_at(emitter, place), "vd") == 0;
}

const char *spell_type(const struct emitter *emitter, enum place place, node_id id) {
    const enum value_type type = emitter->graph->nodes[id].type;
    if (place == PLACE_REDO)
        return type == TYPE_F64 ? "double" : type == TYPE_F32 ? "float" : "bool";
    if (is_half(emitter, place, type))
        return "vf_half";
    return arena_print(emitter->arena, "%s%s", vector_at(emitter, place),
                       type == TYPE_BOOL ? "_mask" : "");
}

const char *spell_partial_type(const struct emitter *emitter, node_id reduction) {
    return graph_is(emitter->graph, reduction, PRIMITIVE_WIDE_DOT) ? "vd" : emitter->vector;
}

static const char *spell_conversion(const struct emitter *emitter, enum place place,
                                    const char *value, enum value_type from, enum value_type to) {
    struct arena *arena = emitter->arena;
    if (from == TYPE_BOOL)
        value = arena_print(arena, "%s_number(%s)", vector_at(emitter, place), value);
    else if (is_half(emitter, place, from))
        value = arena_print(arena, "vd_widen(%s)", value);
    if (to == TYPE_BOOL)
        return arena_print(arena, "%s_truth(%s)", vector_at(emitter, place), value);
    return is_half(emitter, place, to) ? arena_print(arena, "vd_to_single(%s)", value) : value;
}

const char *spell_value(const struct emitter *emitter, enum place place, node_id id) {
    struct arena *arena = emitter->arena;
    const struct node *node = &emitter->graph->nodes[id];
    if (node->primitive == PRIMITIVE_CONSTANT) {
        const char *number = spell_double(arena, node->number);
        if (place == PLACE_REDO)
            return number;
        number = arena_print(arena, "%s_splat(%s)", vector_at(emitter, place), number);
        return spell_conversion(emitter, place, number, TYPE_F64, node->type);
    }
    const char *name = spell_name(emitter, id);
    if (place == PLACE_STEP && !node_is_element(node))
        return arena_print(arena, "row->%s", name);
    if (place == PLACE_REDO && is_in_redo_values(emitter, id))
        return arena_print(arena, "values->%s", name);
    const bool is_array = place == PLACE_DRIVER && emitter->program->lifetimes[id] == LIFETIME_ROW;
    return is_array ? arena_print(arena, "%s[v]", name) : name;
}

// Vector functions bear their primitive's name, and so do most of libm's.
static const char *scalar_function(enum primitive primitive) {
    static const char *const renamed[PRIMITIVE_COUNT] = {
        [PRIMITIVE_POWER] = "pow",           [PRIMITIVE_MINIMUM] = "f64_minimum",
        [PRIMITIVE_MAXIMUM] = "f64_maximum", [PRIMITIVE_ABS] = "fabs",
        [PRIMITIVE_RSQRT] = "1 / sqrt",      [PRIMITIVE_SIGMOID] = "f64_sigmoid",
        [PRIMITIVE_ROUND] = "rint"};
    return renamed[primitive] ? renamed[primitive] : primitives[primitive].name;
}

const char *spell_operation(const struct emitter *emitter, enum place place, node_id id) {
    struct arena *arena = emitter->arena;
    const struct node *node = &emitter->graph->nodes[id];
    const struct primitive_info *info = &primitives[node->primitive];
    const bool is_scalar = place == PLACE_REDO;
    const char *operands[MAX_OPERANDS] = {"", "", ""};
    struct text list = {.arena = arena};
    for (int i = 0; i < info->arity; i++) {
        operands[i] = spell_value(emitter, place, node->operands[i]);
        text_item(&list, ", ", "%s", operands[i]);
    }
    if (node->primitive == PRIMITIVE_CONVERT && is_scalar)
        return arena_print(arena, "(%s)%s", spell_type(emitter, place, id), operands[0]);
    if (node->primitive == PRIMITIVE_CONVERT)
        return spell_conversion(emitter, place, operands[0],
                                emitter->graph->nodes[node->operands[0]].type, node->type);
    if (info->cast)
        return arena_print(arena, "%s_cast(%s, %s)",
                           is_scalar ? "format" : vector_at(emitter, place),
                           spell_format(info->cast), operands[0]);
    if (node->primitive == PRIMITIVE_SHIFT)
        return operands[0];
    if (node->primitive == PRIMITIVE_NEGATE)
        return arena_print(arena, "-%s", operands[0]);
    if (info->symbol && node->primitive != PRIMITIVE_POWER &&
        (is_scalar || node->type != TYPE_BOOL))
        return arena_print(arena, "%s %s %s", operands[0], info->symbol, operands[1]);
    if (node->primitive == PRIMITIVE_WHERE && is_scalar)
        return arena_print(arena, "%s ? %s : %s", operands[0], operands[1], operands[2]);
    if (is_scalar)
        return arena_print(arena, "%s(%s)", scalar_function(node->primitive), text_string(&list));
    return arena_print(arena, "%s_%s(%s)", vector_at(emitter, place), info->name,
                       text_string(&list));
}
