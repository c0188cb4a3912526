"""The process that holds the device, and that an error in ttsim ends.

simulated_chip.py starts it with one end of a socket pair, and asks it to call methods of Device.
"""

import ctypes
import importlib
import os
import sys
import traceback
from multiprocessing.connection import Connection
from unittest import mock

import numpy as np
import ttnn

from calls import Form, Run, Shards
from device_tensors import TYPES, core_ranges, form_of, memory_config, to_device, to_numpy
from ttnn_calls import WAYS

CHIPS = {ttnn.device.Arch.WORMHOLE_B0: "wormhole", ttnn.device.Arch.BLACKHOLE: "blackhole"}
MOST_CORES = 256  # on either chip


def _describe_kernels(program):
    compute = program.kernels[1]
    _, resident, _, keeps_values, *_ = compute.compile_time_args
    cores = {
        (x, y)
        for kernel in program.kernels
        for each in kernel.core_ranges.ranges()
        for x in range(each.start.x, each.end.x + 1)
        for y in range(each.start.y, each.end.y + 1)
    }
    mode = bool(resident), bool(keeps_values)
    return {"cores": cores, "mode": mode, "fidelity": compute.config.math_fidelity.name}


class Device:
    def __init__(self):
        self.device = ttnn.open_device(device_id=0)
        self.grid = self.device.compute_with_storage_grid_size()
        library = ctypes.CDLL(os.environ["TT_METAL_SIMULATOR"])
        self.count = getattr(library, "ttsim_executed_instructions", None)
        self.count_core = getattr(library, "ttsim_core_instructions", None)
        self.seed_stalls = getattr(library, "ttsim_seed_stalls", None)
        if self.count:
            self.count.restype = ctypes.c_uint64
        if self.count_core:
            self.count_core.argtypes, self.count_core.restype = [ctypes.c_uint32], ctypes.c_uint64
        if self.seed_stalls:
            self.seed_stalls.argtypes = [ctypes.c_uint64]
        self.l1_bytes = ttnn.get_memory_view(self.device, ttnn.BufferType.L1).total_bytes_per_bank
        # Two of bf16's NaN make one of f32's.
        nans = np.full((self.grid.x * self.grid.y, self.l1_bytes // 2), np.nan, np.float32)
        self.nans = ttnn.Tensor(nans, ttnn.bfloat16)

    def describe(self):
        return {
            "chip": CHIPS[self.device.arch()],
            "grid": (self.grid.x, self.grid.y),
            "can_count": bool(self.count),
            "can_count_cores": bool(self.count_core),
            "can_stall": bool(self.seed_stalls),
        }

    def _all_of_l1(self, columns, rows):
        """For a tensor whose every row takes all that one core has for buffers and tensors."""
        return memory_config(Shards("height", (columns, rows), (1, self.l1_bytes // 2)))

    def leave_nan_in_l1(self):
        self.nans.to(self.device, self._all_of_l1(self.grid.x, self.grid.y)).deallocate()

    def read_l1(self):
        """What the first core holds, as bf16, from the address of its first buffer on."""
        shape = ttnn.Shape([1, self.l1_bytes // 2])
        view = ttnn.allocate_tensor_on_device(
            shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, self.device, self._all_of_l1(1, 1)
        )
        return to_numpy(view)[0]

    def read_with_padding(self, value, format):
        tensor = to_device(value, Form(format), self.device)
        return to_numpy(ttnn.reshape(tensor, tensor.padded_shape, tensor.padded_shape))

    def _keywords(self, given):
        def output(each):
            return to_device(np.full(each[0], np.nan, np.float32), each[1], self.device)

        makers = {
            "memory_config": memory_config,
            "dtype": lambda names: (
                TYPES[names] if isinstance(names, str) else [TYPES[name] for name in names]
            ),
            "compute_kernel_config": lambda fidelity: ttnn.WormholeComputeKernelConfig(
                math_fidelity=getattr(ttnn.MathFidelity, fidelity)
            ),
            # Columns and rows, or a list of rectangles.
            "core_grid": lambda grid: (
                core_ranges(grid) if isinstance(grid, list) else ttnn.CoreGrid(x=grid[0], y=grid[1])
            ),
            # A shape and a form, or None, for each result.
            "output_tensor": lambda outputs: [each and output(each) for each in outputs],
        }
        return {name: makers[name](value) for name, value in given.items() if value}

    def _core_counts(self):
        return np.array([self.count_core(core) for core in range(MOST_CORES)])

    def _call(self, function, call, held):
        """Adds its tensors to `held`, so that a later call's have other addresses."""
        tensors = {
            name: to_device(call.arguments[name], form, self.device)
            for name, form in call.forms.items()
        }
        keywords = self._keywords(call.keywords)
        programs = self.device.num_program_cache_entries()
        before = self.count() if self.count else None
        cores_before = self._core_counts() if self.count_core else None
        if call.stall_seed:
            self.seed_stalls(call.stall_seed)
        try:
            returned = function(**call.arguments | tensors, **keywords)
            ttnn.synchronize_device(self.device)
        finally:
            if call.stall_seed:
                self.seed_stalls(0)
        counts = self._core_counts() - cores_before if self.count_core else None
        results = returned if isinstance(returned, tuple) else (returned,)
        held += [*tensors.values(), *results]
        return Run(
            instructions=self.count() - before if self.count else None,
            core_instructions=counts[counts > 0].tolist() if self.count_core else None,
            new_programs=self.device.num_program_cache_entries() - programs,
            results=[to_numpy(result) for result in results],
            forms=[form_of(result) for result in results],
            addresses=[result.buffer_address() for result in results],
            given_addresses=[
                each.buffer_address() for each in keywords.get("output_tensor", []) if each
            ],
        )

    def call_package(self, folder, op, *calls):
        """A run for each of the calls."""
        if str(folder.parent) not in sys.path:
            sys.path.append(str(folder.parent))
        importlib.invalidate_caches()
        function = getattr(importlib.import_module(folder.name), op)
        self.leave_nan_in_l1()
        runs, held = [], []
        for call in calls:
            with mock.patch.object(ttnn, "generic_op", wraps=ttnn.generic_op) as generic_op:
                try:
                    run = self._call(function, call, held)
                    runs.append(run._replace(**_describe_kernels(generic_op.call_args[0][1])))
                finally:
                    generic_op.reset_mock()  # It holds the tensors, in a cycle.
        return runs

    def call_ttnn(self, op, call):
        return [self._call(way, call, []) for way in WAYS[op]]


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
