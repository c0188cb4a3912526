// Prints a pass: the loops that take a step over the rows of a group.
#include "cpu/emitter.h"
#include "lang/formula.h"

// The four vectors of a block, as the names of their partial results.
static const char quarters[] = "abcd";

struct loops {
    const struct emitter *emitter;
    const struct pass *pass;
    const char *name;
    struct node_list prefetched; // inputs
};

static const char *combine_of(const struct loops *loops, int reduction) {
    return spell_combine(&loops->emitter->graph->nodes[loops->pass->reductions.ids[reduction]]);
}

static const char *total_of(const struct loops *loops, int reduction) {
    return spell_name(loops->emitter, loops->pass->reductions.ids[reduction]);
}

// Whether this pass, which finds an input's row in cache, is the one to fetch the next rows of it:
// the first such pass that saves a costly value has time to spare, and else the store pass does it.
static bool fetches_next_rows(const struct emitter *emitter, const struct pass *pass,
                              node_id input) {
    bool cached = false;
    for (const struct pass *earlier = emitter->schedule->passes; earlier < pass; earlier++) {
        if (earlier->kind != PASS_REDUCE || !node_list_has(&earlier->elements, input))
            continue;
        if (cached && earlier->saves.count > 0)
            return false;
        cached = true;
    }
    return cached && (pass->saves.count > 0 || pass->kind == PASS_STORE);
}

// Declares how far ahead the pass fetches each full input.
static void emit_prefetch_distances(struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    const struct pass *pass = loops->pass;
    bool reads_whole_rows = pass->kind == PASS_REDUCE || pass->kind == PASS_STORE;
    for (node_id id = 0; reads_whole_rows && id < graph_parameter_count(emitter->graph); id++) {
        if (emitter->graph->nodes[id].kind != TILEROW_FULL || !node_list_has(&pass->elements, id))
            continue;
        node_list_add(emitter->arena, &loops->prefetched, id);
        text_line(
            emitter->out,
            "const int64_t %s_ahead = prefetch_distance(group, &group->call->inputs[%d], %s);",
            spell_name(emitter, id), id, fetches_next_rows(emitter, pass, id) ? "true" : "false");
    }
}

static void emit_prefetch(const struct loops *loops, const char *tensor, const char *distance) {
    text_line(loops->emitter->out, "prefetch(row.%s, i, %s, %s, sizeof *row.%s);", tensor, distance,
              loops->emitter->block, tensor);
}

static void emit_four_steps(const struct loops *loops, bool restores) {
    const struct emitter *emitter = loops->emitter;
    for (int i = 0; !restores && i < loops->prefetched.count; i++) {
        const char *input = spell_name(emitter, loops->prefetched.ids[i]);
        emit_prefetch(loops, input, arena_print(emitter->arena, "%s_ahead", input));
    }
    const char *restoring = restores ? "true, " : "false, ";
    for (int i = 0; quarters[i]; i++)
        text_line(emitter->out, "%s_step(&row, i, %d * %s, %s, %s%s%s);", loops->name, i,
                  emitter->lanes, emitter->lanes, emitter->deals ? "true, " : "",
                  loops->pass->restores.count > 0 ? restoring : "",
                  loops->pass->kind == PASS_STORE
                      ? "stream"
                      : arena_print(emitter->arena, "&%c", quarters[i]));
}

// The body of the loop over whole blocks.
static void emit_block(const struct loops *loops) {
    struct text *out = loops->emitter->out;
    if (loops->pass->restores.count == 0) {
        emit_four_steps(loops, false);
        return;
    }
    text_line(out, "if (row.kept_mask) {");
    emit_four_steps(loops, true);
    text_line(out, "} else {");
    emit_four_steps(loops, false);
    text_line(out, "}");
}

