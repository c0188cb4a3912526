// The built-in ops by their definitions, each with its line of the accuracy table. A long double
// rounds at 5e-20 and sums are pairwise, so on any row these are good to 1% of the f64 bounds.
#include "reference.h"

#include "support/numbers.h"

#include <math.h>

// ---- Statistics

static long double pairwise_sum(const long double *terms, int64_t count, bool squared) {
    if (count > 16) {
        int64_t half = count / 2;
        return pairwise_sum(terms, half, squared) +
               pairwise_sum(terms + half, count - half, squared);
    }
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += squared ? terms[i] * terms[i] : terms[i];
    return sum;
}

static long double sum_of(const exact_row *row, const long double *values) {
    return pairwise_sum(values, row->width, false);
}

static long double sum_of_squares(const exact_row *row, const long double *values) {
    return pairwise_sum(values, row->width, true);
}

static long double mean_square(const exact_row *row, const long double *values) {
    return sum_of_squares(row, values) / (long double)row->width;
}

static void load(const exact_row *row, long double *values) {
    for (int64_t i = 0; i < row->width; i++)
        values[i] = row->x[i];
}

// The second round takes out the rounding error of the first mean, which on a row with a large
// offset is not small beside the differences.
static void load_centered(const exact_row *row, long double *values) {
    load(row, values);
    for (int round = 0; round < 2; round++) {
        long double mean = sum_of(row, values) / (long double)row->width;
        for (int64_t i = 0; i < row->width; i++)
            values[i] -= mean;
    }
}

static void divide(const exact_row *row, long double *values, long double divisor) {
    // Only a row of zeros meets a divisor of zero, and then 0 * inf is the NaN that 0 / 0 is.
    long double factor = 1 / divisor;
    for (int64_t i = 0; i < row->width; i++)
        values[i] *= factor;
}

// `sign` is 1 for the largest value, and -1 for the smallest.
static double extreme(const exact_row *row, double sign) {
    double best = row->x[0];
    for (int64_t i = 1; i < row->width; i++)
        if (sign * row->x[i] > sign * best)
            best = row->x[i];
    return best;
}

long double quick_exp(long double power) {
    if (power < -700)
        return 0;
    double head = (double)power;
    return exp(head) * (1 + (power - head));
}

// Loads exp(x - peak) and gives its sum.
static long double load_odds(const exact_row *row, long double *values, long double peak) {
    for (int64_t i = 0; i < row->width; i++)
        values[i] = quick_exp(row->x[i] - peak);
    return sum_of(row, values);
}

static long double variance_of(const exact_row *row, long double *scratch) {
    load_centered(row, scratch);
    return sum_of_squares(row, scratch) / fmax((double)row->width - row->correction, 0);
}

// ---- Bounds

static void expect_number(const exact_row *row, const expectation *result, long double exact,
                          long double scale) {
    result->exact[0] = exact;
    result->bound[0] = (double)(row->tolerance * scale);
}

static void bound_elements(const exact_row *row, const expectation *result, double least_scale) {
    for (int64_t i = 0; i < row->width; i++) {
        double magnitude = fabs((double)result->exact[i]);
        result->bound[i] = row->tolerance * (magnitude > least_scale ? magnitude : least_scale);
    }
}

// The bound of a full result. Weight and bias then add a rounding each.
static void finish_full(const exact_row *row, const expectation *result) {
    bound_elements(row, result, (double)sqrtl(mean_square(row, result->exact)));
    for (int64_t i = 0; row->weight && i < row->width; i++) {
        result->exact[i] *= row->weight[i];
        result->bound[i] *= fabs(row->weight[i]);
        result->bound[i] += row->roundoff * fabs((double)result->exact[i]);
    }
    for (int64_t i = 0; row->bias && i < row->width; i++) {
        result->exact[i] += row->bias[i];
        result->bound[i] += row->roundoff * fabs((double)result->exact[i]);
    }
}

// ---- Ops

static void expect_scaled_sum(const exact_row *row, const expectation *result,
                              long double divisor) {
    load(row, result->exact);
    long double sum = sum_of(row, result->exact);
    for (int64_t i = 0; i < row->width; i++)
        result->exact[i] = fabs(row->x[i]);
    expect_number(row, result, sum / divisor, sum_of(row, result->exact) / divisor);
}

static void expect_sum(const exact_row *row, const expectation *result) {
    expect_scaled_sum(row, result, 1);
}

static void expect_mean(const exact_row *row, const expectation *result) {
    expect_scaled_sum(row, result, (long double)row->width);
}

static void expect_max(const exact_row *row, const expectation *result) {
    expect_number(row, result, extreme(row, 1), 0);
}

static void expect_min(const exact_row *row, const expectation *result) {
    expect_number(row, result, extreme(row, -1), 0);
}

