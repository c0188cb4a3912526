// The formats of the types, worked out from their definitions and not by the library;
// and seeded random numbers.
#ifndef TESTS_NUMBERS_H
#define TESTS_NUMBERS_H

#include <tilerow.h>

// The four usual ones. Only these have steps and errors here.
#define FIRST_TYPE TILEROW_F32
#define LAST_TYPE TILEROW_F64

typedef struct float_format {
    const char *name;
    size_t size;        // in bytes
    int fraction_bits;  // stored ones
    int least_exponent; // of a normal number
    uint64_t infinity;  // its bits
    uint64_t sign;      // its bit
} float_format;

const float_format *format_of(tilerow_dtype type);

// Between a value and its bit pattern. to_bits rounds once, to nearest even.
uint64_t to_bits(tilerow_dtype type, double value);
double from_bits(tilerow_dtype type, uint64_t bits);
double round_to(tilerow_dtype type, double value);

// As round_to does, but quickly.
double round_to_e4m3(double value);

// The distance between neighbouring values of the type at this magnitude: one ulp.
double step_at(tilerow_dtype type, double value);

// The largest relative error of one rounding, in the arithmetic that an input of this type sets.
double unit_roundoff(tilerow_dtype type);

// How far `exact` is from the nearest real number that rounds to `bits`: the error that must have
// been there before the one rounding to the type. Infinite if just one of the two is NaN.
double error_before_rounding(tilerow_dtype type, uint64_t bits, long double exact);

typedef struct random_stream {
    uint64_t state; // any seed will do
} random_stream;

uint64_t random_bits(random_stream *stream);

// Uniform from -1 to 1, with every fraction bit of an f64 in use.
double random_signed(random_stream *stream);

#endif
