#include "support/damage.h"

#include <string.h>

struct search {
    const char *after;
    const char *text;
    struct instruction *found;
};

static struct arena *current_arena;

static void match(struct instruction *instruction, void *argument) {
    struct search *search = argument;
    if (search->found || instruction->kind != INSTRUCTION_CALL)
        return;
    const char *text = instruction_text(current_arena, instruction);
    if (search->after)
        search->after = strstr(text, search->after) ? NULL : search->after;
    else if (strstr(text, search->text))
        search->found = instruction;
}

struct instruction *find_call(struct program *program, enum role role, const char *after,
                              const char *text) {
    struct search search = {after, text, NULL};
    current_arena = program->arena;
    code_visit(&program->kernels[role], match, &search);
    REQUIRE(search.found);
    return search.found;
}

void drop(struct instruction *call) {
    *call =
        (struct instruction){.kind = INSTRUCTION_IF, .value = quantity_number(current_arena, 0)};
}

void replace(struct instruction *call, const struct instruction *calls, size_t count) {
    struct instruction *copies = ARENA_NEW(current_arena, struct instruction, count);
    memcpy(copies, calls, count * sizeof *calls);
    *call = (struct instruction){.kind = INSTRUCTION_IF,
                                 .value = quantity_number(current_arena, 1),
                                 .body = {copies, (int)count}};
}
