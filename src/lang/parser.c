#include "lang/parser.h"

#include "base/text.h"

// Python that the language leaves out, by the token that gives it away. Every keyword is here.
static const struct construct {
    const char *spelling;
    const char *name;
    const char *advice;
} constructs[] = {
    {"if", "branches ('if')", "use where(condition, a, b)"},
    {"elif", "branches ('elif')", "use where(condition, a, b)"},
    {"else", "branches ('else')", "use where(condition, a, b)"},
    {"for", "loops and comprehensions ('for')", "a formula acts on the whole row"},
    {"while", "loops ('while')", "a formula acts on the whole row"},
    {"break", "loops ('break')", NULL},
    {"continue", "loops ('continue')", NULL},
    {"and", "logical operators ('and')", "multiply the comparisons"},
    {"or", "logical operators ('or')", "take the maximum of the comparisons"},
    {"not", "logical operators ('not')", "subtract the comparison from 1"},
    {"in", "membership tests ('in')", NULL},
    {"is", "identity tests ('is')", "use =="},
    {"import", "imports", "the built-in functions need none"},
    {"from", "imports", "the built-in functions need none"},
    {"as", "'as' clauses", NULL},
    {"class", "classes", NULL},
    {"lambda", "lambda expressions", "define an op above this one"},
    {"def", "nested functions", "define the op above this one"},
    {"return", "returns outside a statement of an op", NULL},
    {"try", "exceptions ('try')", NULL},
    {"except", "exceptions ('except')", NULL},
    {"finally", "exceptions ('finally')", NULL},
    {"raise", "exceptions ('raise')", NULL},
    {"assert", "'assert' statements", NULL},
    {"with", "'with' statements", NULL},
    {"del", "'del' statements", NULL},
    {"pass", "'pass' statements", NULL},
    {"global", "'global' statements", NULL},
    {"nonlocal", "'nonlocal' statements", NULL},
    {"yield", "generators ('yield')", NULL},
    {"async", "coroutines ('async')", NULL},
    {"await", "coroutines ('await')", NULL},
    {"True", "booleans ('True')", "write 1"},
    {"False", "booleans ('False')", "write 0"},
    {"None", "values other than numbers ('None')", NULL},
    {"[", "subscripts and lists ('[')", "pick columns with where(column(x) == i, x, 0)"},
    {"{", "dictionaries and sets ('{')", NULL},
    {".", "attributes and methods ('.')", "write mean(x), not x.mean() or np.mean(x)"},
    {"...", "ellipses ('...')", NULL},
    {"@", "decorators and matrix products ('@')", NULL},
    {"%", "remainders ('%')", NULL},
    {"//", "floor divisions ('//')", NULL},
    {"&", "bitwise operators ('&')", "multiply the comparisons"},
    {"|", "bitwise operators ('|')", "take the maximum of the comparisons"},
    {"^", "bitwise operators ('^')", "write ** for a power"},
    {"~", "bitwise operators ('~')", "subtract the comparison from 1"},
    {"<<", "shifts ('<<')", NULL},
    {">>", "shifts ('>>')", NULL},
    {":=", "assignment expressions (':=')", NULL},
    {"->", "return annotations ('->')", "the kinds of results are inferred"},
};

static const struct construct *construct_at(const struct parser *parser) {
    for (int i = 0; i < COUNT_OF(constructs); i++)
        if (*parser->token.span.start == *constructs[i].spelling &&
            parser_at(parser, constructs[i].spelling))
            return &constructs[i];
    return NULL;
}

void parser_advance(struct parser *parser) {
    parser->previous = parser->token.span;
    parser->token = lexer_next(&parser->lexer);
}

bool parser_at(const struct parser *parser, const char *spelling) {
    return token_is(&parser->token, spelling);
}

bool parser_accept(struct parser *parser, const char *spelling) {
    bool found = parser_at(parser, spelling);
    if (found)
        parser_advance(parser);
    return found;
}

void parser_expect(struct parser *parser, const char *spelling) {
    if (!parser_accept(parser, spelling))
        parser_unexpected(parser, arena_print(parser->arena, "'%s'", spelling));
}

bool parser_at_name(const struct parser *parser) {
    return parser->token.kind == TOKEN_NAME && !construct_at(parser);
}

struct name parser_expect_name(struct parser *parser, const char *expected) {
    if (!parser_at_name(parser))
        parser_unexpected(parser, expected);
    struct span span = parser->token.span;
    parser_advance(parser);
    return (struct name){arena_copy_string(parser->arena, span.start, (size_t)span.length), span};
}

void parser_refuse(const struct parser *parser, struct span span, const char *construct,
                   const char *advice) {
    source_error(parser->source, span, "%s are not part of the op language%s%s", construct,
                 advice ? "; " : "", advice ? advice : "");
}

void parser_unexpected(const struct parser *parser, const char *expected) {
    const struct token *token = &parser->token;
    struct span span = token->span;
    // A statement's keyword inside brackets most likely follows a missing ')'.
    if (parser->lexer.open_brackets > 0 && (token_is(token, "return") || token_is(token, "def")))
        source_error(parser->source, parser->lexer.outer_bracket, "this '(' is never closed");
    const struct construct *construct = construct_at(parser);
    if (construct)
        parser_refuse(parser, span, construct->name, construct->advice);
    if (token->kind == TOKEN_STRING)
        parser_refuse(parser, span, "strings other than docstrings", NULL);
    if (token->kind == TOKEN_SYMBOL && span.length > 1 && span.start[span.length - 1] == '=' &&
        !token_is(token, "==") && !token_is(token, "!=") && !token_is(token, "<=") &&
        !token_is(token, ">="))
        parser_refuse(parser, span, "augmented assignments", "write x = x + y");
    if (token->kind == TOKEN_NEWLINE || token->kind == TOKEN_END)
        source_error(parser->source, span, "expected %s, but the line ends", expected);
    source_error(parser->source, span, "expected %s, but found '%.*s'", expected, span.length,
                 span.start);
}
