// The built-in ops' gradients, by the textbook formulas, in long double. A centred or normalized
// value is only promised to within a share of its row's RMS, so it counts as at least that large.
#include "gradient_reference.h"

#include "support/harness.h"

#include <float.h>
#include <math.h>

// ---- Arithmetic on values and their sizes

static sized exactly(long double value) {
    return (sized){value, fabsl(value)};
}

static sized plus(sized a, sized b) {
    return (sized){a.value + b.value, a.size + b.size};
}

static sized minus(sized a, sized b) {
    return (sized){a.value - b.value, a.size + b.size};
}

static sized times(sized a, sized b) {
    return (sized){a.value * b.value, a.size * b.size};
}

static sized scaled(sized a, long double factor) {
    return times(a, exactly(factor));
}

// Pairwise. `b` may be NULL, for ones.
static sized dot(const sized *a, const sized *b, int64_t count) {
    if (count > 16) {
        int64_t half = count / 2;
        return plus(dot(a, b, half), dot(a + half, b ? b + half : NULL, count - half));
    }
    sized sum = {0, 0};
    for (int64_t i = 0; i < count; i++)
        sum = plus(sum, b ? times(a[i], b[i]) : a[i]);
    return sum;
}

// ---- Values of the forward pass

static long double share(const gradient_row *row) {
    return 1 / (long double)row->width;
}

static void load(const gradient_row *row, const double *source, sized *values) {
    for (int64_t i = 0; i < row->width; i++)
        values[i] = exactly(source[i]);
}

// The second round takes out the rounding error of the first mean.
static void center(const gradient_row *row, sized *values) {
    for (int round = 0; round < 2; round++) {
        long double mean = dot(values, NULL, row->width).value / (long double)row->width;
        for (int64_t i = 0; i < row->width; i++)
            values[i].value -= mean;
    }
}

static long double sum_of_squares(const gradient_row *row, const sized *values) {
    return dot(values, values, row->width).value;
}

static void normalize(const gradient_row *row, sized *values, long double factor) {
    long double rms = sqrtl(sum_of_squares(row, values) * share(row));
    for (int64_t i = 0; i < row->width; i++) {
        long double magnitude = fabsl(values[i].value);
        values[i] = scaled((sized){values[i].value, magnitude > rms ? magnitude : rms}, factor);
    }
}

// `sign` is 1 for the largest value, and -1 for the smallest.
static double extreme(const gradient_row *row, double sign) {
    double best = row->x[0];
    for (int64_t i = 1; i < row->width; i++)
        if (sign * row->x[i] > sign * best)
            best = row->x[i];
    return best;
}

static void load_probabilities(const gradient_row *row, sized *values) {
    long double peak = extreme(row, 1);
    for (int64_t i = 0; i < row->width; i++)
        values[i] = exactly(quick_exp(row->x[i] - peak));
    normalize(row, values, 1 / dot(values, NULL, row->width).value);
}

// ---- Reductions

static void fill(const gradient_row *row, sized *values, long double value) {
    for (int64_t i = 0; i < row->width; i++)
        values[i] = exactly(value);
}

static void expect_sum(const gradient_row *row, const gradient_sums *sums) {
    fill(row, sums->d_x, row->incoming[0][0]);
}

static void expect_mean(const gradient_row *row, const gradient_sums *sums) {
    fill(row, sums->d_x, row->incoming[0][0] * share(row));
}

// Ties share the gradient evenly.
static void expect_extreme(const gradient_row *row, const gradient_sums *sums, double sign) {
    double best = extreme(row, sign);
    long double ties = 0;
    for (int64_t i = 0; i < row->width; i++)
        ties += row->x[i] == best;
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = exactly(row->x[i] == best ? row->incoming[0][0] / ties : 0);
}

static void expect_max(const gradient_row *row, const gradient_sums *sums) {
    expect_extreme(row, sums, 1);
}

