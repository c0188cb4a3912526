// Times an op and a baseline in turns, so that both meet the same state of the machine.
#ifndef TILEROW_CLI_TIMING_RACE_H
#define TILEROW_CLI_TIMING_RACE_H

#include "timing/baseline.h"

typedef struct contender {
    bool (*run)(void *argument); // false if a call of the library failed
    void *argument;
    size_t bytes; // read plus written
} contender;

typedef struct race_result {
    double seconds; // of one call, in the fastest turn
    double gb_per_second;
    const char *baseline_name; // "memcpy" or "read"
    double baseline_gb_per_second;
    double ratio; // above 1 where the op moves bytes faster than the baseline
} race_result;

// Takes about `seconds`, or a few turns if that is longer. Returns NULL, or why it failed.
const char *race(const contender *op, const baseline *yardstick, double seconds,
                 race_result *result);

#endif
