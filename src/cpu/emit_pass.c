// Prints a pass: a step, which does one vector of one row, and the loops that call it.
#include "cpu/emitter.h"
#include "lang/formula.h"

#include <string.h>

// A larger step is called, not copied five times, which bounds the C compiler's time.
enum { LARGEST_INLINED_STEP = 48, COSTLY_WEIGHT = 8 };

// The four vectors of a block, as the names of their partial results.
static const char quarters[] = "abcd";

bool is_broadcast(const struct emitter *emitter, node_id id) {
    for (int i = 0; i < emitter->schedule->pass_count; i++)
        if (node_list_has(&emitter->schedule->passes[i].broadcasts, id))
            return true;
    return false;
}

// Declares a member of the row struct, and adds the statement that sets it to `filler`.
static void add_member(const struct emitter *emitter, struct text *filler, const char *type,
                       const char *name, const char *value) {
    text_line(emitter->out, "%s%s%s;", type, strchr(type, '*') ? "" : " ", name);
    text_line(filler, "row.%s = %s;", name, value);
}

static void add_tensor_members(const struct emitter *emitter, struct text *filler) {
    struct arena *arena = emitter->arena;
    const struct graph *graph = emitter->graph;
    for (node_id id = 0; id < graph_parameter_count(graph); id++) {
        if (!node_is_element(&graph->nodes[id]))
            continue;
        const char *name = spell_name(emitter, id);
        add_member(emitter, filler,
                   arena_print(arena, "const %s *", spell_c_type(stored_type(emitter, id))), name,
                   arena_print(arena, "row_address(&call->inputs[%d], %s)", id,
                               graph->nodes[id].kind == TILEROW_FULL ? "group->first + r" : "0"));
        if (id > 0)
            add_member(emitter, filler, "int64_t", arena_print(arena, "%s_mask", name),
                       arena_print(arena, "call->inputs[%d].column_mask", id));
    }
    for (int i = 0; i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            add_member(emitter, filler,
                       arena_print(arena, "%s *", spell_c_type(emitter->variant->full)),
                       arena_print(arena, "out%d", i),
                       arena_print(arena, "row_address(&call->outputs[%d], group->first + r)", i));
}

void emit_row_access(const struct emitter *emitter) {
    struct arena *arena = emitter->arena;
    struct text *out = emitter->out;
    const char *lane_type = spell_c_type(emitter->arithmetic);
    struct node_list broadcasts = {0};
    for (node_id id = 0; id < emitter->graph->count; id++)
        if (is_broadcast(emitter, id))
            node_list_add(arena, &broadcasts, id);

    text_line(out, "struct %s_group {", emitter->prefix);
    text_line(out, "struct group base;");
    for (int i = 0; i < broadcasts.count; i++)
        text_line(out, "%s %s[VD_LANES];", lane_type, spell_name(emitter, broadcasts.ids[i]));
    text_line(out, "};\n");

    struct text filler = {.arena = arena, .depth = 1};
    text_line(out, "struct %s_row {", emitter->prefix);
    add_tensor_members(emitter, &filler);
    if (emitter->schedule->kept.count > 0) {
        add_member(emitter, &filler, arena_print(arena, "%s *", lane_type), "kept",
                   arena_print(arena, "kept_address(group, r, %d * sizeof(%s))",
                               emitter->schedule->kept.count, lane_type));
        add_member(emitter, &filler, "int64_t", "width", "call->width");
    }
    for (int i = 0; i < broadcasts.count; i++) {
        const char *name = spell_name(emitter, broadcasts.ids[i]);
        add_member(emitter, &filler, emitter->vector, name,
                   arena_print(arena, "%s_splat((double)values->%s[r])", emitter->vector, name));
    }
    text_line(out, "};\n");

    text_line(out, "KERNEL_INLINE struct %s_row %s_row_at(const struct group *group, int r) {",
              emitter->prefix, emitter->prefix);
    text_line(out, "const struct kernel_call *call = group->call;");
    if (broadcasts.count > 0)
        text_line(out, "const struct %s_group *values = (const void *)group;", emitter->prefix);
    text_line(out, "struct %s_row row;", emitter->prefix);
    text_print(out, "%s", text_string(&filler));
    text_line(out, "return row;");
    text_line(out, "}\n");
}

static const char *input_address(const struct emitter *emitter, node_id parameter) {
    const char *name = spell_name(emitter, parameter);
    if (parameter == 0)
        return arena_print(emitter->arena, "row->%s + i + lane", name);
    return arena_print(emitter->arena, "row->%s + (i & row->%s_mask) + lane", name, name);
}

static const char *kept_place(const struct emitter *emitter, node_id id) {
    int buffer = 0;
    while (emitter->schedule->kept.ids[buffer] != id)
        buffer++;
    return buffer ? arena_print(emitter->arena, "row->kept + %d * row->width + i + lane", buffer)
                  : "row->kept + i + lane";
}

static const char *element_expression(const struct emitter *emitter, node_id id) {
    enum primitive primitive = emitter->graph->nodes[id].primitive;
    if (primitive == PRIMITIVE_COLUMN)
        return arena_print(emitter->arena, "%s_column(i + lane)", emitter->vector);
    if (primitive != PRIMITIVE_PARAMETER)
        return spell_operation(emitter, PLACE_STEP, id);
    return arena_print(emitter->arena, "%s_load_%s(%s, count)", emitter->vector,
                       tilerow_dtype_name(stored_type(emitter, id)), input_address(emitter, id));
}

static void emit_element(const struct emitter *emitter, const struct pass *pass, node_id id) {
    const char *vector = emitter->vector;
    const char *format = tilerow_dtype_name(emitter->arithmetic);
    const char *type = spell_type(emitter, PLACE_STEP, id);
    const char *value = element_expression(emitter, id);
    if (node_list_has(&pass->restores, id)) {
        const char *load = arena_print(emitter->arena, "%s_load_%s(%s, count)", vector, format,
                                       kept_place(emitter, id));
        if (strcmp(type, vector) != 0)
            load = arena_print(emitter->arena, "%s_truth(%s)", vector, load);
        value = arena_print(emitter->arena, "row->kept ? %s : %s", load, value);
    }
    text_line(emitter->out, "%s %s = %s;", type, spell_name(emitter, id), value);
    if (node_list_has(&pass->saves, id)) {
        text_line(emitter->out, "if (row->kept)");
        text_line(emitter->out, "    %s_store_%s(%s, %s, count, false);", vector, format,
                  kept_place(emitter, id), spell_as_number(emitter, PLACE_STEP, id));
    }
}

static void emit_accumulation(const struct emitter *emitter, node_id id) {
    const struct node *node = &emitter->graph->nodes[id];
    const char *vector = emitter->vector;
    const char *partial = arena_print(emitter->arena, "partial->%s", spell_name(emitter, id));
    const char *term = spell_as_number(emitter, PLACE_STEP, node->operands[0]);
    const char *updated =
        node->primitive == PRIMITIVE_DOT
            ? arena_print(emitter->arena, "%s_fma(%s, %s, %s)", vector, term,
                          spell_as_number(emitter, PLACE_STEP, node->operands[1]), partial)
            : arena_print(emitter->arena, "%s_combine(%s, %s, %s)", vector, spell_combine(node),
                          term, partial);
    text_line(emitter->out, "%s = %s_update(%s, %s, count);", partial, vector, partial, updated);
}

static void emit_step(const struct emitter *emitter, const struct pass *pass, const char *name) {
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    int weight = pass->reductions.count;
    for (int i = 0; i < pass->elements.count; i++)
        weight +=
            primitives[graph->nodes[pass->elements.ids[i]].primitive].costly ? COSTLY_WEIGHT : 1;
    text_line(out, "%s void %s_step(",
              weight > LARGEST_INLINED_STEP ? "KERNEL_OUTLINE" : "KERNEL_INLINE", name);
    text_line(
        out, "    const struct %s_row *row, int64_t i, int lane, int count, %s) {", emitter->prefix,
        pass->kind == PASS_STORE ? "unsigned stream"
                                 : arena_print(emitter->arena, "struct %s_partial *partial", name));
    if (pass->broadcasts.count == 0 &&
        (pass->elements.count == 0 || pass->elements.ids[0] >= graph_parameter_count(graph)))
        text_line(out, "(void)row;");
    for (int i = 0; i < pass->elements.count; i++)
        emit_element(emitter, pass, pass->elements.ids[i]);
    for (int i = 0; i < pass->reductions.count; i++)
        emit_accumulation(emitter, pass->reductions.ids[i]);
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "%s_store_%s(row->out%d + i + lane, %s, count, stream & %u);",
                      emitter->vector, tilerow_dtype_name(emitter->variant->full), i,
                      spell_as_number(emitter, PLACE_STEP, graph->results[i]), 1U << i);
    text_line(out, "}\n");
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

// Declares how far ahead the pass fetches each full input, and returns those inputs.
static struct node_list emit_prefetch_distances(const struct emitter *emitter,
                                                const struct pass *pass) {
    struct node_list inputs = {0};
    bool reads_whole_rows = pass->kind == PASS_REDUCE || pass->kind == PASS_STORE;
    for (node_id id = 0; reads_whole_rows && id < graph_parameter_count(emitter->graph); id++) {
        if (emitter->graph->nodes[id].kind != TILEROW_FULL || !node_list_has(&pass->elements, id))
            continue;
        node_list_add(emitter->arena, &inputs, id);
        text_line(
            emitter->out,
            "const int64_t %s_ahead = prefetch_distance(group, &group->call->inputs[%d], %s);",
            spell_name(emitter, id), id, fetches_next_rows(emitter, pass, id) ? "true" : "false");
    }
    return inputs;
}

// The body of the loop over whole blocks. `last` is the steps' last argument, or NULL for a
// partial.
static void emit_block(const struct emitter *emitter, const char *name,
                       const struct node_list *prefetched, const char *last) {
    for (int i = 0; i < prefetched->count; i++) {
        const char *input = spell_name(emitter, prefetched->ids[i]);
        text_line(emitter->out, "prefetch(row.%s, i, %s_ahead, %s, sizeof *row.%s);", input, input,
                  emitter->block, input);
    }
    for (int i = 0; quarters[i]; i++)
        text_line(emitter->out, "%s_step(&row, i, %d * %s, %s, %s);", name, i, emitter->lanes,
                  emitter->lanes, last ? last : arena_print(emitter->arena, "&%c", quarters[i]));
}

// A loop up to `end`, a vector at a time, whose last vector may be partial.
static void emit_edge(const struct emitter *emitter, const char *name, const char *end,
                      const char *last) {
    text_line(emitter->out, "for (; i < %s; i += %s)", end, emitter->lanes);
    text_line(emitter->out, "    %s_step(&row, i, 0, (int)smaller(%s, %s - i), %s);", name,
              emitter->lanes, end, last);
}

static void emit_folds(const struct emitter *emitter, const struct pass *pass, bool paired) {
    for (int i = 0; i < pass->reductions.count; i++) {
        const char *name = spell_name(emitter, pass->reductions.ids[i]);
        const char *how = spell_combine(&emitter->graph->nodes[pass->reductions.ids[i]]);
        const char *partial =
            paired ? arena_print(emitter->arena, "%s_pair(%s, a.%s, b.%s, c.%s, d.%s)",
                                 emitter->vector, how, name, name, name, name)
                   : arena_print(emitter->arena, "a.%s", name);
        text_line(emitter->out, "%s_fold(%s, &%s, %s);", emitter->vector, how, name, partial);
    }
}

static void emit_reducing_row(const struct emitter *emitter, const struct pass *pass,
                              const char *name, const struct node_list *prefetched) {
    struct text *out = emitter->out;
    const struct node_list *reductions = &pass->reductions;
    for (int i = 0; i < reductions->count; i++)
        text_line(out, "struct total %s = total_start(%s);",
                  spell_name(emitter, reductions->ids[i]),
                  spell_combine(&emitter->graph->nodes[reductions->ids[i]]));
    text_line(out, "while (end - i >= %s) {", emitter->block);
    text_line(out, "struct %s_partial a = start, b = start, c = start, d = start;", name);
    text_line(out, "const int64_t last = smaller(end, i + CHAIN * %s) - %s;", emitter->block,
              emitter->block);
    text_line(out, "for (; i <= last; i += %s) {", emitter->block);
    emit_block(emitter, name, prefetched, NULL);
    text_line(out, "}");
    emit_folds(emitter, pass, true);
    text_line(out, "}");
    text_line(out, "if (i < end) {");
    text_line(out, "struct %s_partial a = start;", name);
    emit_edge(emitter, name, "end", "&a");
    emit_folds(emitter, pass, false);
    text_line(out, "}");
    for (int i = 0; i < reductions->count; i++)
        text_line(out, "lanes[%d][r] = %s_finish(%s, %s);", i, emitter->vector,
                  spell_combine(&emitter->graph->nodes[reductions->ids[i]]),
                  spell_name(emitter, reductions->ids[i]));
}

static void emit_storing_row(const struct emitter *emitter, const char *name,
                             const struct node_list *prefetched) {
    struct text *out = emitter->out;
    struct text streams = {.arena = emitter->arena};
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (!graph_result_is_full(emitter->graph, i))
            continue;
        if (streams.length == 0)
            text_line(
                out,
                "const int64_t aligned = i + lead_in(row.out%d + i, sizeof *row.out%d, end - i);",
                i, i);
        text_item(&streams, " | ", "(can_stream(group, row.out%d + i) ? %uU : 0)", i, 1U << i);
    }
    emit_edge(emitter, name, "aligned", "0");
    text_line(out, "i = aligned;");
    text_line(out, "const unsigned stream = %s;", text_string(&streams));
    text_line(out, "for (; i <= end - %s; i += %s) {", emitter->block, emitter->block);
    for (int i = 0; i < graph_result_count(emitter->graph); i++) {
        if (!graph_result_is_full(emitter->graph, i))
            continue;
        text_line(out, "if (!(stream & %u))", 1U << i);
        text_line(out, "    prefetch(row.out%d, i, PREFETCH_BYTES, %s, sizeof *row.out%d);", i,
                  emitter->block, i);
    }
    emit_block(emitter, name, prefetched, "stream");
    text_line(out, "}");
    emit_edge(emitter, name, "end", "0");
}

