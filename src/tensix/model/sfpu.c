// The vector unit: f32 arithmetic on DEST's slots. Where the chip approximates, this uses libm.
#include "base/float_formats.h"
#include "tensix/model/state.h"

// ---- What one lane computes

static float lane_negative(float x) {
    return -x;
}

static float lane_square(float x) {
    return x * x;
}

static float lane_rsqrt(float x) {
    return 1 / sqrtf(x);
}

static float lane_reciprocal(float x) {
    return 1 / x;
}

static float lane_sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

static float lane_add(float a, float b) {
    return a + b;
}

static float lane_subtract(float a, float b) {
    return a - b;
}

static float lane_subtract_from(float a, float b) {
    return b - a;
}

static float lane_multiply(float a, float b) {
    return a * b;
}

static float lane_divide(float a, float b) {
    return a / b;
}

static float lane_less(float a, float b) {
    return a < b ? 1.0F : 0.0F;
}

static float lane_less_or_equal(float a, float b) {
    return a <= b ? 1.0F : 0.0F;
}

static float lane_equal(float a, float b) {
    return a == b ? 1.0F : 0.0F;
}

static float lane_unequal(float a, float b) {
    return a != b ? 1.0F : 0.0F;
}

// Not fminf and fmaxf, which would hide poison.
static float lane_minimum(float a, float b) {
    return a < b || isnan(a) ? a : b;
}

static float lane_maximum(float a, float b) {
    return a > b || isnan(a) ? a : b;
}

// ---- The operations

enum sfpu_form {
    SFPU_FORM_UNARY,
    SFPU_FORM_REDUCE,
    SFPU_FORM_FILL,
    SFPU_FORM_SCALAR,
    SFPU_FORM_COPY,
    SFPU_FORM_BINARY,
    SFPU_FORM_WHERE
};

// How many of a form's first arguments are slots, and which of those takes the result.
static const struct {
    int slots;
    int result;
} sfpu_forms[] = {
    [SFPU_FORM_UNARY] = {1, 0},  [SFPU_FORM_REDUCE] = {1, 0}, [SFPU_FORM_FILL] = {1, 0},
    [SFPU_FORM_SCALAR] = {1, 0}, [SFPU_FORM_COPY] = {2, 1},   [SFPU_FORM_BINARY] = {3, 2},
    [SFPU_FORM_WHERE] = {4, 3}};

struct sfpu_behaviour {
    const char *name;
    enum sfpu_form form;
    float (*unary)(float x);
    float (*binary)(float a, float b);
};

static const struct sfpu_behaviour sfpu_behaviours[SFPU_OPERATION_COUNT] = {
    [SFPU_NEGATIVE_TILE] = {"negative_tile", SFPU_FORM_UNARY, lane_negative, NULL},
    [SFPU_ABS_TILE] = {"abs_tile", SFPU_FORM_UNARY, fabsf, NULL},
    [SFPU_SQUARE_TILE] = {"square_tile", SFPU_FORM_UNARY, lane_square, NULL},
    [SFPU_SQRT_TILE] = {"sqrt_tile", SFPU_FORM_UNARY, sqrtf, NULL},
    [SFPU_RSQRT_TILE] = {"rsqrt_tile", SFPU_FORM_UNARY, lane_rsqrt, NULL},
    [SFPU_RECIP_TILE] = {"recip_tile", SFPU_FORM_UNARY, lane_reciprocal, NULL},
    [SFPU_EXP_TILE] = {"exp_tile", SFPU_FORM_UNARY, expf, NULL},
    [SFPU_LOG_TILE] = {"log_tile", SFPU_FORM_UNARY, logf, NULL},
    [SFPU_TANH_TILE] = {"tanh_tile", SFPU_FORM_UNARY, tanhf, NULL},
    [SFPU_SIGMOID_TILE] = {"sigmoid_tile", SFPU_FORM_UNARY, lane_sigmoid, NULL},
    [SFPU_ERF_TILE] = {"erf_tile", SFPU_FORM_UNARY, erff, NULL},
    [SFPU_REDUCE_SUM_ROW] = {"sfpu_reduce<SUM>", SFPU_FORM_REDUCE, NULL, lane_add},
    [SFPU_REDUCE_MAX_ROW] = {"sfpu_reduce<MAX>", SFPU_FORM_REDUCE, NULL, lane_maximum},
    [SFPU_REDUCE_MIN_ROW] = {"sfpu_reduce<MIN>", SFPU_FORM_REDUCE, NULL, lane_minimum},
    [SFPU_FILL_TILE_BITCAST] = {"fill_tile_bitcast", SFPU_FORM_FILL, NULL, NULL},
    [SFPU_ADD_UNARY_TILE] = {"add_unary_tile", SFPU_FORM_SCALAR, NULL, lane_add},
    [SFPU_SUB_UNARY_TILE] = {"sub_unary_tile", SFPU_FORM_SCALAR, NULL, lane_subtract},
    [SFPU_MUL_UNARY_TILE] = {"mul_unary_tile", SFPU_FORM_SCALAR, NULL, lane_multiply},
    [SFPU_RSUB_UNARY_TILE] = {"rsub_unary_tile", SFPU_FORM_SCALAR, NULL, lane_subtract_from},
    [SFPU_COPY_DEST_VALUES] = {"copy_dest_values", SFPU_FORM_COPY, NULL, NULL},
    [SFPU_ADD_BINARY_TILE] = {"add_binary_tile", SFPU_FORM_BINARY, NULL, lane_add},
    [SFPU_SUB_BINARY_TILE] = {"sub_binary_tile", SFPU_FORM_BINARY, NULL, lane_subtract},
    [SFPU_MUL_BINARY_TILE] = {"mul_binary_tile", SFPU_FORM_BINARY, NULL, lane_multiply},
    [SFPU_DIV_BINARY_TILE] = {"div_binary_tile", SFPU_FORM_BINARY, NULL, lane_divide},
    [SFPU_POWER_BINARY_TILE] = {"power_binary_tile", SFPU_FORM_BINARY, NULL, powf},
    [SFPU_LT_BINARY_TILE] = {"lt_binary_tile", SFPU_FORM_BINARY, NULL, lane_less},
    [SFPU_LE_BINARY_TILE] = {"le_binary_tile", SFPU_FORM_BINARY, NULL, lane_less_or_equal},
    [SFPU_EQ_BINARY_TILE] = {"eq_binary_tile", SFPU_FORM_BINARY, NULL, lane_equal},
    [SFPU_NE_BINARY_TILE] = {"ne_binary_tile", SFPU_FORM_BINARY, NULL, lane_unequal},
    [SFPU_BINARY_MIN_TILE] = {"binary_min_tile", SFPU_FORM_BINARY, NULL, lane_minimum},
    [SFPU_BINARY_MAX_TILE] = {"binary_max_tile", SFPU_FORM_BINARY, NULL, lane_maximum},
    [SFPU_WHERE_TILE] = {"where_tile", SFPU_FORM_WHERE, NULL, NULL}};

