"""NumPy's arrays as ttnn's tensors of any form, and back, without PyTorch."""

import math

import numpy as np
import ttnn

from calls import Form, Shards

TYPES = {
    "bf16": ttnn.bfloat16,
    "f32": ttnn.float32,
    "bfloat8_b": ttnn.bfloat8_b,
    "int32": ttnn.int32,
    "uint32": ttnn.uint32,
}
INTEGERS = ["int32", "uint32"]
LAYOUTS = {"tile": ttnn.TILE_LAYOUT, "row_major": ttnn.ROW_MAJOR_LAYOUT}
INTERLEAVED = {"dram": ttnn.DRAM_MEMORY_CONFIG, "l1": ttnn.L1_MEMORY_CONFIG}
SHARDINGS = {
    "height": ttnn.TensorMemoryLayout.HEIGHT_SHARDED,
    "width": ttnn.TensorMemoryLayout.WIDTH_SHARDED,
    "block": ttnn.TensorMemoryLayout.BLOCK_SHARDED,
}
ORIENTATIONS = {False: ttnn.ShardOrientation.ROW_MAJOR, True: ttnn.ShardOrientation.COL_MAJOR}
# Sixteen numbers of bfloat8_b share an exponent, so a NaN would spoil its neighbours.
BFLOAT8_PADDING = 7.0


def _name_of(value, names):
    return next(name for name, each in names.items() if each == value)


def core_ranges(rectangles):
    """Each is (left, top, right, bottom)."""
    corners = [(ttnn.CoreCoord(*each[:2]), ttnn.CoreCoord(*each[2:])) for each in rectangles]
    return ttnn.CoreRangeSet([ttnn.CoreRange(*pair) for pair in corners])


def memory_config(memory):
    if memory in INTERLEAVED:
        return INTERLEAVED[memory]
    (left, top), (columns, rows) = memory.corner, memory.grid
    cores = core_ranges([(left, top, left + columns - 1, top + rows - 1)])
    spec = ttnn.ShardSpec(cores, list(memory.shape), ORIENTATIONS[memory.is_column_major])
    return ttnn.MemoryConfig(SHARDINGS[memory.kind], ttnn.BufferType.L1, spec)


def _memory_of(config):
    if not config.is_sharded():
        return _name_of(config, INTERLEAVED)
    spec = config.shard_spec
    box = spec.grid.bounding_box()
    return Shards(
        _name_of(config.memory_layout, SHARDINGS),
        (box.end.x - box.start.x + 1, box.end.y - box.start.y + 1),
        tuple(spec.shape),
        _name_of(spec.orientation, ORIENTATIONS),
        (box.start.x, box.start.y),
    )


def form_of(tensor):
    memory = _memory_of(tensor.memory_config())
    return Form(_name_of(tensor.dtype, TYPES), _name_of(tensor.layout, LAYOUTS), memory)


def to_device(array, form, device):
    type, layout, memory = TYPES[form.type], LAYOUTS[form.layout], memory_config(form.memory)
    if form.type in INTEGERS:
        return ttnn.Tensor(array.astype(form.type), type).to(layout).to(device, memory)
    if form.layout == "row_major":
        return ttnn.Tensor(array, type).to(device, memory)
    padding = BFLOAT8_PADDING if form.type == "bfloat8_b" else math.nan
    values, shape = array.ravel().tolist(), list(array.shape)
    return ttnn.Tensor(values, shape, type, layout, device, memory, pad_value=padding)


def to_numpy(tensor):
    on_host = tensor.cpu()
    if _name_of(tensor.dtype, TYPES) not in INTEGERS:
        on_host = ttnn.to_dtype(on_host, ttnn.float32)
    return np.array(on_host.to(ttnn.ROW_MAJOR_LAYOUT).to_numpy())
