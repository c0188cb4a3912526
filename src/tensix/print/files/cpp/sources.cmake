set(TTNN_OP_EXPERIMENTAL_ROW_OP_SRCS
    row_op.cpp
    device/row_op_device_operation.cpp
    device/row_op_program_factory.cpp
    device/row_op_request.cpp
    device/plan/arguments.cpp
    device/plan/forms.cpp
    device/plan/plan.cpp
    device/plan/program.cpp
    device/plan/shares.cpp
)

set(TTNN_OP_EXPERIMENTAL_ROW_OP_API_HEADERS row_op.hpp)

set(TTNN_OP_EXPERIMENTAL_ROW_OP_NANOBIND_SRCS row_op_nanobind.cpp)
