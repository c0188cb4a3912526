// Whether a call's rows lie so that a kernel can have them in its lanes, and how it is then cut up.
#ifndef TILEROW_CPU_RUN_LANES_H
#define TILEROW_CPU_RUN_LANES_H

#include "call/layout.h"
#include "cpu/kernel/call.h"
#include "loops/loops.h"

// With rows in lanes, a kernel that computes in f64 reads each full input in its own type too.
struct kernel_types types_for_lanes(struct kernel_types types, const struct layout *layout);

// `formats` are those of the kernel.
bool suits_lanes(const struct layout *layout, const unsigned char *formats);

struct lane_work {
    int task_count;
    int threads_per_row;
};

// `parts` is the most tasks that the rows can be cut into.
struct lane_work share_lane_work(const struct layout *layout, int64_t parts, int threads);

// The most rows for one call of the kernel.
int64_t choose_strip_rows(const struct layout *layout, const struct kernel *kernel, int task_count);

// Without its memory.
struct room plan_room(const struct layout *layout, const struct kernel *kernel, int64_t strip_rows,
                      int threads);

#endif
