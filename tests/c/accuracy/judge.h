// Holds the results of a call against the reference. It does not know how they were computed.
#ifndef TESTS_ACCURACY_JUDGE_H
#define TESTS_ACCURACY_JUDGE_H

#include "reference.h"
#include "support/calls.h"

// The element that used the most of its bound.
typedef struct verdict {
    double fraction; // of the bound; above 1 breaks the contract
    size_t result;
    int64_t row;
    int64_t column;
    double got;
    long double exact;
} verdict;

// The share of `bound` that a stored element uses, after one rounding to its type is allowed for.
double fraction_of_bound(tilerow_dtype type, uint64_t bits, long double exact, double bound);

// Room for the reference of one row. It lasts until its scope closes, and serves any op.
typedef struct judge {
    double *x;
    double *weight;
    double *bias;
    double *other;
    expectation results[MOST_RESULTS];
} judge;

judge new_judge(int64_t width);

// Gives a verdict on each of `count` finished calls, which differ only in their outputs. Each row's
// reference is worked out once for all of them.
void judge_calls(const judge *room, const reference *op, const op_call *calls, size_t count,
                 verdict *verdicts);

#endif
