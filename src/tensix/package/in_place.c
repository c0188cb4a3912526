// The compute kernel unpacks a tile after the reader has fetched it, and the writer stores one
// after it was packed. Each turn of a loop takes new tiles. So it is enough that no path through
// the compute kernel's text unpacks the input after it has packed the result.
#include "tensix/package/in_place.h"

#include <string.h>

struct search {
    const struct program *program;
    int result;
    int input;
    bool clashes;
};

// Whether the call has one of the operand's buffers in one of these roles.
static bool touches(const struct program *program, const struct instruction *call, int operand,
                    const char *roles) {
    const struct call_info info = call_info(call->call, call->form);
    if (info.class != CALL_IS_OPERATION && call->call != CALL_PACK_TILE)
        return false;
    for (int i = 0; info.roles[i]; i++)
        if (strchr(roles, info.roles[i]) && call->arguments[i]->kind == QUANTITY_BUFFER &&
            program->buffers[call->arguments[i]->number].tensor == operand)
            return true;
    return false;
}

// Returns whether the result may have been packed by the end of the code.
static bool search_code(struct search *search, const struct code *code, bool is_packed) {
    for (int i = 0; i < code->count; i++) {
        const struct instruction *next = &code->instructions[i];
        if (next->kind == INSTRUCTION_CALL) {
            search->clashes |= is_packed && touches(search->program, next, search->input, "abui");
            is_packed |= touches(search->program, next, search->result, "o");
        }
        const bool by_body = search_code(search, &next->body, is_packed);
        is_packed = search_code(search, &next->otherwise, is_packed) || by_body;
    }
    return is_packed;
}

bool may_overwrite(const struct program *program, int result, int input) {
    if (graph_tensor_kind(program->graph, result) != TILEROW_FULL ||
        graph_tensor_kind(program->graph, input) != TILEROW_FULL)
        return false;
    struct search search = {program, result, input, false};
    return search_code(&search, &program->kernels[ROLE_COMPUTE], false) && !search.clashes;
}
