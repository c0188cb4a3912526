// Runs a tile program on the model, core after core.
#ifndef TILEROW_TENSIX_SIMULATE_INTERPRET_H
#define TILEROW_TENSIX_SIMULATE_INTERPRET_H

#include "tensix/program/launch.h"

// The launch has its tensors' addresses and its scalars. `trace`, if not NULL, gets the first
// cores' timeline in Chrome's trace format. It ends early on a fault, which the model then has.
void interpret_launch(const struct launch *launch, struct model *model, uint64_t seed,
                      struct text *trace);

#endif
