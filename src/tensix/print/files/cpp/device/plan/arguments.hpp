// Checks a call's arguments against each other, and settles what its results are to be.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "forms.hpp"
#include "shares.hpp"

namespace ttnn::tilerow::row_op_plan {

struct Request {
    // For each parameter. A Scalar has none, and nor has one that is to be spread from its default.
    std::vector<std::optional<TensorFacts>> inputs;
    // Each of these two is empty, or has an item for each result.
    std::vector<std::optional<TensorFacts>> outputs;
    std::vector<std::optional<std::string>> result_types;
    std::optional<std::string> usual_result_type;  // for those that have none of their own
    std::optional<MemoryFacts> memory_config;
    std::optional<std::vector<Rectangle>> core_grid;
    Chip chip = Chip::OTHER;
    Core grid;  // the size of the device's
};

// Whose memory config a new tensor gets.
struct Home {
    enum class Source : uint8_t { DRAM, MEMORY_CONFIG, INPUT };

    Source source = Source::DRAM;
    size_t input = 0;
};

// A checked operand.
struct Argument {
    std::string label;
    Sizes shape;
    std::optional<Form> form;
    MemoryFacts memory;
    Home home;
};

struct Settled {
    std::vector<Argument> arguments;  // for each operand
    Call call;
};

// Throws a Refusal for a call that the op cannot take, unless that is only for lack of room in L1.
Settled settle(const Request& request);

// The state of a core's L1. Both count from the start of what its allocator has.
struct L1Facts {
    int64_t size = 0;
    int64_t lowest_tensor = 0;  // `size`, if there is none
};

// The bytes for buffers other than shards. `l1` is as it is once the results have been allocated.
int64_t l1_room(const Request& request, const Call& call, L1Facts l1);

}  // namespace ttnn::tilerow::row_op_plan
