// Runs a checked call, which has rows, on the CPU. Memory is taken before anything is written.
#ifndef TILEROW_RUNTIME_CPU_RUN_H
#define TILEROW_RUNTIME_CPU_RUN_H

#include "evaluator/evaluator.h"
#include "runtime/context.h"
#include "runtime/cpu_plan.h"

tilerow_status run_kernel(const struct layout *layout, const struct settings *settings,
                          enum variant variant, const struct kernel *kernel);
tilerow_status run_evaluator(const struct layout *layout, const struct settings *settings,
                             const struct evaluator *evaluator);

#endif
