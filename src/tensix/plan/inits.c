// Follows the hardware's state through the compute kernel, and adds an init or a format change just
// where that state is not known to be right already. What a whole loop agrees on is set before it.
//
// It goes through twice: first as if all tensors had one type, and then as if each had its own.
// What the second time adds is compiled only where the types are mixed.
#include "tensix/plan/planner.h"

#include <string.h>

enum unit { UNIT_SOURCE_A, UNIT_SOURCE_B, UNIT_PACKER, UNIT_COUNT };

// What the hardware has, or what calls need. NULL stands for "not known", or for "no matter".
struct state {
    quantity set_for[UNIT_COUNT]; // a buffer of the format that each unit is set to
    const struct instruction *initialized_for;
};

struct formats {
    struct program *program;
    bool are_mixed;
};

static bool same_format(const struct formats *formats, quantity a, quantity b) {
    if (!a || !b)
        return false;
    const struct buffer *first = &formats->program->buffers[a->number];
    const struct buffer *second = &formats->program->buffers[b->number];
    return formats->are_mixed ? have_one_type(formats->program, first, second)
                              : first->format == second->format;
}

// Of an init, or of an operation that needs it.
static bool copies(const struct instruction *call) {
    return call->call == CALL_COPY_TILE || call->call == CALL_COPY_INIT;
}

static bool same_init(const struct instruction *a, const struct instruction *b) {
    return a && b && copies(a) == copies(b) && a->form.operation == b->form.operation &&
           a->form.broadcast == b->form.broadcast && a->form.accumulates == b->form.accumulates &&
           quantity_equals(a->arguments[0], b->arguments[0]) &&
           (copies(a) || quantity_equals(a->arguments[1], b->arguments[1]));
}

static struct state meet(const struct formats *formats, struct state a, struct state b) {
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        if (!same_format(formats, a.set_for[unit], b.set_for[unit]))
            a.set_for[unit] = NULL;
    if (!same_init(a.initialized_for, b.initialized_for))
        a.initialized_for = NULL;
    return a;
}

// The planner writes the inits that have an uninit itself.
static struct state needs_of(const struct instruction *call) {
    const struct call_info info = call_info(call->call, call->form);
    struct state needs = {{NULL}, NULL};
    for (int i = 0; info.roles[i]; i++) {
        if (strchr("aiu", info.roles[i]))
            needs.set_for[UNIT_SOURCE_A] = call->arguments[i];
        if (strchr("bi", info.roles[i]))
            needs.set_for[UNIT_SOURCE_B] = call->arguments[i];
        if (info.roles[i] == 'o')
            needs.set_for[UNIT_PACKER] = call->arguments[i];
    }
    if (info.class == CALL_IS_OPERATION && call_info(info.init, call->form).class == CALL_IS_INIT)
        needs.initialized_for = call;
    return needs;
}

static void change_formats(struct builder *builder, const quantity *changes) {
    const quantity a = changes[UNIT_SOURCE_A];
    const quantity b = changes[UNIT_SOURCE_B];
    if (a && b)
        CALL(CALL_RECONFIG_DATA_FORMAT, a, b);
    else if (a || b)
        CALL(a ? CALL_RECONFIG_SRCA : CALL_RECONFIG_SRCB, a ? a : b);
    if (changes[UNIT_PACKER])
        CALL(CALL_PACK_RECONFIG_DATA_FORMAT, changes[UNIT_PACKER]);
}

// An init depends on the sources' formats, and so is made again after they change.
static void provide(struct builder *builder, const struct formats *formats, struct state *state,
                    const struct state *needs) {
    quantity changes[UNIT_COUNT] = {NULL};
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        if (needs->set_for[unit] &&
            !same_format(formats, needs->set_for[unit], state->set_for[unit]))
            state->set_for[unit] = changes[unit] = needs->set_for[unit];
    const bool changes_sources = changes[UNIT_SOURCE_A] || changes[UNIT_SOURCE_B];
    state->initialized_for = changes_sources ? NULL : state->initialized_for;
    const struct instruction *call = needs->initialized_for;
    const bool initializes = call && !same_init(call, state->initialized_for);
    if (!changes_sources && !changes[UNIT_PACKER] && !initializes)
        return;
    build_if(builder, formats->are_mixed ? VARIABLE(VARIABLE_MIXED_TYPES) : NULL);
    change_formats(builder, changes);
    if (initializes) {
        CALL(copies(call) ? CALL_COPY_INIT : CALL_FPU_INIT, call->arguments[0],
             copies(call) ? NULL : call->arguments[1])
            ->form = call->form;
        state->initialized_for = call;
    }
    build_end(builder);
}

