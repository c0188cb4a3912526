// Runs a call that has sums across rows, a block of rows at a time.
#ifndef TILEROW_CPU_RUN_SUMS_H
#define TILEROW_CPU_RUN_SUMS_H

#include "cpu/run/job.h"

void run_summing_job(struct job *job);

// For rows that were added straight to the totals.
drain_function drain_totals;

#endif
