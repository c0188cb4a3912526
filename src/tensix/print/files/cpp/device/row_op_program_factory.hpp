#pragma once

#include <vector>

#include <tt-metalium/program_descriptors.hpp>

#include "row_op_device_operation_types.hpp"
#include "ttnn/tensor/tensor.hpp"

namespace ttnn::tilerow::prim {

struct RowOpProgramFactory {
    using Params = RowOpParams;
    using Inputs = RowOpInputs;

    static tt::tt_metal::ProgramDescriptor create_descriptor(const Params&, const Inputs&, std::vector<Tensor>&);
};

}  // namespace ttnn::tilerow::prim