// What the calls of a loop need, and where they differ.
struct survey {
    const struct formats *formats;
    struct state needs;
    bool formats_differ[UNIT_COUNT];
    bool inits_differ;
};

static void survey_call(struct instruction *call, void *argument) {
    struct survey *survey = argument;
    if (call->kind != INSTRUCTION_CALL)
        return;
    const struct state needs = needs_of(call);
    for (int unit = 0; unit < UNIT_COUNT; unit++) {
        quantity *agreed = &survey->needs.set_for[unit];
        *agreed = *agreed ? *agreed : needs.set_for[unit];
        survey->formats_differ[unit] |=
            needs.set_for[unit] && !same_format(survey->formats, *agreed, needs.set_for[unit]);
    }
    const struct instruction **agreed = &survey->needs.initialized_for;
    *agreed = *agreed ? *agreed : needs.initialized_for;
    survey->inits_differ |= call_info(call->call, call->form).class == CALL_IS_OPENING_INIT ||
                            (needs.initialized_for && !same_init(*agreed, needs.initialized_for));
}

// Some buffers have no tiles in some launches, such as those that join the parts of a split row.
// Such a buffer may be named before a loop only if every round uses it.
static bool can_name_before(const struct program *program, const struct code *body, int unit,
                            quantity buffer) {
    const quantity tiles = buffer ? program->buffers[buffer->number].tiles : NULL;
    if (!tiles || tiles->kind != QUANTITY_CHOOSE || tiles->operands[2]->kind != QUANTITY_NUMBER ||
        tiles->operands[2]->number != 0)
        return true;
    for (int i = 0; i < body->count; i++) {
        if (body->instructions[i].kind != INSTRUCTION_CALL)
            continue;
        const quantity used = needs_of(&body->instructions[i]).set_for[unit];
        if (used && used->number == buffer->number)
            return true;
    }
    return false;
}

// Leaves `state` as each round of the loop finds it.
static void prepare_loop(struct builder *builder, const struct formats *formats,
                         struct state *state, const struct code *body) {
    struct survey survey = {.formats = formats};
    code_visit(body, survey_call, &survey);
    for (int unit = 0; unit < UNIT_COUNT; unit++)
        if (survey.formats_differ[unit] ||
            !can_name_before(formats->program, body, unit, survey.needs.set_for[unit]))
            state->set_for[unit] = survey.needs.set_for[unit] = NULL;
    if (survey.inits_differ)
        state->initialized_for = survey.needs.initialized_for = NULL;
    provide(builder, formats, state, &survey.needs);
}

static void prepare_call(struct builder *builder, const struct formats *formats,
                         struct state *state, const struct instruction *call) {
    const struct state needs = needs_of(call);
    const enum call_class class = call_info(call->call, call->form).class;
    if (call->call >= CALL_HW_STARTUP && call->call <= CALL_PACK_RECONFIG_DATA_FORMAT) {
        for (int unit = 0; unit < UNIT_COUNT; unit++)
            state->set_for[unit] = needs.set_for[unit] ? needs.set_for[unit] : state->set_for[unit];
        if (call->call != CALL_PACK_RECONFIG_DATA_FORMAT)
            state->initialized_for = NULL;
    }
    provide(builder, formats, state, &needs);
    if (class == CALL_IS_INIT || class == CALL_IS_OPENING_INIT)
        state->initialized_for = class == CALL_IS_INIT ? call : NULL;
}

static struct code complete(const struct formats *formats, const struct code *code,
                            struct state *state) {
    struct program *program = formats->program;
    struct code completed = {0};
    struct builder builder = builder_start(program, &completed);
    for (int i = 0; i < code->count; i++) {
        struct instruction instruction = code->instructions[i];
        if (instruction.kind == INSTRUCTION_CALL)
            prepare_call(&builder, formats, state, &code->instructions[i]);
        if (instruction.kind == INSTRUCTION_FOR)
            prepare_loop(&builder, formats, state, &instruction.body);
        // A loop may run no rounds, and so is like a branch with nothing else.
        struct state otherwise = *state;
        if (instruction.kind == INSTRUCTION_FOR || instruction.kind == INSTRUCTION_IF) {
            instruction.body = complete(formats, &code->instructions[i].body, state);
            instruction.otherwise = complete(formats, &code->instructions[i].otherwise, &otherwise);
            *state = meet(formats, *state, otherwise);
        }
        ARENA_APPEND(program->arena, completed.instructions, completed.count, instruction);
    }
    return completed;
}

void insert_inits(struct program *program) {
    struct code *kernel = &program->kernels[ROLE_COMPUTE];
    for (int are_mixed = 0; are_mixed < 2; are_mixed++) {
        struct state state = {{NULL}, NULL};
        *kernel = complete(&(struct formats){program, are_mixed}, kernel, &state);
    }
}
