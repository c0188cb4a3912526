"""A generated op refuses, with the reason, what it cannot take of the real ttnn's."""

import re
from unittest import mock

import pytest

from launches import Sharded, allocate, config_of, core_ranges, load

OP = """def f(x, y, label: PerRow, weight: PerColumn, scale: Scalar):
    return x * y * weight, x + y, argmax(x * scale + label)
"""
SHAPE = (64, 320)
SHARDS = Sharded("WIDTH", [(0, 0, 1, 0)], (64, 160))


class Maker:
    """Makes good arguments, and tensors that differ from them."""

    def __init__(self, ttnn, device):
        self.ttnn, self.device = ttnn, device
        self.x, self.y = self.tensor(), self.tensor()
        self.good = {"x": self.x, "y": self.y, "label": 3, "weight": 1, "scale": 2}

    def tensor(self, shape=SHAPE, dtype="bfloat16", memory="DRAM", layout="TILE"):
        return allocate(self.ttnn, self.device, shape, dtype, memory, layout)

    def sticks(self, **changes):
        return self.tensor(layout="ROW_MAJOR", **changes)

    def sharded(self, **changes):
        return self.tensor(memory=SHARDS._replace(**changes))

    def config(self, **changes):
        return config_of(self.ttnn, SHARDS._replace(**changes))

    def nd_config(self):
        grid = core_ranges(self.ttnn, [(0, 0, 2, 0)])
        spec = self.ttnn.NdShardSpec(self.ttnn.Shape([32, 32]), grid)
        return self.ttnn.MemoryConfig(self.ttnn.BufferType.L1, spec)

    def nd_sharded(self):
        form = self.ttnn.bfloat16, self.ttnn.TILE_LAYOUT, self.device, self.nd_config()
        return self.ttnn.allocate_tensor_on_device(self.x.shape, *form)

    def in_tiles_of(self, tile_shape):
        form = self.x.shape, self.ttnn.bfloat16, self.ttnn.TILE_LAYOUT
        spec = self.ttnn.TensorSpec(*form, tile=self.ttnn.Tile(tile_shape))
        return self.ttnn.allocate_tensor_on_device(spec, self.device)

    def deallocated(self):
        tensor = self.tensor()
        self.ttnn.deallocate(tensor)
        return tensor