static void expect_min(const gradient_row *row, const gradient_sums *sums) {
    expect_extreme(row, sums, -1);
}

static long double degrees_of_freedom(const gradient_row *row) {
    return (long double)row->width - row->correction;
}

static void load_variance_gradient(const gradient_row *row, long double incoming, sized *values) {
    load(row, row->x, values);
    center(row, values);
    normalize(row, values, 2 * incoming / degrees_of_freedom(row));
}

static void expect_variance(const gradient_row *row, const gradient_sums *sums) {
    load_variance_gradient(row, row->incoming[0][0], sums->d_x);
}

// On a constant row the square root's slope is infinite, and the other factor is 0.
static void expect_std(const gradient_row *row, const gradient_sums *sums) {
    load(row, row->x, sums->d_x);
    center(row, sums->d_x);
    long double root = sqrtl(sum_of_squares(row, sums->d_x) * degrees_of_freedom(row));
    normalize(row, sums->d_x, root == 0 ? 0 : row->incoming[0][0] / root);
}

static void expect_mean_variance(const gradient_row *row, const gradient_sums *sums) {
    load_variance_gradient(row, row->incoming[1][0], sums->d_x);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = plus(sums->d_x[i], exactly(row->incoming[0][0] * share(row)));
}

// ---- Norms

static void expect_centralize(const gradient_row *row, const gradient_sums *sums) {
    load(row, row->incoming[0], sums->d_x);
    sized mean = scaled(dot(sums->d_x, NULL, row->width), share(row));
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = minus(sums->d_x[i], mean);
}

// With n the normalized row, and g the incoming gradient times the weight, d_x is
// (g - mean(g) - n * mean(g * n)) / deviation. With no centring there is no mean(g).
static void expect_norm(const gradient_row *row, const gradient_sums *sums, bool is_centered) {
    sized *n = sums->scratch;
    sized *g = sums->d_x;
    load(row, row->x, n);
    if (is_centered)
        center(row, n);
    long double factor = 1 / sqrtl(sum_of_squares(row, n) / degrees_of_freedom(row) + row->eps);
    normalize(row, n, factor);
    for (int64_t i = 0; i < row->width; i++) {
        sized incoming = exactly(row->incoming[0][i]);
        sums->d_weight[i] = plus(sums->d_weight[i], times(incoming, n[i]));
        sums->d_bias[i] = plus(sums->d_bias[i], incoming);
        g[i] = scaled(incoming, row->weight[i]);
    }
    sized mean = scaled(dot(g, NULL, row->width), is_centered ? share(row) : 0);
    sized along = scaled(dot(g, n, row->width), 1 / degrees_of_freedom(row));
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = scaled(minus(minus(g[i], mean), times(n[i], along)), factor);
}

static void expect_layer_norm(const gradient_row *row, const gradient_sums *sums) {
    expect_norm(row, sums, true);
}

static void expect_rms_norm(const gradient_row *row, const gradient_sums *sums) {
    expect_norm(row, sums, false);
}

static void add_gradient_of_total(const gradient_row *row, const gradient_sums *sums) {
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = plus(sums->d_x[i], exactly(row->incoming[1][i]));
}

static void expect_add_layer_norm(const gradient_row *row, const gradient_sums *sums) {
    expect_layer_norm(row, sums);
    add_gradient_of_total(row, sums);
}

static void expect_add_rms_norm(const gradient_row *row, const gradient_sums *sums) {
    expect_rms_norm(row, sums);
    add_gradient_of_total(row, sums);
}

// A row shorter than eps is only scaled. One whose length is within its error of eps is at a kink.
static void expect_l2_normalize(const gradient_row *row, const gradient_sums *sums) {
    sized *n = sums->scratch;
    sized *g = sums->d_x;
    load(row, row->x, n);
    load(row, row->incoming[0], g);
    long double length = sqrtl(sum_of_squares(row, n));
    bool is_at_kink = fabsl(length - row->eps) <= 1e-6L * length;
    long double factor = is_at_kink ? NAN : 1 / fmaxl(length, row->eps);
    normalize(row, n, factor);
    sized along = scaled(dot(g, n, row->width), length > row->eps);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = scaled(minus(g[i], times(n[i], along)), factor);
}

