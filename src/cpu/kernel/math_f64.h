// The element-wise primitives on f64 vectors. math_f32.h explains the methods, which are the same.
#ifndef TILEROW_CPU_KERNEL_MATH_F64_H
#define TILEROW_CPU_KERNEL_MATH_F64_H

#include <math.h>

#define VD_MANTISSA_BITS 52
#define VD_EXPONENT_BIAS 1023
#define VD_SMALLEST_NORMAL 0x1p-1022
#define VD_LN2_HIGH 0x1.62e42fefa38p-1 // so short that n times it is exact
#define VD_LN2_LOW 0x1.ef35793c7673p-45
#define VD_EXP_LAST_NORMAL (-708.3)
#define VD_EXP_IS_ZERO (-746)
#define VD_EXP_IS_INFINITE 710
#define VD_ERF_IS_ONE 6

static const double vd_exp_table[] = {
    2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06, 2.4801521057868204e-05,
    0.00019841269863171557, 0.0013888888917367081,  0.008333333333330039,   0.041666666666623824,
    0.16666666666666669,    0.5000000000000001};
static const double vd_log_table[] = {0.14617807153417325, 0.15331611722055008, 0.1818289243253687,
                                      0.22222211089379496, 0.28571428626253836, 0.3999999999989889,
                                      0.666666666666667};
static const double vd_erf_near_table[] = {
    -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07, 1.6447424703317362e-06,
    -1.492473690741966e-05, 0.00012055294904839707, -0.0008548325975389692,  0.0052239776071164225,
    -0.02686617064323777,   0.11283791670945006,    -0.37612638903183543,    0.12837916709551256};
static const double vd_erf_far_table[] = {
    8.134380709229634e-08,   -1.562525850774316e-06, -2.2842173094341345e-06,
    7.484801178526281e-06,   1.8609712314617464e-05, -3.4172229273553035e-05,
    -0.00012887649615317198, 0.00022837955896605415, 0.0008759154019168855,
    -0.002642365927759658,   -0.0039937011641469865, 0.0399225390747838,
    -0.12503305237885554,    0.251713193217456,      -0.3717367339489732,
    0.21080636406114356};

KERNEL_INLINE vd vd_splat(double number) {
    return number - (vd){0};
}

KERNEL_INLINE vd vd_number(vd_mask mask) {
    return vd_where(mask, vd_splat(1), vd_splat(0));
}

KERNEL_INLINE vd_mask vd_truth(vd value) {
    return vd_not_equal(value, vd_splat(0));
}

KERNEL_INLINE vd vd_update(vd old, vd updated, int count) {
    if (__builtin_constant_p(count) && count == VD_LANES)
        return updated;
    return vd_where(vd_first_lanes(count), updated, old);
}

KERNEL_INLINE vd vd_column(int64_t block, int first) {
    vd lanes = {0};
    for (int lane = 0; lane < VD_LANES; lane++)
        lanes[lane] = (double)(first + lane);
    return lanes + (double)block;
}

KERNEL_INLINE vd vd_abs(vd x) {
    return (vd)((vd_bits)x & ~(vd_bits)vd_splat(-0.0));
}

KERNEL_INLINE vd vd_with_sign_of(vd size, vd x) {
    return (vd)((vd_bits)vd_abs(size) | ((vd_bits)x & (vd_bits)vd_splat(-0.0)));
}

KERNEL_INLINE vd vd_round(vd x) {
    const vd whole = vd_splat((double)(1ULL << VD_MANTISSA_BITS));
    return vd_where(vd_less(vd_abs(x), whole), vd_with_sign_of(vd_abs(x) + whole - whole, x), x);
}

KERNEL_INLINE vd vd_rsqrt(vd x) {
    return 1 / vd_sqrt(x);
}

#if !defined(VD_HAS_QUICK_RSQRT)
// For the per-row values of f32 arithmetic, which need far less than f64's precision.
KERNEL_INLINE vd vd_quick_rsqrt(vd x) {
    return vd_rsqrt(x);
}
#endif

KERNEL_OUTLINE vd vd_power(vd base, vd exponent) {
    for (int lane = 0; lane < VD_LANES; lane++)
        base[lane] = pow(base[lane], exponent[lane]);
    return base;
}

KERNEL_INLINE vd vd_horner(vd x, const double *coefficients, int count) {
    vd sum = vd_splat(coefficients[0]);
#pragma GCC unroll 16
    for (int i = 1; i < count; i++)
        sum = vd_fma(sum, x, vd_splat(coefficients[i]));
    return sum;
}

#define VD_POLYNOMIAL(x, table) vd_horner(x, table, (int)(sizeof(table) / sizeof((table)[0])))

#define VD_ROUNDER vd_splat(1.5 * (double)(1ULL << VD_MANTISSA_BITS) + VD_EXPONENT_BIAS)
#define VD_POWER_OF_TWO(rounded) ((vd)((vd_bits)(rounded) << VD_MANTISSA_BITS))

KERNEL_INLINE vd vd_split_exponent(vd x, vd *rounded) {
    *rounded = vd_fma(x, vd_splat(0x1.71547652b82fep0), VD_ROUNDER);
    vd n = *rounded - VD_ROUNDER;
    return vd_fma(n, vd_splat(-(VD_LN2_LOW)), vd_fma(n, vd_splat(-(VD_LN2_HIGH)), x));
}

