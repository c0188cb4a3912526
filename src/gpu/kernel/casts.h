// Between a value and its bits in each format, rounded and saturated as base/formats.h does it.
// With a constant format, only its own code is left.
#ifndef TILEROW_GPU_KERNEL_CASTS_H
#define TILEROW_GPU_KERNEL_CASTS_H

#include "gpu/kernel/arithmetic.h"

INLINE int size_of(int format) {
    if (format == GPU_F64 || format == GPU_I64)
        return 8;
    if (format == GPU_F32 || format == GPU_I32)
        return 4;
    return format == GPU_BF16 || format == GPU_F16 ? 2 : 1;
}

// Whether it has whole numbers that f32 lacks.
INLINE bool is_long(int format) {
    return format == GPU_I32 || format == GPU_I64;
}

// ---- From bits. Those above the format's size are ignored.

// An e5m2 is the upper byte of an f16. An e4m3 has the bits of the f16 that is 256 times smaller.
INLINE float f32_from_byte(int format, unsigned byte) {
    if (format == GPU_F8_E5M2)
        return f32_from_f16((unsigned short)(byte << 8));
    if (format == GPU_F8_E4M3) {
        const unsigned rest = (byte & 0x7f) == 0x7f ? 0x7e00 : (byte & 0x7f) << 7;
        return 256 * f32_from_f16((unsigned short)((byte & 0x80) << 8 | rest));
    }
    if (format == GPU_BOOL)
        return byte != 0 ? 1.0f : 0.0f;
    return (float)(format == GPU_I8 ? (int)(signed char)byte : (int)byte);
}

// For a format whose values f32 holds.
INLINE float f32_from_format(int format, unsigned bits) {
    if (size_of(format) == 1)
        return f32_from_byte(format, bits & 0xff);
    if (format == GPU_F16)
        return f32_from_f16((unsigned short)bits);
    return f32_from_bits(format == GPU_BF16 ? bits << 16 : bits);
}

INLINE double f64_from_format(int format, u64 bits) {
    if (is_long(format))
        return (double)(format == GPU_I32 ? (i64)(int)bits : (i64)bits);
    return format == GPU_F64 ? f64_from_bits(bits) : f32_from_format(format, (unsigned)bits);
}

INLINE real real_from_format(int format, u64 bits) {
    if (size_of(format) == 8)
        return (real)f64_from_format(format, bits);
    return format == GPU_I32 ? (real)(int)bits : (real)f32_from_format(format, (unsigned)bits);
}

// ---- To bits

// Rounds to odd, after which a second rounding to 16 bits or fewer gives what a single one would.
INLINE float sticky_from_f64(double value) {
    const float nearest = (float)value;
    if ((double)nearest == value || value != value)
        return nearest;
    return f32_from_bits((f32_to_bits(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
}

// For i8 and u8. It is not yet rounded.
INLINE float saturated_byte(int format, float value) {
    const float lowest = format == GPU_I8 ? -128.0f : 0.0f;
    return fmin(fmax(value == value ? value : 0.0f, lowest), lowest + 255);
}

// For i32 and i64. The largest i64 comes out as the f64 above it.
INLINE double rounded_long(int format, double value) {
    const double lowest = format == GPU_I32 ? -2147483648.0 : -9223372036854775808.0;
    return rint(fmin(fmax(value == value ? value : 0.0, lowest), -lowest - 1));
}

INLINE unsigned whole_byte_from_f32(int format, float value) {
    if (format == GPU_BOOL)
        return f32_to_bits(value) << 1 != 0;
    // Near 1.5 * 2^23, f32 values are 1 apart, so the addition rounds.
    return f32_to_bits(saturated_byte(format, value) + 12582912.0f) & 0xff;
}

// A prelude may bring its own.
#ifndef HAS_TWO_FP8

// Near `rounder`, f32 values lie as far apart as this format's do near `size`. So their sum is
// rounded to the format, and has the count of its steps in the low bits.
INLINE unsigned fp8_from_f32(int format, float value) {
    const bool is_e4m3 = format == GPU_F8_E4M3;
    const unsigned dropped_bits = is_e4m3 ? 20 : 21;
    const float smallest_normal = is_e4m3 ? 1.0f / 64 : 1.0f / 16384;
    const float size = fmin(fabs(value), is_e4m3 ? 448.0f : 57344.0f);
    const unsigned binade = f32_to_bits(fmax(size, smallest_normal)) & 0x7f800000U;
    const unsigned rounder = binade + (dropped_bits << 23);
    const unsigned steps = f32_to_bits(size + f32_from_bits(rounder)) - rounder;
    const unsigned code = ((binade - f32_to_bits(smallest_normal)) >> dropped_bits) + steps;
    return (value == value ? code : 0x7f) | (f32_to_bits(value) >> 24 & 0x80);
}

INLINE unsigned two_fp8(int format, float low, float high) {
    return fp8_from_f32(format, low) | fp8_from_f32(format, high) << 8;
}

#endif

// Two neighbours, in a format of one or two bytes.
INLINE unsigned two_narrow(int format, float low, float high) {
    if (size_of(format) == 2)
        return format == GPU_BF16 ? two_bf16(low, high) : two_f16(low, high);
    if (format == GPU_F8_E4M3 || format == GPU_F8_E5M2)
        return two_fp8(format, low, high);
    return whole_byte_from_f32(format, low) | whole_byte_from_f32(format, high) << 8;
}

INLINE u64 f64_to_format(int format, double value) {
    if (size_of(format) <= 2)
        return two_narrow(format, sticky_from_f64(value), 0);
    if (!is_long(format))
        return format == GPU_F32 ? f32_to_bits((float)value) : f64_to_bits(value);
    const double whole = rounded_long(format, value);
    return whole < 9223372036854775808.0 ? (u64)(i64)whole : ~(u64)0 >> 1;
}

// ---- The value as a format would store it. Adding 0 takes the sign off an integer's zero.

INLINE float cast_f32(int format, float value) {
    if (is_long(format))
        return (float)rounded_long(format, value) + 0;
    if (format == GPU_I8 || format == GPU_U8)
        return rint(saturated_byte(format, value)) + 0;
    return format == GPU_F32 ? value : f32_from_format(format, two_narrow(format, value, 0));
}

INLINE double cast_f64(int format, double value) {
    if (is_long(format))
        return rounded_long(format, value) + 0;
    return format == GPU_F32 ? (float)value : cast_f32(format, sticky_from_f64(value));
}

#endif
