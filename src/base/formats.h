// Reads and writes one element of any type, at any alignment. Kernels include this file too,
// so it stands alone.
#ifndef TILEROW_BASE_FORMATS_H
#define TILEROW_BASE_FORMATS_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The values of tilerow_dtype.
enum {
    FORMAT_F32 = 1,
    FORMAT_BF16,
    FORMAT_F16,
    FORMAT_F64,
    FORMAT_F8_E4M3,
    FORMAT_F8_E5M2,
    FORMAT_I8,
    FORMAT_U8,
    FORMAT_I32,
    FORMAT_I64,
    FORMAT_BOOL,
    FORMAT_END
};

static inline int64_t format_size(int format) {
    static const unsigned char sizes[FORMAT_END] = {0, 4, 2, 2, 8, 1, 1, 1, 1, 4, 8, 1};
    return sizes[format];
}

// f32, bf16, f16 or f64. The rest are for labels, masks and quantized values.
static inline bool format_is_usual(int format) {
    return format <= FORMAT_F64;
}

static inline bool format_is_fp8(int format) {
    return format == FORMAT_F8_E4M3 || format == FORMAT_F8_E5M2;
}

static inline bool format_is_whole(int format) {
    return format >= FORMAT_I8;
}

// Whether it has whole numbers that f32 lacks.
static inline bool format_is_long(int format) {
    return format == FORMAT_I32 || format == FORMAT_I64;
}

// Whether a first argument of this format makes the arithmetic f64.
static inline bool format_computes_in_f64(int format) {
    return format == FORMAT_F64 || format_is_whole(format);
}

struct format_limits {
    double lowest;
    double largest;
    double smallest_normal;
    int mantissa_bits; // without the leading one
};

static inline struct format_limits format_limits(int format) {
    static const struct format_limits limits[FORMAT_END] = {
        {0, 0, 0, 0},
        {-0x1.fffffep127, 0x1.fffffep127, 0x1p-126, 23},
        {-0x1.fep127, 0x1.fep127, 0x1p-126, 7},
        {-65504, 65504, 0x1p-14, 10},
        {-0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023, 0x1p-1022, 52},
        {-448, 448, 0x1p-6, 3},
        {-57344, 57344, 0x1p-14, 2},
        {-128, 127, 0, 0},
        {0, 255, 0, 0},
        {-0x1p31, 0x1p31 - 1, 0, 0},
        {-0x1p63, 0x1p63, 0, 0}, // the largest is rounded up, to an f64
        {0, 1, 0, 0}};
    return limits[format];
}

static inline uint32_t f32_to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float f32_from_bf16(uint16_t bits) {
    return f32_from_bits((uint32_t)bits << 16);
}