// A loop up to `end`, a vector at a time, whose last vector may be partial.
static void emit_edge(const struct loops *loops, const char *end) {
    const struct emitter *emitter = loops->emitter;
    text_line(emitter->out, "for (; i < %s; i += %s)", end, emitter->lanes);
    text_line(emitter->out, "    %s_step(&row, i, 0, (int)smaller(%s, %s - i), %s%s%s);",
              loops->name, emitter->lanes, end, emitter->deals ? "false, " : "",
              loops->pass->restores.count > 0 ? "row.kept_mask, " : "",
              loops->pass->kind == PASS_STORE ? "0" : "&a");
}

static void emit_folds(const struct loops *loops, bool paired) {
    const struct emitter *emitter = loops->emitter;
    for (int i = 0; i < loops->pass->reductions.count; i++) {
        const char *name = total_of(loops, i);
        const char *how = combine_of(loops, i);
        const char *partial =
            paired ? arena_print(emitter->arena, "%s_pair(%s, a.%s, b.%s, c.%s, d.%s)",
                                 emitter->vector, how, name, name, name, name)
                   : arena_print(emitter->arena, "a.%s", name);
        text_line(emitter->out, "%s_fold(%s, &%s, %s);", emitter->vector, how, name, partial);
    }
}

static void emit_row_start(const struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    if (loops->pass->broadcasts.count > 0)
        text_line(emitter->out, "%s_row_values(&row, (const void *)group, r);", emitter->prefix);
    text_line(emitter->out, "int64_t i = begin;");
}

static void emit_reducing_row(const struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    struct text *out = emitter->out;
    const int count = loops->pass->reductions.count;
    bool adds = false;
    emit_row_start(loops);
    for (int i = 0; i < count; i++) {
        const struct node *node = &emitter->graph->nodes[loops->pass->reductions.ids[i]];
        adds |= primitives[node->primitive].combine == PRIMITIVE_ADD;
        text_line(out, "struct total %s = total_start(%s);", total_of(loops, i),
                  combine_of(loops, i));
    }
    text_line(out, "while (i < blocks_end) {");
    text_line(out, "struct %s_partial a = start, b = start, c = start, d = start;", loops->name);
    if (adds)
        text_line(out, "const int64_t chain_end = smaller(blocks_end, i + CHAIN * %s);",
                  emitter->block);
    text_line(out, "do {");
    emit_block(loops);
    text_line(out, "} while ((i += %s) < %s);", emitter->block, adds ? "chain_end" : "blocks_end");
    emit_folds(loops, true);
    text_line(out, "}");
    text_line(out, "if (i < end) {");
    text_line(out, "struct %s_partial a = start;", loops->name);
    emit_edge(loops, "end");
    emit_folds(loops, false);
    text_line(out, "}");
    for (int i = 0; i < count; i++)
        text_line(out, "lanes[%d][r - first] = %s_finish(%s, %s);", i, emitter->vector,
                  combine_of(loops, i), total_of(loops, i));
}

static void emit_reducing_loops(const struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    struct text *out = emitter->out;
    const struct node_list *reductions = &loops->pass->reductions;
    struct text start = {.arena = emitter->arena};
    for (int i = 0; i < reductions->count; i++) {
        double identity = reduction_identity(emitter->graph->nodes[reductions->ids[i]].primitive);
        text_item(&start, ", ", "%s_splat(%s)", emitter->vector,
                  spell_double(emitter->arena, identity));
    }
    text_line(out, "const struct %s_partial start = {%s};", loops->name, text_string(&start));
    text_line(out, "const int64_t blocks_end = begin + ((end - begin) & -%s);", emitter->block);
    text_line(out, "for (int v = 0, r = 0; r < group->count; v++) {");
    text_line(out, "vd lanes[%d][VD_LANES];", reductions->count);
    text_line(out, "const int first = r;");
    text_line(out, "const int count = rows_in_vector(group, v);");
    text_line(out, "do {");
    emit_reducing_row(loops);
    text_line(out, "%s_next_row(&row);", emitter->prefix);
    text_line(out, "} while (++r < first + count);");
    for (int i = 0; i < reductions->count; i++)
        text_line(out, "totals[%d][v] = reduce_lanes(%s, lanes[%d], count);", i,
                  combine_of(loops, i), i);
    text_line(out, "}");
}