// ---- Statistics with gaps, weights, higher powers or a second row

// A NaN gets 0, and the other values get what they would in a row of their own.
static void expect_without_nans(const gradient_row *row, const gradient_sums *sums,
                                void (*expect)(const gradient_row *, const gradient_sums *)) {
    double *values = allocate((size_t)row->width, sizeof *values);
    gradient_row rest = *row;
    rest.x = values;
    rest.width = 0;
    for (int64_t i = 0; i < row->width; i++)
        if (!isnan(row->x[i]))
            values[rest.width++] = row->x[i];
    expect(&rest, sums);
    const bool is_defined = degrees_of_freedom(&rest) > 0;
    for (int64_t i = row->width - 1; i >= 0; i--)
        sums->d_x[i] = isnan(row->x[i]) ? exactly(0)
                       : is_defined     ? sums->d_x[--rest.width]
                                        : exactly(NAN);
}

static void expect_nansum(const gradient_row *row, const gradient_sums *sums) {
    expect_without_nans(row, sums, expect_sum);
}

static void expect_nanmean(const gradient_row *row, const gradient_sums *sums) {
    expect_without_nans(row, sums, expect_mean);
}

static void expect_nanvar(const gradient_row *row, const gradient_sums *sums) {
    expect_without_nans(row, sums, expect_variance);
}

static void expect_nanstd(const gradient_row *row, const gradient_sums *sums) {
    expect_without_nans(row, sums, expect_std);
}

// Nothing is promised where the terms are too large for the arithmetic.
static void excuse_overflows(const gradient_row *row, sized *values) {
    for (int64_t i = 0; i < row->width; i++)
        if (values[i].size > (row->is_f64 ? DBL_MAX : FLT_MAX))
            values[i] = exactly(NAN);
}

// With c the centred value and p its share of the weights, d_x is p * (d_mean + 2 * c *
// d_variance), and d_weight is (c * d_mean + (c * c - variance) * d_variance) / total.
static void expect_weighted_mean_variance(const gradient_row *row, const gradient_sums *sums) {
    sized *c = sums->scratch;
    sized *p = sums->d_x;
    load(row, row->other, p);
    const long double anchor = heaviest_value(row->x, row->other, row->width);
    const long double total = dot(p, NULL, row->width).value;
    for (int64_t i = 0; i < row->width; i++) {
        c[i] = exactly(row->other[i] == 0 ? 0 : row->x[i] - anchor);
        p[i] = exactly(p[i].value / total);
    }
    for (int round = 0; round < 2; round++) {
        const long double mean = dot(p, c, row->width).value;
        for (int64_t i = 0; i < row->width; i++)
            c[i].value -= mean;
    }
    for (int64_t i = 0; i < row->width; i++)
        sums->d_other[i] = times(c[i], c[i]);
    const long double variance = dot(p, sums->d_other, row->width).value;
    const sized d_mean = exactly(row->incoming[0][0]);
    const sized d_variance = exactly(row->incoming[1][0]);
    for (int64_t i = 0; i < row->width; i++) {
        c[i].size = fmaxl(fabsl(c[i].value), sqrtl(variance));
        const sized excess = minus(times(c[i], c[i]), exactly(variance));
        sums->d_other[i] = scaled(plus(times(c[i], d_mean), times(excess, d_variance)), 1 / total);
        sums->d_x[i] = times(p[i], plus(d_mean, scaled(times(c[i], d_variance), 2)));
        if (d_variance.size * variance > DBL_MAX)
            sums->d_other[i] = exactly(NAN);
        if (row->other[i] == 0)
            sums->d_x[i] = sums->d_other[i] = exactly(0);
    }
    excuse_overflows(row, sums->d_other);
}

