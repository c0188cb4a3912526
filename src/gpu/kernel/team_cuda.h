// What the threads of a row do together, in CUDA. Every thread of a warp must make the same calls
// here; and of the block too, if the team is larger than a warp.
#ifndef TILEROW_GPU_KERNEL_TEAM_CUDA_H
#define TILEROW_GPU_KERNEL_TEAM_CUDA_H

#include "gpu/kernel/combine.h"

#define WHOLE_WARP 0xffffffffU
#define MOST_WARPS 16 // in the largest team

// Reductions use two sets of slots in turn. A set is written again only after the barrier of the
// reduction in between, which no thread reaches before it has read that set.
struct team {
    double (*slots)[MOST_WARPS];
    int turn;
};

#define DECLARE_TEAM(name)                       \
    __shared__ double team_slots[2][MOST_WARPS]; \
    struct team name = {team_slots, 0}

// With column sums, a team loops over its rows. The compiler would compute ahead of that loop all
// that follows from these numbers, such as each chunk's addresses, and run out of registers.
INLINE unsigned anew_for_each_row(unsigned number) {
#ifdef SUM_COUNT
    return opaque(number);
#else
    return number;
#endif
}

INLINE int team_size(void) {
    return (int)anew_for_each_row(blockDim.x);
}

INLINE int team_member(void) {
    return (int)anew_for_each_row(threadIdx.x);
}

INLINE i64 team_number(void) {
    return (i64)anew_for_each_row(blockIdx.x) * blockDim.y + threadIdx.y;
}

INLINE i64 team_count(void) {
    return (i64)gridDim.x * blockDim.y;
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

// Over each aligned group of `count` lanes, a power of two. More than 32 means the warp.
template <typename number> INLINE number reduce_lanes(enum combine how, number value, int count) {
    UNROLL
    for (int distance = 16; distance > 0; distance /= 2)
        if (distance < count)
            value = combine(how, value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// A tree within each warp, and then one over the warps. Every member gets the same value.
template <typename number> INLINE number reduce(struct team *team, enum combine how, number value) {
    value = reduce_lanes(how, value, team_size());
    if (team_size() <= 32)
        return value;
    number *slots = (number *)team->slots[team->turn];
    team->turn ^= 1;
    if (team_member() % 32 == 0)
        slots[team_member() / 32] = value;
    __syncthreads();
    // Opaque, or it would keep a register from one reduction to the next.
    const int warp = (int)(opaque((unsigned)team_member()) % MOST_WARPS);
    // For a warp that is not there: -0 changes no sum, and a repeated term no maximum or minimum.
    if (warp < team_size() / 32)
        value = slots[warp];
    else if (how == COMBINE_ADD)
        value = (number)-0.0;
    return reduce_lanes(how, value, MOST_WARPS);
}

INLINE float reduce_f32(struct team *team, enum combine how, float value) {
    return reduce(team, how, value);
}

INLINE double reduce_f64(struct team *team, enum combine how, double value) {
    return reduce(team, how, value);
}

#endif