static inline uint16_t bf16_from_f32(float value) {
    uint32_t bits = f32_to_bits(value);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float f32_from_f16(uint16_t bits) {
    uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    uint32_t rest = bits & 0x7fffU;
    if (rest < 0x400)
        return f32_from_bits(sign | f32_to_bits((float)rest * 0x1p-24F));
    uint32_t rebias = rest >= 0x7c00 ? 255 - 31 : 127 - 15;
    return f32_from_bits(sign | ((rest << 13) + (rebias << 23)));
}

static inline uint16_t f16_from_f32(float value) {
    uint32_t sign = f32_to_bits(value) >> 16 & 0x8000;
    float size = fabsf(value);
    if (!(size < 65520.0F))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    // Next to 0.5, f32 values lie as far apart as f16's subnormals do, so the addition rounds.
    if (size < 0x1p-14F)
        return (uint16_t)(sign | (f32_to_bits(size + 0.5F) - f32_to_bits(0.5F)));
    uint32_t bits = f32_to_bits(size) - ((127U - 15) << 23);
    return (uint16_t)(sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13);
}

// Rounds to odd, after which a second rounding to 16 bits gives what a single one would.
static inline float f32_sticky_from_f64(double value) {
    float nearest = (float)value;
    if ((double)nearest == value || isnan(value))
        return nearest;
    uint32_t truncated = f32_to_bits(nearest) - (fabs((double)nearest) > fabs(value));
    return f32_from_bits(truncated | 1);
}

// An e5m2 is the upper byte of an f16. An e4m3 has the bits of the f16 that is 256 times smaller.
static inline float f32_from_fp8(int format, uint8_t bits) {
    if (format == FORMAT_F8_E5M2)
        return f32_from_f16((uint16_t)(bits << 8));
    const int rest = (bits & 0x7f) == 0x7f ? 0x7e00 : (bits & 0x7f) << 7;
    return 256 * f32_from_f16((uint16_t)((bits & 0x80) << 8 | rest));
}

static inline uint8_t fp8_from_f64(int format, double value) {
    const struct format_limits limits = format_limits(format);
    const int sign = signbit(value) ? 0x80 : 0;
    if (isnan(value))
        return (uint8_t)(sign | 0x7f);
    const double size = fmin(fabs(value), limits.largest);
    const int exponent = ilogb(fmax(size, limits.smallest_normal));
    const int steps = (int)rint(ldexp(size, limits.mantissa_bits - exponent));
    const int binade = exponent - ilogb(limits.smallest_normal);
    return (uint8_t)(sign | ((binade << limits.mantissa_bits) + steps));
}

static inline int64_t whole_from_f64(int format, double value) {
    const struct format_limits limits = format_limits(format);
    if (format == FORMAT_BOOL)
        return value != 0;
    const double whole = isnan(value) ? 0 : fmin(fmax(rint(value), limits.lowest), limits.largest);
    return whole < 0x1p63 ? (int64_t)whole : INT64_MAX;
}

static __attribute__((noinline, unused)) double format_load_unusual(int format,
                                                                    const void *address) {
    if (format == FORMAT_I64) {
        int64_t whole;
        memcpy(&whole, address, sizeof whole);
        return (double)whole;
    }
    if (format == FORMAT_I32) {
        int32_t whole;
        memcpy(&whole, address, sizeof whole);
        return whole;
    }
    const uint8_t byte = *(const uint8_t *)address;
    if (format_is_fp8(format))
        return (double)f32_from_fp8(format, byte);
    if (format == FORMAT_BOOL)
        return byte != 0;
    return format == FORMAT_I8 && byte > INT8_MAX ? byte - 256 : byte;
}

static __attribute__((noinline, unused)) void format_store_unusual(int format, void *address,
                                                                   double value) {
    if (format_is_fp8(format)) {
        *(uint8_t *)address = fp8_from_f64(format, value);
        return;
    }
    const int64_t whole = whole_from_f64(format, value);
    const int32_t word = (int32_t)whole;
    if (format == FORMAT_I64)
        memcpy(address, &whole, sizeof whole);
    else if (format == FORMAT_I32)
        memcpy(address, &word, sizeof word);
    else
        *(uint8_t *)address = (uint8_t)whole;
}

static inline double format_load(int format, const void *address) {
    if (!format_is_usual(format))
        return format_load_unusual(format, address);
    if (format == FORMAT_F64) {
        double wide;
        memcpy(&wide, address, sizeof wide);
        return wide;
    }
    if (format == FORMAT_F32) {
        float single;
        memcpy(&single, address, sizeof single);
        return (double)single;
    }
    uint16_t half;
    memcpy(&half, address, sizeof half);
    return (double)(format == FORMAT_BF16 ? f32_from_bf16(half) : f32_from_f16(half));
}

static inline void format_store(int format, void *address, double value) {
    if (!format_is_usual(format)) {
        format_store_unusual(format, address, value);
    } else if (format == FORMAT_F64) {
        memcpy(address, &value, sizeof value);
    } else if (format == FORMAT_F32) {
        float single = (float)value;
        memcpy(address, &single, sizeof single);
    } else {
        float sticky = f32_sticky_from_f64(value);
        uint16_t half = format == FORMAT_BF16 ? bf16_from_f32(sticky) : f16_from_f32(sticky);
        memcpy(address, &half, sizeof half);
    }
}

// The value as this format would store it.
static inline double format_cast(int format, double value) {
    char stored[sizeof(double)];
    format_store(format, stored, value);
    return format_load(format, stored);
}

#endif
