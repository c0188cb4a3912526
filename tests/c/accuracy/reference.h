// What each built-in op must give for one row, in long double, and the error that it is allowed.
#ifndef TESTS_ACCURACY_REFERENCE_H
#define TESTS_ACCURACY_REFERENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REFERENCE_COUNT = 36, MOST_RESULTS = 2 };

typedef struct exact_row {
    int64_t width;
    const double *x;      // for the add_ ops, x + residual
    const double *weight; // or NULL
    const double *bias;   // or NULL
    const double *other;  // a second full tensor that is no residual; or NULL
    int64_t label;
    double label_smoothing;
    double z_loss;
    double eps;
    double correction;
    double tolerance; // 1e-6, or 1e-14 for f64
    double roundoff;  // of one rounding in the op's arithmetic
} exact_row;

// Room for a row, even where the result is per row: the rest serves as scratch.
typedef struct expectation {
    long double *exact;
    double *bound;
} expectation;

typedef struct reference {
    const char *name;
    void (*expect)(const exact_row *row, const expectation *results);
    double default_eps;
} reference;

extern const reference references[REFERENCE_COUNT];

// For gelu_tanh(gate), which is gate * sigmoid(this).
long double gelu_argument(long double gate);

// What quantization divides the row by: the scale, as f32 holds it.
double scale_for(const double *x, int64_t width, double largest);

// The value of the largest weight. Taking it from the row first leaves exact zeros of a constant
// one.
double heaviest_value(const double *x, const double *weights, int64_t width);

// As expl, but good to 1e-16 and many times as fast. It gives 0 where the answer is under 1e-300.
long double quick_exp(long double power);

#endif
