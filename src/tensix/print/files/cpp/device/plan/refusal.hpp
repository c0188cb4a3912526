// How a call that the op cannot take is turned down.

#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "plan.hpp"

namespace ttnn::tilerow::row_op_plan {

struct Refusal : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

// Prints as "[2, 32, 64]".
struct Listed {
    std::vector<uint32_t> sizes;

    friend std::ostream& operator<<(std::ostream& out, const Listed& listed) {
        out << '[';
        for (size_t i = 0; i < listed.sizes.size(); ++i) {
            out << (i > 0 ? ", " : "") << listed.sizes[i];
        }
        return out << ']';
    }
};

template <typename... Parts>
std::string text(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

// The message is the op's name, and then the parts.
template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
    throw Refusal(text(plan().name, ": ", parts...));
}

}  // namespace ttnn::tilerow::row_op_plan
