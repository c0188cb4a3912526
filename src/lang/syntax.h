// Parsed op text. Expressions are kept in postfix order, so that no later stage recurses on them.
#ifndef TILEROW_LANG_SYNTAX_H
#define TILEROW_LANG_SYNTAX_H

#include "base/embedded.h"
#include "graph/graph.h"
#include "lang/source.h"

struct name {
    const char *text; // NULL where there is no name
    struct span span;
};

enum term_kind {
    TERM_NUMBER,
    TERM_VARIABLE,
    TERM_OPERATOR,
    TERM_CALL,
    TERM_TUPLE // only says that the last `count` expressions belong together
};

struct argument {
    struct name keyword;
    struct span span;
    int position; // of the parameter that it is for; set by resolve
};

struct term {
    enum term_kind kind;
    struct span span;
    double number;
    const char *name;                // of a variable or a function
    enum primitive primitive;        // of an operator; for a call without a callee, set by resolve
    bool swapped;                    // a > b is b < a
    int count;                       // of a call's arguments or a tuple's items
    struct argument *arguments;      // of a call
    int slot;                        // of a variable; set by resolve
    const struct definition *callee; // set by resolve
};

struct expression {
    struct term *terms;
    int count;
    struct span span;
};

struct target {
    struct name name;
    int slot; // set by resolve
};

// An assignment; or, with no targets, the return.
struct statement {
    struct target *targets;
    int target_count;
    bool unpacks;
    struct expression value;
};

struct parameter {
    struct name name;
    tilerow_kind kind;
    bool keyword_only;
    struct expression default_expression; // no terms if there is no default
    double default_value;                 // set by resolve
};

struct definition {
    const struct source *source;
    struct name name;
    const char *doc;
    struct parameter *parameters;
    int parameter_count;
    struct statement *statements; // the last is the return
    int statement_count;
    // Set by resolve. The parameters have the first slots.
    int slot_count;
    int result_count;
    bool returns_tuple;
};

struct module {
    const struct source *source;
    struct definition *definitions;
    int count;
};

struct module *parse_module(const struct source *source);

// Ties each name to a variable, an op or a primitive, and checks calls and unpackings.
void resolve_module(struct module *module);

// Parses and resolves one of the files in lang/library.h.
const struct definition *library_definition(struct arena *arena, const struct embedded_file *file);

#endif
