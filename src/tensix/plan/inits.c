// Follows the hardware's state through the compute kernel, and adds an init or a format change just
// where that state is not known to be right already.
#include "tensix/plan/planner.h"

#include <string.h>

enum unit { UNIT_SOURCE_A, UNIT_SOURCE_B, UNIT_PACKER, UNIT_COUNT };

// NULL stands for "not known", as after branches that differ.
struct state {
    quantity set_for[UNIT_COUNT]; // a buffer of the format that each unit is set to
    const struct instruction *initialized_for;
};

static bool same_format(const struct program *program, quantity a, quantity b) {
    return a && b && program->buffers[a->number].format == program->buffers[b->number].format;
}

static bool same_init(const struct instruction *a, const struct instruction *b) {
    if (!a || !b || a->call != b->call)
        return false;
    if (a->call == CALL_SFPU)
        return sfpu_family(a->operation) == sfpu_family(b->operation);
    return quantity_equals(a->arguments[0], b->arguments[0]) &&
           (a->call == CALL_COPY_TILE || quantity_equals(a->arguments[1], b->arguments[1]));
}

static struct state meet(const struct program *program, struct state a, struct state b) {
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        if (!same_format(program, a.set_for[unit], b.set_for[unit]))
            a.set_for[unit] = NULL;
    if (!same_init(a.initialized_for, b.initialized_for))
        a.initialized_for = NULL;
    return a;
}

static void set_formats(struct builder *builder, struct state *state,
                        const quantity wanted[UNIT_COUNT]) {
    const struct program *program = builder->program;
    const quantity a = wanted[UNIT_SOURCE_A];
    const quantity b = wanted[UNIT_SOURCE_B];
    if (a && b &&
        !(same_format(program, a, state->set_for[UNIT_SOURCE_A]) &&
          same_format(program, b, state->set_for[UNIT_SOURCE_B]))) {
        CALL(CALL_RECONFIG_DATA_FORMAT, a, b);
        *state = (struct state){{a, b, state->set_for[UNIT_PACKER]}, NULL};
    }
    if (wanted[UNIT_PACKER] &&
        !same_format(program, wanted[UNIT_PACKER], state->set_for[UNIT_PACKER])) {
        CALL(CALL_PACK_RECONFIG_DATA_FORMAT, wanted[UNIT_PACKER]);
        state->set_for[UNIT_PACKER] = wanted[UNIT_PACKER];
    }
}

static void prepare(struct builder *builder, struct state *state, const struct instruction *call) {
    const struct call_info info = call_info(call->call, call->operation);
    quantity wanted[UNIT_COUNT] = {NULL};
    for (int i = 0; info.roles[i]; i++) {
        const char role = info.roles[i];
        if (role == 'a' || role == 'i')
            wanted[UNIT_SOURCE_A] = call->arguments[i];
        if (role == 'b' || role == 'i')
            wanted[UNIT_SOURCE_B] = call->arguments[i];
        if (role == 'o')
            wanted[UNIT_PACKER] = call->arguments[i];
    }
    if (call->call == CALL_HW_STARTUP)
        memcpy(state->set_for, wanted, sizeof wanted);
    set_formats(builder, state, wanted);

    // The planner writes the inits that have an uninit itself.
    if (info.class == CALL_IS_OPENING_INIT)
        state->initialized_for = NULL;
    if (info.class != CALL_IS_OPERATION ||
        call_info(info.init, call->operation).class != CALL_IS_INIT ||
        same_init(call, state->initialized_for))
        return;
    quantity buffers[MAX_CALL_ARGUMENTS] = {NULL};
    memcpy(buffers, call->arguments,
           strlen(call_info(info.init, call->operation).roles) * sizeof(quantity));
    build_call(builder, info.init, call->operation, buffers);
    state->initialized_for = call;
}

static struct code complete(struct program *program, const struct code *code, struct state *state);

// A loop's body can rely on what holds both before the loop and after each round of it. Only the
// loop over tile-rows can run no rounds, and no operation comes after that one.
static struct code complete_loop(struct program *program, const struct code *body,
                                 struct state *state) {
    struct state after = *state;
    complete(program, body, &after);
    *state = meet(program, *state, after);
    return complete(program, body, state);
}

static struct code complete(struct program *program, const struct code *code, struct state *state) {
    struct code completed = {0};
    struct builder builder = builder_start(program, &completed);
    for (int i = 0; i < code->count; i++) {
        struct instruction instruction = code->instructions[i];
        if (instruction.kind == INSTRUCTION_CALL) {
            prepare(&builder, state, &code->instructions[i]);
        } else if (instruction.kind == INSTRUCTION_FOR) {
            instruction.body = complete_loop(program, &code->instructions[i].body, state);
        } else if (instruction.kind == INSTRUCTION_IF) {
            struct state otherwise = *state;
            instruction.body = complete(program, &code->instructions[i].body, state);
            instruction.otherwise = complete(program, &code->instructions[i].otherwise, &otherwise);
            *state = meet(program, *state, otherwise);
        }
        ARENA_APPEND(program->arena, completed.instructions, completed.count, instruction);
    }
    return completed;
}

void insert_inits(struct program *program) {
    struct state state = {{NULL}, NULL};
    program->kernels[ROLE_COMPUTE] = complete(program, &program->kernels[ROLE_COMPUTE], &state);
}
