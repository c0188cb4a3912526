// A line of progress on standard error, shown only on a terminal and only once a run proves long.
#ifndef TILEROW_CLI_PROGRESS_H
#define TILEROW_CLI_PROGRESS_H

#include <stdint.h>

void progress_start(void);
void progress_update(int64_t rows_done, int64_t rows);

// Leaves the terminal's line blank, if progress is on it.
void progress_erase(void);

#endif
