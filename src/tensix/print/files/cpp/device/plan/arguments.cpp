#include "arguments.hpp"

#include <algorithm>

#include "refusal.hpp"

namespace ttnn::tilerow::row_op_plan {

namespace {

constexpr uint32_t widest_bf16_indexed_row = 257;  // bf16 holds every whole number up to 256

size_t count_results() { return plan().operands.size() - plan().parameter_count; }

// Null where the caller has given none.
const TensorFacts* tensor_of(const Request& request, size_t operand) {
    const bool is_input = operand < plan().parameter_count;
    const auto& tensors = is_input ? request.inputs : request.outputs;
    const size_t index = is_input ? operand : operand - plan().parameter_count;
    return index < tensors.size() && tensors[index] ? &*tensors[index] : nullptr;
}

std::string_view layout_name(const TensorFacts& tensor) { return tensor.is_tiled ? "TILE_LAYOUT" : "ROW_MAJOR_LAYOUT"; }

Sizes shape_of(Kind kind, Sizes full) {
    if (kind == Kind::PerColumn) {
        return {1, full.back()};
    }
    full.back() = kind == Kind::PerRow ? 1 : full.back();
    return full;
}

// Only a full tensor can be bfloat8_b.
std::string usual_type(Kind kind, const std::string& type) {
    return type == name_of(Type::BFLOAT8_B) && kind != Kind::Full ? std::string(name_of(Type::BFLOAT16)) : type;
}

Argument read_first(const TensorFacts& tensor) {
    const std::string label(plan().operands.front().name);
    const Form form = read_tensor(label, Kind::Full, tensor, 2);
    if (tensor.shape.back() == 0) {
        refuse(label, " has shape ", Listed{tensor.shape}, ", but needs at least one column");
    }
    if (tensor.shape.back() > plan().largest_width) {
        refuse("rows have ", tensor.shape.back(), " elements, and the limit is ", plan().largest_width);
    }
    if (count_rows(tensor.shape) > plan().most_rows) {
        refuse(label, " has ", count_rows(tensor.shape), " rows, and the limit is ", plan().most_rows);
    }
    return {label, tensor.shape, form, tensor.memory, {}};
}

// Whether it is the full shape without its last axis, but for ones in front.
bool is_flat(Sizes given, Sizes full) {
    const size_t rank = std::max(given.size(), full.size());
    full.pop_back();
    given.insert(given.begin(), rank - given.size(), 1);
    full.insert(full.begin(), rank - full.size(), 1);
    return given == full;
}

// Whether it is one row of weights as sticks of 32, as TTNN's own norms take them.
bool is_folded(const TensorFacts& tensor, uint32_t width) {
    const uint32_t sticks = tensor.shape.size() > 1 ? tensor.shape[tensor.shape.size() - 2] : 1;
    const bool is_one_row = count_rows(tensor.shape) == sticks && uint64_t{sticks} * tile_side == width;
    return is_one_row && tensor.shape.back() == tile_side && !tensor.is_tiled;
}

Argument read_other(const std::string& label, size_t operand, const TensorFacts& tensor, const TensorFacts& first) {
    const Kind kind = plan().operands[operand].kind;
    const bool is_input = operand < plan().parameter_count;
    Form form = read_tensor(label, kind, tensor);
    const Sizes shape = shape_of(kind, first.shape);
    const bool is_one_row = count_rows(tensor.shape) == 1 && tensor.shape.back() == shape.back();
    if (tensor.shape != shape && !(kind == Kind::PerColumn && is_one_row)) {
        const bool lacks_last_axis = kind == Kind::PerRow && is_flat(tensor.shape, first.shape);
        if (!is_input || !(lacks_last_axis || (kind == Kind::PerColumn && is_folded(tensor, shape.back())))) {
            refuse(label, " has shape ", Listed{tensor.shape}, ", but must have shape ", Listed{shape});
        }
        if (tensor.is_tiled) {
            refuse(
                text(label, " has shape ", Listed{tensor.shape}, " in TILE_LAYOUT; "),
                text("it must be in ROW_MAJOR_LAYOUT, or have shape ", Listed{shape}));
        }
        form.storage = Storage::FLAT;
    }
    if (kind == Kind::Full && tensor.is_tiled != first.is_tiled) {
        refuse(label, " is in ", layout_name(tensor), ", but the first input is in ", layout_name(first));
    }
    if (tensor.device != first.device) {
        refuse(label, " is on another device than the first input");
    }
    return {label, tensor.shape, form, tensor.memory, {}};
}

// For an index of the first input's columns.
bool is_too_narrow(const Argument& argument, const TensorFacts& first) {
    return argument.form.value().type == Type::BFLOAT16 && first.shape.back() > widest_bf16_indexed_row;
}

Argument read_input(const Request& request, size_t operand, const TensorFacts& first) {
    const Operand& parameter = plan().operands[operand];
    const std::string label(parameter.name);
    if (parameter.kind == Kind::Scalar) {
        return {label, {}, std::nullopt, {}, {}};
    }
    if (const TensorFacts* tensor = tensor_of(request, operand)) {
        Argument read = read_other(label, operand, *tensor, first);
        if (parameter.is_cast_to_integer && is_too_narrow(read, first)) {
            refuse(
                label, " is bfloat16, which cannot hold every column of ", first.shape.back(), "; use int32 or uint32");
        }
        return read;
    }
    // A per-row number may be a label, which bf16 would round.
    const bool is_wide = parameter.kind == Kind::PerRow || first.type == name_of(Type::FLOAT32);
    const bool is_tiled = parameter.kind == Kind::Full && first.is_tiled;
    const Form form{is_wide ? Type::FLOAT32 : Type::BFLOAT16, is_tiled ? Storage::TILES : Storage::STICKS};
    return {label, shape_of(parameter.kind, first.shape), form, {}, {}};
}

void check_count(std::string_view keyword, size_t count) {
    if (count == 0 || count == count_results()) {
        return;
    }
    std::string names;
    for (size_t i = plan().parameter_count; i < plan().operands.size(); ++i) {
        names += text(names.empty() ? "" : ", ", plan().operands[i].name);
    }
    refuse(keyword, " needs one item, or None, for each of the results (", names, "), but has ", count);
}

// A sharded config without a shard spec takes that of the inputs.
Home home_of_results(const Request& request, const std::vector<Argument>& inputs, const TensorFacts& first) {
    if (!request.memory_config) {
        return {Home::Source::INPUT, 0};
    }
    const MemoryFacts& config = *request.memory_config;
    if (!config.is_sharded()) {
        return {Home::Source::MEMORY_CONFIG, 0};
    }
    const Sharding sharding = read_sharding("memory_config", config);
    if (!first.is_tiled) {
        refuse("memory_config is sharded, but results are row-major, as the first input is");
    }
    if (config.shard_spec) {
        return {Home::Source::MEMORY_CONFIG, 0};
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].memory.sharding == sharding) {
            return {Home::Source::INPUT, i};
        }
    }
    refuse("memory_config has no shard spec, and no input is sharded by ", name_of(sharding), " to give one");
}

