"""What is measured beside TTNN."""

MEASURED_SHAPES = [(32, 1024), (128, 4096)]
# The most that our executed instructions may be, over TTNN's, in bf16.
INSTRUCTION_TARGETS = {
    ("layer_norm", "tile"): 0.85,
    ("rms_norm", "tile"): 0.7,
    ("softmax", "tile"): 0.8,
    ("gated_norm", "tile"): 0.7,
    ("add_rms_norm", "tile"): 0.7,
    ("layer_norm", "row_major"): 1.0,
}

# rms_norm, sharded by width over these grids. Our busiest core may execute as much as TTNN's.
SHARDED_SHAPE = (32, 4096)
SHARDED_GRIDS = {8: (8, 1), 32: (8, 4)}

ERROR_OPS = ["layer_norm", "rms_norm", "softmax"]
ERROR_SHAPE = (32, 1024)
MEANS = [0, 100]
# Of the row's largest result.
BF16_ERROR_TARGET = 0.01
