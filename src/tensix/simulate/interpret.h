// Runs a tile program on the model. Cores that talk run together, and others one after another.
#ifndef TILEROW_TENSIX_SIMULATE_INTERPRET_H
#define TILEROW_TENSIX_SIMULATE_INTERPRET_H

#include "tensix/simulate/simulate.h"

// The tensors are stored, and the launch has their addresses and its scalars. It ends early on a
// fault, which the model then has.
void interpret_launch(const struct simulation *simulation);

#endif
