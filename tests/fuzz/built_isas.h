// Stands in for the build's table, so that a fuzzer needs none of the built-in kernels.
copy_function copy_panel_portable;

static const struct built_isa built_isas[ISA_COUNT] = {
    [TILEROW_ISA_PORTABLE] = {"", copy_panel_portable, {NULL}},
};
