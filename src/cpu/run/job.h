// A call as it runs: what all its tasks share.
#ifndef TILEROW_CPU_RUN_JOB_H
#define TILEROW_CPU_RUN_JOB_H

#include "cpu/run/cover.h"
#include "cpu/run/plan.h"
#include "host/settings.h"

struct job {
    const struct layout *layout;
    const struct settings *settings;
    const struct kernel *kernel;
    // If `layout` is that of a cover: the cover, and the call's own layout. Else NULL.
    const struct cover *cover;
    const struct layout *covered;
    const struct evaluator *evaluator;
    block_function *run_rows; // its argument is a `struct task`
    drain_function *drain;
    copy_function *copy;
    char *scratch;
    struct cpu_plan plan;
};

struct task {
    const struct job *job;
    size_t index;
};

static inline char *task_scratch(const struct job *job, size_t task) {
    return job->scratch + job->plan.shared_bytes + (int64_t)task * job->plan.task_bytes;
}

#endif
