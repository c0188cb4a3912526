// The op as a Python module of its own. In the tt-metal tree, it is part of ttnn's instead.

#include <nanobind/nanobind.h>

#include "../row_op_nanobind.hpp"

NB_MODULE(ttnn_row_op, mod) {
    // Its types, such as Tensor, are those that ttnn registers.
    nanobind::module_::import_("ttnn");
    ttnn::tilerow::bind_row_op(mod);
}