static void emit_loops(const struct emitter *emitter, const struct pass *pass, const char *name) {
    struct text *out = emitter->out;
    const struct node_list *reductions = &pass->reductions;
    text_line(out, "KERNEL_OUTLINE void %s(", name);
    text_line(out, "    const struct group *group, int64_t begin, int64_t end, vd *totals) {");
    if (pass->kind == PASS_STORE) {
        text_line(out, "(void)totals;");
    } else {
        struct text start = {.arena = emitter->arena};
        for (int i = 0; i < reductions->count; i++)
            text_item(&start, ", ", "%s_splat(%s)", emitter->vector,
                      spell_double(
                          emitter->arena,
                          reduction_identity(emitter->graph->nodes[reductions->ids[i]].primitive)));
        text_line(out, "const struct %s_partial start = {%s};", name, text_string(&start));
        text_line(out, "vd lanes[%d][VD_LANES];", reductions->count);
    }
    struct node_list prefetched = emit_prefetch_distances(emitter, pass);
    text_line(out, "int r = 0;");
    text_line(out, "do {");
    if (pass->kind == PASS_STORE && emitter->schedule->numerics->guard_count > 0) {
        text_line(out, "if (is_rejected(group, r))");
        text_line(out, "    continue;");
    }
    text_line(out, "const struct %s_row row = %s_row_at(group, r);", emitter->prefix,
              emitter->prefix);
    text_line(out, "int64_t i = begin;");
    if (pass->kind == PASS_STORE)
        emit_storing_row(emitter, name, &prefetched);
    else
        emit_reducing_row(emitter, pass, name, &prefetched);
    text_line(out, "} while (++r < group->count);");
    for (int i = 0; i < reductions->count; i++)
        text_line(out, "totals[%d] = reduce_lanes(%s, lanes[%d], group->count);", i,
                  spell_combine(&emitter->graph->nodes[reductions->ids[i]]), i);
    text_line(out, "}\n");
}

