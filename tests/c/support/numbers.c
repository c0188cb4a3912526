// Encodes, decodes and measures rounding in each type.
#include "numbers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "judging f64 results needs a long double wider than a double");

static const float_format formats[] = {
    [TILEROW_F32] = {"f32", 4, 23, -126, 0x7f800000, 0x80000000},
    [TILEROW_BF16] = {"bf16", 2, 7, -126, 0x7f80, 0x8000},
    [TILEROW_F16] = {"f16", 2, 10, -14, 0x7c00, 0x8000},
    [TILEROW_F64] = {"f64", 8, 52, -1022, 0x7ff0000000000000, 0x8000000000000000},
    [TILEROW_F8_E4M3] = {"f8_e4m3", 1, 3, -6, 0x7f, 0x80},
    [TILEROW_F8_E5M2] = {"f8_e5m2", 1, 2, -14, 0x7c, 0x80},
    [TILEROW_I8] = {"i8", 1, 0, 0, 0, 0x80},
    [TILEROW_U8] = {"u8", 1, 0, 0, 0, 0},
    [TILEROW_I32] = {"i32", 4, 0, 0, 0, 0x80000000},
    [TILEROW_I64] = {"i64", 8, 0, 0, 0, 0x8000000000000000},
    [TILEROW_BOOL] = {"bool", 1, 0, 0, 0, 0},
};

const float_format *format_of(tilerow_dtype type) {
    return &formats[type];
}

// ldexp(1, exponent) for a normal double, without the call: this runs for every element.
static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Zero and the subnormal numbers share the least exponent.
static int exponent_in(const float_format *format, double value) {
    return fabs(value) < power_of_two(format->least_exponent) ? format->least_exponent
                                                              : ilogb(value);
}

// By a search of all that the type has. Of two that are as near, the even one comes first.
static uint64_t to_fp8(tilerow_dtype type, double value) {
    const uint64_t end = format_of(type)->infinity;
    const double size = fmin(fabs(value), 1e6);
    uint64_t best = 0;
    for (uint64_t bits = 1; bits < end; bits++) {
        const double gain = fabs(from_bits(type, best) - size) - fabs(from_bits(type, bits) - size);
        best = gain > 0 || (gain == 0 && bits % 2 == 0) ? bits : best;
    }
    return (isnan(value) ? 0x7f : best) | (signbit(value) ? 0x80 : 0);
}

static uint64_t to_whole(tilerow_dtype type, double value) {
    const float_format *format = format_of(type);
    const uint64_t all = UINT64_MAX >> (64 - 8 * format->size);
    const uint64_t largest = format->sign ? format->sign - 1 : all;
    if (type == TILEROW_BOOL || isnan(value))
        return type == TILEROW_BOOL && value != 0;
    if (value >= (double)largest)
        return largest;
    return value <= -(double)format->sign ? format->sign : (uint64_t)llrint(value) & all;
}

static double from_fp8(tilerow_dtype type, uint64_t bits) {
    const float_format *format = format_of(type);
    const int rest = (int)(bits & 0x7f);
    const int leading = 1 << format->fraction_bits;
    const int binade = rest < leading ? 0 : rest / leading - 1;
    double size = (rest - binade * leading) *
                  power_of_two(format->least_exponent + binade - format->fraction_bits);
    if (rest >= (int)format->infinity)
        size = rest == 0x7c ? (double)INFINITY : (double)NAN;
    return bits & 0x80 ? -size : size;
}

uint64_t to_bits(tilerow_dtype type, double value) {
    if (type > LAST_TYPE)
        return type < TILEROW_I8 ? to_fp8(type, value) : to_whole(type, value);
    if (type == TILEROW_F64) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    const float_format *format = format_of(type);
    uint64_t sign = signbit(value) ? format->sign : 0;
    if (isnan(value))
        return sign | format->infinity | (UINT64_C(1) << (format->fraction_bits - 1));
    if (fabs(value) >= power_of_two(2 - format->least_exponent))
        return sign | format->infinity;
    // The count of steps includes the leading one, and carries into the exponent as it should.
    int exponent = exponent_in(format, value);
    double steps = rint(fabs(value) * power_of_two(format->fraction_bits - exponent));
    uint64_t binade = (uint64_t)(exponent - format->least_exponent) << format->fraction_bits;
    return sign | (binade + (uint64_t)steps);
}

