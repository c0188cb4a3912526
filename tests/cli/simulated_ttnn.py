"""Stands in for the real ttnn on ttsim. Whatever the kernels are, it subtracts each row's mean.

MISHAP is Python, which is run on opening the device and in each launch, to make things go wrong.
"""

import os
import sys
from pathlib import Path

import fake_ttnn
from fake_ttnn import *  # noqa: F403


def _meet_mishap(**facts):
    exec(os.environ.get("MISHAP", ""), {"os": os, "stop": _stop, **facts})


def _stop(message):
    print(f"[4723] ERROR: {message}", flush=True)
    os._exit(1)


class Tensor(fake_ttnn.Tensor):
    def __init__(self, values, shape, dtype, layout, device, memory_config, pad_value=0.0):
        super().__init__(fake_ttnn.Shape(shape), dtype, layout, device, memory_config)
        self.values = values

    def cpu(self):
        return self

    def to(self, layout):
        return self

    def to_list(self):
        nested = self.values
        for size in reversed(self.shape[1:]):
            nested = [nested[start : start + size] for start in range(0, len(nested), size)]
        return nested


def open_device(*, device_id):
    assert os.environ["TT_METAL_SLOW_DISPATCH_MODE"] == "1"
    assert os.environ["TT_METAL_DISABLE_SFPLOADMACRO"] == "1"
    print("noise")
    print("noise", file=sys.stderr)
    Path("generated").write_text("litter")
    _meet_mishap(step="open")
    chip = Path(os.environ["TT_METAL_SIMULATOR"]).read_text()
    return fake_ttnn.Device(fake_ttnn.CHIPS[chip], fake_ttnn.CoreCoord(8, 9))


def close_device(device):
    _meet_mishap(step="close")


def allocate_tensor_on_device(shape, dtype, layout, device, memory_config):
    return Tensor([], shape, dtype, layout, device, memory_config)


def generic_op(tensors, program):
    x, result = tensors
    for start in range(0, len(x.values), x.shape[-1]):
        row = x.values[start : start + x.shape[-1]]
        mean = sum(row) / len(row)
        result.values += [value - mean for value in row]
    _meet_mishap(
        step="f32" if x.dtype == fake_ttnn.float32 else "bf16",
        result=result.values,
        is_sharded=x.memory_config().is_sharded(),
        is_split=bool(program.semaphores),
    )
