// Expressions: one function for each rule of the grammar, each appending terms in postfix order.
#include "graph/limits.h"
#include "lang/parser.h"

static void parse_comparison(struct parser *parser, struct expression *out);
static void parse_signed(struct parser *parser, struct expression *out);

static void append(struct parser *parser, struct expression *out, struct term term) {
    ARENA_APPEND(parser->arena, out->terms, out->count, term);
}

// Takes a binary operator of this precedence, if one is next.
static bool accept_operator(struct parser *parser, enum precedence precedence, struct term *term) {
    *term = (struct term){.kind = TERM_OPERATOR, .span = parser->token.span};
    if (precedence == PRECEDENCE_COMPARISON &&
        (parser_at(parser, ">") || parser_at(parser, ">="))) {
        term->primitive = parser_at(parser, ">") ? PRIMITIVE_LESS : PRIMITIVE_LESS_EQUAL;
        term->swapped = true;
        parser_advance(parser);
        return true;
    }
    for (term->primitive = 0; term->primitive < PRIMITIVE_COUNT; term->primitive++)
        if (primitives[term->primitive].precedence == precedence &&
            parser_accept(parser, primitives[term->primitive].symbol))
            return true;
    return false;
}

static bool at_keyword_argument(const struct parser *parser) {
    if (!parser_at_name(parser))
        return false;
    struct lexer ahead = parser->lexer;
    struct token next = lexer_next(&ahead);
    return token_is(&next, "=");
}

// call: name '(' [[name '='] comparison ','...] ')'
static void parse_call(struct parser *parser, struct expression *out, struct name function) {
    struct term call = {.kind = TERM_CALL, .span = function.span, .name = function.text};
    while (!parser_at(parser, ")")) {
        struct argument argument = {.span = parser->token.span};
        if (parser_at(parser, "*") || parser_at(parser, "**"))
            parser_refuse(parser, argument.span, "starred arguments", NULL);
        if (at_keyword_argument(parser)) {
            argument.keyword = parser_expect_name(parser, "a name");
            parser_advance(parser);
        } else if (call.count > 0 && call.arguments[call.count - 1].keyword.text) {
            source_error(parser->source, argument.span,
                         "a positional argument cannot follow a keyword argument");
        }
        parse_comparison(parser, out);
        argument.span = span_join(argument.span, parser->previous);
        ARENA_APPEND(parser->arena, call.arguments, call.count, argument);
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, ")");
    append(parser, out, call);
}

static bool at_list_end(const struct parser *parser) {
    return parser->token.kind == TOKEN_NEWLINE || parser_at(parser, ")") ||
           parser_at(parser, "=") || parser_at(parser, ";");
}

// list: comparison [',' comparison]... [',']
static void parse_list(struct parser *parser, struct expression *out) {
    struct term tuple = {.kind = TERM_TUPLE, .span = parser->token.span, .count = 1};
    parse_comparison(parser, out);
    if (!parser_at(parser, ","))
        return;
    while (parser_accept(parser, ",") && !at_list_end(parser)) {
        parse_comparison(parser, out);
        tuple.count++;
    }
    tuple.span = span_join(tuple.span, parser->previous);
    append(parser, out, tuple);
}

// atom: number | name | call | '(' list ')'
static void parse_atom(struct parser *parser, struct expression *out) {
    struct token token = parser->token;
    if (token.kind == TOKEN_NUMBER) {
        parser_advance(parser);
        append(parser, out,
               (struct term){.kind = TERM_NUMBER, .span = token.span, .number = token.number});
    } else if (parser_accept(parser, "(")) {
        parse_list(parser, out);
        parser_expect(parser, ")");
    } else {
        struct name name = parser_expect_name(parser, "a value");
        // Said here, since `np` in `np.mean(x)` would otherwise be an unknown name.
        if (parser_at(parser, "."))
            parser_unexpected(parser, "an operator");
        if (parser_accept(parser, "("))
            parse_call(parser, out, name);
        else
            append(parser, out,
                   (struct term){.kind = TERM_VARIABLE, .span = name.span, .name = name.text});
    }
}

// power: atom ['**' signed]
static void parse_power(struct parser *parser, struct expression *out) {
    struct term term;
    parse_atom(parser, out);
    if (accept_operator(parser, PRECEDENCE_POWER, &term)) {
        parse_signed(parser, out);
        append(parser, out, term);
    }
}

// signed: ('+' | '-') signed | power
static void parse_signed(struct parser *parser, struct expression *out) {
    // Every cycle of the grammar passes through here.
    if (++parser->depth > MAX_NESTING)
        source_error(parser->source, parser->token.span,
                     "this expression is nested deeper than the limit of %d", MAX_NESTING);
    struct term term;
    if (accept_operator(parser, PRECEDENCE_SIGN, &term)) {
        parse_signed(parser, out);
        append(parser, out, term);
    } else if (parser_accept(parser, "+")) {
        parse_signed(parser, out);
    } else {
        parse_power(parser, out);
    }
    parser->depth--;
}

// product: signed [('*' | '/') signed]...
static void parse_product(struct parser *parser, struct expression *out) {
    struct term term;
    parse_signed(parser, out);
    while (accept_operator(parser, PRECEDENCE_PRODUCT, &term)) {
        parse_signed(parser, out);
        append(parser, out, term);
    }
}

// sum: product [('+' | '-') product]...
static void parse_sum(struct parser *parser, struct expression *out) {
    struct term term;
    parse_product(parser, out);
    while (accept_operator(parser, PRECEDENCE_SUM, &term)) {
        parse_product(parser, out);
        append(parser, out, term);
    }
}

// comparison: sum [('<' | '<=' | '>' | '>=' | '==' | '!=') sum]
static void parse_comparison(struct parser *parser, struct expression *out) {
    struct term term;
    parse_sum(parser, out);
    if (!accept_operator(parser, PRECEDENCE_COMPARISON, &term))
        return;
    parse_sum(parser, out);
    append(parser, out, term);
    if (accept_operator(parser, PRECEDENCE_COMPARISON, &term))
        parser_refuse(parser, term.span, "chained comparisons", "write (a < b) * (b < c)");
}

struct expression parse_expression(struct parser *parser) {
    struct expression expression = {.span = parser->token.span};
    parse_comparison(parser, &expression);
    expression.span = span_join(expression.span, parser->previous);
    return expression;
}

struct expression parse_expression_list(struct parser *parser) {
    struct expression expression = {.span = parser->token.span};
    parse_list(parser, &expression);
    expression.span = span_join(expression.span, parser->previous);
    return expression;
}
