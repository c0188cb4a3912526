#include "schedule/pipeline.h"

#include "graph/canonical/canonical.h"

struct stages run_pipeline(struct arena *arena, const struct graph *source, enum form form,
                           const struct arithmetic *arithmetic) {
    struct rewrite_log log = {0};
    const struct graph *canonical =
        graph_canonical(arena, graph_without_stops(arena, source), &log);
    struct numerics *numerics = numerics_rewrite(arena, canonical, form, arithmetic, &log);
    numerics_add_guards(numerics);
    numerics_assign_types(numerics);
    const struct schedule *schedule = schedule_passes(arena, numerics);
    return (struct stages){log, canonical, numerics, schedule};
}
