#include "forms.hpp"

#include <algorithm>

#include "refusal.hpp"

namespace ttnn::tilerow::row_op_plan {

namespace {

std::vector<Type> types_of(Kind kind) {
    if (kind == Kind::Full) {
        return {Type::BFLOAT16, Type::FLOAT32, Type::BFLOAT8_B};
    }
    if (kind == Kind::PerRow) {
        return {Type::BFLOAT16, Type::FLOAT32, Type::INT32, Type::UINT32};
    }
    return {Type::BFLOAT16, Type::FLOAT32};
}

std::string_view name_of_kind(Kind kind) {
    constexpr std::array<std::string_view, 4> names = {"Scalar", "PerRow", "PerColumn", "full"};
    return names.at(static_cast<size_t>(kind));
}

[[noreturn]] void refuse_padding(const std::string& label, const TensorFacts& tensor, std::string_view rule) {
    refuse(label, " has shape ", Listed{tensor.shape}, " padded to ", Listed{tensor.padded_shape}, "; ", rule);
}

void check_tiles(const std::string& label, const TensorFacts& tensor) {
    if (!tensor.has_plain_tiles) {
        refuse(label, " must have plain tiles of ", tile_side, " by ", tile_side);
    }
    Sizes whole_tiles = tensor.shape;
    if (whole_tiles.size() == 1) {
        whole_tiles.insert(whole_tiles.begin(), 1);
    }
    for (size_t axis = whole_tiles.size() - 2; axis < whole_tiles.size(); ++axis) {
        whole_tiles[axis] += (tile_side - (whole_tiles[axis] % tile_side)) % tile_side;
    }
    if (tensor.padded_shape != whole_tiles) {
        refuse_padding(label, tensor, "it can be padded only to whole tiles");
    }
}

void check_sticks(const std::string& label, const TensorFacts& tensor) {
    const bool has_more_rows = count_rows(tensor.padded_shape) != count_rows(tensor.shape);
    if (tensor.padded_shape.back() != tensor.shape.back() || (has_more_rows && tensor.shape.back() > 0)) {
        refuse_padding(label, tensor, "a row-major tensor cannot be padded");
    }
}

void check_within(const std::string& label, const std::vector<Rectangle>& ranges, Core grid) {
    if (ranges.empty()) {
        refuse(label, " has no cores");
    }
    for (const auto& [first, last] : ranges) {
        if (last.x >= grid.x || last.y >= grid.y) {
            refuse(label, " has core (", last.x, ", ", last.y, "), but the device's grid is ", grid.x, " by ", grid.y);
        }
    }
}

// One range after another, as TTNN deals shards.
std::vector<Core> cores_in(const std::vector<Rectangle>& ranges, bool by_columns) {
    std::vector<Core> cores;
    for (const auto& [first, last] : ranges) {
        const uint32_t columns = last.x - first.x + 1;
        const uint32_t rows = last.y - first.y + 1;
        for (uint32_t i = 0; i < columns * rows; ++i) {
            const Core within = by_columns ? Core{i / rows, i % rows} : Core{i % columns, i / columns};
            cores.push_back({first.x + within.x, first.y + within.y});
        }
    }
    return cores;
}

}  // namespace

std::string_view name_of(Type type) {
    constexpr std::array<std::string_view, 5> names = {"BFLOAT16", "FLOAT32", "BFLOAT8_B", "INT32", "UINT32"};
    return names.at(static_cast<size_t>(type));
}

std::string_view spelled(Type type) {
    constexpr std::array<std::string_view, 5> names = {"bfloat16", "float32", "bfloat8_b", "int32", "uint32"};
    return names.at(static_cast<size_t>(type));
}

uint64_t count_rows(const Sizes& shape) {
    uint64_t rows = 1;
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
        rows *= shape[axis];
    }
    return rows;
}

bool lie_together(const TensorFacts& a, const TensorFacts& b) {
    return a.memory.buffer == b.memory.buffer && a.address == b.address;
}

Type read_type(const std::string& label, Kind kind, std::string_view type) {
    const std::vector<Type> allowed = types_of(kind);
    for (const Type each : allowed) {
        if (name_of(each) == type) {
            return each;
        }
    }
    std::string choices;
    for (size_t i = 0; i + 1 < allowed.size(); ++i) {
        choices += text(i > 0 ? ", " : "", spelled(allowed[i]));
    }
    choices += text(" or ", spelled(allowed.back()));
    refuse(label, " has type ", type, ", but a ", name_of_kind(kind), " tensor must be ", choices);
}

Form read_tensor(const std::string& label, Kind kind, const TensorFacts& tensor, size_t least_rank) {
    if (!tensor.is_on_device) {
        refuse(label, " must be on the device");
    }
    if (!tensor.is_allocated) {
        refuse(label, " has been deallocated");
    }
    if (tensor.shape.size() < least_rank) {
        refuse(label, " has rank ", tensor.shape.size(), ", but needs at least ", least_rank);
    }
    const Type type = read_type(label, kind, tensor.type);
    if (tensor.memory.is_sharded() && kind != Kind::Full) {
        refuse(label, " is sharded, but a ", name_of_kind(kind), " tensor must be interleaved");
    }
    if (tensor.memory.is_sharded() && !tensor.is_tiled) {
        refuse(label, " is sharded and row-major, but shards must be in TILE_LAYOUT");
    }
    if (!tensor.is_tiled) {
        check_sticks(label, tensor);
        return {type, Storage::STICKS};
    }
    check_tiles(label, tensor);
    return {type, tensor.memory.is_sharded() ? Storage::SHARDS : Storage::TILES};
}

Sharding read_sharding(const std::string& label, const MemoryFacts& memory) {
    if (memory.buffer != "L1") {
        refuse(label, " is sharded in ", memory.buffer, ", but shards must be in L1");
    }
    if (memory.sharding == Sharding::OTHER) {
        refuse(label, " has ND sharding, but shards must be by height, width or block");
    }
    return memory.sharding;
}

Shards read_shards(const std::string& label, const MemoryFacts& memory, Core grid) {
    const Sharding sharding = read_sharding(label, memory);
    if (!memory.shard_spec) {
        refuse(label, " is sharded, but has no shard spec");
    }
    const auto& [height, width, is_column_major, ranges] = *memory.shard_spec;
    if (height % tile_side != 0 || width % tile_side != 0 || height == 0 || width == 0) {
        refuse(label, " has shards of ", Listed{{height, width}}, ", which are not whole tiles");
    }
    check_within(label, ranges, grid);
    if (sharding == Sharding::BLOCK && ranges.size() > 1) {
        refuse(label, " is sharded by block, so its cores must be one rectangle");
    }
    return {sharding, height / tile_side, width / tile_side, is_column_major, cores_in(ranges, is_column_major)};
}

std::vector<Core> read_core_grid(const std::optional<std::vector<Rectangle>>& ranges, Core grid) {
    const std::vector<Rectangle> chosen = ranges.value_or(std::vector{Rectangle{{0, 0}, {grid.x - 1, grid.y - 1}}});
    check_within("core_grid", chosen, grid);
    std::vector<Core> cores = cores_in(chosen, false);
    std::sort(cores.begin(), cores.end());
    return cores;
}

}  // namespace ttnn::tilerow::row_op_plan
