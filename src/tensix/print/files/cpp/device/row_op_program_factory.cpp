#include "row_op_program_factory.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include <tt-metalium/circular_buffer_constants.h>
#include <tt-metalium/tensor_accessor_args.hpp>

#include "plan/program.hpp"
#include "row_op_request.hpp"

// A module of its own sets this to where its folder is.
#ifndef TTNN_ROW_OP_FOLDER
#define TTNN_ROW_OP_FOLDER ""
#endif

namespace ttnn::tilerow::row_op_plan {

namespace {

namespace metal = tt::tt_metal;

// What the kernels take for each operand: a tensor's address, or a Scalar's bits.
struct Operands {
    std::vector<const Tensor*> tensors;
    std::vector<float> scalars;
};

std::string kernel_path(Role role) {
    constexpr std::string_view name = "row_op";
    std::string folder = TTNN_ROW_OP_FOLDER;
    if (folder.empty()) {
        folder = fmt::format("ttnn/cpp/ttnn/operations/experimental/tilerow/{}", name);
    }
    switch (role) {
        case Role::READER: return fmt::format("{}/device/kernels/dataflow/reader_{}.cpp", folder, name);
        case Role::WRITER: return fmt::format("{}/device/kernels/dataflow/writer_{}.cpp", folder, name);
        default: return fmt::format("{}/device/kernels/compute/{}.cpp", folder, name);
    }
}

metal::CoreCoord coord_of(Core core) { return {core.x, core.y}; }

metal::CoreRangeSet core_range_set(const std::vector<Rectangle>& rectangles) {
    std::vector<metal::CoreRange> ranges;
    ranges.reserve(rectangles.size());
    for (const auto& [first, last] : rectangles) {
        ranges.emplace_back(coord_of(first), coord_of(last));
    }
    return metal::CoreRangeSet(std::move(ranges));
}

metal::CBDescriptor cb_descriptor(const Region& region, const Operands& operands) {
    metal::CBDescriptor descriptor;
    descriptor.total_size = region.bytes;
    descriptor.core_ranges = core_range_set(region.cores);
    descriptor.buffer = region.shard_of ? operands.tensors[*region.shard_of]->buffer() : nullptr;
    for (const Buffer& buffer : region.buffers) {
        metal::CBFormatDescriptor format;
        format.buffer_index = buffer.index;
        format.data_format = metal::datatype_to_dataformat_converter(data_type_of(buffer.type));
        format.page_size = tile_bytes(buffer.type);
        descriptor.format_descriptors.push_back(format);
    }
    return descriptor;
}

// The plan's error bounds need its own fidelity, so a compute kernel config can only raise that.
metal::MathFidelity fidelity_for(const Params& params) {
    using enum metal::MathFidelity;
    constexpr std::array fidelities = {LoFi, HiFi2, HiFi3, HiFi4};
    const auto least = fidelities.begin() + (plan().fidelity - 1);
    const auto asked = std::find(least, fidelities.end(), params.math_fidelity);
    return asked == fidelities.end() ? *least : *asked;
}

metal::ComputeConfigDescriptor compute_config(const Program& program, const Kernel& kernel, const Params& params) {
    metal::ComputeConfigDescriptor config;
    config.math_fidelity = fidelity_for(params);
    config.fp32_dest_acc_en = true;
    config.dst_full_sync_en = program.full_sync;
    config.bfp8_pack_precise = true;
    config.math_approx_mode = false;
    if (program.is_f32) {
        config.unpack_to_dest_mode.resize(NUM_CIRCULAR_BUFFERS, metal::UnpackToDestMode::Default);
    }
    for (const uint8_t index : kernel.unpacked_to_dest) {
        config.unpack_to_dest_mode.at(index) = metal::UnpackToDestMode::UnpackToDestFp32;
    }
    return config;
}

// An address goes in as its buffer, so that a cached program gets the new one by itself.
metal::KernelDescriptor::RTArgList runtime_args(const Kernel& kernel, const CoreArgs& core, const Operands& operands) {
    metal::KernelDescriptor::RTArgList args;
    args.append(core.before);
    for (const size_t operand : kernel.operands) {
        if (const Tensor* tensor = operands.tensors[operand]) {
            args.push_back(tensor->buffer());
        } else {
            args.push_back(std::bit_cast<uint32_t>(operands.scalars[operand]));
        }
    }
    args.append(core.after);
    return args;
}

metal::KernelDescriptor kernel_descriptor(
    const Program& program, const Kernel& kernel, const Params& params, const Operands& operands) {
    metal::KernelDescriptor descriptor;
    descriptor.kernel_source = kernel_path(kernel.role);
    descriptor.core_ranges = core_range_set(kernel.cores);
    descriptor.compile_time_args = kernel.compile_time_args;
    descriptor.defines = program.defines;
    switch (kernel.role) {
        case Role::READER: descriptor.config = metal::ReaderConfigDescriptor{}; break;
        case Role::COMPUTE: descriptor.config = compute_config(program, kernel, params); break;
        case Role::WRITER: descriptor.config = metal::WriterConfigDescriptor{}; break;
    }
    for (const CoreArgs& core : kernel.runtime_args) {
        descriptor.emplace_runtime_args(coord_of(core.core), runtime_args(kernel, core, operands));
    }
    return descriptor;
}

Program program_for(const Params& params, const Inputs& inputs, const Operands& operands) {
    const CheckedCall checked = check_call(params, inputs);
    const MeshDevice& device = *operands.tensors.front()->device();
    DeviceFacts facts;
    facts.on_noc = [&](Core core) {
        const metal::CoreCoord worker = device.worker_core_from_logical_core(coord_of(core));
        return Core{static_cast<uint32_t>(worker.x), static_cast<uint32_t>(worker.y)};
    };
    facts.accessor_args = [&](size_t operand) {
        return metal::TensorAccessorArgs(*operands.tensors[operand]->buffer()).get_compile_time_args();
    };
    return describe_program(checked.settled.call, fit_to_l1(checked, inputs), facts);
}

metal::ProgramDescriptor program_descriptor(const Params& params, const Inputs& inputs, std::vector<Tensor>& outputs) {
    Operands operands{prim::tensors_of(inputs), prim::scalars_of(params)};
    for (size_t i = 0; i < operands.tensors.size(); ++i) {
        const Operand& parameter = plan().operands[i];
        const bool is_there = operands.tensors[i] != nullptr || parameter.kind == Kind::Scalar;
        TT_FATAL(is_there, "{}: the device operation needs a tensor for {}", plan().name, parameter.name);
    }
    for (const Tensor& output : outputs) {
        operands.tensors.push_back(&output);
    }
    const Program program = program_for(params, inputs, operands);

    metal::ProgramDescriptor descriptor;
    for (const Region& region : program.regions) {
        descriptor.cbs.push_back(cb_descriptor(region, operands));
    }
    for (uint32_t id = 0; id < program.semaphores; ++id) {
        descriptor.semaphores.push_back({.id = id, .core_ranges = core_range_set(program.cores), .initial_value = 0});
    }
    for (const Kernel& kernel : program.kernels) {
        descriptor.kernels.push_back(kernel_descriptor(program, kernel, params, operands));
    }
    return descriptor;
}

}  // namespace

}  // namespace ttnn::tilerow::row_op_plan

namespace ttnn::tilerow::prim {

tt::tt_metal::ProgramDescriptor RowOpProgramFactory::create_descriptor(
    const Params& operation_attributes, const Inputs& tensor_args, std::vector<Tensor>& tensor_return_value) {
    namespace plan = row_op_plan;
    return plan::program_descriptor(operation_attributes, tensor_args, tensor_return_value);
}

}  // namespace ttnn::tilerow::prim
