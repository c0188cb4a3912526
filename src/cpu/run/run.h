// Runs a checked call, which has rows or sums across them, on the CPU. Memory is taken before
// anything is written.
#ifndef TILEROW_CPU_RUN_RUN_H
#define TILEROW_CPU_RUN_RUN_H

#include "cpu/run/cover.h"
#include "cpu/run/plan.h"
#include "evaluator/evaluator.h"
#include "host/settings.h"

tilerow_status run_kernel(const struct layout *layout, const struct settings *settings,
                          const struct kernel *kernel);
tilerow_status run_covering_kernel(const struct layout *layout, const struct settings *settings,
                                   const struct kernel *kernel, const struct cover *cover);
tilerow_status run_evaluator(const struct layout *layout, const struct settings *settings,
                             const struct evaluator *evaluator);

#endif