KERNEL_INLINE vd vd_exp_near_zero(vd r) {
    return vd_fma(vd_fma(VD_POLYNOMIAL(r, vd_exp_table), r, vd_splat(1)), r, vd_splat(1));
}

KERNEL_INLINE vd vd_exp_nonpositive(vd x) {
    vd rounded;
    vd r = vd_split_exponent(x, &rounded);
    vd result = vd_exp_near_zero(r) * VD_POWER_OF_TWO(rounded);
    return vd_where(vd_less(x, vd_splat(VD_EXP_LAST_NORMAL)), vd_splat(0), result);
}

// The subtraction's rounding is well within f64's bounds.
KERNEL_INLINE vd vd_exp_below(vd x, vd peak) {
    return vd_exp_nonpositive(x - peak);
}

KERNEL_INLINE vd vd_exp(vd x) {
    vd_mask vanishes = vd_less(x, vd_splat(VD_EXP_IS_ZERO));
    x = vd_where(vd_less(vd_splat(VD_EXP_IS_INFINITE), x), vd_splat(VD_EXP_IS_INFINITE), x);
    vd rounded;
    vd r = vd_split_exponent(vd_where(vanishes, vd_splat(0), x), &rounded);
    vd half = vd_fma(rounded - VD_ROUNDER, vd_splat(0.5), VD_ROUNDER);
    vd result =
        vd_exp_near_zero(r) * VD_POWER_OF_TWO(half) * VD_POWER_OF_TWO(rounded - half + VD_ROUNDER);
    return vd_where(vanishes, vd_splat(0), result);
}

KERNEL_INLINE vd vd_sigmoid(vd x) {
    vd small = vd_exp(-vd_abs(x));
    return vd_where(vd_less(x, vd_splat(0)), small, vd_splat(1)) / (1 + small);
}

KERNEL_INLINE vd vd_tanh(vd x) {
    vd rounded;
    vd r = vd_split_exponent(-2 * vd_minimum(vd_splat(20), vd_abs(x)), &rounded);
    vd scale = VD_POWER_OF_TWO(rounded);
    vd e = vd_fma(vd_fma(VD_POLYNOMIAL(r, vd_exp_table) * r, r, r), scale, scale - 1);
    return vd_with_sign_of(e / (e + 2), x);
}

KERNEL_INLINE vd vd_expm1(vd x) {
    vd rounded;
    vd r = vd_split_exponent(vd_maximum(vd_splat(-40), vd_minimum(vd_splat(VD_EXP_IS_INFINITE), x)),
                             &rounded);
    vd half = VD_POWER_OF_TWO(rounded - 1);
    vd near = vd_fma(VD_POLYNOMIAL(r, vd_exp_table) * r, r, r);
    return vd_where(vd_less(vd_abs(x), vd_splat(0x1p-54)), x,
                    2 * vd_fma(near, half, half - vd_splat(0.5)));
}

KERNEL_INLINE vd vd_log(vd x) {
    const vd whole = vd_splat((double)(1ULL << VD_MANTISSA_BITS));
    const vd_bits one = (vd_bits)vd_splat(1);
    vd_mask subnormal = vd_less(x, vd_splat(VD_SMALLEST_NORMAL));
    vd_bits bits = (vd_bits)vd_where(subnormal, x * whole, x);
    vd_bits biased = (bits + one - (vd_bits)vd_splat(0x1.6a09e667f3bcdp-1)) >> VD_MANTISSA_BITS;
    vd n = (vd)(biased | (vd_bits)whole) - (whole + VD_EXPONENT_BIAS) -
           vd_where(subnormal, vd_splat(VD_MANTISSA_BITS), vd_splat(0));
    vd f = (vd)(bits - (biased << VD_MANTISSA_BITS) + one) - 1;
    vd s = f / (2 + f);
    vd rest = vd_fma(s * s, VD_POLYNOMIAL(s * s, vd_log_table), -f);
    vd result = vd_fma(n, vd_splat(VD_LN2_HIGH), f + vd_fma(s, rest, n * vd_splat(VD_LN2_LOW)));

    result = vd_where(vd_less(x, vd_splat(HUGE_VAL)), result, x);
    result = vd_where(vd_equal(x, vd_splat(0)), vd_splat(-HUGE_VAL), result);
    return vd_where(vd_less(x, vd_splat(0)), vd_splat((double)NAN), result);
}

KERNEL_INLINE vd vd_log1p(vd x) {
    vd sum = 1 + x;
    vd lost = (x - (sum - 1)) / sum;
    vd result = vd_log(sum) + vd_where(vd_equal(lost, lost), lost, vd_splat(0));
    return vd_where(vd_equal(sum, vd_splat(1)), x, result);
}

KERNEL_INLINE vd vd_erf(vd x) {
    vd size = vd_minimum(vd_splat(VD_ERF_IS_ONE), vd_abs(x));
    vd square = size * size;
    vd near = vd_fma(size, VD_POLYNOMIAL(square, vd_erf_near_table), size);
    vd t = (size - vd_splat(2.5)) / (size + vd_splat(2.5));
    vd far = vd_fma(-vd_exp_nonpositive(-square), VD_POLYNOMIAL(t, vd_erf_far_table), vd_splat(1));
    return vd_with_sign_of(vd_where(vd_less(size, vd_splat(1)), near, far), x);
}

#endif
