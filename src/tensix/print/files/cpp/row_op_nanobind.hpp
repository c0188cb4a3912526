#pragma once

#include "ttnn-nanobind/nanobind_fwd.hpp"

namespace ttnn::tilerow {

void bind_row_op(nanobind::module_& mod);

}  // namespace ttnn::tilerow
