// Definitions and statements: one function for each rule of the grammar.
#include "base/name_table.h"
#include "base/text.h"
#include "graph/limits.h"
#include "lang/parser.h"

#include <string.h>

// Every op takes these as keywords in Python.
static const char *const reserved_parameters[] = {"out", "axis", "keepdims", "dtype"};

// The docstring without its margins, as Python's help shows it.
static const char *parse_docstring(struct parser *parser) {
    struct span contents = parser->token.contents;
    const char *end = contents.start + contents.length;
    const char *line = contents.start + strspn(contents.start, " \t\n");
    while (end > line && strchr(" \t\n", end[-1]))
        end--;
    struct text doc = {.arena = parser->arena};
    while (line < end) {
        size_t length = strcspn(line, "\n") + 1;
        text_append(&doc, line, line + length < end ? length : (size_t)(end - line));
        line += length;
        size_t margin = strspn(line, " \t");
        line += margin < (size_t)parser->token.indent.length ? margin
                                                             : (size_t)parser->token.indent.length;
    }
    parser_advance(parser);
    return text_string(&doc);
}

static tilerow_kind parse_annotation(struct parser *parser) {
    struct name name = parser_expect_name(parser, "PerRow, PerColumn or Scalar");
    if (parser_at(parser, "."))
        parser_refuse(parser, parser->token.span, "attributes ('.')",
                      "write PerRow, PerColumn or Scalar alone");
    struct name_table kinds = {.arena = parser->arena};
    for (tilerow_kind kind = 0; kind < TILEROW_FULL; kind++)
        name_table_set(&kinds, kind_name(kind), (int)kind);
    int kind = name_table_find(&kinds, name.text);
    if (kind != NAME_NOT_FOUND)
        return (tilerow_kind)kind;
    const char *suggestion = name_table_suggest(&kinds, name.text);
    source_error(parser->source, name.span, "unknown kind '%s'%s", name.text,
                 *suggestion ? suggestion
                             : "; write PerRow, PerColumn, Scalar, or nothing for a full value");
}

static void check_parameter(const struct parser *parser, const struct definition *definition,
                            const struct parameter *parameter) {
    struct name name = parameter->name;
    for (int i = 0; i < COUNT_OF(reserved_parameters); i++)
        if (strcmp(name.text, reserved_parameters[i]) == 0)
            source_error(parser->source, name.span,
                         "'%s' cannot name a parameter, as every op takes it as an option",
                         name.text);
    const int limit = parser->source->is_derived ? MAX_PARAMETERS : MAX_WRITTEN_PARAMETERS;
    if (definition->parameter_count == limit)
        source_error(parser->source, name.span, "an op can have at most %d parameters", limit);
    for (int i = 0; i < definition->parameter_count; i++) {
        const struct parameter *earlier = &definition->parameters[i];
        if (strcmp(name.text, earlier->name.text) == 0)
            source_error(parser->source, name.span, "there are two parameters named '%s'",
                         name.text);
        if (earlier->default_expression.count && !parameter->default_expression.count &&
            !parameter->keyword_only)
            source_error(parser->source, name.span,
                         "'%s' needs a default, as it follows a parameter that has one", name.text);
    }
}

// parameter: name [':' kind] ['=' expression]
static void parse_parameter(struct parser *parser, struct definition *definition,
                            bool keyword_only) {
    if (parser_at(parser, "**"))
        parser_refuse(parser, parser->token.span, "**kwargs parameters", NULL);
    if (parser_at(parser, "/"))
        parser_refuse(parser, parser->token.span, "positional-only parameters ('/')", NULL);
    struct parameter parameter = {.name = parser_expect_name(parser, "a parameter's name"),
                                  .kind = TILEROW_FULL,
                                  .keyword_only = keyword_only};
    if (parser_accept(parser, ":"))
        parameter.kind = parse_annotation(parser);
    if (parser_accept(parser, "="))
        parameter.default_expression = parse_expression(parser);
    check_parameter(parser, definition, &parameter);
    ARENA_APPEND(parser->arena, definition->parameters, definition->parameter_count, parameter);
}

// parameters: '(' [['*' ','] parameter ','...] ')'
static void parse_parameters(struct parser *parser, struct definition *definition) {
    bool keyword_only = false;
    parser_expect(parser, "(");
    while (!parser_at(parser, ")")) {
        if (!keyword_only && parser_accept(parser, "*")) {
            if (parser->token.kind == TOKEN_NAME)
                parser_refuse(parser, parser->previous, "*args parameters", NULL);
            parser_expect(parser, ",");
            keyword_only = true;
        }
        parse_parameter(parser, definition, keyword_only);
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, ")");
}

