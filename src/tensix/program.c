#include "tensix/program.h"

#include <string.h>

void code_visit(const struct code *code, instruction_visitor *visit, void *argument) {
    for (int i = 0; i < code->count; i++) {
        visit(&code->instructions[i], argument);
        code_visit(&code->instructions[i].body, visit, argument);
        code_visit(&code->instructions[i].otherwise, visit, argument);
    }
}

const char *instruction_text(struct arena *arena, const struct instruction *call) {
    struct text text = {.arena = arena};
    const char *rest = call_info(call->call, call->operation).spelling;
    for (const char *mark = strchr(rest, '$'); mark; rest = mark + 2, mark = strchr(rest, '$'))
        text_print(&text, "%.*s%s", (int)(mark - rest), rest,
                   quantity_text(arena, call->arguments[mark[1] - '0'], DIALECT_CPP));
    text_print(&text, "%s", rest);
    return text_string(&text);
}
