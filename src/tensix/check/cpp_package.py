"""An op in C++ under check. Its own code settles each call and describes the program.

This file takes the place of the part that needs TTNN's headers: it allocates the results, and turns
that description into descriptors of the fake.
"""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fake_ttnn as ttnn
from call import TYPE_NAMES
from cpp_probe import KINDS, Probe, Request
from outcome import require
from package import KEYWORDS, Package, Result

ROLES = ["reader", "compute", "writer"]
MOST_BUFFERS = 64


class PlannedBuffer(NamedTuple):
    name: str
    is_shared: bool


def _core_ranges(rectangles: Any) -> ttnn.CoreRangeSet:
    corners = [[ttnn.CoreCoord(*corner) for corner in each] for each in rectangles]
    return ttnn.CoreRangeSet([ttnn.CoreRange(*each) for each in corners])


def _as_ranges(core_grid: Any) -> Any:
    if isinstance(core_grid, ttnn.CoreGrid):
        return _core_ranges([[(0, 0), (core_grid.x - 1, core_grid.y - 1)]])
    return core_grid


def _cb_descriptor(region: Any, tensors: Sequence[ttnn.Tensor | None]) -> ttnn.CBDescriptor:
    size, cores, buffers, shard_of = region
    formats = [
        ttnn.CBFormatDescriptor(buffer_index=index, data_format=ttnn.DataType[type], page_size=page)
        for _, index, type, page, _ in buffers
    ]
    descriptor = ttnn.CBDescriptor(
        total_size=size, core_ranges=_core_ranges(cores), format_descriptors=formats
    )
    descriptor.tensor = None if shard_of is None else tensors[shard_of]
    return descriptor


def _compute_config(program: Any, to_dest: list[int], fidelity: ttnn.MathFidelity) -> Any:
    is_f32, full_sync, *_ = program
    config = ttnn.ComputeConfigDescriptor(
        math_fidelity=fidelity,
        fp32_dest_acc_en=True,
        dst_full_sync_en=bool(full_sync),
        bfp8_pack_precise=True,
    )
    modes = [ttnn.UnpackToDestMode.Default, ttnn.UnpackToDestMode.UnpackToDestFp32]
    config.unpack_to_dest_mode = [modes[cb in to_dest] for cb in range(MOST_BUFFERS * is_f32)]
    return config