std::optional<std::string> asked_type(const Request& request, size_t operand) {
    const Operand& result = plan().operands[operand];
    if (!request.result_types.empty()) {
        return request.result_types[operand - plan().parameter_count];
    }
    if (result.own_type || !request.usual_result_type) {
        return std::nullopt;
    }
    return usual_type(result.kind, *request.usual_result_type);
}

Argument new_result(const Request& request, size_t operand, Home home, const TensorFacts& first) {
    const Operand& result = plan().operands[operand];
    const std::string label = "result " + std::string(result.name);
    const std::string own = result.own_type ? std::string(name_of(*result.own_type)) : "";
    const std::string usual = own.empty() ? usual_type(result.kind, first.type) : own;
    const Type type = read_type(label, result.kind, asked_type(request, operand).value_or(usual));
    MemoryFacts memory =
        home.source == Home::Source::INPUT ? request.inputs[home.input].value().memory : request.memory_config.value();
    if (memory.is_sharded() && result.kind != Kind::Full) {
        memory = {};
        home = {};
    }
    if (type == Type::BFLOAT8_B && !first.is_tiled) {
        refuse(label, " cannot be bfloat8_b, since it is row-major, as the first input is");
    }
    const Storage interleaved = first.is_tiled ? Storage::TILES : Storage::STICKS;
    const Form form{type, memory.is_sharded() ? Storage::SHARDS : interleaved};
    return {label, shape_of(result.kind, first.shape), form, memory, home};
}

Argument read_result(const Request& request, size_t operand, Home home, const TensorFacts& first) {
    const Operand& result = plan().operands[operand];
    const TensorFacts* given = tensor_of(request, operand);
    Argument read = given ? read_other("output_tensor for " + std::string(result.name), operand, *given, first)
                          : new_result(request, operand, home, first);
    const std::optional<std::string> asked = asked_type(request, operand);
    if (given && asked && *asked != given->type) {
        refuse(read.label, " has type ", given->type, ", but dtype asks for ", *asked);
    }
    if (result.own_type == Type::UINT32 && is_too_narrow(read, first)) {
        refuse(read.label, " is an index of up to ", first.shape.back() - 1, ", which bfloat16 cannot hold");
    }
    return read;
}

// Row-major tensors change layout through buffers that they share.
void check_one_type(const std::vector<Argument>& arguments, size_t begin, size_t end, std::string_view what) {
    std::optional<Type> common;
    for (size_t i = begin; i < end; ++i) {
        if (plan().operands[i].kind != Kind::Full) {
            continue;
        }
        const Type type = arguments[i].form.value().type;
        common = common.value_or(type);
        if (type != *common) {
            refuse(
                text(arguments[i].label, " has type ", spelled(type), ", but the first full ", what, " has "),
                text(spelled(*common), "; only in TILE_LAYOUT may they differ"));
        }
    }
}