static void expect_zscore(const gradient_row *row, const gradient_sums *sums) {
    expect_layer_norm(row, sums);
    excuse_overflows(row, sums->d_x);
}

// With z the z-scores and k the power, d_x is
// (z^(k-1) - mean(z^(k-1)) - z * mean(z^k)) * k / (width * deviation).
static void expect_moment(const gradient_row *row, const gradient_sums *sums, int power) {
    sized *z = sums->scratch;
    sized *lower = sums->d_x;
    load(row, row->x, z);
    center(row, z);
    const long double factor = 1 / sqrtl(sum_of_squares(row, z) * share(row));
    normalize(row, z, factor);
    for (int64_t i = 0; i < row->width; i++)
        lower[i] = times(times(z[i], z[i]), power == 4 ? z[i] : exactly(1));
    const sized mean = scaled(dot(lower, NULL, row->width), share(row));
    const sized moment = scaled(dot(lower, z, row->width), share(row));
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = scaled(minus(minus(lower[i], mean), times(z[i], moment)),
                              row->incoming[0][0] * factor * power * share(row));
    excuse_overflows(row, sums->d_x);
}

static void expect_skew(const gradient_row *row, const gradient_sums *sums) {
    expect_moment(row, sums, 3);
}

static void expect_kurtosis(const gradient_row *row, const gradient_sums *sums) {
    expect_moment(row, sums, 4);
}

// Gives the reciprocal of the length that the row had.
static long double load_unit(const gradient_row *row, const double *source, bool is_centered,
                             sized *values) {
    load(row, source, values);
    if (is_centered)
        center(row, values);
    const long double factor = 1 / sqrtl(sum_of_squares(row, values));
    normalize(row, values, factor);
    return factor;
}

static void expect_cosine(const gradient_row *row, const gradient_sums *sums, bool is_centered) {
    const long double x_factor = load_unit(row, row->x, is_centered, sums->d_x);
    const long double y_factor = load_unit(row, row->other, is_centered, sums->d_other);
    const sized cosine = dot(sums->d_x, sums->d_other, row->width);
    for (int64_t i = 0; i < row->width; i++) {
        const sized x = sums->d_x[i];
        const sized y = sums->d_other[i];
        sums->d_x[i] = scaled(minus(y, times(x, cosine)), row->incoming[0][0] * x_factor);
        sums->d_other[i] = scaled(minus(x, times(y, cosine)), row->incoming[0][0] * y_factor);
    }
}

static void expect_cosine_similarity(const gradient_row *row, const gradient_sums *sums) {
    expect_cosine(row, sums, false);
}

static void expect_correlation(const gradient_row *row, const gradient_sums *sums) {
    expect_cosine(row, sums, true);
}

// ---- Softmaxes

static void expect_softmax(const gradient_row *row, const gradient_sums *sums) {
    sized *p = sums->scratch;
    sized *g = sums->d_x;
    load_probabilities(row, p);
    load(row, row->incoming[0], g);
    sized average = dot(g, p, row->width);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = times(p[i], minus(g[i], average));
}

static void expect_log_softmax(const gradient_row *row, const gradient_sums *sums) {
    sized *p = sums->scratch;
    sized *g = sums->d_x;
    load_probabilities(row, p);
    load(row, row->incoming[0], g);
    sized total = dot(g, NULL, row->width);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = minus(g[i], times(p[i], total));
}

static void expect_logsumexp(const gradient_row *row, const gradient_sums *sums) {
    load_probabilities(row, sums->d_x);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = scaled(sums->d_x[i], row->incoming[0][0]);
}

// ---- Losses

