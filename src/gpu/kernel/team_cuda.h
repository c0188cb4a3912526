// What the threads of a row do together, in CUDA. Every thread of a warp must make the same calls
// here; and of the block too, if the team is larger than a warp.
#ifndef TILEROW_GPU_KERNEL_TEAM_CUDA_H
#define TILEROW_GPU_KERNEL_TEAM_CUDA_H

#include "gpu/kernel/combine.h"

#define WHOLE_WARP 0xffffffffU

// Reductions use two sets of slots in turn. A set is written again only after the barrier of the
// reduction in between, which no thread reaches before it has read that set.
struct team {
    double (*slots)[32];
    int turn;
};

#define DECLARE_TEAM(name)               \
    __shared__ double team_slots[2][32]; \
    struct team name = {team_slots, 0}

INLINE int team_size(void) {
    return (int)blockDim.x;
}

INLINE int team_member(void) {
    return (int)threadIdx.x;
}

INLINE i64 team_number(void) {
    return (i64)blockIdx.x * blockDim.y + threadIdx.y;
}

INLINE void team_wait(void) {
    if (team_size() > 32)
        __syncthreads();
    else
        __syncwarp();
}

// Whether this holds for any of the rows that have to take the same path as this one.
INLINE bool any_row(bool holds) {
    return __any_sync(WHOLE_WARP, holds) != 0;
}

INLINE float combine(enum combine how, float a, float b) {
    return combine_f32(how, a, b);
}

INLINE double combine(enum combine how, double a, double b) {
    return combine_f64(how, a, b);
}

// A tree within each warp, and then the warps in order. Every member gets the same value.
template <typename number> INLINE number reduce(struct team *team, enum combine how, number value) {
    UNROLL
    for (int distance = 16; distance > 0; distance /= 2)
        if (distance < team_size())
            value = combine(how, value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    if (team_size() <= 32)
        return value;
    number *slots = (number *)team->slots[team->turn];
    team->turn ^= 1;
    if (team_member() % 32 == 0)
        slots[team_member() / 32] = value;
    __syncthreads();
    value = slots[0];
    NO_UNROLL
    for (int warp = 1; warp < team_size() / 32; warp++)
        value = combine(how, value, slots[warp]);
    return value;
}

INLINE float reduce_f32(struct team *team, enum combine how, float value) {
    return reduce(team, how, value);
}

INLINE double reduce_f64(struct team *team, enum combine how, double value) {
    return reduce(team, how, value);
}

#endif
