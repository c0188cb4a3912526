"""Calls generated ops in a mock device's process, and tells what they gave to ttnn.generic_op."""

import importlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
TILEROW = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build")).resolve() / "tilerow"
ROLES = ["reader", "compute", "writer"]


class Sharded(NamedTuple):
    """A memory config, in a form that can go to the device's process."""

    sharding: str  # "HEIGHT", "WIDTH" or "BLOCK"
    ranges: list  # each as left, top, right and bottom
    shape: tuple
    orientation: str = "ROW_MAJOR"
    memory: str = "L1"


def load(package):
    """The package's op and its plan."""
    if str(package.parent) not in sys.path:
        sys.path.insert(0, str(package.parent))
    plan = importlib.import_module(f"{package.name}.plan").PLAN
    return getattr(importlib.import_module(package.name), plan.name), plan


def core_ranges(ttnn, ranges):
    corner = ttnn.CoreCoord
    return ttnn.CoreRangeSet([ttnn.CoreRange(corner(*r[:2]), corner(*r[2:])) for r in ranges])


def first_cores(device, count):
    """As ranges, row by row."""
    width = device.compute_with_storage_grid_size().x
    whole, rest = divmod(count, width)
    return [(0, 0, width - 1, whole - 1)] * (whole > 0) + [(0, whole, rest - 1, whole)] * (rest > 0)


def config_of(ttnn, memory):
    if not isinstance(memory, Sharded):
        return memory and getattr(ttnn, f"{memory}_MEMORY_CONFIG")
    orientation = getattr(ttnn.ShardOrientation, memory.orientation)
    return ttnn.MemoryConfig(
        getattr(ttnn.TensorMemoryLayout, f"{memory.sharding}_SHARDED"),
        getattr(ttnn.BufferType, memory.memory),
        ttnn.ShardSpec(core_ranges(ttnn, memory.ranges), memory.shape, orientation),
    )


def allocate(ttnn, device, shape, dtype, memory="DRAM", layout="ROW_MAJOR"):
    return ttnn.allocate_tensor_on_device(
        ttnn.Shape(list(shape)),
        getattr(ttnn, dtype),
        getattr(ttnn, f"{layout}_LAYOUT"),
        device,
        config_of(ttnn, memory),
    )


def cores_of(descriptor):
    return [
        (x, y)
        for each in descriptor.core_ranges.ranges()
        for y in range(each.start.y, each.end.y + 1)
        for x in range(each.start.x, each.end.x + 1)
    ]


def describe_kernel(plan, role, kernel):
    """Its arguments have the names that the plan gives them."""
    defines = dict(kernel.defines)
    variant = plan.variants[
        "f32" if defines["DATA_IS_F32"] == "1" else "bf16",
        "tile" if defines["DATA_IS_TILED"] == "1" else "row_major",
    ]
    names = variant.runtime_args[role]
    words = {(x, y): list(kernel.runtime_args[x][y]) for x, y in cores_of(kernel)}
    return SimpleNamespace(
        defines=defines,
        constants=dict(zip(variant.compile_time_args, kernel.compile_time_args, strict=False)),
        arguments={core: dict(zip(names, each, strict=False)) for core, each in words.items()},
        links={core: each[len(names) :] for core, each in words.items()},
    )


def describe_kernels(plan, program):
    return [describe_kernel(plan, ROLES[i % 3], each) for i, each in enumerate(program.kernels)]


def describe_buffer(buffer):
    return SimpleNamespace(
        cores=cores_of(buffer),
        size=buffer.total_size,
        pages={each.buffer_index: each.page_size for each in buffer.format_descriptors},
        address=buffer.buffer_address() if buffer.has_buffer() else None,
    )


def record(ttnn, op, *arguments, builds=True, **keywords):
    """The op's results, and the program that it ran, if any."""
    with mock.patch.object(ttnn, "generic_op", wraps=ttnn.generic_op if builds else None) as spy:
        returned = op(*arguments, **keywords)
    results = returned if isinstance(returned, tuple) else (returned,)
    return results, spy.call_args.args[1] if spy.called else None


def make_arguments(ttnn, device, plan, shape, dtype, memory, layout, layouts=None, types=None):
    """`layouts` and `types` name the inputs that differ from the first."""
    shapes = {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": shape[-1:]}
    arguments = {name: 0.5 for name, _, _ in plan.parameters}
    for name, kind, _ in (each for each in plan.parameters if each.kind != "Scalar"):
        usual = "bfloat16" if dtype == "bfloat8_b" and kind != "full" else dtype
        usual = "int32" if name in plan.labels else usual
        where = "DRAM" if isinstance(memory, Sharded) and kind != "full" else memory
        form = (types or {}).get(name, usual), where, (layouts or {}).get(name, layout)
        arguments[name] = allocate(ttnn, device, shapes[kind], *form)
    return arguments


def launch(
    ttnn,
    device,
    package,
    shape,
    dtype,
    memory="DRAM",
    result_memory=None,
    *,
    layout="ROW_MAJOR",
    cores=None,
    builds=True,
    **differences,
):
    """`cores` is a count, or a list of ranges."""
    op, plan = load(package)
    arguments = make_arguments(ttnn, device, plan, shape, dtype, memory, layout, **differences)
    ranges = first_cores(device, cores) if isinstance(cores, int) else cores
    keywords = {
        "memory_config": config_of(ttnn, result_memory),
        "core_grid": ranges and core_ranges(ttnn, ranges),
    }
    results, program = record(ttnn, op, builds=builds, **arguments, **keywords)
    grid = device.compute_with_storage_grid_size()
    places = {
        (x, y): device.worker_core_from_logical_core(ttnn.CoreCoord(x, y))
        for x in range(grid.x)
        for y in range(grid.y)
    }
    first = arguments[plan.parameters[0].name]
    return SimpleNamespace(
        core_count=grid.x * grid.y,
        noc={core: (place.x, place.y) for core, place in places.items()},
        first_address=first.buffer_address(),
        first_accessor=list(ttnn.TensorAccessorArgs(first).get_compile_time_args()),
        result_shapes=[tuple(result.shape) for result in results],
        result_types=[result.dtype.name for result in results],
        result_layouts=[result.layout.name for result in results],
        result_memories=[result.memory_config().buffer_type.name for result in results],
        result_shardings=[result.memory_config().memory_layout.name for result in results],
        result_addresses=[result.buffer_address() for result in results],
        kernels=describe_kernels(plan, program) if program else [],
        buffers=[describe_buffer(each) for each in program.cbs] if program else [],
        semaphores=[(each.id, cores_of(each)) for each in program.semaphores] if program else [],
    )
