#pragma once

#include <variant>
#include <vector>

#include "row_op_device_operation_types.hpp"
#include "row_op_program_factory.hpp"
#include "ttnn/device_operation.hpp"
#include "ttnn/tensor/tensor.hpp"

namespace ttnn::tilerow::prim {

struct RowOpDeviceOperation {
    using operation_attributes_t = RowOpParams;
    using tensor_args_t = RowOpInputs;
    using spec_return_value_t = std::vector<tt::tt_metal::TensorSpec>;
    using tensor_return_value_t = std::vector<Tensor>;
    using program_factory_t = std::variant<RowOpProgramFactory>;

    // It runs on a hit in the program cache too, as the hash does not tell which tensors share a buffer.
    static void validate_on_program_cache_miss(const operation_attributes_t&, const tensor_args_t&);

    static spec_return_value_t compute_output_specs(const operation_attributes_t&, const tensor_args_t&);

    static tensor_return_value_t create_output_tensors(const operation_attributes_t&, const tensor_args_t&);

    static ttsl::hash::hash_t compute_program_hash(const operation_attributes_t&, const tensor_args_t&);

    // A tensor full of `value`, for the parameter at `position`, which the caller has left out.
    static Tensor spread(const operation_attributes_t&, const tensor_args_t&, size_t position, float value);

    // Every parameter that is no Scalar has to have its tensor.
    static tensor_return_value_t launch(const operation_attributes_t&, const tensor_args_t&);
};

}  // namespace ttnn::tilerow::prim
