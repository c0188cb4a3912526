// Compares a simulation's results with the evaluator's, which are in f64.
#ifndef TILEROW_TENSIX_SIMULATE_REFERENCE_H
#define TILEROW_TENSIX_SIMULATE_REFERENCE_H

#include "tensix/simulate/simulate.h"

// Fills in the errors. The evaluator reads the inputs as they were rounded for the chip.
void reference_measure_errors(struct simulation *simulation);

#endif