// A relative bound leaves no room for a negative variance, nor for any but 0 on a constant row.
static void expect_variance(const exact_row *row, const expectation *result) {
    long double variance = variance_of(row, result->exact);
    expect_number(row, result, variance, variance);
}

static void expect_std(const exact_row *row, const expectation *result) {
    long double deviation = sqrtl(variance_of(row, result->exact));
    expect_number(row, result, deviation, deviation);
}

static void expect_mean_variance(const exact_row *row, const expectation *results) {
    expect_mean(row, &results[0]);
    expect_variance(row, &results[1]);
}

static void expect_centralize(const exact_row *row, const expectation *result) {
    load_centered(row, result->exact);
    finish_full(row, result);
}

static void finish_norm(const exact_row *row, const expectation *result) {
    divide(row, result->exact, sqrtl(mean_square(row, result->exact) + row->eps));
    finish_full(row, result);
}

static void expect_layer_norm(const exact_row *row, const expectation *result) {
    load_centered(row, result->exact);
    finish_norm(row, result);
}

static void expect_rms_norm(const exact_row *row, const expectation *result) {
    load(row, result->exact);
    finish_norm(row, result);
}

static void expect_total(const exact_row *row, const expectation *result) {
    load(row, result->exact);
    for (int64_t i = 0; i < row->width; i++)
        result->bound[i] = 0;
}

static void expect_add_layer_norm(const exact_row *row, const expectation *results) {
    expect_layer_norm(row, &results[0]);
    expect_total(row, &results[1]);
}

static void expect_add_rms_norm(const exact_row *row, const expectation *results) {
    expect_rms_norm(row, &results[0]);
    expect_total(row, &results[1]);
}

static void expect_l2_normalize(const exact_row *row, const expectation *result) {
    load(row, result->exact);
    divide(row, result->exact, fmaxl(sqrtl(sum_of_squares(row, result->exact)), row->eps));
    finish_full(row, result);
}

static void expect_softmax(const exact_row *row, const expectation *result) {
    divide(row, result->exact, load_odds(row, result->exact, extreme(row, 1)));
    finish_full(row, result);
}

static void expect_log_softmax(const exact_row *row, const expectation *result) {
    long double peak = extreme(row, 1);
    long double log_sum = logl(load_odds(row, result->exact, peak));
    for (int64_t i = 0; i < row->width; i++)
        result->exact[i] = (row->x[i] - peak) - log_sum;
    bound_elements(row, result, 1);
}

static void expect_logsumexp(const exact_row *row, const expectation *result) {
    long double peak = extreme(row, 1);
    long double exact = peak + logl(load_odds(row, result->exact, peak));
    expect_number(row, result, exact, fmaxl(fmaxl(fabsl(exact), fabsl(peak)), 1));
}

// ---- Statistics with gaps, weights, higher powers or a second row

// The values that are not NaN, which go into the room of a second result.
static exact_row without_nans(const exact_row *row, const expectation *results) {
    exact_row rest = *row;
    rest.x = results[1].bound;
    rest.width = 0;
    for (int64_t i = 0; i < row->width; i++)
        if (!isnan(row->x[i]))
            results[1].bound[rest.width++] = row->x[i];
    return rest;
}

static void expect_nansum(const exact_row *row, const expectation *results) {
    const exact_row rest = without_nans(row, results);
    expect_sum(&rest, results);
}

static void expect_nanmean(const exact_row *row, const expectation *results) {
    const exact_row rest = without_nans(row, results);
    expect_mean(&rest, results);
}

static long double variance_or_nan(const exact_row *row, long double *scratch) {
    return (double)row->width > row->correction ? variance_of(row, scratch) : NAN;
}

static void expect_nanvar(const exact_row *row, const expectation *results) {
    const exact_row rest = without_nans(row, results);
    const long double variance = variance_or_nan(&rest, results->exact);
    expect_number(row, results, variance, variance);
}

static void expect_nanstd(const exact_row *row, const expectation *results) {
    const exact_row rest = without_nans(row, results);
    const long double deviation = sqrtl(variance_or_nan(&rest, results->exact));
    expect_number(row, results, deviation, deviation);
}

typedef enum term_form { AS_IT_IS, MAGNITUDE, SQUARE } term_form;

static long double weighted_mean(const exact_row *row, const long double *values, term_form form,
                                 long double *scratch) {
    for (int64_t i = 0; i < row->width; i++)
        scratch[i] = row->other[i];
    const long double total = sum_of(row, scratch);
    for (int64_t i = 0; i < row->width; i++) {
        const long double value = form == AS_IT_IS ? values[i] : fabsl(values[i]);
        scratch[i] = row->other[i] == 0 ? 0 : row->other[i] * value * (form == SQUARE ? value : 1);
    }
    return sum_of(row, scratch) / total;
}

