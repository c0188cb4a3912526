// What depends on a kernel's compile-time arguments. It has no guard: it is included in the
// namespace of each configuration, after that has named its own CompileTimeArgs.

template <uint32_t offset>
using TensorAccessorArgs = metalium::AccessorArgs<CompileTimeArgs, offset>;
