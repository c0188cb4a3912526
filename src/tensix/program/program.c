#include "tensix/program/program.h"

void code_visit(const struct code *code, instruction_visitor *visit, void *argument) {
    for (int i = 0; i < code->count; i++) {
        visit(&code->instructions[i], argument);
        code_visit(&code->instructions[i].body, visit, argument);
        code_visit(&code->instructions[i].otherwise, visit, argument);
    }
}

const char *instruction_text(struct arena *arena, const struct instruction *call) {
    const char *arguments[MAX_CALL_ARGUMENTS] = {NULL};
    for (int i = 0; i < MAX_CALL_ARGUMENTS && call->arguments[i]; i++)
        arguments[i] = quantity_text(arena, call->arguments[i], DIALECT_CPP);
    return fill_pattern(arena, call_info(call->call, call->operation).spelling, arguments);
}