class CppPackage(Package):
    def load(self, folder: Path, work: Path) -> None:
        self.folder, name = folder, self.name
        self.kernel_paths = {
            "reader": f"device/kernels/dataflow/reader_{name}.cpp",
            "compute": f"device/kernels/compute/{name}.cpp",
            "writer": f"device/kernels/dataflow/writer_{name}.cpp",
        }
        self.probe = Probe(folder, name, work)
        operands, count, fidelity, can_split = self.probe.plan()
        planned = [(name, KINDS[kind]) for name, kind, *_ in operands[:count]]
        require(
            planned == [(each.name, each.kind) for each in self.parameters],
            "device/plan/plan.cpp has other parameters than op.row",
        )
        self.keywords = [each for each in KEYWORDS if each not in dict(planned)]
        self.results = [
            Result(KINDS[kind], own and TYPE_NAMES[ttnn.DataType[own]])
            for _, kind, _, own in operands[count:]
        ]
        self.labels = {name for name, _, counts_columns, _ in operands if counts_columns}
        self.can_split = bool(can_split)
        self.function = self._call
        self._fidelity = list(ttnn.MathFidelity)[fidelity - 1]
        self._bound = self._read_binding()
        self._buffers: dict[tuple[int, ...], dict[int, PlannedBuffer]] = {}

    def _read(self, path: str) -> str:
        return (self.folder / path).read_text(encoding="utf-8")

    def _read_binding(self) -> list[tuple[str, bool, bool]]:
        """Each argument's name, whether it has a default, and whether it is keyword-only."""
        parts = self._read(f"{self.name}_nanobind.cpp").split("nb::kw_only()")
        return [
            (name, bool(default), i > 0)
            for i, part in enumerate(parts)
            for name, default in re.findall(r'nb::arg\("(\w+)"\)(\s*=)?', part)
        ]

    def _defaults(self) -> dict[int, float]:
        """By position, as the function and its binding have them."""
        spread = re.findall(
            r"spread\(\s*params,\s*inputs,\s*(\d+),\s*(.+)\);", self._read(f"{self.name}.cpp")
        )
        bound = dict(
            re.findall(r'nb::arg\("(\w+)"\) = (.+),', self._read(f"{self.name}_nanobind.cpp"))
        )
        texts = {int(position): text for position, text in spread}
        texts |= {
            i: bound[each.name]
            for i, each in enumerate(self.parameters)
            if each.kind == "Scalar" and each.has_default
        }
        special = {
            "std::numeric_limits<float>::infinity()": "inff",
            "std::numeric_limits<float>::quiet_NaN()": "nanf",
        }
        for spelling, number in special.items():
            texts = {i: text.replace(spelling, number) for i, text in texts.items()}
        return {i: float(text[:-1]) for i, text in texts.items()}

    def check_api(self) -> str:
        header = self._read(f"{self.name}.hpp")
        require(
            re.search(rf"\b{self.name}_*\(", header),
            f"{self.name}.hpp does not declare {self.name}",
        )
        return self.compare_signature(self._bound, f"{self.name}_nanobind.cpp")

    def planned_buffers(
        self, arithmetic: str, layout: str, compile_time_args: Sequence[int]
    ) -> dict[int, Any]:
        return self._buffers.get(tuple(compile_time_args), {})

    def own_words(self, detail: str) -> str:
        for role, path in self.kernel_paths.items():
            detail = detail.replace(f"kernels/{role}.cpp", path)
        return detail.replace("kernels/lanes.h", "device/kernels/compute/lanes.h")

    def _source(self, role: str) -> str:
        """With lanes.h put in, as a Python package does it."""
        source = self._read(self.kernel_paths[role])
        before, included, after = source.partition('#include "lanes.h"')
        if not included:
            return source
        header, line = self._read("device/kernels/compute/lanes.h"), before.count("\n") + 1
        included = f'#line 1 "kernels/lanes.h"\n{header}\n#line {line} "kernels/{role}.cpp"\n'
        return before + included + after

    def _request(self, given: dict[str, Any]) -> Request:
        """The binding would turn down a value of the wrong class."""
        options = {keyword: given.get(keyword) for keyword in self.keywords}
        if options.get("compute_kernel_config") is not None:
            raise TypeError("the fake has no compute kernel config")
        dtype, outputs = options.get("dtype"), options.get("output_tensor") or []
        return Request(
            [None if each.kind == "Scalar" else given.get(each.name) for each in self.parameters],
            outputs if isinstance(outputs, list) else [outputs],
            dtype if isinstance(dtype, list) else [],
            None if isinstance(dtype, list) else dtype,
            options.get("memory_config"),
            _as_ranges(options.get("core_grid")),
        )

    def _allocate(self, request: Request, device: ttnn.Device) -> list[ttnn.Tensor | None]:
        """A tensor for each operand but the Scalars."""
        tensors = [*request.inputs, *(request.outputs or [None] * len(self.results))]
        kinds = [each.kind for each in self.parameters] + [each.kind for each in self.results]
        for i, (shape, type, is_tiled, source, input) in enumerate(
            self.probe.settle(request, device)
        ):
            if tensors[i] or kinds[i] == "Scalar":
                continue
            config = [
                ttnn.DRAM_MEMORY_CONFIG,
                request.memory_config,
                getattr(tensors[input], "config", None),
            ][source]
            assert config is not None
            content = self._defaults()[i] if i < len(self.parameters) else None
            layout = list(ttnn.Layout)[is_tiled]
            tensors[i] = ttnn.Tensor(
                ttnn.Shape(shape), ttnn.DataType[type], layout, device, config, content=content
            )
        return tensors

    def _kernel(self, program: Any, kernel: Any, words: list[int]) -> ttnn.KernelDescriptor:
        role, cores, compile_time_args, operands, runtime_args, to_dest = kernel
        configs = [
            ttnn.ReaderConfigDescriptor(),
            _compute_config(program, to_dest, self._fidelity),
            ttnn.WriterConfigDescriptor(),
        ]
        *_, defines, _, _, regions, _ = program
        self._buffers[tuple(compile_time_args)] = {
            index: PlannedBuffer(name, bool(is_shared))
            for _, _, buffers, _ in regions
            for name, index, _, _, is_shared in buffers
        }
        common = [words[operand] for operand in operands]
        return ttnn.KernelDescriptor(
            kernel_source=self._source(ROLES[role]),
            source_type=ttnn.SourceType.SOURCE_CODE,
            core_ranges=_core_ranges(cores),
            compile_time_args=compile_time_args,
            defines=[(name, value) for name, value in defines],
            runtime_args=[
                (ttnn.CoreCoord(*core), before + common + after)
                for core, before, after in runtime_args
            ],
            config=configs[role],
        )

    def _bits(self, position: int, given: dict[str, Any]) -> int:
        name = self.parameters[position].name
        number = given[name] if name in given else self._defaults()[position]
        return int.from_bytes(struct.pack("<f", number), "little")

    def _call(self, **given: Any) -> Any:
        device, count = given[self.parameters[0].name].home, len(self.parameters)
        request = self._request(given)
        tensors = self._allocate(request, device)
        program = self.probe.launch(request._replace(inputs=tensors[:count]), tensors, device)
        *_, cores, semaphores, regions, kernels = program
        words = [each.address if each else self._bits(i, given) for i, each in enumerate(tensors)]
        descriptor = ttnn.ProgramDescriptor(
            kernels=[self._kernel(program, each, words) for each in kernels],
            semaphores=[
                ttnn.SemaphoreDescriptor(id=each, core_ranges=_core_ranges(cores), initial_value=0)
                for each in range(semaphores)
            ],
            cbs=[_cb_descriptor(each, tensors) for each in regions],
        )
        ttnn.generic_op(list(filter(None, tensors)), descriptor)
        return tuple(tensors[count:]) if len(self.results) > 1 else tensors[count]
