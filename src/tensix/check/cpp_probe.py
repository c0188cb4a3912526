"""The device/plan/ folder of an op in C++, built with stand_in/plan_probe.cpp and asked questions.

That folder has all of the op's checks and its split of work, and needs no header of TTNN's.
"""

import json
import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fake_ttnn as ttnn
from compiler import STAND_IN, find_compiler
from outcome import Failed

# In the order of the enums of plan.hpp and its neighbours.
KINDS = ["Scalar", "PerRow", "PerColumn", "full"]
SHARDINGS = list(ttnn.TensorMemoryLayout)
CHIPS = list(ttnn.Arch)

Words = list[Any]


class Request(NamedTuple):
    inputs: Sequence[ttnn.Tensor | None]
    outputs: Sequence[ttnn.Tensor | None]
    result_types: Sequence[ttnn.DataType | None]
    usual_result_type: ttnn.DataType | None
    memory_config: ttnn.MemoryConfig | None
    core_grid: ttnn.CoreRangeSet | None


def _listed(items: Iterable[Words]) -> Words:
    each = list(items)
    return [len(each), *(word for item in each for word in item)]


def _counted(words: Sequence[int]) -> Words:
    return [len(words), *words]


def _ranges(cores: ttnn.CoreRangeSet) -> Words:
    return _listed([*start, *end] for start, end in cores.ranges())


def _type(dtype: ttnn.DataType | None) -> Words:
    return _listed([[dtype.name]] if dtype else [])


def _memory(config: ttnn.MemoryConfig) -> Words:
    specs = [
        [*spec.shape, int(spec.orientation is ttnn.ShardOrientation.COL_MAJOR), *_ranges(spec.grid)]
        for spec in filter(None, [config.shard_spec])
    ]
    return [config.buffer_type.name, SHARDINGS.index(config.memory_layout), *_listed(specs)]


def _tensor(tensor: ttnn.Tensor | None) -> Words:
    if tensor is None:
        return [0]
    return [
        1,
        int(tensor.storage is ttnn.StorageType.DEVICE),
        int(tensor.is_allocated()),
        *_counted(tensor.shape),
        *_counted(tensor.padded_shape),
        tensor.dtype.name,
        int(tensor.layout is ttnn.TILE_LAYOUT),
        int(tensor.tile == ttnn.Tile([ttnn.TILE_SIZE] * 2)),
        *_memory(tensor.config),
        tensor.home.id(),
        tensor.address,
    ]


def _request(request: Request, device: ttnn.Device) -> Words:
    return [
        *_listed(map(_tensor, request.inputs)),
        *_listed(map(_tensor, request.outputs)),
        *_listed(map(_type, request.result_types)),
        *_type(request.usual_result_type),
        *_listed(map(_memory, filter(None, [request.memory_config]))),
        *_listed(map(_ranges, filter(None, [request.core_grid]))),
        CHIPS.index(device.arch()),
        *device.grid,
    ]


def _build(folder: Path, name: str, work: Path) -> Path:
    """As one file, like the tree's own build."""
    lines = [f'#include "{path}"' for path in sorted(folder.glob("device/plan/*.cpp"))]
    lines.append(f"namespace op = ttnn::tilerow::{name}_plan;")
    (work / "plan_sources.hpp").write_text("\n".join([*lines, ""]), encoding="utf-8")
    flags = [
        "-std=c++20",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-I.",
        '-DPLAN_SOURCES="plan_sources.hpp"',
    ]
    done = subprocess.run(
        [*find_compiler(), *flags, STAND_IN / "plan_probe.cpp", "-o", "plan_probe"],
        cwd=work,
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line]
        raise Failed((errors or [done.stderr])[0])
    return work / "plan_probe"


class Probe:
    """It ends with this process, when its input closes."""

    def __init__(self, folder: Path, name: str, work: Path) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            _build(folder, name, work), stdin=pipe, stdout=pipe, text=True
        )

    def _ask(self, *words: Any) -> Any:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        print(*words, file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise Failed(
                f"the code in device/plan/ ended abruptly, with status {self._process.wait()}"
            )
        answer = json.loads(line)
        if isinstance(answer, str):
            raise ValueError(answer)
        return answer

    def close(self) -> None:
        self._process.communicate()

    def plan(self) -> Any:
        """Its operands, how many are parameters, its fidelity, and whether it can split a row."""
        return self._ask("plan")

    def settle(self, request: Request, device: ttnn.Device) -> Any:
        """For each operand: its shape, its type, whether it is tiled, and whose memory it gets."""
        return self._ask("settle", *_request(request, device))

    def launch(
        self, request: Request, tensors: Sequence[ttnn.Tensor | None], device: ttnn.Device
    ) -> Any:
        """The members of its `Program`. `tensors` has one for each operand but the Scalars."""
        noc = device.worker_core_from_logical_core
        accessors = [
            ttnn.TensorAccessorArgs(each).get_compile_time_args() if each else []
            for each in tensors
        ]
        return self._ask(
            "launch",
            *_request(request, device),
            device.chip.l1_budget,
            device.l1_room(),
            *_counted([noc(ttnn.CoreCoord(x, 0)).x for x in range(device.grid.x)]),
            *_counted([noc(ttnn.CoreCoord(0, y)).y for y in range(device.grid.y)]),
            *_listed(map(_counted, accessors)),
        )
