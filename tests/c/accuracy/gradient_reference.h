// What each built-in op's gradient must give for one row, and the size of the terms that it adds
// up.
#ifndef TESTS_ACCURACY_GRADIENT_REFERENCE_H
#define TESTS_ACCURACY_GRADIENT_REFERENCE_H

#include "reference.h"

// A sum, and the sum of its terms' magnitudes. A NaN value means that nothing is promised.
typedef struct sized {
    long double value;
    long double size;
} sized;

typedef struct gradient_row {
    int64_t width;
    const double *x;                      // for the add_ ops, x + residual
    const double *weight;                 // ones, if there is none
    const double *incoming[MOST_RESULTS]; // of each result; one number if that is per row
    const double *other;                  // a second full tensor that is no residual; or NULL
    int64_t label;
    bool is_f64;
    double label_smoothing;
    double z_loss;
    double eps;
    double correction;
} gradient_row;

// Each has room for a row. A reference sets `d_x`, and adds its row's terms to the next two.
typedef struct gradient_sums {
    sized *d_x; // for the add_ ops, d_residual too
    sized *d_weight;
    sized *d_bias;
    sized *scratch;
    sized *d_other; // set like `d_x`
} gradient_sums;

typedef struct gradient_reference {
    const char *name;
    void (*expect)(const gradient_row *row, const gradient_sums *sums);
} gradient_reference;

// In the order of `references`.
extern const gradient_reference gradient_references[REFERENCE_COUNT];

#endif
