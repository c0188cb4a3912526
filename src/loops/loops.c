#include "loops/loops.h"

#include "loops/steps.h"
#include "schedule/pipeline.h"

static struct loop_program *compile(struct arena *arena, const struct graph *source, enum form form,
                                    const struct loops_target *target) {
    const struct schedule *schedule =
        run_pipeline(arena, source, form, target->types.precision).schedule;
    struct loop_program *program = ARENA_NEW(arena, struct loop_program, 1);
    *program = (struct loop_program){.graph = schedule->graph,
                                     .types = target->types,
                                     .keeping = target->keeping,
                                     .element_type = schedule->numerics->element_type};
    // A row is redone where it lies, with no scratch.
    const struct loops_target for_redo = {
        target->types, .keeping = keeping_replays(target->keeping) ? KEEP_BY_REPLAY : KEEP_NOWHERE};
    if (schedule->numerics->guard_count > 0)
        program->redo = compile(arena, source, FORM_PLAIN, &for_redo);

    plan_sweeps(program, schedule, target);
    assign_buffers(program);
    if (keeping_replays(target->keeping))
        plan_replays(program);
    build_statements(program, schedule);
    find_lifetimes(program);
    loops_check(program);
    return program;
}

const struct loop_program *loops_compile(struct arena *arena, const struct graph *source,
                                         const struct loops_target *target) {
    return compile(arena, source, FORM_FAST, target);
}