# A part of the message, and the arguments that differ from the good ones.
VALUE_ERRORS = {
    "x must be on the device": lambda m: {"x": m.ttnn.zeros(list(SHAPE))},
    "y has been deallocated": lambda m: {"y": m.deallocated()},
    "x must have plain tiles of 32 by 32": lambda m: {"x": m.in_tiles_of([16, 32])},
    "y must have plain tiles of 32 by 32": lambda m: {"y": m.in_tiles_of([32, 16])},
    "y is in ROW_MAJOR_LAYOUT, but the first input is in TILE_LAYOUT": lambda m: {"y": m.sticks()},
    "y is in TILE_LAYOUT, but the first input is in ROW_MAJOR_LAYOUT": lambda m: {"x": m.sticks()},
    "label has shape [2, 32], but must have shape [64, 1]": lambda m: {
        "label": m.sticks(shape=(2, 32))
    },
    "label has shape [64] in TILE_LAYOUT": lambda m: {"label": m.tensor((64,))},
    "x has ND sharding": lambda m: {"x": m.nd_sharded()},
    "x is sharded in DRAM, but shards must be in L1": lambda m: {"x": m.sharded(memory="DRAM")},
    "x is sharded and row-major": lambda m: {"x": m.sticks(memory=SHARDS)},
    "weight is sharded, but a PerColumn tensor must be interleaved": lambda m: {
        "weight": m.tensor((1, 320), memory=SHARDS._replace(shape=(32, 160)))
    },
    "y is sharded by width, as [64, 160] on 2 cores from (0, 1)": lambda m: {
        "x": m.sharded(),
        "y": m.sharded(ranges=[(0, 1, 1, 1)]),
    },
    "all must have the same shard spec": lambda m: {
        "x": m.sharded(),
        "memory_config": m.config(shape=(64, 192)),
    },
    "memory_config has ND sharding": lambda m: {"memory_config": m.nd_config()},
    "memory_config is sharded in DRAM": lambda m: {"memory_config": m.config(memory="DRAM")},
    "no input is sharded by height": lambda m: {
        "x": m.sharded(),
        "memory_config": m.ttnn.L1_HEIGHT_SHARDED_MEMORY_CONFIG,
    },
    "memory_config is sharded, but results are row-major": lambda m: {
        "x": m.sticks(),
        "y": m.sticks(),
        "memory_config": m.config(),
    },
    "shards of [64, 170], which are not whole tiles": lambda m: {
        "memory_config": m.config(shape=(64, 170))
    },
    "the tensors make 1 by 5 shards of [64, 64]": lambda m: {
        "memory_config": m.config(shape=(64, 64))
    },
    "its cores must be one rectangle": lambda m: {
        "memory_config": m.config(sharding="BLOCK", ranges=[(0, 0, 0, 0), (2, 0, 2, 0)])
    },
    "core_grid has core (19, 0)": lambda m: {"core_grid": m.ttnn.CoreGrid(x=20, y=1)},
    "core_grid has no cores": lambda m: {"core_grid": m.ttnn.CoreRangeSet([])},
    "dtype needs one item, or None, for each": lambda m: {"dtype": [m.ttnn.float32]},
    "output_tensor needs one item, or None, for each": lambda m: {"output_tensor": m.tensor()},
    "output_tensor for result0 has shape [64, 64]": lambda m: {
        "output_tensor": [m.tensor((64, 64)), None, None]
    },
    "output_tensor for result1 is also the one for result0": lambda m: {
        "output_tensor": [*[m.tensor()] * 2, None]
    },
    "which the op may still have to read": lambda m: {"output_tensor": [m.x, m.y, None]},
}
TYPE_ERRORS = {
    "x has type DataType.UINT32, but a full tensor must be bfloat16, float32 or bfloat8_b": (
        lambda m: {"x": m.tensor(dtype="uint32")}
    ),
    "y has type DataType.BFLOAT4_B": lambda m: {"y": m.tensor(dtype="bfloat4_b")},
    "a PerColumn tensor must be bfloat16 or float32": lambda m: {
        "weight": m.tensor((1, 320), "bfloat8_b")
    },
    "label has type DataType.UINT16": lambda m: {"label": m.tensor((64, 1), "uint16")},
    "y has type float32, but the first full input has bfloat16": lambda m: {
        "x": m.sticks(),
        "y": m.sticks(dtype="float32"),
    },
    "result1 has type float32, but the first full result has bfloat16": lambda m: {
        "x": m.sticks(),
        "y": m.sticks(),
        "dtype": [None, m.ttnn.float32, None],
    },
    "result0 cannot be bfloat8_b, since it is row-major": lambda m: {
        "x": m.sticks(),
        "y": m.sticks(),
        "dtype": m.ttnn.bfloat8_b,
    },
    "result0 has type DataType.INT32": lambda m: {"dtype": m.ttnn.int32},
    "index of up to 319, which bfloat16 cannot hold": lambda m: {"dtype": [m.ttnn.bfloat16] * 3},
    "but dtype asks for DataType.FLOAT32": lambda m: {
        "dtype": m.ttnn.float32,
        "output_tensor": [m.tensor(), None, None],
    },
    "scale must be a number that float32 can hold": lambda m: {"scale": m.x},
    "dtype must be a ttnn.DataType": lambda m: {"dtype": "float32"},
    "memory_config must be a ttnn.MemoryConfig": lambda m: {"memory_config": m.ttnn.BufferType.L1},
    "core_grid must be a ttnn.CoreGrid": lambda m: {"core_grid": (2, 2)},
    "compute_kernel_config must be one of ttnn's": lambda m: {"compute_kernel_config": "HiFi4"},
}


def errors_of(ttnn, device, package):
    op, _ = load(package)
    maker = Maker(ttnn, device)
    op(**maker.good)
    errors = {}
    for message, changes in (VALUE_ERRORS | TYPE_ERRORS).items():
        arguments = maker.good | changes(maker)
        with mock.patch.object(ttnn, "generic_op") as generic_op:
            try:
                op(**arguments)
            except (ValueError, TypeError) as error:
                errors[message] = None if generic_op.called else error
    return errors


@pytest.fixture(scope="module")
def errors(device, generate, tmp_path_factory):
    path = tmp_path_factory.mktemp("ops") / "f.row"
    path.write_text(OP)
    return device.call(errors_of, generate(path))


@pytest.mark.parametrize("message", VALUE_ERRORS | TYPE_ERRORS)
def test_a_bad_call_is_refused_with_its_reason(errors, message):
    assert type(errors.get(message)) is (ValueError if message in VALUE_ERRORS else TypeError)
    assert re.match(f"f: .*{re.escape(message)}", str(errors[message]))
