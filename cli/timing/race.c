// Keeps each side's fastest turn: whatever else the machine does can only add time.
#include "timing/race.h"

#include <math.h>
#include <tilerow.h>

#include "timing/clock.h"

enum { FEWEST_TURNS = 5 };

// A turn repeats its call until it lasts this long, which dwarfs the reading of the clock.
static const double shortest_turn_seconds = 2e-3;

typedef struct side {
    long repeats;
    int turns;           // that were long enough to count
    double best_seconds; // of one call
} side;

static void record_turn(side *runner, double seconds) {
    if (seconds < shortest_turn_seconds) {
        // The turns so far were long enough only by being disturbed.
        *runner = (side){runner->repeats * 2, 0, INFINITY};
        return;
    }
    runner->turns++;
    runner->best_seconds = fmin(runner->best_seconds, seconds / (double)runner->repeats);
}

static bool time_op(const contender *op, long repeats, double *seconds) {
    const double started = clock_seconds();
    for (long left = repeats; left > 0; left--)
        if (!op->run(op->argument))
            return false;
    *seconds = clock_seconds() - started;
    return true;
}

const char *race(const contender *op, const baseline *yardstick, double seconds,
                 race_result *result) {
    // The first call may compile a kernel and start threads.
    if (!op->run(op->argument))
        return tilerow_last_error();

    side ours = {1, 0, INFINITY};
    side theirs = {1, 0, INFINITY};
    const double deadline = clock_seconds() + seconds;
    while (ours.turns < FEWEST_TURNS || theirs.turns < FEWEST_TURNS || clock_seconds() < deadline) {
        double elapsed = 0;
        if (!baseline_time(yardstick, theirs.repeats, &elapsed))
            return "cannot start the baseline's threads";
        record_turn(&theirs, elapsed);
        if (!time_op(op, ours.repeats, &elapsed))
            return tilerow_last_error();
        record_turn(&ours, elapsed);
    }

    const double baseline_bytes = (double)yardstick->length * (yardstick->destination ? 2 : 1);
    result->seconds = ours.best_seconds;
    result->gb_per_second = (double)op->bytes / ours.best_seconds / 1e9;
    result->baseline_name = yardstick->destination ? "memcpy" : "read";
    result->baseline_gb_per_second = baseline_bytes / theirs.best_seconds / 1e9;
    result->ratio = result->gb_per_second / result->baseline_gb_per_second;
    return NULL;
}
