// What the op needs to know of a tensor, a memory config or a grid, and which of those it refuses.
//
// Each `label` starts a message.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan.hpp"
#include "shares.hpp"

namespace ttnn::tilerow::row_op_plan {

using Sizes = std::vector<uint32_t>;

struct ShardFacts {
    uint32_t height = 0;  // these two are in elements
    uint32_t width = 0;
    bool is_column_major = false;
    std::vector<Rectangle> ranges;
};

// Types and buffers go by the names that TTNN's enums have for them.
struct MemoryFacts {
    std::string buffer = "DRAM";
    Sharding sharding = Sharding::NONE;
    std::optional<ShardFacts> shard_spec;

    bool is_sharded() const { return sharding != Sharding::NONE; }
};

struct TensorFacts {
    bool is_on_device = false;
    bool is_allocated = false;
    Sizes shape;
    Sizes padded_shape;
    std::string type;
    bool is_tiled = false;
    bool has_plain_tiles = true;
    MemoryFacts memory;
    int device = 0;
    uint64_t address = 0;
};

std::string_view name_of(Type type);

// As in a message.
std::string_view spelled(Type type);

// Of all its sizes but the last.
uint64_t count_rows(const Sizes& shape);

// Whether the two are views of one buffer.
bool lie_together(const TensorFacts& a, const TensorFacts& b);

Type read_type(const std::string& label, Kind kind, std::string_view type);
Form read_tensor(const std::string& label, Kind kind, const TensorFacts& tensor, size_t least_rank = 1);

// These two take a sharded memory config. `grid` is the size of the device's.
Sharding read_sharding(const std::string& label, const MemoryFacts& memory);
Shards read_shards(const std::string& label, const MemoryFacts& memory, Core grid);

// Its cores, row by row. With none given, they are all of the device's.
std::vector<Core> read_core_grid(const std::optional<std::vector<Rectangle>>& ranges, Core grid);

}  // namespace ttnn::tilerow::row_op_plan