const char *model_sfpu_name(enum sfpu_operation operation) {
    return sfpu_behaviours[operation].name;
}

// ---- Whole tiles

static void fill_lanes(struct model_tile *tile, uint32_t word) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] = word;
}

static void map_lanes(float (*unary)(float x), struct model_tile *tile) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] = f32_to_bits(unary(f32_from_bits(tile->words[i])));
}

static void combine_lanes(float (*binary)(float a, float b), uint32_t *a, const uint32_t *b,
                          int count) {
    for (int i = 0; i < count; i++)
        a[i] = f32_to_bits(binary(f32_from_bits(a[i]), f32_from_bits(b[i])));
}

static void reduce_lanes(float (*binary)(float a, float b), struct model_tile *tile) {
    for (int row = 0; row < TILE_SIDE; row++) {
        uint32_t *words = &tile->words[row * TILE_SIDE];
        for (int half = TILE_SIDE / 2; half > 0; half /= 2)
            combine_lanes(binary, words, words + half, half);
        for (int column = 1; column < TILE_SIDE; column++)
            words[column] = MODEL_POISON_WORD;
    }
}

static void select_lanes(struct model_tile *condition, const struct model_tile *a,
                         const struct model_tile *b) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        condition->words[i] = (condition->words[i] & ~MODEL_SIGN_BIT) ? a->words[i] : b->words[i];
}

static void apply_binary(const struct sfpu_behaviour *behaviour, struct model_tile *value,
                         struct model_tile *const *slots, const uint32_t *arguments) {
    struct model_tile other;
    if (behaviour->form == SFPU_FORM_SCALAR)
        fill_lanes(&other, arguments[1]);
    else
        other = *slots[1];
    model_cut_tile(&other, UINT32_MAX);
    combine_lanes(behaviour->binary, value->words, other.words, TILE_ELEMENTS);
}

// `value` starts as the first slot's, and ends as the result.
static void apply_behaviour(const struct sfpu_behaviour *behaviour, struct model_tile *value,
                            struct model_tile *const *slots, const uint32_t *arguments) {
    model_cut_tile(value, UINT32_MAX);
    if (behaviour->form == SFPU_FORM_UNARY)
        map_lanes(behaviour->unary, value);
    else if (behaviour->form == SFPU_FORM_REDUCE)
        reduce_lanes(behaviour->binary, value);
    else if (behaviour->form == SFPU_FORM_FILL)
        fill_lanes(value, arguments[1]);
    else if (behaviour->form == SFPU_FORM_WHERE)
        select_lanes(value, slots[1], slots[2]);
    else if (behaviour->form != SFPU_FORM_COPY)
        apply_binary(behaviour, value, slots, arguments);
    model_cut_tile(value, UINT32_MAX);
}

static struct model_init init_of_family(enum sfpu_operation operation) {
    return (struct model_init){.unit = MODEL_SFPU, .operation = sfpu_family(operation)};
}

void model_sfpu_init(struct model *model, enum sfpu_operation operation) {
    if (model_in_compute(model, "an SFPU init"))
        model_make_init(model, "an SFPU init", init_of_family(operation));
}

void model_sfpu(struct model *model, enum sfpu_operation operation, const uint32_t *arguments) {
    const struct sfpu_behaviour *behaviour = &sfpu_behaviours[operation];
    if (!model_in_compute(model, behaviour->name) ||
        !model_has_init(model, behaviour->name, init_of_family(operation)))
        return;
    // A form with fewer slots repeats its first.
    struct model_tile *slots[4];
    for (int i = 0; i < 4; i++) {
        uint32_t dst = arguments[i < sfpu_forms[behaviour->form].slots ? i : 0];
        slots[i] = model_dest_slot(model, behaviour->name, dst);
        if (!slots[i])
            return;
    }
    struct model_tile value = *slots[0];
    apply_behaviour(behaviour, &value, slots, arguments);
    model_round_for_dest(model, &value);
    *slots[sfpu_forms[behaviour->form].result] = value;
    model->counts.sfpu_operations++;
}
