// Reads and writes one element of any float type, at any alignment. Kernels include this file too,
// so it stands alone.
#ifndef TILEROW_BASE_FLOAT_FORMATS_H
#define TILEROW_BASE_FLOAT_FORMATS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

// The values of tilerow_dtype.
enum { FORMAT_F32 = 1, FORMAT_BF16 = 2, FORMAT_F16 = 3, FORMAT_F64 = 4 };

static inline int64_t format_size(int format) {
    if (format == FORMAT_F64)
        return 8;
    return format == FORMAT_F32 ? 4 : 2;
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

static inline double format_load(int format, const void *address) {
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
    if (format == FORMAT_F64) {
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

#endif
