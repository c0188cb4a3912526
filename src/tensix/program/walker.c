#include "tensix/program/walker.h"

#include <string.h>

static void enter(struct walker *walker, const struct code *code, const struct instruction *loop) {
    walker->frames[++walker->depth] = (struct walker_frame){code, loop, 0};
}

static void run_control(struct walker *walker, const struct instruction *instruction) {
    int64_t *variables = walker->variables;
    if (instruction->kind == INSTRUCTION_PHASE) {
        walker->phase = instruction->phase;
        return;
    }
    const int64_t value = quantity_value(instruction->value, variables);
    if (instruction->kind == INSTRUCTION_IF)
        enter(walker, value ? &instruction->body : &instruction->otherwise, NULL);
    else
        variables[instruction->variable] = instruction->kind == INSTRUCTION_LET ? value : 0;
    if (instruction->kind == INSTRUCTION_FOR && value > 0)
        enter(walker, &instruction->body, instruction);
}

static void find_call(struct walker *walker) {
    walker->call = NULL;
    while (walker->depth >= 0 && !walker->call) {
        struct walker_frame *frame = &walker->frames[walker->depth];
        if (frame->next < frame->code->count) {
            const struct instruction *instruction = &frame->code->instructions[frame->next++];
            if (instruction->kind == INSTRUCTION_CALL)
                walker->call = instruction;
            else
                run_control(walker, instruction);
        } else if (frame->loop && ++walker->variables[frame->loop->variable] <
                                      quantity_value(frame->loop->value, walker->variables)) {
            frame->next = 0;
        } else {
            walker->depth--;
        }
    }
    for (int i = 0; walker->call && i < MAX_CALL_ARGUMENTS && walker->call->arguments[i]; i++)
        walker->arguments[i] = quantity_value(walker->call->arguments[i], walker->variables);
}

void walker_start(struct walker *walker, const struct launch *launch, enum role role,
                  int64_t *variables) {
    *walker = (struct walker){.frames = {{.code = &launch->program->kernels[role]}},
                              .variables = variables,
                              .phase = "start"};
    memcpy(variables, launch->variables,
           (size_t)launch->program->variable_count * sizeof *variables);
    find_call(walker);
}

void walker_advance(struct walker *walker, int64_t result) {
    if (walker->call->variable != NO_VARIABLE)
        walker->variables[walker->call->variable] = result;
    find_call(walker);
}
