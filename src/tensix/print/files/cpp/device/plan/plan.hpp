// The op's plan: its operands, its buffers, and its kernels' arguments. plan.cpp has the values.
//
// Nothing in this folder needs TTNN. An operand is known by its position among the parameters and then the results.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace ttnn::tilerow::row_op_plan {

inline constexpr uint32_t tile_side = 32;

enum class Kind : uint8_t { Scalar, PerRow, PerColumn, Full };

// Kernels know a type and a storage by its number.
enum class Type : uint8_t { BFLOAT16, FLOAT32, BFLOAT8_B, INT32, UINT32 };
enum class Storage : uint8_t { STICKS, TILES, SHARDS, FLAT };

enum class Role : uint8_t { READER, COMPUTE, WRITER };
inline constexpr std::array<Role, 3> roles = {Role::READER, Role::COMPUTE, Role::WRITER};

enum class Chip : uint8_t { WORMHOLE, BLACKHOLE, OTHER };

constexpr uint32_t tile_bytes(Type type) {
    if (type == Type::BFLOAT8_B) {
        return 1088;
    }
    return type == Type::BFLOAT16 ? 2048 : 4096;
}

struct Form {
    Type type = Type::BFLOAT16;
    Storage storage = Storage::STICKS;
};

struct Operand {
    std::string_view name;
    Kind kind = Kind::Full;
    bool counts_columns = false;                  // whether it is per row, and a whole number such as a label
    bool is_cast_to_integer = false;              // by the formula
    std::optional<Type> own_type = std::nullopt;  // of a result, from the formula; only an index is UINT32
};

struct Buffer {
    std::string_view name;
    uint8_t index = 0;
    Type type = Type::FLOAT32;
    uint32_t tiles = 0;
    std::string_view shares = "";                 // the buffer whose bytes it uses, at other times
    std::optional<size_t> tensor = std::nullopt;  // the operand whose type it has, and whose shard it is if it has one
    bool is_shared = false;                       // whether other cores write to it, so that it has one address on all
};

// How much stays in L1 between two passes over a row.
struct Mode {
    bool resident = false;
    bool keeps_weights = false;
    bool keeps_values = false;
};

// What the compile-time arguments are made of.
struct GroupFacts {
    uint32_t width = 0;  // of this core's part of a row
    uint32_t resident = 0;
    uint32_t keeps_weights = 0;
    uint32_t keeps_values = 0;
    uint32_t row_width = 0;
    uint32_t parts = 0;
    uint32_t shard_height = 0;
    uint32_t shard_width = 0;
    uint32_t mixed_types = 0;
    std::vector<uint32_t> types;  // of each operand
    std::vector<uint32_t> storages;
};

// What a core's run-time arguments are made of. Other cores are named by their place on the NoC.
struct CoreFacts {
    uint32_t row_count = 0;
    uint32_t height = 0;
    uint32_t first_tile_row = 0;
    uint32_t tile_row_count = 0;
    uint32_t part = 0;
    uint32_t part_start = 0;
    uint32_t leader_x = 0;
    uint32_t leader_y = 0;
    uint32_t rectangles = 0;
    uint32_t parent_x = 0;
    uint32_t parent_y = 0;
    uint32_t children = 0;
};

// A kernel's run-time arguments: some facts, and then the addresses or the bits of some operands.
struct RuntimeArgs {
    std::vector<uint32_t CoreFacts::*> facts;
    std::vector<size_t> operands;
};

// The plan for one arithmetic and one layout.
struct Variant {
    bool full_sync = false;
    bool can_split = false;  // whether a row may lie on several cores
    std::vector<uint32_t> (*compile_time_args)(const GroupFacts&) = nullptr;
    std::vector<Buffer> (*buffers)(const GroupFacts&) = nullptr;
    std::vector<size_t> buffered;             // the operands whose type some buffer has
    std::array<RuntimeArgs, 3> runtime_args;  // by role
    // Each (result, input) where a tile of the input is read for the last time before the same tile of the result is
    // written.
    std::vector<std::pair<size_t, size_t>> in_place;
};

struct Plan {
    std::string_view name;
    std::vector<std::pair<Chip, uint32_t>> l1_budgets;  // bytes for circular buffers, on each chip that it runs on
    size_t parameter_count = 0;
    std::vector<Operand> operands;
    std::array<Variant, 4> variants;  // bf16 and then f32; of each, row-major and then tiled
    uint32_t fidelity = 0;            // the least n of HiFi(n) that its error bounds allow
    std::vector<Mode> modes;          // best first
    uint64_t largest_width = 0;
    uint64_t most_rows = 0;
    // In tiles. An interleaved row is split only if it is longer than the first, and into parts that are no shorter
    // than the second.
    uint32_t longest_unsplit_row = 0;
    uint32_t shortest_part = 0;
};

const Plan& plan();

// plan.cpp spells the sizes of buffers as the kernels do.
enum : uint32_t { type_bf16, type_f32, type_bfloat8_b };
enum : uint32_t { in_sticks, in_tiles, in_shards, in_flat_sticks };

constexpr uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

}  // namespace ttnn::tilerow::row_op_plan
