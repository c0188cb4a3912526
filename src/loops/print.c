// Prints a loop program for people.
#include "graph/formula.h"
#include "graph/listing.h"
#include "loops/loops.h"

struct printer {
    struct listing listing;
    struct text *out;
    const struct loop_program *program;
};

static const char *purpose_of(const struct sweep *sweep) {
    return sweep->number ? pass_purpose(sweep->kind)
                         : "to find what is kept in place of the inputs";
}

void sweep_describe(struct text *out, const struct loop_program *program,
                    const struct sweep *sweep) {
    const struct graph *graph = program->graph;
    text_line(out, "// Pass %d, %s:", sweep->number, purpose_of(sweep));
    for (int i = 0; i < sweep->reductions.count; i++)
        text_line(out, "//     %s", formula_of(out->arena, graph, sweep->reductions.ids[i]));
    for (int i = 0; i < graph_result_count(graph); i++)
        if (sweep_stores(program, sweep, i) || sweep_adds(program, sweep, i))
            text_line(out, "//     %s", formula_of(out->arena, graph, graph->results[i]));
}

static const char *format_suffix(const struct printer *printer, tilerow_dtype format) {
    return format ? arena_print(printer->out->arena, " as %s", tilerow_dtype_name(format)) : "";
}

static void print_loads(const struct printer *printer, const char *verb,
                        const struct node_list *values) {
    for (int i = 0; i < values->count; i++)
        if (graph_is(printer->program->graph, values->ids[i], PRIMITIVE_PARAMETER))
            text_line(printer->out, "%s %s%s", verb,
                      listing_value(&printer->listing, values->ids[i]),
                      format_suffix(printer, input_format(printer->program, values->ids[i])));
}

static void print_kept(const struct printer *printer, const char *verb,
                       const struct node_list *values) {
    for (int i = 0; i < values->count; i++) {
        const int buffer = printer->program->buffers[values->ids[i]];
        text_line(printer->out, "%s %s%s", verb, listing_value(&printer->listing, values->ids[i]),
                  buffer == NO_BUFFER_NEEDED
                      ? ""
                      : arena_print(printer->out->arena, " (buffer %d)", buffer));
    }
}

static void print_results(const struct printer *printer, bool has_columns) {
    const struct graph *graph = printer->program->graph;
    for (int i = 0; i < graph_result_count(graph); i++) {
        if (graph_result_has_columns(graph, i) != has_columns)
            continue;
        const char *name = graph->info->results[i]->name;
        const char *value = listing_value(&printer->listing, graph->results[i]);
        if (graph_result_is_summed(graph, i))
            text_line(printer->out, "%s += %s", name, value);
        else
            text_line(printer->out, "store %s%s = %s", name,
                      format_suffix(printer, result_format(printer->program, i)), value);
    }
}

static void print_sweep(struct printer *printer, const struct sweep *sweep) {
    text_line(printer->out, "sweep %d, %s:", sweep->number, purpose_of(sweep));
    printer->out->depth++;
    const bool has_room = printer->program->keeping != KEEP_BY_REPLAY;
    if (has_room)
        print_kept(printer, "restore", &sweep->restores);
    else if (sweep->restores.count > 0)
        text_line(printer->out, "replay %s", listing_names(&printer->listing, &sweep->restores));
    print_loads(printer, "load", &sweep->elements);
    listing_assign(&printer->listing, &sweep->elements);
    if (has_room)
        print_kept(printer, "save", &sweep->saves);
    listing_assign(&printer->listing, &sweep->reductions);
    if (sweep->kind == PASS_STORE)
        print_results(printer, true);
    printer->out->depth--;
}

static void print_move(const struct printer *printer, const struct statement *move) {
    const struct listing *listing = &printer->listing;
    text_line(printer->out, "leave if no shift would move, or after %d move%s", move->repeats,
              move->repeats == 1 ? "" : "s");
    for (int i = 0; i < move->move_count; i++)
        text_line(printer->out, "move %s to %s", listing_value(listing, move->moves[i].shift),
                  listing_value(listing, move->moves[i].better));
}

static void print_rejection(const struct printer *printer, const struct statement *reject) {
    struct text reasons = {.arena = printer->out->arena};
    for (int i = 0; i < reject->guard_count; i++) {
        const struct guard *guard = &reject->guards[i];
        text_item(&reasons, " or ", "%s", listing_value(&printer->listing, guard->suspect));
        if (guard->excuse != NO_NODE)
            text_print(&reasons, " and not %s", listing_value(&printer->listing, guard->excuse));
    }
    text_line(printer->out, "rejected = %s", text_string(&reasons));
}

static void print_program(struct text *out, const struct loop_program *program);

static void print_block(struct printer *printer, const struct block *block) {
    struct text *out = printer->out;
    out->depth++;
    for (int i = 0; i < block->count; i++) {
        const struct statement *statement = &block->statements[i];
        switch (statement->kind) {
        case STATEMENT_VALUES:
            break;
        case STATEMENT_SWEEP:
            print_sweep(printer, statement->sweep);
            break;
        case STATEMENT_REPEAT:
        case STATEMENT_IF_REJECTED:
            text_line(out, statement->kind == STATEMENT_REPEAT ? "repeat:" : "if rejected:");
            print_block(printer, &statement->body);
            break;
        case STATEMENT_MOVE:
            print_move(printer, statement);
            break;
        case STATEMENT_REJECT:
            print_rejection(printer, statement);
            break;
        case STATEMENT_STORE:
            print_results(printer, false);
            break;
        case STATEMENT_REDO:
            text_line(out, "if rejected, store nothing of the above, and redo:");
            out->depth++;
            print_program(out, printer->program->redo);
            out->depth--;
            break;
        }
        listing_assign(&printer->listing, &statement->values);
    }
    out->depth--;
}

// What outlasts its own statement has to have a name.
static struct node_list find_lasting(const struct loop_program *program) {
    const struct graph *graph = program->graph;
    struct node_list lasting = {0};
    for (node_id id = 0; id < graph->count; id++)
        if (program->lifetimes[id] != LIFETIME_STATEMENT ||
            program->buffers[id] != NO_BUFFER_NEEDED)
            node_list_add(graph->arena, &lasting, id);
    return lasting;
}

static void print_program(struct text *out, const struct loop_program *program) {
    const struct node_list lasting = find_lasting(program);
    struct printer printer = {listing_start(out->arena, program->graph, &lasting), NULL, program};
    printer.out = &printer.listing.out;
    printer.out->depth = out->depth;
    listing_assign(&printer.listing, &program->invariants);
    text_line(printer.out, "for each row:");
    printer.out->depth++;
    print_loads(&printer, "hold", &program->held);
    printer.out->depth--;
    print_block(&printer, &program->body);
    text_print(out, "%s", text_string(printer.out));
}

const char *loops_print(const struct loop_program *program) {
    struct text out = {.arena = program->graph->arena};
    print_program(&out, program);
    return text_string(&out);
}
