#include "graph/primitive.h"

#include <math.h>

static double evaluate_negate(const double *x) {
    return -x[0];
}

static double evaluate_add(const double *x) {
    return x[0] + x[1];
}

static double evaluate_subtract(const double *x) {
    return x[0] - x[1];
}

static double evaluate_multiply(const double *x) {
    return x[0] * x[1];
}

static double evaluate_divide(const double *x) {
    return x[0] / x[1];
}

static double evaluate_power(const double *x) {
    return pow(x[0], x[1]);
}

static double evaluate_less(const double *x) {
    return x[0] < x[1];
}

static double evaluate_less_equal(const double *x) {
    return x[0] <= x[1];
}

static double evaluate_equal(const double *x) {
    return x[0] == x[1];
}

static double evaluate_not_equal(const double *x) {
    return x[0] != x[1];
}

static double evaluate_where(const double *x) {
    return x[0] != 0 ? x[1] : x[2];
}

static double evaluate_minimum(const double *x) {
    return x[0] < x[1] || isnan(x[0]) ? x[0] : x[1];
}

static double evaluate_maximum(const double *x) {
    return x[0] > x[1] || isnan(x[0]) ? x[0] : x[1];
}

static double evaluate_abs(const double *x) {
    return fabs(x[0]);
}

static double evaluate_sqrt(const double *x) {
    return sqrt(x[0]);
}

static double evaluate_rsqrt(const double *x) {
    return 1 / sqrt(x[0]);
}

static double evaluate_exp(const double *x) {
    return exp(x[0]);
}

static double evaluate_log(const double *x) {
    return log(x[0]);
}

static double evaluate_tanh(const double *x) {
    return tanh(x[0]);
}

static double evaluate_sigmoid(const double *x) {
    return (x[0] < 0 ? exp(x[0]) : 1) / (1 + exp(-fabs(x[0])));
}

static double evaluate_erf(const double *x) {
    return erf(x[0]);
}

static double evaluate_fma(const double *x) {
    return fma(x[0], x[1], x[2]);
}

static double evaluate_narrow(const double *x) {
    return (double)(float)x[0];
}

static double evaluate_exp_below(const double *x) {
    return exp(x[0] - x[1]);
}

static double evaluate_shift(const double *x) {
    return x[0];
}

