// Prints a tile program's SFPU functions as C++, in the terms of files/lanes.h.
#include "tensix/print/print.h"

#include <string.h>

// The number keeps a name apart from those of lanes.h, and from another load of the same value.
static const char *operand_text(struct arena *arena, const struct lane_function *function,
                                int position) {
    const struct lane_step *step = &function->steps[position];
    if (step->operation != LANE_CONSTANT)
        return arena_print(arena, "%s_%d", step->name ? safe_identifier(arena, step->name) : "v",
                           position);
    const char *bits = quantity_text(arena, step->number, DIALECT_CPP);
    const char *decimal = strchr(bits, '(');
    return decimal ? arena_print(arena, "vFloat%s", decimal)
                   : arena_print(arena, "number(%s)", bits);
}

static const char *step_text(struct arena *arena, const struct lane_function *function,
                             const struct lane_step *step) {
    const struct lane_info *info = &lane_operations[step->operation];
    const char *parts[] = {NULL,
                           NULL,
                           NULL,
                           arena_print(arena, "%d", step->slot),
                           step->part == EACH_PART ? "part" : arena_print(arena, "%d", step->part),
                           function->argument_count ? function->arguments[step->argument].name
                                                    : NULL,
                           step->number ? quantity_text(arena, step->number, DIALECT_CPP) : NULL};
    for (int i = 0; i < info->arity; i++)
        parts[i] = operand_text(arena, function, step->operands[i]);
    return fill_pattern(arena, info->spelling, parts);
}

static bool is_updated(const struct lane_function *function, int position) {
    for (int i = position; i < function->step_count; i++)
        if (function->steps[i].updates && function->steps[i].operands[0] == position)
            return true;
    return false;
}

static void print_steps(struct text *out, const struct lane_function *function, int start,
                        int end) {
    for (int i = start; i < end; i++) {
        const struct lane_step *step = &function->steps[i];
        const char *text = step_text(out->arena, function, step);
        if (step->operation == LANE_STORE)
            text_line(out, "%s;", text);
        else if (step->updates)
            text_line(out, "%s = %s;", operand_text(out->arena, function, step->operands[0]), text);
        else if (step->operation != LANE_CONSTANT)
            text_line(out, "%svFloat %s = %s;", is_updated(function, i) ? "" : "const ",
                      operand_text(out->arena, function, i), text);
    }
}

static void print_function(struct instruction *call, void *argument) {
    struct text *out = argument;
    const struct lane_function *function = call->function;
    if (!function)
        return;
    struct text parameters = {.arena = out->arena};
    for (int i = 0; i < function->argument_count; i++)
        text_item(&parameters, ", ", "uint32_t %s", function->arguments[i].name);
    text_line(out, "// For %s", function->formula);
    text_line(out, "inline void %s(%s) {", function->name, text_string(&parameters));
    text_line(out, "ROLLED for (int rows = 0; rows < ROW_GROUPS; rows++) {");
    print_steps(out, function, 0, function->loop_start);
    if (function->loop_end > 0) {
        text_line(out, "%s for (int part = 0; part < PARTS; part++) {",
                  function->is_unrolled ? "UNROLLED" : "ROLLED");
        print_steps(out, function, function->loop_start, function->loop_end);
        text_line(out, "}");
    }
    print_steps(out, function, function->loop_end, function->step_count);
    text_line(out, "next_rows(rows);");
    text_line(out, "}");
    text_line(out, "}");
    text_blank_line(out);
}

const char *print_lane_functions(const struct program *program) {
    struct text functions = {.arena = program->arena};
    code_visit(&program->kernels[ROLE_COMPUTE], print_function, &functions);
    if (functions.length == 0)
        return "";
    return arena_print(
        program->arena,
        "#ifdef TRISC_MATH\nnamespace lanes {\n\n%s}  // namespace lanes\n#endif\n\n",
        text_string(&functions));
}
