// Decides how a checked call meets a CPU kernel: which variant, what goes through scratch, and how
// the rows are shared among threads. None of it changes a result's bits, except the variant, which
// depends on the types alone.
#ifndef TILEROW_CPU_RUN_PLAN_H
#define TILEROW_CPU_RUN_PLAN_H

#include "call/layout.h"
#include "cpu/kernel/blocks.h"
#include "cpu/run/isa.h"

enum access {
    ACCESS_DIRECT,         // the kernel uses the tensor's own memory
    ACCESS_REPEATED,       // one number, written once to a block of scratch
    ACCESS_SHARED,         // the same for every row, and copied once to a row of scratch
    ACCESS_STAGED,         // copied through each task's scratch, a panel of rows at a time
    ACCESS_SUMMED,         // a sum across rows, whose partial sums are in each task's scratch
    ACCESS_SUMMED_IN_PLACE // one whose partial sums are in its output
};

struct route {
    enum access access;
    int format;     // as the kernel has it
    int64_t offset; // into the shared scratch, or into a task's if staged or summed
};

// Where a call has room for the kernel's buffers.
enum buffer_place { BUFFERS_NOWHERE, BUFFERS_IN_SCRATCH, BUFFERS_IN_OUTPUT };

// The scratch is the shared part, followed by a part for each task.
struct cpu_plan {
    struct route routes[MAX_TENSORS];
    int task_count;
    int threads_per_row;   // above 1, there is one task, and the kernel shares each row out
    int64_t panel_rows;    // the most rows for one call of the kernel
    int64_t task_elements; // of each full tensor: a task's, or a panel's if any is staged
    enum buffer_place buffers;
    int kept_output;     // the view, for BUFFERS_IN_OUTPUT
    int64_t kept_offset; // into a task's scratch, for the others
    struct room room;    // of a kernel with rows in lanes, but for its memory
    int64_t room_offset; // into a task's scratch
    int sum_count;       // of sums across rows. With any, tasks take whole blocks of rows.
    int block_count;
    int64_t totals_offset; // into a task's scratch
    int64_t state_offset;  // likewise, of its `struct task_sums`
    int64_t shared_bytes;
    int64_t task_bytes;
    bool stream;
    bool is_in_place; // as in `struct kernel_call`
};

// What a task has summed across its rows.
struct task_sums {
    struct sums sums;
    struct forest forest;
    void *partials[MAX_RESULTS];
};

static inline bool is_summed(const struct layout *layout, int view) {
    return view >= layout->input_count && layout->views[view].kind == TILEROW_PER_COLUMN;
}

enum variant choose_variant(const struct layout *layout);

// For a kernel that is compiled for this call. Where its full tensors have different types, it
// reads each in its own, and gives the bits of the f32 variant.
struct kernel_types choose_types(const struct graph *graph, const struct layout *layout,
                                 enum variant variant);

void plan_cpu_call(const struct layout *layout, const struct kernel *kernel, int threads,
                   struct cpu_plan *plan);

// Every view is read and written where it is.
void plan_evaluator_call(const struct layout *layout, int64_t scratch_bytes, int threads,
                         struct cpu_plan *plan);

// The bytes from one row of a staged panel to the next.
int64_t staged_row_step(const struct layout *layout, int format);

#endif
