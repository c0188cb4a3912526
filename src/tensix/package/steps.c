#include "tensix/package/steps.h"

#include "tensix/print/print.h"
#include "tensix/print/report.h"
#include "tensix/program/estimate.h"

#include <inttypes.h>
#include <string.h>

static const char *const step_names[STEP_COUNT] = {"analyze", "plan",           "scaffold",
                                                   "factory", "design kernels", "write kernels"};

void steps_note_verified(struct steps *steps, const struct launch *launch) {
    ARENA_APPEND(steps->arena, steps->verified, steps->verified_count, *launch);
}

static const char *variant_name(const struct program *program) {
    return arena_print(program->arena, "%s %s", tile_format_name(program->format),
                       layout_name(program->layout));
}

static const char *counted(struct arena *arena, int count, const char *one, const char *several) {
    return arena_print(arena, "%d %s", count, count == 1 ? one : several);
}

// For whole rows, which leave out the buffers that join parts.
static const char *describe_plan(const struct launch *launch) {
    const struct program *program = launch->program;
    struct arena *arena = program->arena;
    struct text uses = {.arena = arena};
    for (int i = 0; i < graph_parameter_count(program->graph); i++)
        if (program_reads(program, i))
            text_item(&uses, ", ", "%s in %s", program->graph->nodes[i].name,
                      counted(arena, program->times_read[i][MODE_STREAMED], "pass", "passes"));
    int buffers = 0;
    int regions = 0;
    for (int i = 0; i < program->buffer_count; i++) {
        const bool is_there = launch_buffer_tiles(launch, i) > 0;
        buffers += is_there;
        regions += is_there && program->buffers[i].region == i;
    }
    return arena_print(
        arena, "uses %s; %s in %s of L1", uses.length ? text_string(&uses) : "no input",
        counted(arena, buffers, "buffer", "buffers"), counted(arena, regions, "region", "regions"));
}

static const char *describe_design(const struct program *program) {
    return arena_print(program->arena, "%s, with %d tiles of DEST; about %" PRId64 " bytes of code",
                       counted(program->arena, list_phases(program).count, "phase", "phases"),
                       program_dest_tiles(program), estimate_all_code_bytes(program, NULL));
}

static const char *mode_text(const struct launch *launch) {
    const char *weights = launch_weights_name(launch);
    return arena_print(launch->program->arena, "%s%s%s%s", launch_mode_name(launch),
                       weights ? ", weights " : "", weights ? weights : "",
                       launch->mode == MODE_KEEPS_VALUES ? ", values kept" : "");
}

// NULL for whole rows in interleaved tensors of one type.
static const char *what_sets_apart(const struct launch *launch) {
    struct arena *arena = launch->program->arena;
    if (launch->tensors.sharding != SHARDING_NONE)
        return arena_print(arena, "sharded by %s", sharding_name(launch->tensors.sharding));
    if (launch->parts > 1)
        return arena_print(arena, "with rows in %d parts", launch->parts);
    return launch->variables[VARIABLE_MIXED_TYPES] ? "with mixed types" : NULL;
}

static const char *describe_others(struct arena *arena, const struct launch *launches, int count) {
    struct text others = {.arena = arena};
    for (int i = 0; i < count; i++) {
        const char *what = what_sets_apart(&launches[i]);
        if (what && !strstr(text_string(&others), what))
            text_print(&others, "%s%s", others.length ? ", " : "; also ", what);
    }
    return text_string(&others);
}

// Widths that share a mode are listed together.
static const char *describe_verified(const struct launch *launches, int all) {
    int count = 1;
    while (count < all && launches[count].tensors.width > launches[count - 1].tensors.width)
        count++;
    struct text widths = {.arena = launches->program->arena};
    int64_t most_bytes = 0;
    for (int i = 0; i < count; i++) {
        text_item(&widths, ", ", "%" PRId64, launches[i].tensors.width);
        const char *mode = mode_text(&launches[i]);
        if (i + 1 == count || strcmp(mode, mode_text(&launches[i + 1])) != 0)
            text_print(&widths, " (%s)", mode);
        most_bytes = launches[i].l1_bytes > most_bytes ? launches[i].l1_bytes : most_bytes;
    }
    return arena_print(widths.arena, "verified at widths %s; at most %" PRId64 " bytes of L1%s",
                       text_string(&widths), most_bytes,
                       describe_others(widths.arena, launches + count, all - count));
}

// Each program gets a line in three of the steps.
static void describe_programs(const struct steps *steps, struct text details[STEP_COUNT]) {
    for (int first = 0, end = 0; first < steps->verified_count; first = end) {
        const struct program *program = steps->verified[first].program;
        while (end < steps->verified_count && steps->verified[end].program == program)
            end++;
        const char *name = variant_name(program);
        text_item(&details[PLAN], "\n", "%s: %s", name, describe_plan(&steps->verified[first]));
        text_item(&details[FACTORY], "\n", "%s: %s", name,
                  describe_verified(&steps->verified[first], end - first));
        text_item(&details[DESIGN_KERNELS], "\n", "%s: %s", name, describe_design(program));
    }
}

static void describe_function(struct text *out, const tilerow_op_info *info) {
    text_print(out, "%s takes ", info->name);
    for (size_t i = 0; i < info->parameter_count; i++)
        text_print(out, "%s%s", i ? ", " : "", info->parameters[i]->name);
    for (const struct keyword *each = list_keywords(out->arena, info); each->name; each++)
        text_print(out, ", %s", each->name);
    text_print(out, "; returns %s",
               counted(out->arena, (int)info->result_count, "tensor", "tensors"));
}

static void describe_kernel(struct text *out, const struct made_file *file) {
    int lines = 0;
    for (const char *at = file->text; *at; at++)
        lines += *at == '\n';
    text_item(out, "\n", "%s: %d lines, %zu bytes", file->name, lines, strlen(file->text));
}

// A detail is made of identifiers and our own words, so only its line breaks need escaping.
static void print_detail(struct text *out, const char *detail) {
    for (const char *at = detail; *at; at++)
        text_append(out, *at == '\n' ? "\\n" : at, *at == '\n' ? 2 : 1);
}

const char *steps_as_log(const struct steps *steps, const struct file_list *list) {
    struct text details[STEP_COUNT];
    struct text paths[STEP_COUNT];
    for (int i = 0; i < STEP_COUNT; i++)
        details[i] = paths[i] = (struct text){.arena = steps->arena};
    text_print(&details[ANALYZE], "%s", steps->analysis);
    describe_function(&details[SCAFFOLD], steps->info);
    describe_programs(steps, details);
    for (const struct made_file *file = list->files; file < list->files + list->count; file++) {
        text_item(&paths[file->step], ", ", "\"%s\"", file->name);
        if (file->step == WRITE_KERNELS)
            describe_kernel(&details[WRITE_KERNELS], file);
    }
    struct text out = {.arena = steps->arena};
    for (int i = 0; i < STEP_COUNT; i++) {
        text_print(&out,
                   "{\"kind\": \"step\", \"name\": \"%s\", \"status\": \"done\", "
                   "\"files\": [%s], \"detail\": \"",
                   step_names[i], text_string(&paths[i]));
        print_detail(&out, text_string(&details[i]));
        text_print(&out, "\"}\n");
    }
    return text_string(&out);
}