// Loads the logarithms of the probabilities, each with the size of its two terms, and at least 1.
static long double load_logarithms(const gradient_row *row, sized *values) {
    const long double peak = extreme(row, 1);
    for (int64_t i = 0; i < row->width; i++)
        values[i] = exactly(quick_exp(row->x[i] - peak));
    const long double log_total = logl(dot(values, NULL, row->width).value);
    for (int64_t i = 0; i < row->width; i++)
        values[i] = minus(exactly(row->x[i] - peak), (sized){log_total, fmaxl(log_total, 1)});
    return peak + log_total;
}

static void expect_cross_entropy(const gradient_row *row, const gradient_sums *sums) {
    const long double logsumexp = load_logarithms(row, sums->scratch);
    const sized growth =
        plus(exactly(1), scaled((sized){logsumexp, fmaxl(fabsl(logsumexp), 1)}, 2 * row->z_loss));
    load_probabilities(row, sums->d_x);
    for (int64_t i = 0; i < row->width; i++) {
        const sized wanted = exactly(row->label_smoothing * share(row) +
                                     (i == row->label) * (1 - row->label_smoothing));
        sums->d_x[i] = scaled(minus(times(sums->d_x[i], growth), wanted), row->incoming[0][0]);
    }
}

// Replaces each v with p * (v - sum(p * v)) * factor.
static void weigh_about_mean(const gradient_row *row, const sized *p, sized *values,
                             long double factor) {
    const sized mean = dot(p, values, row->width);
    for (int64_t i = 0; i < row->width; i++) {
        values[i] = scaled(times(p[i], minus(values[i], mean)), factor);
        values[i].size += row->is_f64 ? 0 : 0x1p-126L; // a subnormal is rounded more than once
    }
}

// Here a probability counts as at least this, and not as its row's RMS: the logarithm beside it
// may be huge.
static void load_small_probabilities(const gradient_row *row, sized *values) {
    load_probabilities(row, values);
    for (int64_t i = 0; i < row->width; i++)
        values[i].size = fmaxl(values[i].value, 1e-30L);
}

static void expect_entropy(const gradient_row *row, const gradient_sums *sums) {
    load_small_probabilities(row, sums->scratch);
    load_logarithms(row, sums->d_x);
    weigh_about_mean(row, sums->scratch, sums->d_x, -row->incoming[0][0]);
}

static void expect_kl_divergence(const gradient_row *row, const gradient_sums *sums) {
    const gradient_row target = {.width = row->width, .x = row->other};
    load_logarithms(row, sums->d_x);
    load_logarithms(&target, sums->d_other);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_other[i] = minus(sums->d_other[i], sums->d_x[i]);
    load_small_probabilities(&target, sums->scratch);
    weigh_about_mean(row, sums->scratch, sums->d_other, row->incoming[0][0]);
    load_probabilities(&target, sums->scratch);
    load_probabilities(row, sums->d_x);
    for (int64_t i = 0; i < row->width; i++)
        sums->d_x[i] = scaled(minus(sums->d_x[i], sums->scratch[i]), row->incoming[0][0]);
}

// ---- Gates. Nothing is promised where a product could leave the arithmetic's range.

static bool is_moderate(const gradient_row *row, long double value) {
    const long double limit = row->is_f64 ? 1e60L : 1e7L;
    return value == 0 || (fabsl(value) < limit && fabsl(value) > 1 / limit);
}

static void expect_gated(const gradient_row *row, const gradient_sums *sums, bool is_gelu) {
    for (int64_t i = 0; i < row->width; i++) {
        const long double gate = row->x[i];
        const long double incoming = row->incoming[0][i];
        const long double argument = is_gelu ? gelu_argument(gate) : gate;
        const long double slope =
            is_gelu ? gelu_argument(1) / 1.044715L * (1 + 3 * 0.044715L * gate * gate) : 1;
        const long double small = quick_exp(-fabsl(argument));
        const long double chance = (argument < 0 ? small : 1) / (1 + small);
        const sized open = {chance, chance * (is_gelu && argument < 0 ? 1 - argument / 4 : 1)};
        const sized change = scaled(open, gate * slope * (argument < 0 ? 1 : small) / (1 + small));
        sums->d_x[i] = scaled(plus(open, change), incoming * row->other[i]);
        sums->d_other[i] = scaled(open, gate * incoming);
        if (!is_moderate(row, gate) || !is_moderate(row, row->other[i]) ||
            !is_moderate(row, incoming) || argument < -35)
            sums->d_x[i] = sums->d_other[i] = exactly(NAN);
    }
}

