#include "row_op_device_operation.hpp"

#include "row_op_request.hpp"
#include "ttnn/operations/creation/creation.hpp"
#include "ttnn/tensor/tensor_ops.hpp"

namespace ttnn::tilerow::prim {

void RowOpDeviceOperation::validate_on_program_cache_miss(
    const operation_attributes_t& operation_attributes, const tensor_args_t& tensor_args) {
    row_op_plan::check_call(operation_attributes, tensor_args);
}

std::vector<tt::tt_metal::TensorSpec> RowOpDeviceOperation::compute_output_specs(
    const operation_attributes_t& operation_attributes, const tensor_args_t& tensor_args) {
    namespace plan = row_op_plan;
    const plan::CheckedCall checked = plan::check_call(operation_attributes, tensor_args);
    const std::vector<const Tensor*> tensors = plan::tensors_of_operands(tensor_args);
    spec_return_value_t specs;
    for (size_t operand = plan::plan().parameter_count; operand < tensors.size(); ++operand) {
        const plan::Argument& result = checked.settled.arguments[operand];
        MemoryConfig memory_config = DRAM_MEMORY_CONFIG;
        if (result.home.source == plan::Home::Source::MEMORY_CONFIG) {
            memory_config = operation_attributes.memory_config.value();
        } else if (result.home.source == plan::Home::Source::INPUT) {
            memory_config = tensors[result.home.input]->memory_config();
        }
        specs.push_back(tensors[operand] ? tensors[operand]->tensor_spec() : plan::spec_of(result, memory_config));
    }
    return specs;
}

std::vector<Tensor> RowOpDeviceOperation::create_output_tensors(
    const operation_attributes_t& operation_attributes, const tensor_args_t& tensor_args) {
    const spec_return_value_t specs = compute_output_specs(operation_attributes, tensor_args);
    const auto& given = tensor_args.output_tensors;
    MeshDevice* device = tensors_of(tensor_args).front()->device();
    tensor_return_value_t outputs;
    for (size_t i = 0; i < specs.size(); ++i) {
        outputs.push_back(i < given.size() && given[i] ? *given[i] : create_device_tensor(specs[i], device));
    }
    return outputs;
}

// The same call gets other buffers, or is split among more cores, when other tensors take room in L1.
ttsl::hash::hash_t RowOpDeviceOperation::compute_program_hash(
    const operation_attributes_t& operation_attributes, const tensor_args_t& tensor_args) {
    const auto checked = row_op_plan::check_call(operation_attributes, tensor_args);
    const auto split = row_op_plan::fit_to_l1(checked, tensor_args);
    return ttsl::hash::hash_objects_with_default_seed(operation_attributes, tensor_args, split.part_tiles, split.mode);
}

Tensor RowOpDeviceOperation::spread(
    const operation_attributes_t& attributes, const tensor_args_t& tensor_args, size_t position, float value) {
    const auto checked = row_op_plan::check_call(attributes, tensor_args);
    const auto spec = row_op_plan::spec_of(checked.settled.arguments.at(position), DRAM_MEMORY_CONFIG);
    // Not ttnn::full(), which TTNN's shared library declares and does not export.
    std::vector<float> values(spec.logical_shape().volume(), value);
    return Tensor::from_vector(std::move(values), spec, tensors_of(tensor_args).front()->device());
}

std::vector<Tensor> RowOpDeviceOperation::launch(
    const operation_attributes_t& operation_attributes, const tensor_args_t& tensor_args) {
    namespace plan = row_op_plan;
    // The launch has checks of its own, whose messages would not name the argument.
    const plan::CheckedCall checked = plan::check_call(operation_attributes, tensor_args);
    if (checked.settled.call.rows > 0) {
        using Operation = RowOpDeviceOperation;
        return ttnn::device_operation::launch<Operation>(operation_attributes, tensor_args);
    }
    // With no rows there is no program, and a sum over them is 0.
    tensor_return_value_t outputs = create_output_tensors(operation_attributes, tensor_args);
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (plan::plan().operands[plan::plan().parameter_count + i].kind == plan::Kind::PerColumn) {
            const auto same = std::nullopt;
            outputs[i] = ttnn::zeros_like(outputs[i], same, same, same, same, outputs[i]);
        }
    }
    return outputs;
}

}  // namespace ttnn::tilerow::prim
