// The whole-number expressions of a tile program: counts, indices, addresses and conditions. They
// can be evaluated here, and printed as C++ or as Python.
#ifndef TILEROW_TENSIX_PROGRAM_QUANTITY_H
#define TILEROW_TENSIX_PROGRAM_QUANTITY_H

#include "base/text.h"

enum quantity_kind {
    QUANTITY_NUMBER,
    QUANTITY_VARIABLE,
    QUANTITY_BUFFER,
    QUANTITY_FLOAT, // an f32's bits, in `number`
    QUANTITY_ADD,
    QUANTITY_SUBTRACT,
    QUANTITY_MULTIPLY,
    QUANTITY_DIVIDE,
    QUANTITY_REMAINDER,
    QUANTITY_LESS,
    QUANTITY_EQUAL,
    QUANTITY_AND,
    QUANTITY_OR,
    QUANTITY_MINIMUM,
    QUANTITY_NOT,
    QUANTITY_CHOOSE,          // a ? b : c
    QUANTITY_BITS,            // those of the f32 that is a
    QUANTITY_BITS_OF_INVERSE, // those of the f32 that is 1 / a
};

// A variable or a buffer has its position in the program as `number`. A number may have a name,
// which only C++ uses.
struct quantity {
    enum quantity_kind kind;
    int64_t number;
    const char *name;
    const struct quantity *operands[3];
};

typedef const struct quantity *quantity;

quantity quantity_number(struct arena *arena, int64_t number);
quantity quantity_float(struct arena *arena, double value);
quantity quantity_named(struct arena *arena, enum quantity_kind kind, int position,
                        const char *name);

// Operands that a kind does not take are NULL. Adding 0 and multiplying by 0 or 1 are left out.
quantity quantity_of(struct arena *arena, enum quantity_kind kind, quantity a, quantity b,
                     quantity c);

int64_t quantity_value(quantity expression, const int64_t *variables);
bool quantity_equals(quantity a, quantity b);

// Sets used[v] for each variable v in the expression, which may be NULL.
void quantity_mark_variables(quantity expression, bool *used);

enum dialect { DIALECT_CPP, DIALECT_PYTHON };

const char *quantity_text(struct arena *arena, quantity expression, enum dialect dialect);

#endif
