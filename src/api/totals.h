// The two calls that make up one call of an op with a finish (graph/totals.h). Its column sums pass
// from the first to the second in f64, through memory on the call's device.
#ifndef TILEROW_API_TOTALS_H
#define TILEROW_API_TOTALS_H

#include "call/layout.h"
#include "graph/totals.h"

size_t totals_sum_bytes(const struct totals *totals, const struct layout *whole);

void totals_rows_layout(const struct totals *totals, const struct layout *whole, char *sums,
                        struct layout *rows);
void totals_finish_layout(const struct totals *totals, const struct layout *whole, char *sums,
                          struct layout *finish);

#endif
