// Prints the functions through which a compact compute kernel makes its calls. Metalium inlines
// each call, which a large op has no room for.
#include "tensix/print/print.h"

#include <string.h>

struct sharing {
    const struct program *program;
    struct text out;
};

static void share_call(struct instruction *call, void *argument) {
    struct sharing *sharing = argument;
    struct arena *arena = sharing->out.arena;
    if (!instruction_is_shared(sharing->program, call))
        return;
    const char *spelling = call_info(call->call, call->form).spelling;
    const char *name = arena_copy_string(arena, spelling, strcspn(spelling, "<("));
    const bool is_template = strchr(spelling, '<');
    struct text parameters = {.arena = arena};
    struct text arguments = {.arena = arena};
    char letter = 'a';
    for (const char *at = strchr(spelling, '('); at && at[1] != ')'; at = strchr(at + 1, ',')) {
        text_item(&parameters, ", ", "uint32_t %c", letter);
        text_item(&arguments, ", ", "%c", letter++);
    }
    const char *line =
        arena_print(arena, "%sOUT_OF_LINE void shared_%s(%s) { %s%s(%s); }\n",
                    is_template ? "template <uint32_t tiles> " : "", name, text_string(&parameters),
                    name, is_template ? "<tiles>" : "", text_string(&arguments));
    if (!strstr(text_string(&sharing->out), line))
        text_print(&sharing->out, "%s", line);
}

const char *print_shared_calls(const struct program *program) {
    struct sharing sharing = {program, {.arena = program->arena}};
    code_visit(&program->kernels[ROLE_COMPUTE], share_call, &sharing);
    if (sharing.out.length == 0)
        return "";
    return arena_print(
        program->arena,
        "// Inlined at each use, these calls would outgrow the space for code.\n%s\n",
        text_string(&sharing.out));
}
