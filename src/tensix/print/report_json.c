// Reports as JSON. Every string in them is made of op names and symbols, so none needs escaping.
#include "tensix/print/report.h"

#include "tensix/program/estimate.h"

#include <inttypes.h>
#include <math.h>

static const char *string_or_null(struct arena *arena, const char *string) {
    return string ? arena_print(arena, "\"%s\"", string) : "null";
}

static const char *number_or_null(struct arena *arena, double number) {
    return isfinite(number) ? number_to_string(arena, number) : "null";
}

static const char *tensors_of(const struct launch *launch) {
    const struct used_tensors used = list_tensors(launch);
    struct text items = {.arena = launch->program->arena};
    for (const struct used_tensor *each = used.items; each < used.items + used.count; each++)
        text_item(&items, ",", "\n        {\"name\": \"%s\", \"dtype\": \"%s\", \"sharded\": %s}",
                  each->name, element_type_name(each->type), each->is_sharded ? "true" : "false");
    return text_string(&items);
}

static void print_placement(struct text *out, const struct launch *launch) {
    const struct tensors *tensors = &launch->tensors;
    text_line(out, "\"sharding\": \"%s\", \"shard_shape\": %s, \"parts\": %d, \"teams\": %d,",
              sharding_name(tensors->sharding),
              tensors->sharding == SHARDING_NONE
                  ? "null"
                  : arena_print(out->arena, "[%" PRId64 ", %" PRId64 "]",
                                tensors->shard_height * TILE_SIDE,
                                tensors->shard_width * TILE_SIDE),
              launch->parts, launch->teams);
    text_line(out, "\"arithmetic\": \"%s\", \"tensors\": [%s],",
              tile_format_name(launch->program->format), tensors_of(launch));
}

static void print_common(struct text *out, const struct launch *launch, const char *shape,
                         struct traffic traffic) {
    const struct program *program = launch->program;
    text_line(out, "{");
    text_line(out, "\"op\": \"%s\", \"chip\": \"%s\", \"dtype\": \"%s\", \"shape\": %s,",
              program->graph->info->name, program->chip->name,
              element_type_name(launch->tensors.forms[0].type), shape);
    text_line(out, "\"layout\": \"%s\", \"mode\": \"%s\", \"keeps_values\": %s, \"cores\": %d,",
              layout_name(program->layout), launch_mode_name(launch),
              launch->mode == MODE_KEEPS_VALUES ? "true" : "false", launch->cores);
    print_placement(out, launch);
    const struct instruction_counts counts = estimate_instructions(launch);
    text_line(out,
              "\"instructions\": {\"total\": %" PRId64 ", \"busiest_core\": %" PRId64
              "}, \"code_bytes\": %" PRId64 ",",
              counts.total, counts.busiest_core,
              estimate_all_code_bytes(program, launch->variables));
    text_line(out, "\"error_bound\": %s,", number_to_string(out->arena, program->error_bound));
    text_line(out,
              "\"dram\": {\"read_bytes\": %" PRId64 ", \"written_bytes\": %" PRId64
              ", \"minimum_read_bytes\": %" PRId64 "},",
              traffic.read_bytes, traffic.written_bytes, traffic.minimum_read_bytes);
}

static const char *phases_of(const struct program *program) {
    const struct phases phases = list_phases(program);
    struct text items = {.arena = program->arena};
    for (const struct phase *phase = phases.items; phase < phases.items + phases.count; phase++) {
        struct text calls = {.arena = program->arena};
        for (int i = 0; i < phase->call_count; i++)
            text_item(&calls, ", ", "\"%s\"", phase->calls[i]);
        text_item(&items, ",", "\n        {\"name\": \"%s\", \"formula\": %s, \"calls\": [%s]}",
                  phase->name, string_or_null(program->arena, phase->formula), text_string(&calls));
    }
    return text_string(&items);
}