static double float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f16_from_bits(uint64_t bits) {
    int biased = (int)(bits >> 10) & 31;
    int fraction = (int)bits & 1023;
    double sign = 1 - 2 * (int)(bits >> 15);
    if (biased == 31)
        return fraction ? (double)NAN : sign * (double)INFINITY;
    if (biased == 0)
        return sign * fraction * 0x1p-24;
    return sign * (1024 + fraction) * power_of_two(biased - 25);
}

double from_bits(tilerow_dtype type, uint64_t bits) {
    double value;
    switch (type) {
    case TILEROW_F32:
        return float_from_bits((uint32_t)bits);
    case TILEROW_BF16:
        return float_from_bits((uint32_t)bits << 16);
    case TILEROW_F16:
        return f16_from_bits(bits);
    case TILEROW_F8_E4M3:
    case TILEROW_F8_E5M2:
        return from_fp8(type, bits);
    case TILEROW_I8:
        return (int8_t)bits;
    case TILEROW_U8:
        return (double)bits;
    case TILEROW_BOOL:
        return bits != 0;
    case TILEROW_I32:
        return (int32_t)bits;
    case TILEROW_I64:
        return (double)(int64_t)bits;
    default:
        memcpy(&value, &bits, sizeof value);
        return value;
    }
}

double round_to(tilerow_dtype type, double value) {
    return from_bits(type, to_bits(type, value));
}

double step_at(tilerow_dtype type, double value) {
    const float_format *format = format_of(type);
    return ldexp(1, exponent_in(format, value) - format->fraction_bits);
}

double unit_roundoff(tilerow_dtype type) {
    return type == TILEROW_F64 ? 0x1p-53 : 0x1p-24;
}

double error_before_rounding(tilerow_dtype type, uint64_t bits, long double exact) {
    if (type == TILEROW_I64)
        return (double)fabsl((int64_t)bits - exact);
    const float_format *format = format_of(type);
    uint64_t magnitude = bits & (format->sign - 1);
    if (magnitude > format->infinity || isnan(exact))
        return magnitude > format->infinity && isnan(exact) ? 0 : INFINITY;
    if (isinf(exact))
        return from_bits(type, bits) == exact ? 0 : INFINITY;
    exact *= 1 - 2 * (magnitude != bits); // from here on, as if the result were positive

    // Everything from half a step above the largest number rounds to infinity.
    bool overflowed = magnitude == format->infinity;
    double got = from_bits(type, magnitude - overflowed);
    double beyond = (double)(exact - got);
    if (overflowed)
        return fmax(step_at(type, got) / 2 - beyond, 0);

    // The gap towards `exact`. Zero and the largest number have the same gap on both sides.
    bool upward = (magnitude == 0) | ((beyond > 0) & (magnitude + 1 < format->infinity));
    double gap = fabs(from_bits(type, magnitude - 1 + 2 * (uint64_t)upward) - got);
    double error = fabs(beyond) - gap / 2;
    return error > 0 ? error : 0;
}

double round_to_e4m3(double value) {
    const double size = fmin(fabs(value), 448);
    const double step = size < 0x1p-6 ? 0x1p-9 : ldexp(1, ilogb(size) - 3);
    return isnan(value) ? value : copysign(rint(size / step) * step, value);
}

// Steele, Lea and Flood's SplitMix64.
uint64_t random_bits(random_stream *stream) {
    stream->state += 0x9e3779b97f4a7c15;
    uint64_t bits = stream->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

double random_signed(random_stream *stream) {
    return (double)(int64_t)random_bits(stream) * 0x1p-63;
}
