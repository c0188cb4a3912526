// A short view of a result, in NumPy's manner, gathered as its rows go by.
#ifndef TILEROW_CLI_PREVIEW_H
#define TILEROW_CLI_PREVIEW_H

#include "report.h"

typedef struct preview {
    tilerow_tensor whole;
    int64_t shown[TILEROW_MAX_RANK]; // how many indices of each axis: half from each end
    double *values;                  // the shown elements, in order
    int64_t value_count;
} preview;

preview preview_create(const tilerow_tensor *whole);
void preview_free(preview *view);

// Takes a dense run of the result's elements, from its element `first` on.
exit_status preview_take(preview *view, int64_t first, const tilerow_tensor *run);

void preview_print(const preview *view, const char *name);

#endif
