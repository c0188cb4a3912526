// The primitives on single f64 values, for the rare row that is redone.
#ifndef TILEROW_CPU_KERNEL_SCALAR_H
#define TILEROW_CPU_KERNEL_SCALAR_H

#include <math.h>

KERNEL_INLINE double f64_maximum(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

KERNEL_INLINE double f64_minimum(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

KERNEL_INLINE double f64_sigmoid(double x) {
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

#endif
