// The primitives that neither language has, and a thread's running sum. SINGLE says whether the
// elements' type, `real`, is f32.
#ifndef TILEROW_GPU_KERNEL_ARITHMETIC_H
#define TILEROW_GPU_KERNEL_ARITHMETIC_H

#if SINGLE
typedef float real;
#else
typedef double real;
#endif

#define INFINITY_F32 f32_from_bits(0x7f800000U)
#define NAN_F32 f32_from_bits(0x7fc00000U)

INLINE float divide_f32(float a, float b) {
    return a / b;
}

INLINE double divide_f64(double a, double b) {
    return a / b;
}

INLINE float rsqrt_f32(float x) {
    return 1 / sqrt(x);
}

INLINE double rsqrt_f64(double x) {
    return 1 / sqrt(x);
}

INLINE float sigmoid_f32(float x) {
    const float small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

INLINE double sigmoid_f64(double x) {
    const double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

INLINE float unless_nan_f32(float value, float otherwise) {
    return value == value ? value : otherwise;
}

// What the subtraction rounds away is found exactly, and exp(lost) is 1 + lost.
INLINE float exp_below_f32(float x, float peak) {
    const float gap = x - peak;
    const float taken = x - gap;
    const float lost = (x - (gap + taken)) + (taken - peak);
    const float odds = exp(gap);
    return odds > 0 ? fma(odds, lost, odds) : odds;
}

INLINE double exp_below_f64(double x, double peak) {
    return exp(x - peak);
}

// Only sums of f64 elements use `error`, for what their additions have rounded away.
struct total {
    double value;
    double error;
};

// A chunk's even and odd lanes are summed apart, so no f32 chain has more than 4 terms.
INLINE void total_add(struct total *total, real even, real odd) {
    const double term = even + odd;
    const double next = total->value + term;
#if !SINGLE
    const double added = next - total->value;
    total->error += (total->value - (next - added)) + (term - added);
#endif
    total->value = next;
}

// For f32 elements, whose product f64 holds exactly.
INLINE void total_add_product(struct total *total, double a, double b) {
    total->value = fma(a, b, total->value);
}

// An infinite sum leaves a NaN for its error.
INLINE double total_value(struct total total) {
    return SINGLE || total.error != total.error ? total.value : total.value + total.error;
}

#endif