double heaviest_value(const double *x, const double *weights, int64_t width) {
    int64_t heaviest = 0;
    for (int64_t i = 1; i < width; i++)
        if (weights[i] > weights[heaviest])
            heaviest = i;
    return x[heaviest];
}

static void expect_weighted_mean_variance(const exact_row *row, const expectation *results) {
    long double *values = results[0].exact;
    long double *scratch = results[1].exact;
    load(row, values);
    const long double mean = weighted_mean(row, values, AS_IT_IS, scratch);
    const long double size = weighted_mean(row, values, MAGNITUDE, scratch);
    for (int round = 0; round < 3; round++) {
        const long double offset = round == 0 ? heaviest_value(row->x, row->other, row->width)
                                              : weighted_mean(row, values, AS_IT_IS, scratch);
        for (int64_t i = 0; i < row->width; i++)
            values[i] -= offset;
    }
    const long double variance = weighted_mean(row, values, SQUARE, scratch);
    expect_number(row, &results[0], mean, size);
    expect_number(row, &results[1], variance, variance);
}

static void load_zscores(const exact_row *row, long double *values) {
    const long double deviation = sqrtl(variance_or_nan(row, values));
    divide(row, values, deviation);
}

static void expect_zscore(const exact_row *row, const expectation *result) {
    load_zscores(row, result->exact);
    finish_full(row, result);
}

static void expect_skew(const exact_row *row, const expectation *result) {
    long double *values = result->exact;
    load_zscores(row, values);
    for (int64_t i = 0; i < row->width; i++)
        values[i] *= values[i] * values[i];
    const long double skew = sum_of(row, values) / (long double)row->width;
    for (int64_t i = 0; i < row->width; i++)
        values[i] = fabsl(values[i]);
    expect_number(row, result, skew, sum_of(row, values) / (long double)row->width);
}

static void expect_kurtosis(const exact_row *row, const expectation *result) {
    load_zscores(row, result->exact);
    for (int64_t i = 0; i < row->width; i++)
        result->exact[i] *= result->exact[i];
    const long double moment = mean_square(row, result->exact);
    expect_number(row, result, moment - 3, moment);
}

static void expect_cosine(const exact_row *row, const expectation *results,
                          void (*load_row)(const exact_row *row, long double *values)) {
    long double *x = results[0].exact;
    long double *y = results[1].exact;
    load_row(row, x);
    load_row(&(exact_row){.width = row->width, .x = row->other}, y);
    const long double lengths = sqrtl(sum_of_squares(row, x) * sum_of_squares(row, y));
    for (int64_t i = 0; i < row->width; i++)
        x[i] *= y[i];
    expect_number(row, results, sum_of(row, x) / lengths, 1);
}

static void expect_cosine_similarity(const exact_row *row, const expectation *results) {
    expect_cosine(row, results, load);
}

static void expect_correlation(const exact_row *row, const expectation *results) {
    expect_cosine(row, results, load_centered);
}

// ---- Losses

static long double log_total_of(const exact_row *row, long double *scratch) {
    return logl(load_odds(row, scratch, extreme(row, 1)));
}

static void expect_cross_entropy(const exact_row *row, const expectation *result) {
    const long double peak = extreme(row, 1);
    const long double log_total = log_total_of(row, result->exact);
    for (int64_t i = 0; i < row->width; i++)
        result->exact[i] = peak - row->x[i];
    const long double mean_gap = sum_of(row, result->exact) / (long double)row->width;
    const long double loss = log_total + row->label_smoothing * mean_gap +
                             (1 - row->label_smoothing) * (peak - row->x[row->label]);
    const long double penalty = row->z_loss * (peak + log_total) * (peak + log_total);
    expect_number(row, result, loss + penalty, fmaxl(loss, 1) + 2 * fmaxl(penalty, row->z_loss));
}

// -sum(softmax(of) * log_softmax(x))
static long double cross_entropy_of(const exact_row *of, const exact_row *row,
                                    long double *scratch) {
    const long double peak = extreme(row, 1);
    const long double log_total = log_total_of(row, scratch);
    const long double total = load_odds(of, scratch, extreme(of, 1));
    for (int64_t i = 0; i < row->width; i++)
        scratch[i] *= peak - row->x[i];
    return log_total + sum_of(row, scratch) / total;
}

static void expect_entropy(const exact_row *row, const expectation *result) {
    const long double entropy = cross_entropy_of(row, row, result->exact);
    expect_number(row, result, entropy, fmaxl(entropy, 1));
}

static void expect_kl_divergence(const exact_row *row, const expectation *result) {
    const exact_row target = {.width = row->width, .x = row->other};
    const long double cross = cross_entropy_of(&target, row, result->exact);
    const long double own = cross_entropy_of(&target, &target, result->exact);
    expect_number(row, result, cross - own, fmaxl(cross, 1));
}

