#include "shares.hpp"

#include <algorithm>

#include "refusal.hpp"

namespace ttnn::tilerow::row_op_plan {

namespace {

using Team = std::vector<Core>;

uint32_t divided_upward(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

const Variant& variant_of(Type arithmetic, bool is_tiled) {
    return plan().variants.at((arithmetic == Type::FLOAT32 ? 2 : 0) + (is_tiled ? 1 : 0));
}

// Row-major rows are taken straight across the batches. In tiles, each batch is padded.
uint32_t count_tile_rows(const Call& call) {
    if (!call.is_tiled) {
        return divided_upward(call.rows, tile_side);
    }
    return call.rows / call.height * divided_upward(call.height, tile_side);
}

// In tiles, best first. A shorter part takes less of L1.
std::vector<uint32_t> part_lengths(const Call& call) {
    const uint32_t row_tiles = divided_upward(call.width, tile_side);
    const uint32_t tile_rows = count_tile_rows(call);
    const auto cores = static_cast<uint32_t>(call.cores.size());
    const bool can_split = variant_for(call).can_split;
    if (call.shards) {
        if (call.shards->width < row_tiles && !can_split) {
            refuse(
                "a core has no room for the buffers and code that join the parts of this op's rows, so its tensors "
                "can be sharded only by height");
        }
        return {call.shards->width};
    }
    uint32_t tiles = row_tiles;
    if (can_split && row_tiles > plan().longest_unsplit_row && tile_rows <= cores / 2) {
        tiles = std::max(divided_upward(row_tiles, cores / tile_rows), plan().shortest_part);
    }
    std::vector<uint32_t> lengths = {tiles};
    while (can_split && 2 * divided_upward(row_tiles, tiles) <= cores && tiles > plan().shortest_part) {
        tiles = divided_upward(tiles, 2);
        lengths.push_back(tiles);
    }
    return lengths;
}

Group make_group(const Call& call, const Split& split, uint32_t width) {
    const Variant& variant = variant_for(call);
    const Type arithmetic = arithmetic_for(call);
    const Mode& mode = plan().modes.at(split.mode);
    GroupFacts facts;
    facts.width = width;
    facts.resident = mode.resident;
    facts.keeps_weights = mode.keeps_weights;
    facts.keeps_values = mode.keeps_values;
    facts.row_width = call.width;
    facts.parts = count_parts(call, split);
    facts.shard_height = call.shards ? call.shards->height : 0;
    facts.shard_width = call.shards ? call.shards->width : 0;
    facts.mixed_types = std::ranges::any_of(
        variant.buffered, [&](size_t operand) { return call.forms[operand].value().type != arithmetic; });
    for (const auto& form : call.forms) {
        facts.types.push_back(static_cast<uint32_t>(form.value_or(Form{}).type));
        facts.storages.push_back(static_cast<uint32_t>(form.value_or(Form{}).storage));
    }

    Group group{variant.compile_time_args(facts), variant.buffers(facts), {}};
    std::erase_if(group.buffers, [](const Buffer& buffer) { return buffer.tiles == 0; });
    for (Buffer& buffer : group.buffers) {
        buffer.type = buffer.tensor ? call.forms[*buffer.tensor].value().type : buffer.type;
    }
    return group;
}

// That of the whole parts, and that of a shorter last one. They have no shares yet.
std::vector<Group> make_groups(const Call& call, const Split& split) {
    const uint32_t part_width = split.part_tiles * tile_side;
    std::vector<Group> groups;
    if (call.width >= part_width) {
        groups.push_back(make_group(call, split, part_width));
    }
    if (call.width % part_width != 0) {
        groups.push_back(make_group(call, split, call.width % part_width));
    }
    return groups;
}

int64_t bytes_beside_shards(const Call& call, const Group& group) {
    uint64_t bytes = 0;
    for (const Buffer& buffer : group.buffers) {
        bytes += buffer.shares.empty() && !is_shard(call, buffer) ? bytes_of(buffer) : 0;
    }
    return static_cast<int64_t>(bytes);
}

std::optional<Core> holder_of(const Shards& shards, uint32_t team, uint32_t part) {
    if (shards.sharding == Sharding::BLOCK) {
        const auto [left, top] = shards.cores.front();
        const Core core = shards.is_column_major ? Core{left + team, top + part} : Core{left + part, top + team};
        return std::ranges::count(shards.cores, core) > 0 ? std::optional(core) : std::nullopt;
    }
    const auto [index, across] = shards.sharding == Sharding::HEIGHT ? std::pair(team, part) : std::pair(part, team);
    return index < shards.cores.size() && across == 0 ? std::optional(shards.cores[index]) : std::nullopt;
}

std::vector<Team> teams_of_shards(const Call& call, const Shards& shards, uint32_t parts) {
    const uint32_t count = divided_upward(count_tile_rows(call), shards.height);
    std::vector<Team> teams;
    for (uint32_t team = 0; team < count; ++team) {
        teams.emplace_back();
        for (uint32_t part = 0; part < parts; ++part) {
            const std::optional<Core> core = holder_of(shards, team, part);
            if (!core) {
                const Listed shape{{shards.height * tile_side, shards.width * tile_side}};
                refuse(
                    text("the tensors make ", count, " by ", parts, " shards of ", shape),
                    text(", which sharding by ", name_of(shards.sharding), " cannot place on the "),
                    text(shards.cores.size(), " cores of the shard spec"));
            }
            teams.back().push_back(*core);
        }
    }
    return teams;
}

std::vector<Team> teams_of(const Call& call, uint32_t parts) {
    if (call.shards) {
        return teams_of_shards(call, *call.shards, parts);
    }
    std::vector<Team> teams(std::min<size_t>(count_tile_rows(call), call.cores.size() / parts));
    for (size_t i = 0; i < teams.size() * parts; ++i) {
        teams[i / parts].push_back(call.cores[i]);
    }
    return teams;
}

std::vector<Multicast> cover_team(const Team& team) {
    std::vector<Multicast> multicasts;
    for (const Rectangle& cores : rectangles_of(team)) {
        const auto receivers = std::count_if(team.begin() + 1, team.end(), [&](const Core& core) {
            return cores.first.x <= core.x && core.x <= cores.last.x && cores.first.y <= core.y &&
                   core.y <= cores.last.y;
        });
        if (receivers > 0) {
            multicasts.push_back({cores, static_cast<uint32_t>(receivers)});
        }
    }
    return multicasts;
}

// Without shards, the first teams take one tile-row more.
void give_tile_rows(const Call& call, uint32_t team, uint32_t teams, Share& share) {
    const uint32_t tile_rows = count_tile_rows(call);
    if (call.shards) {
        share.first_tile_row = team * call.shards->height;
        share.tile_row_count = std::min(call.shards->height, tile_rows - share.first_tile_row);
        return;
    }
    share.first_tile_row = (team * (tile_rows / teams)) + std::min(team, tile_rows % teams);
    share.tile_row_count = (tile_rows / teams) + (team < tile_rows % teams ? 1 : 0);
}

// Column sums join in a binomial tree over the teams, whose root is team 0.
void link_column_sums(const std::vector<Team>& teams, uint32_t team, Share& share) {
    if (team > 0) {
        share.parent = teams[team & (team - 1)][share.part];
    }
    for (uint32_t step = 1; (team & step) == 0 && team + step < teams.size(); step *= 2) {
        share.children.push_back(teams[team + step][share.part]);
    }
}

}  // namespace

std::string_view name_of(Sharding sharding) {
    constexpr std::array<std::string_view, 5> names = {"none", "height", "width", "block", "ND"};
    return names.at(static_cast<size_t>(sharding));
}

bool has_column_sums() {
    return std::any_of(
        plan().operands.begin() + static_cast<ptrdiff_t>(plan().parameter_count),
        plan().operands.end(),
        [](const Operand& result) { return result.kind == Kind::PerColumn; });
}

Type arithmetic_for(const Call& call) {
    const std::vector<size_t>& buffered = variant_of(Type::BFLOAT16, call.is_tiled).buffered;
    for (size_t i = 0; i < call.forms.size(); ++i) {
        const Operand& operand = plan().operands[i];
        const bool is_read = i == 0 || std::ranges::count(buffered, i) > 0;
        const bool counts = i < plan().parameter_count
                                ? is_read && operand.kind != Kind::PerRow
                                : operand.kind == Kind::Full || (operand.kind == Kind::PerRow && !operand.own_type);
        if (counts && call.forms[i] && call.forms[i]->type == Type::FLOAT32) {
            return Type::FLOAT32;
        }
    }
    return Type::BFLOAT16;
}

const Variant& variant_for(const Call& call) { return variant_of(arithmetic_for(call), call.is_tiled); }

bool is_shard(const Call& call, const Buffer& buffer) {
    return buffer.tensor && call.forms[*buffer.tensor].value().storage == Storage::SHARDS;
}

uint64_t bytes_of(const Buffer& buffer) { return uint64_t{buffer.tiles} * tile_bytes(buffer.type); }

uint32_t count_parts(const Call& call, const Split& split) {
    return divided_upward(call.width, split.part_tiles * tile_side);
}

std::vector<Rectangle> rectangles_of(std::vector<Core> cores) {
    std::sort(cores.begin(), cores.end());
    std::vector<Rectangle> runs;
    for (const Core& core : cores) {
        if (!runs.empty() && runs.back().last == Core{core.x - 1, core.y}) {
            runs.back().last = core;
        } else {
            runs.push_back({core, core});
        }
    }
    std::vector<Rectangle> rectangles;
    for (const Rectangle& run : runs) {
        const auto above = std::ranges::find_if(rectangles, [&](const Rectangle& each) {
            return each.first.x == run.first.x && each.last == Core{run.last.x, run.last.y - 1};
        });
        if (above == rectangles.end()) {
            rectangles.push_back(run);
        } else {
            above->last = run.last;
        }
    }
    return rectangles;
}

void check_shards(const Call& call) { teams_of(call, count_parts(call, {part_lengths(call).front(), 0})); }

Split choose_split(const Call& call, int64_t l1_room) {
    int64_t needed = 0;
    for (const uint32_t part_tiles : part_lengths(call)) {
        for (size_t mode = 0; mode < plan().modes.size(); ++mode) {
            needed = 0;
            for (const Group& group : make_groups(call, {part_tiles, mode})) {
                needed = std::max(needed, bytes_beside_shards(call, group));
            }
            if (needed <= l1_room) {
                return {part_tiles, mode};
            }
        }
    }
    refuse(
        text("its buffers do not fit L1, even with the row streamed: they need ", needed, " bytes on a core"),
        text(", and there are ", std::max<int64_t>(l1_room, 0), " beside the tensors in L1"));
}

std::vector<Group> deal(const Call& call, const Split& split) {
    const uint32_t parts = count_parts(call, split);
    const std::vector<Team> teams = teams_of(call, parts);
    std::vector<Group> groups = make_groups(call, split);
    for (uint32_t team = 0; team < teams.size(); ++team) {
        for (uint32_t part = 0; part < parts; ++part) {
            Share share;
            share.core = teams[team][part];
            share.part = part;
            share.leader = teams[team].front();
            give_tile_rows(call, team, static_cast<uint32_t>(teams.size()), share);
            if (part == 0) {
                share.multicasts = cover_team(teams[team]);
            }
            if (has_column_sums()) {
                link_column_sums(teams, team, share);
            }
            (part + 1 < parts ? groups.front() : groups.back()).shares.push_back(std::move(share));
        }
    }
    return groups;
}

}  // namespace ttnn::tilerow::row_op_plan
