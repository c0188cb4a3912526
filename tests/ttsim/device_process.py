"""The process that holds the device, and that an error in ttsim ends.

simulated_chip.py starts it with one end of a socket pair, and asks it to call methods of Device.
"""

import ctypes
import importlib
import math
import os
import sys
import traceback
from multiprocessing.connection import Connection
from unittest import mock

import numpy as np
import ttnn

from ttnn_calls import WAYS

CHIPS = {ttnn.device.Arch.WORMHOLE_B0: "wormhole", ttnn.device.Arch.BLACKHOLE: "blackhole"}
TYPES = {"bf16": ttnn.bfloat16, "f32": ttnn.float32}
LAYOUTS = {"tile": ttnn.TILE_LAYOUT, "row_major": ttnn.ROW_MAJOR_LAYOUT}


def _to_numpy(tensor):
    on_host = ttnn.to_dtype(tensor.cpu().to(ttnn.ROW_MAJOR_LAYOUT), ttnn.float32)
    return np.array(on_host.to_numpy())


class Device:
    def __init__(self):
        self.device = ttnn.open_device(device_id=0)
        self.grid = self.device.compute_with_storage_grid_size()
        library = ctypes.CDLL(os.environ["TT_METAL_SIMULATOR"])
        self.count = getattr(library, "ttsim_executed_instructions", None)
        self.seed_stalls = getattr(library, "ttsim_seed_stalls", None)
        if self.count:
            self.count.restype = ctypes.c_uint64
        if self.seed_stalls:
            self.seed_stalls.argtypes = [ctypes.c_uint64]
        self.l1_bytes = ttnn.get_memory_view(self.device, ttnn.BufferType.L1).total_bytes_per_bank
        # Two of bf16's NaN make one of f32's.
        nans = np.full((self.grid.x * self.grid.y, self.l1_bytes // 2), np.nan, np.float32)
        self.nans = ttnn.Tensor(nans, ttnn.bfloat16)

    def describe(self):
        return {
            "chip": CHIPS[self.device.arch()],
            "cores": self.grid.x * self.grid.y,
            "can_count": bool(self.count),
            "can_stall": bool(self.seed_stalls),
        }

    def _all_of_l1(self, columns, rows):
        """For a tensor whose every row takes all that one core has for buffers and tensors."""
        cores = ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(columns - 1, rows - 1))
        shard = ttnn.ShardSpec(
            ttnn.CoreRangeSet([cores]), [1, self.l1_bytes // 2], ttnn.ShardOrientation.ROW_MAJOR
        )
        return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shard)

    def leave_nan_in_l1(self):
        self.nans.to(self.device, self._all_of_l1(self.grid.x, self.grid.y)).deallocate()

    def read_l1(self):
        """What the first core holds, as bf16, from the address of its first buffer on."""
        shape = ttnn.Shape([1, self.l1_bytes // 2])
        view = ttnn.allocate_tensor_on_device(
            shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, self.device, self._all_of_l1(1, 1)
        )
        return _to_numpy(view)[0]

    def _to_device(self, value, format, layout):
        if not isinstance(value, np.ndarray):
            return value
        if layout == "row_major":
            return ttnn.Tensor(value, TYPES[format]).to(self.device)
        description = list(value.shape), TYPES[format], LAYOUTS[layout]
        return ttnn.Tensor(value.ravel().tolist(), *description, self.device, pad_value=math.nan)

    def read_with_padding(self, value, format):
        tensor = self._to_device(value, format, "tile")
        return _to_numpy(ttnn.reshape(tensor, tensor.padded_shape, tensor.padded_shape))

    def _call(self, function, arguments, format, layouts, seed=0):
        on_device = {
            name: self._to_device(value, format, layouts[name]) for name, value in arguments.items()
        }
        before = self.count() if self.count else None
        if seed:
            self.seed_stalls(seed)
        try:
            returned = function(**on_device)
            ttnn.synchronize_device(self.device)
        finally:
            if seed:
                self.seed_stalls(0)
        instructions = self.count() - before if self.count else None
        results = returned if isinstance(returned, tuple) else (returned,)
        return [_to_numpy(result) for result in results], instructions

    def call_package(self, folder, op, *details):
        """The results, the instructions, and the mode that the package chose for its kernels."""
        if str(folder.parent) not in sys.path:
            sys.path.append(str(folder.parent))
        importlib.invalidate_caches()
        function = getattr(importlib.import_module(folder.name), op)
        self.leave_nan_in_l1()
        with mock.patch.object(ttnn, "generic_op", wraps=ttnn.generic_op) as generic_op:
            results, instructions = self._call(function, *details)
        _, resident, _, keeps_values, *_ = generic_op.call_args[0][1].kernels[0].compile_time_args
        generic_op.reset_mock()  # It holds the tensors, in a cycle.
        return results, instructions, (bool(resident), bool(keeps_values))

    def call_ttnn(self, op, *details):
        return [self._call(way, *details) for way in WAYS[op]]


def _serve(connection):
    device = Device()
    while request := connection.recv():
        method, arguments = request
        try:
            connection.send((getattr(device, method)(*arguments), None))
        except Exception:
            connection.send((None, traceback.format_exc().partition("backtrace:")[0][-3000:]))
    ttnn.close_device(device.device)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
