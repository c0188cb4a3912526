#include "tensix/model/sfpu_table.h"

#include "base/formats.h"

#include <math.h>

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

const struct sfpu_behaviour sfpu_behaviours[SFPU_OPERATION_COUNT] = {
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
