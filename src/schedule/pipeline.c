#include "schedule/pipeline.h"

#include "graph/canonical/canonical.h"

struct stages run_pipeline(struct arena *arena, const struct graph *source, enum form form,
                           enum precision precision) {
    struct rewrite_log log = {0};
    const struct graph *canonical = graph_canonical(arena, source, &log);
    struct numerics *numerics = numerics_rewrite(arena, canonical, form, precision, &log);
    numerics_add_guards(numerics);
    numerics_assign_types(numerics);
    const struct schedule *schedule = schedule_passes(arena, numerics);
    return (struct stages){log, canonical, numerics, schedule};
}