std::string describe(const Shards& shards) {
    const Core first = shards.cores.front();
    const Core last = shards.cores.back();
    return text(
        text("by ", name_of(shards.sharding), ", as ", Listed{{shards.height * tile_side, shards.width * tile_side}}),
        text(" on ", shards.cores.size(), " cores from (", first.x, ", ", first.y, ") to (", last.x, ", ", last.y),
        shards.is_column_major ? "), column-major" : "), row-major");
}

std::optional<Shards> common_shards(const std::vector<Argument>& arguments, Core grid) {
    std::optional<Shards> common;
    for (const Argument& each : arguments) {
        if (!each.memory.is_sharded()) {
            continue;
        }
        Shards shards = read_shards(each.label, each.memory, grid);
        if (common && shards != *common) {
            refuse(
                text(each.label, " is sharded ", describe(shards), ", but another tensor is sharded "),
                text(describe(*common), "; all must have the same shard spec"));
        }
        common = std::move(shards);
    }
    return common;
}

void check_overlaps(const Request& request, const Settled& settled) {
    const auto& in_place = variant_for(settled.call).in_place;
    for (size_t result = plan().parameter_count; result < plan().operands.size(); ++result) {
        const TensorFacts* given = tensor_of(request, result);
        for (size_t other = 0; given && other < result; ++other) {
            const TensorFacts* tensor = tensor_of(request, other);
            if (!tensor || !lie_together(*tensor, *given)) {
                continue;
            }
            const std::string& label = settled.arguments[result].label;
            const std::string_view name = plan().operands[other].name;
            if (other >= plan().parameter_count) {
                refuse(label, " is also the one for ", name);
            }
            if (std::ranges::count(in_place, std::pair(result, other)) == 0) {
                refuse(
                    label,
                    " is also the input ",
                    name,
                    ", which the op may still have to read after it has written there");
            }
        }
    }
}

int64_t l1_budget(Chip chip) {
    std::string names;
    for (const auto& [each, budget] : plan().l1_budgets) {
        if (each == chip) {
            return budget;
        }
        names += text(names.empty() ? "" : " or ", each == Chip::WORMHOLE ? "wormhole" : "blackhole");
    }
    refuse("runs on ", names, ", not on this device");
}

std::vector<Argument> read_arguments(const Request& request) {
    const size_t parameters = plan().parameter_count;
    const TensorFacts& first = request.inputs.front().value();
    std::vector<Argument> arguments = {read_first(first)};
    for (size_t operand = 1; operand < parameters; ++operand) {
        arguments.push_back(read_input(request, operand, first));
    }
    const Home home = home_of_results(request, arguments, first);
    check_count("output_tensor", request.outputs.size());
    check_count("dtype", request.result_types.size());
    for (size_t operand = parameters; operand < plan().operands.size(); ++operand) {
        arguments.push_back(read_result(request, operand, home, first));
    }
    if (!first.is_tiled) {
        check_one_type(arguments, 0, parameters, "input");
        check_one_type(arguments, parameters, arguments.size(), "result");
    }
    return arguments;
}

}  // namespace

Settled settle(const Request& request) {
    Settled settled{read_arguments(request), {}};
    const Sizes& shape = settled.arguments.front().shape;
    Call& call = settled.call;
    call.rows = static_cast<uint32_t>(count_rows(shape));
    call.height = shape[shape.size() - 2];
    call.width = shape.back();
    call.is_tiled = request.inputs.front().value().is_tiled;
    for (const Argument& each : settled.arguments) {
        call.forms.push_back(each.form);
    }
    call.cores = read_core_grid(request.core_grid, request.grid);
    call.shards = common_shards(settled.arguments, request.grid);
    l1_budget(request.chip);
    if (call.rows > 0 && call.shards) {
        check_shards(call);
    }
    if (call.rows > 0) {
        check_overlaps(request, settled);
    }
    return settled;
}

// Buffers grow up from the bottom of L1, and must end below every tensor that is there.
int64_t l1_room(const Request& request, const Call& call, L1Facts l1) {
    int64_t room = std::min(l1_budget(request.chip), l1.size);
    std::vector<const TensorFacts*> counted;
    for (size_t operand = 0; call.shards && operand < call.forms.size(); ++operand) {
        const TensorFacts* tensor = tensor_of(request, operand);
        const auto is_same = [&](const TensorFacts* other) { return tensor && other && lie_together(*other, *tensor); };
        const std::optional<Form>& form = call.forms[operand];
        if (form && form->storage == Storage::SHARDS && std::ranges::none_of(counted, is_same)) {
            room -= int64_t{call.shards->height} * call.shards->width * tile_bytes(form->type);
            counted.push_back(tensor);
        }
    }
    return std::min(room, l1.lowest_tensor);
}

}  // namespace ttnn::tilerow::row_op_plan