// Stores can start anywhere, and so start on a cache line; but not where the blocks have to be
// those in which dealt values were kept.
static void emit_lead_in(const struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    struct text *out = emitter->out;
    struct text streams = {.arena = emitter->arena};
    text_line(out, "unsigned stream = 0;");
    text_line(out, "if (end - begin >= LEAST_ALIGNED_WIDTH) {");
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (!graph_result_is_full(emitter->graph, i))
            continue;
        if (streams.length == 0 && !(emitter->deals && loops->pass->restores.count > 0)) {
            text_line(out, "const int64_t aligned = i + lead_in(row.out%d + i, sizeof *row.out%d);",
                      i, i);
            emit_edge(loops, "aligned");
            text_line(out, "i = aligned;");
        }
        text_item(&streams, " | ", "(can_stream(group, row.out%d + i) ? %uU : 0)", i, 1U << i);
    }
    text_line(out, "stream = %s;", text_string(&streams));
    text_line(out, "}");
}

static void emit_storing_loops(const struct loops *loops) {
    const struct emitter *emitter = loops->emitter;
    struct text *out = emitter->out;
    text_line(out, "(void)totals;");
    text_line(out, "for (int r = 0; r < group->count; r++, %s_next_row(&row)) {", emitter->prefix);
    if (emitter->schedule->numerics->guard_count > 0) {
        text_line(out, "if (is_rejected(group, r))");
        text_line(out, "    continue;");
    }
    emit_row_start(loops);
    emit_lead_in(loops);
    text_line(out, "for (; i <= end - %s; i += %s) {", emitter->block, emitter->block);
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (!graph_result_is_full(emitter->graph, i))
            continue;
        text_line(out, "if (!(stream & %u))", 1U << i);
        out->depth++;
        emit_prefetch(loops, arena_print(emitter->arena, "out%d", i), "PREFETCH_BYTES");
        out->depth--;
    }
    emit_block(loops);
    text_line(out, "}");
    emit_edge(loops, "end");
    text_line(out, "}");
}

static void emit_heading(const struct emitter *emitter, const struct pass *pass, int number) {
    static const char *const purposes[] = {
        [PASS_SAMPLE] = "over the start of a row, to guess a mean",
        [PASS_REDUCE] = "over a row",
        [PASS_PROBE] = "only for a suspect row, to tell true zeros and masks from a lost range",
        [PASS_STORE] = "which stores the results"};
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    text_line(out, "// Pass %d, %s:", number, purposes[pass->kind]);
    for (int i = 0; i < pass->reductions.count; i++)
        text_line(out, "//     %s", formula_of(emitter->arena, graph, pass->reductions.ids[i]));
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "//     %s", formula_of(emitter->arena, graph, graph->results[i]));
}

void emit_pass(const struct emitter *emitter, int index) {
    struct text *out = emitter->out;
    const struct pass *pass = &emitter->schedule->passes[index];
    const char *name = arena_print(emitter->arena, "%s_pass%d", emitter->prefix, index + 1);
    struct loops loops = {.emitter = emitter, .pass = pass, .name = name};
    emit_heading(emitter, pass, index + 1);
    if (pass->kind != PASS_STORE) {
        text_line(out, "struct %s_partial {", name);
        for (int i = 0; i < pass->reductions.count; i++)
            text_line(out, "%s %s;", emitter->vector, total_of(&loops, i));
        text_line(out, "};\n");
    }
    emit_step(emitter, pass, name);

    text_line(out, "KERNEL_OUTLINE void %s(", name);
    text_line(out,
              "    const struct group *group, int64_t begin, int64_t end, group_values *totals) {");
    text_line(out, "struct %s_row row;", emitter->prefix);
    text_line(out, "%s_first_row(&row, group);", emitter->prefix);
    emit_prefetch_distances(&loops);
    if (pass->kind == PASS_STORE)
        emit_storing_loops(&loops);
    else
        emit_reducing_loops(&loops);
    text_line(out, "}\n");
}
