#include "row_op_request.hpp"

#include <enchantum/enchantum.hpp>
#include <tt-metalium/allocator.hpp>
#include <tt-metalium/hal_types.hpp>
#include <tt_stl/assert.hpp>

#include "plan/refusal.hpp"

namespace ttnn::tilerow::row_op_plan {

namespace {

template <typename Enum>
std::string enum_name(Enum value) {
    return std::string(enchantum::to_string(value));
}

Core core_of(const tt::tt_metal::CoreCoord& core) {
    return {static_cast<uint32_t>(core.x), static_cast<uint32_t>(core.y)};
}

std::vector<Rectangle> ranges_of(const tt::tt_metal::CoreRangeSet& cores) {
    std::vector<Rectangle> ranges;
    for (const auto& range : cores.ranges()) {
        ranges.push_back({core_of(range.start_coord), core_of(range.end_coord)});
    }
    return ranges;
}

Sharding sharding_of(TensorMemoryLayout layout) {
    switch (layout) {
        case TensorMemoryLayout::INTERLEAVED: return Sharding::NONE;
        case TensorMemoryLayout::HEIGHT_SHARDED: return Sharding::HEIGHT;
        case TensorMemoryLayout::WIDTH_SHARDED: return Sharding::WIDTH;
        case TensorMemoryLayout::BLOCK_SHARDED: return Sharding::BLOCK;
        default: return Sharding::OTHER;
    }
}

Chip chip_of(tt::ARCH arch) {
    switch (arch) {
        case tt::ARCH::WORMHOLE_B0: return Chip::WORMHOLE;
        case tt::ARCH::BLACKHOLE: return Chip::BLACKHOLE;
        default: return Chip::OTHER;
    }
}

MemoryFacts facts_of(const MemoryConfig& config) {
    MemoryFacts facts{enum_name(config.buffer_type()), sharding_of(config.memory_layout()), std::nullopt};
    if (const auto& spec = config.shard_spec()) {
        const bool is_column_major = spec->orientation == tt::tt_metal::ShardOrientation::COL_MAJOR;
        facts.shard_spec = ShardFacts{spec->shape[0], spec->shape[1], is_column_major, ranges_of(spec->grid)};
    }
    return facts;
}

std::optional<TensorFacts> facts_of(const Tensor* tensor) {
    if (tensor == nullptr) {
        return std::nullopt;
    }
    TensorFacts facts;
    facts.is_on_device = is_device_tensor(*tensor);
    facts.is_allocated = facts.is_on_device && tensor->is_allocated();
    if (!facts.is_allocated) {
        return facts;
    }
    const tt::tt_metal::Tile tile = tensor->tensor_spec().tile();
    const bool is_transposed = tile.get_transpose_within_face() || tile.get_transpose_of_faces();
    facts.shape.assign(tensor->logical_shape().cbegin(), tensor->logical_shape().cend());
    facts.padded_shape.assign(tensor->padded_shape().cbegin(), tensor->padded_shape().cend());
    facts.type = enum_name(tensor->dtype());
    facts.is_tiled = tensor->layout() == Layout::TILE;
    facts.has_plain_tiles = tile.get_height() == tile_side && tile.get_width() == tile_side && !is_transposed;
    facts.memory = facts_of(tensor->memory_config());
    facts.device = tensor->device()->id();
    facts.address = tensor->buffer()->address();
    return facts;
}

std::optional<std::string> type_name(const std::optional<DataType>& dtype) {
    return dtype ? std::optional(enum_name(*dtype)) : std::nullopt;
}

Request request_of(const Params& params, const Inputs& inputs) {
    Request request;
    for (const Tensor* tensor : prim::tensors_of(inputs)) {
        request.inputs.push_back(facts_of(tensor));
    }
    for (const std::optional<Tensor>& tensor : inputs.output_tensors) {
        request.outputs.push_back(facts_of(tensor ? &*tensor : nullptr));
    }
    for (const std::optional<DataType>& dtype : params.dtypes) {
        request.result_types.push_back(type_name(dtype));
    }
    request.usual_result_type = type_name(params.dtype);
    if (params.memory_config) {
        request.memory_config = facts_of(*params.memory_config);
    }
    if (params.core_grid) {
        request.core_grid = ranges_of(*params.core_grid);
    }
    if (request.inputs.front().value().is_allocated) {
        const MeshDevice& device = *prim::tensors_of(inputs).front()->device();
        request.chip = chip_of(device.arch());
        request.grid = core_of(device.compute_with_storage_grid_size());
    }
    return request;
}

}  // namespace

std::vector<const Tensor*> tensors_of_operands(const Inputs& inputs) {
    std::vector<const Tensor*> tensors = prim::tensors_of(inputs);
    for (const std::optional<Tensor>& tensor : inputs.output_tensors) {
        tensors.push_back(tensor ? &*tensor : nullptr);
    }
    tensors.resize(plan().operands.size());
    return tensors;
}

CheckedCall check_call(const Params& params, const Inputs& inputs) {
    CheckedCall checked{request_of(params, inputs), {}};
    try {
        checked.settled = settle(checked.request);
    } catch (const Refusal& refusal) {
        TT_THROW("{}", refusal.what());
    }
    return checked;
}

Split fit_to_l1(const CheckedCall& checked, const Inputs& inputs) {
    const MeshDevice& device = *prim::tensors_of(inputs).front()->device();
    const auto base = device.allocator()->get_base_allocator_addr(tt::tt_metal::HalMemType::L1);
    const auto size = device.allocator()->get_bank_size(BufferType::L1);
    const auto lowest_tensor = device.lowest_occupied_compute_l1_address().value_or(base + size) - base;
    const L1Facts l1{static_cast<int64_t>(size), static_cast<int64_t>(lowest_tensor)};
    try {
        return choose_split(checked.settled.call, l1_room(checked.request, checked.settled.call, l1));
    } catch (const Refusal& refusal) {
        TT_THROW("{}", refusal.what());
    }
}

DataType data_type_of(Type type) { return enchantum::cast<DataType>(name_of(type)).value(); }

tt::tt_metal::TensorSpec spec_of(const Argument& argument, const MemoryConfig& memory_config) {
    const auto [type, storage] = argument.form.value();
    const tt::tt_metal::PageConfig pages(storage == Storage::STICKS ? Layout::ROW_MAJOR : Layout::TILE);
    const Shape shape(ttsl::SmallVector<uint32_t>(argument.shape.begin(), argument.shape.end()));
    return tt::tt_metal::TensorSpec(shape, tt::tt_metal::TensorLayout(data_type_of(type), pages, memory_config));
}

}  // namespace ttnn::tilerow::row_op_plan
