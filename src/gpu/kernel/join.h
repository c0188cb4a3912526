// Adds up the teams' totals, and rounds each column's sum once. Here a call's `rows` counts the
// teams.
//
// A block takes a run of columns of one sum, so neighbouring threads read neighbouring totals. Each
// column has some slices, which take the teams in turn and are then joined by a tree.
#ifndef TILEROW_GPU_KERNEL_JOIN_H
#define TILEROW_GPU_KERNEL_JOIN_H

#include "gpu/kernel/chains.h"

INLINE struct strip strip_of_sum(const struct gpu_call *call, int sum) {
    const int tensors[SUM_COUNT] = {SUM_TENSORS};
    struct strip strip = {0, 0, 0};
    // An index that is no constant would put the whole call in local memory.
    UNROLL
    for (int i = 0; i < SUM_COUNT; i++)
        if (i == sum)
            strip = shared_strip(call, tensors[i], (int)call->tensors[tensors[i]].format);
    return strip;
}

INLINE double add_up_slice(const struct gpu_call *call, int sum, i64 column, int slice) {
    const int workspace = GPU_TENSOR_COUNT - 1;
    const u64 first = total_at(
        call->tensors[workspace].address + sum * call->tensors[workspace].steps[1], column);
    const int slices = GPU_JOIN_SLICES(call->rows);
    double total = 0;
    UNROLL_PARTLY
    for (int team = slice; team < call->rows; team += slices)
        total += *AT(const double, first + team * call->tensors[workspace].steps[0]);
    return total;
}

// `slots` has one for each thread. A block beyond the last column does nothing.
INLINE void join_totals(const struct gpu_call *call, IN_SHARED double *slots) {
    const int columns = GPU_JOIN_THREADS / GPU_JOIN_SLICES(call->rows);
    const int thread = team_member();
    const int sum = (int)(team_number() % SUM_COUNT);
    const i64 column = team_number() / SUM_COUNT * columns + thread % columns;
    slots[thread] = column < call->width ? add_up_slice(call, sum, column, thread / columns) : 0;
    int distance = GPU_JOIN_THREADS / 2;
    do {
        team_wait();
        if (distance >= columns && thread < distance)
            slots[thread] += slots[thread + distance];
        distance /= 2;
    } while (distance >= columns);
    if (thread < columns && column < call->width)
        store_element(strip_of_sum(call, sum), column, slots[thread]);
}

#endif
