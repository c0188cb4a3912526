// Appends instructions to a tile program. The short macros take the builder from a variable
// `builder`.
#ifndef TILEROW_TENSIX_PROGRAM_BUILDER_H
#define TILEROW_TENSIX_PROGRAM_BUILDER_H

#include "tensix/program/program.h"

enum { DEEPEST_CODE = 12 };

struct builder {
    struct program *program;
    struct code *open[DEEPEST_CODE]; // the innermost takes the instructions
    int depth;
};

struct builder builder_start(struct program *program, struct code *code);

// A name that nothing else in the program has, made safe for C++.
const char *program_unique_name(struct program *program, const char *prefix, const char *name,
                                const char *suffix);
quantity program_add_variable(struct program *program, struct variable variable);
quantity program_variable(const struct program *program, int position);
quantity program_add_buffer(struct program *program, struct buffer buffer);

#define NUMBER(value) quantity_number(builder->program->arena, value)
#define VARIABLE(position) program_variable(builder->program, position)
#define UNARY(kind, a) quantity_of(builder->program->arena, kind, a, NULL, NULL)
#define BINARY(kind, a, b) quantity_of(builder->program->arena, kind, a, b, NULL)
#define CHOOSE(condition, a, b) \
    quantity_of(builder->program->arena, QUANTITY_CHOOSE, condition, a, b)
#define PLUS(a, b) BINARY(QUANTITY_ADD, a, b)
#define MINUS(a, b) BINARY(QUANTITY_SUBTRACT, a, b)
#define TIMES(a, b) BINARY(QUANTITY_MULTIPLY, a, b)
#define OVER(a, b) BINARY(QUANTITY_DIVIDE, a, b)
#define MODULO(a, b) BINARY(QUANTITY_REMAINDER, a, b)
#define SMALLER(a, b) BINARY(QUANTITY_MINIMUM, a, b)
#define EQUALS(a, b) BINARY(QUANTITY_EQUAL, a, b)
#define IS_LESS(a, b) BINARY(QUANTITY_LESS, a, b)
#define CALL(call, ...) build_call(builder, call, (quantity[MAX_CALL_ARGUMENTS]){__VA_ARGS__})

quantity divided_upward(const struct builder *builder, quantity a, quantity b);

// The result is valid until the next instruction is added.
struct instruction *build_call(struct builder *builder, enum metalium_call call,
                               const quantity *arguments);
void build_phase(struct builder *builder, const char *name, const char *formula);

// These give the new variable.
quantity build_result(struct builder *builder, const char *name, struct instruction *call);
quantity build_let(struct builder *builder, const char *name, quantity value);
quantity build_for(struct builder *builder, const char *name, quantity count);

// A NULL condition always holds, and makes no branch. Each `for` and `if` needs its build_end.
void build_if(struct builder *builder, quantity condition);
void build_else(struct builder *builder);
void build_end(struct builder *builder);

#endif
