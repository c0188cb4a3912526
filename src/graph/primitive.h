// The operations that a graph is made of. One table says all that the compiler knows of each.
#ifndef TILEROW_GRAPH_PRIMITIVE_H
#define TILEROW_GRAPH_PRIMITIVE_H

#include <stdbool.h>

enum { MAX_OPERANDS = 3 };

enum primitive {
    PRIMITIVE_CONSTANT,
    PRIMITIVE_PARAMETER,
    PRIMITIVE_WIDTH,
    PRIMITIVE_COLUMN,
    PRIMITIVE_NEGATE,
    PRIMITIVE_ADD,
    PRIMITIVE_SUBTRACT,
    PRIMITIVE_MULTIPLY,
    PRIMITIVE_DIVIDE,
    PRIMITIVE_POWER,
    PRIMITIVE_LESS,
    PRIMITIVE_LESS_EQUAL,
    PRIMITIVE_EQUAL,
    PRIMITIVE_NOT_EQUAL,
    PRIMITIVE_WHERE,
    PRIMITIVE_MINIMUM,
    PRIMITIVE_MAXIMUM,
    PRIMITIVE_ABS,
    PRIMITIVE_SQRT,
    PRIMITIVE_RSQRT,
    PRIMITIVE_EXP,
    PRIMITIVE_LOG,
    PRIMITIVE_TANH,
    PRIMITIVE_SIGMOID,
    PRIMITIVE_ERF,
    PRIMITIVE_SUM,
    PRIMITIVE_MEAN, // never in a graph, which holds sum / width
    PRIMITIVE_MAX,
    PRIMITIVE_MIN,
    // Only the accuracy rewrites make the rest.
    PRIMITIVE_FMA,        // a * b + c, rounded once where the hardware can
    PRIMITIVE_NARROW,     // rounded to f32
    PRIMITIVE_EXP_BELOW,  // exp(a - b) for a <= b, with no rounding of a - b; a subnormal may be 0
    PRIMITIVE_SHIFT,      // its operand, until a recentering replaces it
    PRIMITIVE_DOT,        // sum(a * b)
    PRIMITIVE_SAMPLE_SUM, // the sum of a row's first SAMPLE_WIDTH elements
    PRIMITIVE_FIRST,      // a row's first element
    PRIMITIVE_COUNT
};

enum { SAMPLE_WIDTH = 64 };

enum primitive_class { CLASS_LEAF, CLASS_ARITHMETIC, CLASS_COMPARISON, CLASS_REDUCTION };

// Python's, loosest first.
enum precedence {
    PRECEDENCE_COMPARISON = 1,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_SIGN,
    PRECEDENCE_POWER,
    PRECEDENCE_ATOM
};

struct primitive_info {
    const char *name;
    enum primitive_class class;
    int arity;
    const char *symbol; // NULL for what is written as a call
    enum precedence precedence;
    bool callable;    // by its name, in op text
    bool commutative; // in its two operands
    bool costly;      // dearer than a store and a load
    bool may_underflow;
    bool samples;           // a reduction that needs only the start of a row
    enum primitive combine; // how a reduction joins two terms: add, maximum or minimum
    double (*evaluate)(const double *operands); // NULL for leaves and reductions
};

extern const struct primitive_info primitives[PRIMITIVE_COUNT];

// The value that a reduction starts from.
double reduction_identity(enum primitive reduction);

#endif
