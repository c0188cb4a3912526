// Splits op text into tokens, by Python's rules.
#ifndef TILEROW_LANG_LEXER_H
#define TILEROW_LANG_LEXER_H

#include "lang/source.h"

enum token_kind { TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SYMBOL, TOKEN_NEWLINE, TOKEN_END };

struct token {
    enum token_kind kind;
    struct span span;
    struct span indent;   // of the logical line that the token is on
    struct span contents; // of a string, without its quotes
    double number;
};

struct lexer {
    const struct source *source;
    const char *next;
    struct span indent;
    bool line_has_token;
    int open_brackets;
    struct span outer_bracket;
};

struct lexer lexer_start(const struct source *source);

// Blank lines, comments, and line breaks inside brackets or after a backslash give no token.
struct token lexer_next(struct lexer *lexer);

// Whether a name or symbol is spelt `spelling`.
bool token_is(const struct token *token, const char *spelling);

#endif