// clang-format off
const struct primitive_info primitives[PRIMITIVE_COUNT] = {
    [PRIMITIVE_CONSTANT] = {"constant", CLASS_LEAF, .arity = 0},
    [PRIMITIVE_PARAMETER] = {"parameter", CLASS_LEAF, .arity = 0},
    [PRIMITIVE_WIDTH] = {"width", CLASS_LEAF, .callable = true},
    [PRIMITIVE_COLUMN] = {"column", CLASS_LEAF, .callable = true},
    [PRIMITIVE_NEGATE] = {"negate", CLASS_ARITHMETIC, 1, "-", PRECEDENCE_SIGN,
        .evaluate = evaluate_negate},
    [PRIMITIVE_ADD] = {"add", CLASS_ARITHMETIC, 2, "+", PRECEDENCE_SUM, .commutative = true,
        .evaluate = evaluate_add},
    [PRIMITIVE_SUBTRACT] = {"subtract", CLASS_ARITHMETIC, 2, "-", PRECEDENCE_SUM,
        .evaluate = evaluate_subtract},
    [PRIMITIVE_MULTIPLY] = {"multiply", CLASS_ARITHMETIC, 2, "*", PRECEDENCE_PRODUCT,
        .commutative = true, .may_underflow = true, .evaluate = evaluate_multiply},
    [PRIMITIVE_DIVIDE] = {"divide", CLASS_ARITHMETIC, 2, "/", PRECEDENCE_PRODUCT, .costly = true,
        .may_underflow = true, .evaluate = evaluate_divide},
    [PRIMITIVE_POWER] = {"power", CLASS_ARITHMETIC, 2, "**", PRECEDENCE_POWER, .costly = true,
        .may_underflow = true, .evaluate = evaluate_power},
    [PRIMITIVE_LESS] = {"less", CLASS_COMPARISON, 2, "<", PRECEDENCE_COMPARISON,
        .evaluate = evaluate_less},
    [PRIMITIVE_LESS_EQUAL] = {"less_equal", CLASS_COMPARISON, 2, "<=", PRECEDENCE_COMPARISON,
        .evaluate = evaluate_less_equal},
    [PRIMITIVE_EQUAL] = {"equal", CLASS_COMPARISON, 2, "==", PRECEDENCE_COMPARISON,
        .commutative = true, .evaluate = evaluate_equal},
    [PRIMITIVE_NOT_EQUAL] = {"not_equal", CLASS_COMPARISON, 2, "!=", PRECEDENCE_COMPARISON,
        .commutative = true, .evaluate = evaluate_not_equal},
    [PRIMITIVE_WHERE] = {"where", CLASS_ARITHMETIC, 3, .callable = true,
        .evaluate = evaluate_where},
    [PRIMITIVE_MINIMUM] = {"minimum", CLASS_ARITHMETIC, 2, .callable = true,
        .evaluate = evaluate_minimum},
    [PRIMITIVE_MAXIMUM] = {"maximum", CLASS_ARITHMETIC, 2, .callable = true,
        .evaluate = evaluate_maximum},
    [PRIMITIVE_ABS] = {"abs", CLASS_ARITHMETIC, 1, .callable = true, .evaluate = evaluate_abs},
    [PRIMITIVE_SQRT] = {"sqrt", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .evaluate = evaluate_sqrt},
    [PRIMITIVE_RSQRT] = {"rsqrt", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .evaluate = evaluate_rsqrt},
    [PRIMITIVE_EXP] = {"exp", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .may_underflow = true, .evaluate = evaluate_exp},
    [PRIMITIVE_LOG] = {"log", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .evaluate = evaluate_log},
    [PRIMITIVE_TANH] = {"tanh", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .evaluate = evaluate_tanh},
    [PRIMITIVE_SIGMOID] = {"sigmoid", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .may_underflow = true, .evaluate = evaluate_sigmoid},
    [PRIMITIVE_ERF] = {"erf", CLASS_ARITHMETIC, 1, .callable = true, .costly = true,
        .evaluate = evaluate_erf},
    [PRIMITIVE_SUM] = {"sum", CLASS_REDUCTION, 1, .callable = true, .combine = PRIMITIVE_ADD},
    [PRIMITIVE_MEAN] = {"mean", CLASS_REDUCTION, 1, .callable = true, .combine = PRIMITIVE_ADD},
    [PRIMITIVE_MAX] = {"max", CLASS_REDUCTION, 1, .callable = true, .combine = PRIMITIVE_MAXIMUM},
    [PRIMITIVE_MIN] = {"min", CLASS_REDUCTION, 1, .callable = true, .combine = PRIMITIVE_MINIMUM},
    [PRIMITIVE_FMA] = {"fma", CLASS_ARITHMETIC, 3, .may_underflow = true, .evaluate = evaluate_fma},
    [PRIMITIVE_NARROW] = {"narrow", CLASS_ARITHMETIC, 1, .evaluate = evaluate_narrow},
    [PRIMITIVE_EXP_BELOW] = {"exp_below", CLASS_ARITHMETIC, 2, .costly = true,
        .may_underflow = true, .evaluate = evaluate_exp_below},
    [PRIMITIVE_SHIFT] = {"shift", CLASS_ARITHMETIC, 1, .evaluate = evaluate_shift},
    [PRIMITIVE_DOT] = {"dot", CLASS_REDUCTION, 2, .commutative = true, .may_underflow = true,
        .combine = PRIMITIVE_ADD},
    [PRIMITIVE_SAMPLE_SUM] = {"sample_sum", CLASS_REDUCTION, 1, .samples = true,
        .combine = PRIMITIVE_ADD},
    [PRIMITIVE_FIRST] = {"first", CLASS_REDUCTION, 1, .samples = true},
};
// clang-format on

double reduction_identity(enum primitive reduction) {
    enum primitive combine = primitives[reduction].combine;
    if (combine == PRIMITIVE_ADD)
        return 0;
    return combine == PRIMITIVE_MAXIMUM ? -HUGE_VAL : HUGE_VAL;
}
