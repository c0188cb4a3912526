#include "tensix/program/shares.h"

#include <inttypes.h>

static int64_t parts_of(int64_t whole, int64_t part) {
    return (whole + part - 1) / part;
}

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t row_tiles(const struct launch *launch) {
    return parts_of(launch->tensors.width, TILE_SIDE);
}

static int allowed_cores(const struct launch *launch) {
    const int all = launch->program->chip->cores;
    return launch->tensors.most_cores > 0 ? (int)smaller(launch->tensors.most_cores, all) : all;
}

static void set_interleaved(struct launch *launch, int64_t part_tiles) {
    launch->part_tiles = part_tiles;
    launch->parts = (int)parts_of(row_tiles(launch), part_tiles);
    launch->teams = (int)smaller(launch->tile_rows, allowed_cores(launch) / launch->parts);
    launch->cores = launch->teams * launch->parts;
}

// Blocks take a row of the grid for each team, as TTNN's do.
static void choose_shard(struct launch *launch) {
    struct tensors *tensors = &launch->tensors;
    const int64_t cores = allowed_cores(launch);
    int64_t parts = tensors->sharding == SHARDING_HEIGHT ? 1 : cores;
    if (tensors->sharding == SHARDING_BLOCK)
        parts = smaller(cores, launch->program->chip->grid_width);
    tensors->shard_width = parts_of(row_tiles(launch), parts);
    tensors->shard_height = launch->tile_rows > 0 ? parts_of(launch->tile_rows, cores / parts) : 1;
}

static void set_sharded(struct launch *launch) {
    const struct program *program = launch->program;
    const struct tensors *tensors = &launch->tensors;
    if (tensors->shard_height == 0 || tensors->shard_width == 0)
        choose_shard(launch);
    const int64_t parts = parts_of(row_tiles(launch), tensors->shard_width);
    const int64_t teams = parts_of(launch->tile_rows, tensors->shard_height);
    const char *fault = NULL;
    if (program->layout != LAYOUT_TILE)
        fault = "only tiles can be sharded";
    else if (tensors->sharding == SHARDING_HEIGHT && parts > 1)
        fault = "sharding by height needs a shard as wide as the tensor";
    else if (tensors->sharding == SHARDING_WIDTH && teams > 1)
        fault = "sharding by width needs a shard as high as the tensor";
    else if (parts * teams > allowed_cores(launch))
        fault = arena_print(program->arena, "there are only %d cores", allowed_cores(launch));
    else if (parts > 1 && !program->can_split)
        fault = "the op is so large that a core has no room to join the parts of a row";
    if (fault)
        arena_fail(program->arena, TILEROW_ERROR_UNSUPPORTED,
                   "%s: shards of %" PRId64 " by %" PRId64 " make %" PRId64 " by %" PRId64
                   " of them, but %s",
                   program->graph->info->name, TILE_SIDE * tensors->shard_height,
                   TILE_SIDE * tensors->shard_width, teams, parts, fault);
    launch->part_tiles = tensors->shard_width;
    launch->parts = (int)parts;
    launch->teams = (int)teams;
    launch->cores = launch->teams * launch->parts;
}

void share_out(struct launch *launch, bool splits_few_rows) {
    if (launch->tensors.sharding != SHARDING_NONE) {
        set_sharded(launch);
        return;
    }
    launch->tensors.shard_height = launch->tensors.shard_width = 0;
    const int64_t most_parts = launch->tile_rows ? allowed_cores(launch) / launch->tile_rows : 0;
    int64_t tiles = row_tiles(launch);
    if (splits_few_rows && launch->program->can_split && tiles > LONGEST_UNSPLIT_ROW &&
        most_parts > 1)
        tiles = parts_of(tiles, most_parts);
    set_interleaved(launch,
                    tiles < SHORTEST_PART ? smaller(SHORTEST_PART, row_tiles(launch)) : tiles);
}

bool halve_parts(struct launch *launch) {
    if (launch->tensors.sharding != SHARDING_NONE || !launch->program->can_split ||
        2 * launch->parts > allowed_cores(launch) || launch->part_tiles <= SHORTEST_PART)
        return false;
    set_interleaved(launch, parts_of(launch->part_tiles, 2));
    return true;
}

// ---- One core's share

static void set_place(const struct launch *launch, int core, int64_t *place) {
    place[0] = core % launch->program->chip->grid_width;
    place[1] = core / launch->program->chip->grid_width;
}

// The team is the end of one row of the grid, whole rows, and the start of another.
static uint32_t *add_rectangles(const struct launch *launch, int leader, uint32_t *link) {
    const int across = launch->program->chip->grid_width;
    const int end = leader + launch->parts;
    for (int start = leader, count = 0; start < end; start += count) {
        const int left = start % across;
        count = (int)smaller(end - start, across - left);
        if (count == across)
            count = (end - start) / across * across;
        const int last = start + count - 1;
        const int words[RECTANGLE_WORDS] = {left, start / across, last % across, last / across,
                                            count - (start == leader)};
        if (last == leader)
            continue;
        for (int i = 0; i < RECTANGLE_WORDS; i++)
            *link++ = (uint32_t)words[i];
        launch->variables[VARIABLE_RECTANGLES]++;
    }
    return link;
}

// In this binomial tree, a sum is as many additions deep as the count of teams has bits.
static void add_family(const struct launch *launch, int team, int part, uint32_t *link) {
    int64_t *variables = launch->variables;
    set_place(launch, team ? (team & (team - 1)) * launch->parts + part : 0,
              &variables[VARIABLE_PARENT_X]);
    for (int step = 1; !(team & step) && team + step < launch->teams; step *= 2) {
        int64_t child[CHILD_WORDS];
        set_place(launch, (team + step) * launch->parts + part, child);
        for (int i = 0; i < CHILD_WORDS; i++)
            *link++ = (uint32_t)child[i];
        variables[VARIABLE_CHILDREN]++;
    }
}

// Where interleaved tile-rows do not divide evenly, the first teams take one more.
static void set_tile_rows(const struct launch *launch, int team) {
    const int64_t shard_height = launch->tensors.shard_height;
    const int64_t least = launch->teams ? launch->tile_rows / launch->teams : 0;
    const int64_t larger_shares = launch->tile_rows - least * launch->teams;
    const int64_t first =
        shard_height ? team * shard_height : team * least + smaller(team, larger_shares);
    launch->variables[VARIABLE_FIRST_TILE_ROW] = first;
    launch->variables[VARIABLE_TILE_ROW_COUNT] =
        shard_height ? smaller(shard_height, launch->tile_rows - first)
                     : least + (team < larger_shares);
}

void set_share(const struct launch *launch, int core) {
    int64_t *variables = launch->variables;
    const int team = core / launch->parts;
    const int part = core % launch->parts;
    const int64_t part_width = TILE_SIDE * launch->part_tiles;
    variables[VARIABLE_WIDTH] = smaller(part_width, launch->tensors.width - part * part_width);
    variables[VARIABLE_PART] = part;
    variables[VARIABLE_PART_START] = part * launch->part_tiles;
    variables[VARIABLE_RECTANGLES] = variables[VARIABLE_CHILDREN] = 0;
    set_tile_rows(launch, team);
    set_place(launch, core - part, &variables[VARIABLE_LEADER_X]);
    uint32_t *link = part == 0 ? add_rectangles(launch, core, launch->links) : launch->links;
    if (graph_summed_count(launch->program->graph) > 0)
        add_family(launch, team, part, link);
}