static const char *buffers_of(const struct launch *launch) {
    const struct program *program = launch->program;
    struct text items = {.arena = program->arena};
    for (int i = 0; i < program->buffer_count; i++) {
        const struct buffer *buffer = &program->buffers[i];
        const bool is_shard = launch_buffer_is_shard(launch, i);
        if (launch_buffer_tiles(launch, i) == 0)
            continue;
        text_item(
            &items, ",",
            "\n        {\"index\": %d, \"name\": \"%s\", \"format\": \"%s\", \"tiles\": %" PRId64
            ", \"size\": \"%s\", ",
            buffer->index, buffer->name, tile_format_name(launch_buffer_format(launch, i)),
            launch_buffer_tiles(launch, i),
            quantity_text(program->arena, buffer->tiles, DIALECT_PYTHON));
        text_print(&items,
                   "\"is_shard\": %s, \"offset\": %" PRIu32
                   ", \"shares_with\": %s, \"producer\": \"%s\", \"consumer\": \"%s\", ",
                   is_shard ? "true" : "false", launch->offsets[i],
                   string_or_null(program->arena, buffer->region == i || is_shard
                                                      ? NULL
                                                      : program->buffers[buffer->region].name),
                   role_name(buffer->producer), role_name(buffer->consumer));
        text_print(&items, "\"persistent\": %s, \"first_phase\": %d, \"last_phase\": %d}",
                   buffer->persistent ? "true" : "false", buffer->first_phase, buffer->last_phase);
    }
    return text_string(&items);
}

const char *plan_as_json(const struct launch *launch, const char *shape) {
    const struct program *program = launch->program;
    struct text out = {.arena = program->arena};
    print_common(&out, launch, shape, launch_traffic(launch));
    text_line(&out, "\"weights\": %s, \"tile_rows\": %" PRId64 ",",
              string_or_null(out.arena, launch_weights_name(launch)), launch->tile_rows);
    text_line(&out,
              "\"width_tiles\": %" PRId64 ", \"part_tiles\": %" PRId64 ", \"block_tiles\": %" PRId64
              ", \"dest_tiles\": %d,",
              (launch->tensors.width + TILE_SIDE - 1) / TILE_SIDE, launch->part_tiles,
              launch->variables[VARIABLE_BLOCK], program_dest_tiles(program));
    text_line(&out,
              "\"l1_bytes\": %" PRId64 ", \"l1_tiles\": %s, \"l1_budget_bytes\": %" PRId64 ",",
              launch->l1_bytes,
              number_to_string(out.arena, (double)launch->l1_bytes / tile_bytes(program->format)),
              launch_budget(launch));
    text_line(&out, "\"phases\": [%s],", phases_of(program));
    text_line(&out, "\"circular_buffers\": [%s]", buffers_of(launch));
    text_line(&out, "}");
    return text_string(&out);
}

const char *simulation_as_json(const struct simulation *simulation, const char *shape) {
    const struct launch *launch = simulation->launch;
    const struct model_counts counts = model_totals(simulation->model);
    struct text out = {.arena = launch->program->arena};
    struct text results = {.arena = out.arena};
    for (int i = 0; i < graph_result_count(simulation->source); i++)
        text_item(&results, ",",
                  "\n        {\"name\": \"%s\", \"absolute_error\": %s, \"relative_error\": %s}",
                  simulation->source->info->results[i]->name,
                  number_or_null(out.arena, simulation->absolute_errors[i]),
                  number_or_null(out.arena, simulation->relative_errors[i]));
    print_common(&out, launch, shape, simulation_traffic(simulation));
    text_line(&out, "\"seed\": %" PRIu64 ",", simulation->seed);
    text_line(&out,
              "\"tile_operations\": {\"unpacked\": %" PRIu64 ", \"packed\": %" PRIu64
              ", \"fpu\": %" PRIu64 ", \"sfpu\": %" PRIu64 "},",
              counts.tiles_unpacked, counts.tiles_packed, counts.fpu_operations,
              counts.sfpu_operations);
    text_line(&out, "\"results\": [%s]", text_string(&results));
    text_line(&out, "}");
    return text_string(&out);
}
