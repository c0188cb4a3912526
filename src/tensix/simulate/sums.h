// The SFPU's functions for column sums. Each makes the additions of its namesake in
// print/files/lanes.h, in the same order.
#ifndef TILEROW_TENSIX_SIMULATE_SUMS_H
#define TILEROW_TENSIX_SIMULATE_SUMS_H

#include "tensix/model/model.h"

void run_clear_sums(struct model *model, uint32_t slot);
void run_add_rows(struct model *model, uint32_t terms, uint32_t sums, uint32_t tile,
                  uint32_t real_rows);
void run_merge_sums(struct model *model, uint32_t others, uint32_t sums);
void run_finish_sums(struct model *model, uint32_t slot);

#endif
