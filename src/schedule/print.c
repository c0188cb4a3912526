// Prints the schedule stage.
#include "graph/listing.h"
#include "schedule/schedule.h"

const char *pass_purpose(enum pass_kind kind) {
    static const char *const purposes[] = {
        [PASS_SAMPLE] = "over the start of the row, to guess a mean",
        [PASS_REDUCE] = "over the row",
        [PASS_PROBE] = "only for a suspect row, to tell true zeros and masks from a lost range",
        [PASS_STORE] = "which stores the results"};
    return purposes[kind];
}

static void print_results(struct listing *listing, bool has_columns) {
    const struct graph *graph = listing->graph;
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_has_columns(graph, i) == has_columns)
            text_line(&listing->out,
                      graph_result_is_summed(graph, i) ? "%s += %s" : "store %s = %s",
                      graph->info->results[i]->name, listing_value(listing, graph->results[i]));
}

const char *schedule_print(const struct schedule *schedule) {
    const struct node_list roots = numerics_roots(schedule->numerics, true);
    struct listing listing = listing_start(schedule->graph->arena, schedule->graph, &roots);
    struct text *out = &listing.out;
    listing_assign(&listing, &schedule->row_values);
    for (int i = 0; i < schedule->pass_count; i++) {
        const struct pass *pass = &schedule->passes[i];
        text_line(out, "pass %d, %s:", i + 1, pass_purpose(pass->kind));
        out->depth++;
        listing_assign(&listing, &pass->elements);
        listing_assign(&listing, &pass->reductions);
        if (pass->kind == PASS_STORE)
            print_results(&listing, true);
        out->depth--;
        listing_assign(&listing, &pass->row_values);
    }
    print_results(&listing, false);
    return text_string(out);
}
