// The way from a formula to its passes, which every target takes.
#ifndef TILEROW_SCHEDULE_PIPELINE_H
#define TILEROW_SCHEDULE_PIPELINE_H

#include "schedule/schedule.h"

struct stages {
    struct rewrite_log log;
    const struct graph *canonical;
    const struct numerics *numerics;
    const struct schedule *schedule;
};

struct stages run_pipeline(struct arena *arena, const struct graph *source, enum form form,
                           const struct arithmetic *arithmetic);

#endif