// The left side of an assignment has been parsed as an expression: a name, or a tuple of names.
static void take_targets(struct parser *parser, struct expression left, struct statement *out) {
    const struct term *last = &left.terms[left.count - 1];
    out->unpacks = last->kind == TERM_TUPLE && last->count == left.count - 1;
    for (int i = 0; i < left.count - out->unpacks; i++) {
        if (left.terms[i].kind != TERM_VARIABLE)
            source_error(parser->source, left.span, "only names can be assigned to");
        struct target target = {.name = {left.terms[i].name, left.terms[i].span}};
        ARENA_APPEND(parser->arena, out->targets, out->target_count, target);
    }
}

// statement: 'return' list | names '=' list
static struct statement parse_statement(struct parser *parser) {
    struct statement statement = {0};
    if (!parser_accept(parser, "return")) {
        struct expression left = parse_expression_list(parser);
        if (parser_at(parser, ":"))
            parser_refuse(parser, parser->token.span, "annotated assignments and blocks (':')",
                          "the kinds of variables are inferred");
        if (parser->token.kind == TOKEN_NEWLINE)
            source_error(parser->source, left.span,
                         "this value is never used; assign it to a name, or return it");
        parser_expect(parser, "=");
        take_targets(parser, left, &statement);
    }
    statement.value = parse_expression_list(parser);
    if (parser_at(parser, "="))
        parser_refuse(parser, parser->token.span, "chained assignments", NULL);
    return statement;
}

static bool has_returned(const struct definition *definition) {
    int count = definition->statement_count;
    return count > 0 && definition->statements[count - 1].target_count == 0;
}

static void expect_line_end(struct parser *parser) {
    if (parser->token.kind != TOKEN_NEWLINE)
        parser_unexpected(parser, "an operator or the end of the line");
    parser_advance(parser);
}

// line: (docstring | statement) [';' statement]... [';'] newline
static void parse_line(struct parser *parser, struct definition *definition) {
    do {
        if (has_returned(definition))
            source_error(parser->source, parser->token.span,
                         "this statement comes after the return, so it would never run");
        if (parser->token.kind == TOKEN_STRING && !definition->doc &&
            !definition->statement_count) {
            definition->doc = parse_docstring(parser);
        } else {
            struct statement statement = parse_statement(parser);
            ARENA_APPEND(parser->arena, definition->statements, definition->statement_count,
                         statement);
        }
    } while (parser_accept(parser, ";") && parser->token.kind != TOKEN_NEWLINE);
    expect_line_end(parser);
}

// block: newline (indent line)...
static void parse_block(struct parser *parser, struct definition *definition) {
    parser_advance(parser);
    struct span indent = parser->token.indent;
    if (indent.length == 0 || parser->token.kind == TOKEN_END)
        source_error(parser->source, parser->token.span, "expected the indented body of '%s'",
                     definition->name.text);
    while (parser->token.indent.length > 0 && parser->token.kind != TOKEN_END) {
        if (parser->token.indent.length != indent.length ||
            memcmp(parser->token.indent.start, indent.start, (size_t)indent.length) != 0)
            source_error(parser->source, parser->token.span,
                         "this line is not indented like the first line of '%s'",
                         definition->name.text);
        parse_line(parser, definition);
    }
}

// definition: 'def' name parameters ':' (line | block)
static struct definition parse_definition(struct parser *parser) {
    if (parser->token.indent.length > 0)
        source_error(parser->source, parser->token.span,
                     "this line is indented, but is not inside an op");
    if (parser_at_name(parser))
        source_error(parser->source, parser->token.span,
                     "expected 'def': statements outside an op are not part of the op language");
    parser_expect(parser, "def");
    struct definition definition = {.source = parser->source,
                                    .name = parser_expect_name(parser, "the op's name")};
    parse_parameters(parser, &definition);
    parser_expect(parser, ":");
    if (parser->token.kind == TOKEN_NEWLINE)
        parse_block(parser, &definition);
    else
        parse_line(parser, &definition);
    if (!has_returned(&definition))
        source_error(parser->source, definition.name.span, "'%s' has no return statement",
                     definition.name.text);
    return definition;
}

// module: [docstring newline] definition...
struct module *parse_module(const struct source *source) {
    struct parser parser = {.arena = source->arena, .source = source, .lexer = lexer_start(source)};
    struct module *module = ARENA_NEW(source->arena, struct module, 1);
    module->source = source;
    parser_advance(&parser);
    if (parser.token.kind == TOKEN_STRING) {
        parser_advance(&parser);
        expect_line_end(&parser);
    }
    while (parser.token.kind != TOKEN_END) {
        struct definition definition = parse_definition(&parser);
        ARENA_APPEND(source->arena, module->definitions, module->count, definition);
    }
    if (module->count == 0)
        source_error(source, (struct span){source->text, 0},
                     "there is no op here; one looks like 'def double(x): return 2 * x'");
    return module;
}
