// Fits the plan to one call: its mode, its buffers, and each core's share of the tensors.
//
// The cores form teams. A team has a run of tile-rows, and each of its cores has one part of them.

#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "plan.hpp"

namespace ttnn::tilerow::row_op_plan {

// In the device's logical grid. Cores are ordered row by row.
struct Core {
    uint32_t x = 0;
    uint32_t y = 0;

    bool operator==(const Core&) const = default;
    std::strong_ordering operator<=>(const Core& other) const { return y != other.y ? y <=> other.y : x <=> other.x; }
};

struct Rectangle {
    Core first;  // top left
    Core last;
};

enum class Sharding : uint8_t { NONE, HEIGHT, WIDTH, BLOCK, OTHER };

// What all the sharded tensors of a call have in common.
struct Shards {
    Sharding sharding = Sharding::NONE;
    uint32_t height = 0;  // these two are in tiles
    uint32_t width = 0;
    bool is_column_major = false;
    std::vector<Core> cores;  // in the order that shards are dealt to them

    bool operator==(const Shards&) const = default;
};

// All that a launch depends on, but for addresses, Scalars and the room in L1.
struct Call {
    uint32_t rows = 0;
    uint32_t height = 0;  // of each batch
    uint32_t width = 0;
    bool is_tiled = false;
    std::vector<std::optional<Form>> forms;  // of each operand; a Scalar has none
    std::vector<Core> cores;                 // that interleaved tensors may use, row by row
    std::optional<Shards> shards;
};

// All that the room in L1 decides.
struct Split {
    uint32_t part_tiles = 0;  // the last part may have fewer
    size_t mode = 0;          // among the plan's
};

struct Multicast {
    Rectangle cores;
    uint32_t receivers = 0;  // its cores other than the sender
};

struct Share {
    Core core;
    uint32_t first_tile_row = 0;
    uint32_t tile_row_count = 0;
    uint32_t part = 0;
    Core leader;                        // its team's first core
    std::vector<Multicast> multicasts;  // a leader's cover its team
    std::optional<Core> parent;         // the core that takes its column sums
    std::vector<Core> children;
};

// Cores whose parts have one width, and which so have the same kernels and buffers.
struct Group {
    std::vector<uint32_t> compile_time_args;
    std::vector<Buffer> buffers;  // in the call's types, without those of no tiles
    std::vector<Share> shares;
};

std::string_view name_of(Sharding sharding);
bool has_column_sums();

// FLOAT32 if a tensor that passes through the FPU has more bits than that keeps, and else BFLOAT16.
Type arithmetic_for(const Call& call);
const Variant& variant_for(const Call& call);

bool is_shard(const Call& call, const Buffer& buffer);
uint64_t bytes_of(const Buffer& buffer);
uint32_t count_parts(const Call& call, const Split& split);

// They cover just these cores. Runs within a row are joined to equal runs above them.
std::vector<Rectangle> rectangles_of(std::vector<Core> cores);

// Refuses shards that do not cover the tensors, or that split a row which cannot be split.
void check_shards(const Call& call);

// The first split and mode whose buffers, other than shards, fit in `l1_room` bytes.
Split choose_split(const Call& call, int64_t l1_room);

std::vector<Group> deal(const Call& call, const Split& split);

}  // namespace ttnn::tilerow::row_op_plan
