// A call's whole program, as plain data. The program factory only turns it into Metalium's descriptors.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "plan.hpp"
#include "shares.hpp"

namespace ttnn::tilerow::row_op_plan {

// Bytes of L1, and the circular buffers that take turns in them.
struct Region {
    uint32_t bytes = 0;
    std::vector<Rectangle> cores;
    std::vector<Buffer> buffers;
    std::optional<size_t> shard_of = std::nullopt;  // the operand whose shards it lies on
};

// A core's run-time arguments are these two, with the kernel's operands between them.
struct CoreArgs {
    Core core;
    std::vector<uint32_t> before;
    std::vector<uint32_t> after;
};

struct Kernel {
    Role role = Role::READER;
    std::vector<Rectangle> cores;
    std::vector<uint32_t> compile_time_args;
    std::vector<size_t> operands;  // whose addresses or bits it takes
    std::vector<CoreArgs> runtime_args;
    std::vector<uint8_t> unpacked_to_dest;  // the buffers whose f32 would lose 13 bits on its way through SrcA
};

struct Program {
    bool is_f32 = false;
    bool full_sync = false;
    std::vector<std::pair<std::string, std::string>> defines;
    std::vector<Rectangle> cores;
    uint32_t semaphores = 0;
    std::vector<Region> regions;  // in the order in which they are to be placed
    std::vector<Kernel> kernels;
};

struct DeviceFacts {
    std::function<Core(Core)> on_noc;
    // The compile-time arguments of an interleaved operand's TensorAccessor.
    std::function<std::vector<uint32_t>(size_t)> accessor_args;
};

Program describe_program(const Call& call, const Split& split, const DeviceFacts& device);

}  // namespace ttnn::tilerow::row_op_plan