static void expect_swiglu(const gradient_row *row, const gradient_sums *sums) {
    expect_gated(row, sums, false);
}

static void expect_geglu(const gradient_row *row, const gradient_sums *sums) {
    expect_gated(row, sums, true);
}

// ---- Indices and quantization. An integer has no gradient, and one passes through a cast to fp8.

static void expect_argmax(const gradient_row *row, const gradient_sums *sums) {
    fill(row, sums->d_x, 0);
}

static void expect_quantized(const gradient_row *row, const gradient_sums *sums, bool is_fp8) {
    const double largest = is_fp8 ? 448 : 127;
    const long double scale = scale_for(row->x, row->width, largest);
    const double size = fmax(extreme(row, 1), -extreme(row, -1));
    const long double factor = !is_fp8 ? 0 : scale == 0 ? 1 : 1 / scale;
    long double ties = 0;
    load(row, row->x, sums->scratch);
    for (int64_t i = 0; i < row->width; i++) {
        ties += fabs(row->x[i]) == size;
        sums->d_x[i] = exactly(row->incoming[0][i] * factor);
    }
    const sized along = scaled(dot(sums->d_x, sums->scratch, row->width), scale == 0 ? 0 : factor);
    const sized d_size = scaled(minus(exactly(row->incoming[1][0]), along), 1 / (largest * ties));
    for (int64_t i = 0; i < row->width; i++)
        if (fabs(row->x[i]) == size)
            sums->d_x[i] = plus(sums->d_x[i], scaled(d_size, (row->x[i] > 0) - (row->x[i] < 0)));
}

static void expect_quantize_int8(const gradient_row *row, const gradient_sums *sums) {
    expect_quantized(row, sums, false);
}

static void expect_quantize_fp8(const gradient_row *row, const gradient_sums *sums) {
    expect_quantized(row, sums, true);
}

const gradient_reference gradient_references[REFERENCE_COUNT] = {
    {"add_layer_norm", expect_add_layer_norm},
    {"add_rms_norm", expect_add_rms_norm},
    {"argmax", expect_argmax},
    {"argmin", expect_argmax},
    {"centralize", expect_centralize},
    {"correlation", expect_correlation},
    {"cosine_similarity", expect_cosine_similarity},
    {"cross_entropy", expect_cross_entropy},
    {"entropy", expect_entropy},
    {"geglu", expect_geglu},
    {"kl_divergence", expect_kl_divergence},
    {"kurtosis", expect_kurtosis},
    {"l2_normalize", expect_l2_normalize},
    {"layer_norm", expect_layer_norm},
    {"log_softmax", expect_log_softmax},
    {"logsumexp", expect_logsumexp},
    {"max", expect_max},
    {"mean", expect_mean},
    {"mean_variance", expect_mean_variance},
    {"min", expect_min},
    {"nanmean", expect_nanmean},
    {"nanstd", expect_nanstd},
    {"nansum", expect_nansum},
    {"nanvar", expect_nanvar},
    {"quantize_fp8", expect_quantize_fp8},
    {"quantize_int8", expect_quantize_int8},
    {"rms_norm", expect_rms_norm},
    {"skew", expect_skew},
    {"softmax", expect_softmax},
    {"standardize", expect_layer_norm},
    {"std", expect_std},
    {"sum", expect_sum},
    {"swiglu", expect_swiglu},
    {"variance", expect_variance},
    {"weighted_mean_variance", expect_weighted_mean_variance},
    {"zscore", expect_zscore},
};
