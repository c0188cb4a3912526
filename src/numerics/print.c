// Prints the numerics stage.
#include "graph/formula.h"
#include "graph/listing.h"
#include "numerics/numerics.h"

const char *numerics_print(const struct numerics *numerics, const struct rewrite_log *log) {
    const struct node_list roots = numerics_roots(numerics, true);
    struct listing listing = listing_start(numerics->graph->arena, numerics->graph, &roots);
    struct text *out = &listing.out;
    text_line(out, log->count > 0 ? "# Rewrites:" : "# No rewrite fired.");
    for (int i = 0; i < log->count; i++)
        text_line(out, "#     %s: %s", log->items[i].rule,
                  formula_of(out->arena, log->items[i].graph, log->items[i].original));
    listing_define(&listing);
    if (roots.count > 0)
        text_blank_line(out);
    for (int i = 0; i < numerics->recentering_count; i++)
        text_line(out, "recentre %s on %s",
                  listing_value(&listing, numerics->recenterings[i].shift),
                  listing_value(&listing, numerics->recenterings[i].better));
    for (int i = 0; i < numerics->guard_count; i++) {
        const struct guard *guard = &numerics->guards[i];
        const bool has_excuse = guard->excuse != NO_NODE;
        text_line(out, "redo in f64 if %s%s%s", listing_value(&listing, guard->suspect),
                  has_excuse ? ", unless " : "",
                  has_excuse ? listing_value(&listing, guard->excuse) : "");
    }
    return text_string(out);
}
