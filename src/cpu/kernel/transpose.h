// Transposes a square of elements that is one vector wide, bit for bit. Steps are in bytes, from
// one vector to the next. Splitting vectors into even and odd lanes, once for each bit of a lane's
// index, exchanges that index with the vector's.
#ifndef TILEROW_CPU_KERNEL_TRANSPOSE_H
#define TILEROW_CPU_KERNEL_TRANSPOSE_H

#include "cpu/kernel/vector.h"

KERNEL_INLINE void store_transposed(char *to, int64_t to_step, vf square[VF_LANES]) {
#pragma GCC unroll 4
    for (int bit = 1; bit < VF_LANES; bit *= 2) {
        vf split[VF_LANES];
#pragma GCC unroll 8
        for (int i = 0; i < VF_LANES; i += 2) {
            split[i / 2] = vf_even_lanes(square[i], square[i + 1]);
            split[(i + VF_LANES) / 2] = vf_odd_lanes(square[i], square[i + 1]);
        }
#pragma GCC unroll 16
        for (int i = 0; i < VF_LANES; i++)
            square[i] = split[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < VF_LANES; i++)
        memcpy(to + i * to_step, &square[i], sizeof(vf));
}

KERNEL_OUTLINE void transpose_32_bits(char *to, int64_t to_step, const char *from,
                                      int64_t from_step) {
    vf square[VF_LANES];
#pragma GCC unroll 16
    for (int i = 0; i < VF_LANES; i++)
        memcpy(&square[i], from + i * from_step, sizeof(vf));
    store_transposed(to, to_step, square);
}

// Elements of two neighbouring vectors are joined into 32 bits, first the even ones, then the odd.
KERNEL_OUTLINE void transpose_16_bits(char *to, int64_t to_step, const char *from,
                                      int64_t from_step) {
    vf even[VF_LANES];
    vf odd[VF_LANES];
#pragma GCC unroll 16
    for (int64_t i = 0; i < VF_LANES; i++) {
        vf_bits first;
        vf_bits second;
        memcpy(&first, from + 2 * i * from_step, sizeof first);
        memcpy(&second, from + (2 * i + 1) * from_step, sizeof second);
        even[i] = (vf)((first & 0xffff) | second << 16);
        odd[i] = (vf)(first >> 16 | (second & 0xffff0000));
    }
    store_transposed(to, 2 * to_step, even);
    store_transposed(to + to_step, 2 * to_step, odd);
}

KERNEL_OUTLINE void transpose_64_bits(char *to, int64_t to_step, const char *from,
                                      int64_t from_step) {
    vd square[VD_LANES];
#pragma GCC unroll 8
    for (int i = 0; i < VD_LANES; i++)
        memcpy(&square[i], from + i * from_step, sizeof(vd));
#pragma GCC unroll 3
    for (int bit = 1; bit < VD_LANES; bit *= 2) {
        vd split[VD_LANES];
#pragma GCC unroll 4
        for (int i = 0; i < VD_LANES; i += 2) {
            split[i / 2] = vd_even_lanes(square[i], square[i + 1]);
            split[(i + VD_LANES) / 2] = vd_odd_lanes(square[i], square[i + 1]);
        }
#pragma GCC unroll 8
        for (int i = 0; i < VD_LANES; i++)
            square[i] = split[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < VD_LANES; i++)
        memcpy(to + i * to_step, &square[i], sizeof(vd));
}

#endif