// ---- Gates

long double gelu_argument(long double gate) {
    return 1.59576912160573071176L * (gate + 0.044715L * gate * gate * gate);
}

// The last term is what an activation loses where it underflows.
static void expect_gated(const exact_row *row, const expectation *result, bool is_gelu) {
    for (int64_t i = 0; i < row->width; i++) {
        const long double argument = is_gelu ? gelu_argument(row->x[i]) : row->x[i];
        const long double growth = is_gelu && argument < 0 ? 1 - argument / 4 : 1;
        const long double lost = row->tolerance < 1e-9 ? 0x1p-1000L : 0x1p-142L;
        const long double small = quick_exp(-fabsl(argument));
        result->exact[i] = row->x[i] * ((argument < 0 ? small : 1) / (1 + small)) * row->other[i];
        result->bound[i] = (double)(row->tolerance * growth * fabsl(result->exact[i]) +
                                    lost * fabs(row->other[i]));
    }
}

static void expect_swiglu(const exact_row *row, const expectation *result) {
    expect_gated(row, result, false);
}

static void expect_geglu(const exact_row *row, const expectation *result) {
    expect_gated(row, result, true);
}

// ---- Indices and quantization, which are exact

static void expect_index(const exact_row *row, const expectation *result, double sign) {
    const double best = extreme(row, sign);
    int64_t index = 0;
    while (row->x[index] != best)
        index++;
    expect_number(row, result, (long double)index, 0);
}

static void expect_argmax(const exact_row *row, const expectation *result) {
    expect_index(row, result, 1);
}

static void expect_argmin(const exact_row *row, const expectation *result) {
    expect_index(row, result, -1);
}

double scale_for(const double *x, int64_t width, double largest) {
    double size = 0;
    for (int64_t i = 0; i < width; i++)
        size = fmax(size, fabs(x[i]));
    return round_to(TILEROW_F32, size / largest);
}

static void expect_quantized(const exact_row *row, const expectation *results, bool is_fp8) {
    const double scale = scale_for(row->x, row->width, is_fp8 ? 448 : 127);
    for (int64_t i = 0; i < row->width; i++) {
        const double quotient = round_to(row->tolerance < 1e-9 ? TILEROW_F64 : TILEROW_F32,
                                         row->x[i] / (scale == 0 ? 1 : scale));
        results[0].exact[i] =
            is_fp8 ? round_to_e4m3(quotient) : fmin(fmax(rint(quotient), -128), 127);
        results[0].bound[i] = 0;
    }
    expect_number(row, &results[1], scale, 0);
}

static void expect_quantize_int8(const exact_row *row, const expectation *results) {
    expect_quantized(row, results, false);
}

static void expect_quantize_fp8(const exact_row *row, const expectation *results) {
    expect_quantized(row, results, true);
}

const reference references[REFERENCE_COUNT] = {
    {"add_layer_norm", expect_add_layer_norm, 1e-5},
    {"add_rms_norm", expect_add_rms_norm, 1e-6},
    {"argmax", expect_argmax, 0},
    {"argmin", expect_argmin, 0},
    {"centralize", expect_centralize, 0},
    {"correlation", expect_correlation, 0},
    {"cosine_similarity", expect_cosine_similarity, 0},
    {"cross_entropy", expect_cross_entropy, 0},
    {"entropy", expect_entropy, 0},
    {"geglu", expect_geglu, 0},
    {"kl_divergence", expect_kl_divergence, 0},
    {"kurtosis", expect_kurtosis, 0},
    {"l2_normalize", expect_l2_normalize, 1e-12},
    {"layer_norm", expect_layer_norm, 1e-5},
    {"log_softmax", expect_log_softmax, 0},
    {"logsumexp", expect_logsumexp, 0},
    {"max", expect_max, 0},
    {"mean", expect_mean, 0},
    {"mean_variance", expect_mean_variance, 0},
    {"min", expect_min, 0},
    {"nanmean", expect_nanmean, 0},
    {"nanstd", expect_nanstd, 0},
    {"nansum", expect_nansum, 0},
    {"nanvar", expect_nanvar, 0},
    {"quantize_fp8", expect_quantize_fp8, 0},
    {"quantize_int8", expect_quantize_int8, 0},
    {"rms_norm", expect_rms_norm, 1e-6},
    {"skew", expect_skew, 0},
    {"softmax", expect_softmax, 0},
    {"standardize", expect_layer_norm, 1e-5},
    {"std", expect_std, 0},
    {"sum", expect_sum, 0},
    {"swiglu", expect_swiglu, 0},
    {"variance", expect_variance, 0},
    {"weighted_mean_variance", expect_weighted_mean_variance, 0},
    {"zscore", expect_zscore, 0},
};
