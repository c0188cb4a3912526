// Puts a call to the rules in plan/, which know nothing of TTNN's types, and gives their answers in those types.

#pragma once

#include <vector>

#include "plan/arguments.hpp"
#include "row_op_device_operation_types.hpp"
#include "ttnn/tensor/tensor.hpp"
#include "ttnn/types.hpp"

namespace ttnn::tilerow::row_op_plan {

using Params = prim::RowOpParams;
using Inputs = prim::RowOpInputs;

struct CheckedCall {
    Request request;
    Settled settled;
};

// For each operand. Null for a Scalar, and for a tensor that the caller has not given.
std::vector<const Tensor*> tensors_of_operands(const Inputs& inputs);

// Throws for a call that the op cannot take.
CheckedCall check_call(const Params& params, const Inputs& inputs);

// By the state of L1 at this moment, so the results must have been allocated. Throws if there is no room.
Split fit_to_l1(const CheckedCall& checked, const Inputs& inputs);

DataType data_type_of(Type type);
tt::tt_metal::TensorSpec spec_of(const Argument& argument, const MemoryConfig& memory_config);

}  // namespace ttnn::tilerow::row_op_plan