void emit_pass(const struct emitter *emitter, int index) {
    static const char *const purposes[] = {
        [PASS_SAMPLE] = "over the start of a row, to guess a mean",
        [PASS_REDUCE] = "over a row",
        [PASS_PROBE] = "only for a suspect row, to tell true zeros and masks from a lost range",
        [PASS_STORE] = "which stores the results"};
    struct text *out = emitter->out;
    const struct graph *graph = emitter->graph;
    const struct pass *pass = &emitter->schedule->passes[index];
    const char *name = arena_print(emitter->arena, "%s_pass%d", emitter->prefix, index + 1);
    text_line(out, "// Pass %d, %s:", index + 1, purposes[pass->kind]);
    for (int i = 0; i < pass->reductions.count; i++)
        text_line(out, "//     %s", formula_of(emitter->arena, graph, pass->reductions.ids[i]));
    for (int i = 0; pass->kind == PASS_STORE && i < graph_result_count(graph); i++)
        if (graph_result_is_full(graph, i))
            text_line(out, "//     %s", formula_of(emitter->arena, graph, graph->results[i]));
    if (pass->kind != PASS_STORE) {
        text_line(out, "struct %s_partial {", name);
        for (int i = 0; i < pass->reductions.count; i++)
            text_line(out, "%s %s;", emitter->vector, spell_name(emitter, pass->reductions.ids[i]));
        text_line(out, "};\n");
    }
    emit_step(emitter, pass, name);
    emit_loops(emitter, pass, name);
}
