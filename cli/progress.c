// Draws and erases the progress line. There is one terminal, so there is one state.
#include "progress.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "timing/clock.h"

static const double quiet_seconds = 0.5;
static const double redraw_seconds = 0.1;

static bool on_terminal;
static double started;
static double next_draw;
static int drawn_columns;

void progress_start(void) {
    on_terminal = isatty(STDERR_FILENO);
    started = clock_seconds();
    next_draw = started + quiet_seconds;
}

void progress_update(int64_t rows_done, int64_t rows) {
    const double now = clock_seconds();
    if (!on_terminal || now < next_draw || rows_done == rows)
        return;
    next_draw = now + redraw_seconds;

    const double share = (double)rows_done / (double)rows;
    char line[128];
    const int columns = snprintf(line, sizeof line, "%3d%% of %" PRId64 " rows, %.0f s left",
                                 (int)(100 * share), rows, (now - started) * (1 - share) / share);
    if (columns > drawn_columns)
        drawn_columns = columns;
    fprintf(stderr, "\r%-*s", drawn_columns, line);
}

void progress_erase(void) {
    if (drawn_columns > 0)
        fprintf(stderr, "\r%*s\r", drawn_columns, "");
    drawn_columns = 0;
}
