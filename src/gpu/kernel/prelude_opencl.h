// The OpenCL prelude: qualifiers, loads, number formats, and what the threads of a row do together.
#ifndef TILEROW_GPU_KERNEL_PRELUDE_OPENCL_H
#define TILEROW_GPU_KERNEL_PRELUDE_OPENCL_H

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#include "gpu/kernel/call.h"

#define KERNEL(threads) __kernel
#define INLINE static inline __attribute__((always_inline, unused))
#define BULKY static __attribute__((noinline, unused))
#define UNROLL
#define UNROLL_PARTLY
#define NO_UNROLL
#define SHARED __local
#define IN_SHARED __local
#define AT(type, address) ((__global type *)(address))

INLINE uint4 load_16_bytes(u64 address, bool once) {
    return *AT(const uint4, address);
}

INLINE unsigned opaque(unsigned word) {
    return word;
}

INLINE float f32_from_bits(unsigned bits) {
    return as_float(bits);
}

INLINE unsigned f32_to_bits(float value) {
    return as_uint(value);
}

INLINE double f64_from_bits(u64 bits) {
    return as_double(bits);
}

INLINE u64 f64_to_bits(double value) {
    return as_ulong(value);
}

INLINE float f32_from_f16(unsigned short bits) {
    return vload_half(0, (const half *)&bits);
}

INLINE unsigned f16_from_f32(float value) {
    unsigned short bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return value != value ? 0x7fff : bits;
}

INLINE unsigned bf16_from_f32(float value) {
    const unsigned bits = f32_to_bits(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE unsigned two_f16(float low, float high) {
    return f16_from_f32(low) | f16_from_f32(high) << 16;
}

INLINE unsigned two_bf16(float low, float high) {
    return bf16_from_f32(low) | bf16_from_f32(high) << 16;
}

INLINE float maximum_f32(float a, float b) {
    return a > b || a != a ? a : b;
}

INLINE float minimum_f32(float a, float b) {
    return a < b || a != a ? a : b;
}

INLINE double maximum_f64(double a, double b) {
    return a > b || a != a ? a : b;
}

INLINE double minimum_f64(double a, double b) {
    return a < b || a != a ? a : b;
}

INLINE float multiply_f32(float a, float b) {
    return a * b;
}

INLINE double multiply_f64(double a, double b) {
    return a * b;
}

#include "gpu/kernel/combine.h"

// Every thread of the work-group must make the same calls from here on.
enum { LARGEST_GROUP = 512 };

// A slot for each thread's term, and then one for each row's result.
struct team {
    __local double *slots;
};

#define DECLARE_TEAM(name)                        \
    __local double team_slots[2 * LARGEST_GROUP]; \
    struct team name = {team_slots}

INLINE int team_size(void) {
    return (int)get_local_size(0);
}

INLINE int team_member(void) {
    return (int)get_local_id(0);
}

INLINE i64 team_number(void) {
    return (i64)(get_group_id(0) * get_local_size(1) + get_local_id(1));
}

INLINE i64 team_count(void) {
    return (i64)(get_num_groups(0) * get_local_size(1));
}

INLINE void team_wait(void) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// In CUDA's order: a tree within each 32 terms, and then one over those.
BULKY double combine_terms(enum combine how, __local double *terms, int count) {
    for (int first = 0; first < count; first += 32) {
        for (int distance = min(count, 32) / 2; distance > 0; distance /= 2)
            for (int i = first; i < first + distance; i++)
                terms[i] = combine_f64(how, terms[i], terms[i + distance]);
    }
    for (int distance = LARGEST_GROUP / 2; distance >= 32; distance /= 2)
        for (int i = 0; i < distance && i + distance < count; i += 32)
            terms[i] = combine_f64(how, terms[i], terms[i + distance]);
    return terms[0];
}

INLINE double reduce_f64(struct team *team, enum combine how, double value) {
    const int row = (int)get_local_id(1);
    __local double *terms = team->slots + row * team_size();
    terms[team_member()] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (team_member() == 0)
        team->slots[LARGEST_GROUP + row] = combine_terms(how, terms, team_size());
    barrier(CLK_LOCAL_MEM_FENCE);
    return team->slots[LARGEST_GROUP + row];
}

// For maxima and minima, which lose nothing on the way.
INLINE float reduce_f32(struct team *team, enum combine how, float value) {
    return (float)reduce_f64(team, how, value);
}

// A rare path changes only the rows that need it, so taking it is always right. PoCL 3.1 gives
// wrong results if a barrier lies under a condition, so here none does.
INLINE bool any_row(bool holds) {
    return true;
}

#endif
