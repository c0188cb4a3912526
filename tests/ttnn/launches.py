"""Calls generated ops in a mock device's process, and tells what they gave to ttnn.generic_op."""

import importlib
import sys
from types import SimpleNamespace
from unittest import mock


def load(package):
    """The package's op and its plan."""
    if str(package.parent) not in sys.path:
        sys.path.insert(0, str(package.parent))
    plan = importlib.import_module(f"{package.name}.plan").PLAN
    return getattr(importlib.import_module(package.name), plan.name), plan


def zeros(ttnn, device, shape, dtype, memory="DRAM", layout="ROW_MAJOR"):
    return ttnn.full(
        list(shape),
        0.0,
        getattr(ttnn, dtype),
        getattr(ttnn, f"{layout}_LAYOUT"),
        device,
        getattr(ttnn, f"{memory}_MEMORY_CONFIG"),
    )


def describe_kernel(kernel):
    cores = [
        (x, y)
        for each in kernel.core_ranges.ranges()
        for y in range(each.start.y, each.end.y + 1)
        for x in range(each.start.x, each.end.x + 1)
    ]
    return SimpleNamespace(
        defines=dict(kernel.defines),
        compile_time_args=list(kernel.compile_time_args),
        runtime_args=[list(kernel.runtime_args[x][y]) for x, y in cores],
    )


def launch(
    ttnn,
    device,
    package,
    shape,
    dtype,
    memory="DRAM",
    result_memory=None,
    layout="ROW_MAJOR",
    weight_layouts=None,
):
    """`weight_layouts` names the PerColumn inputs whose layout is not `layout`."""
    op, plan = load(package)
    shapes = {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": shape[-1:]}
    layouts = {name: layout for name, _ in plan.parameters} | (weight_layouts or {})
    arguments = {
        name: 0.5
        if kind == "Scalar"
        else zeros(ttnn, device, shapes[kind], dtype, memory, layouts[name])
        for name, kind in plan.parameters
    }
    memory_config = result_memory and getattr(ttnn, f"{result_memory}_MEMORY_CONFIG")
    with mock.patch.object(ttnn, "generic_op", wraps=ttnn.generic_op) as generic_op:
        returned = op(**arguments, memory_config=memory_config)
    results = returned if isinstance(returned, tuple) else (returned,)
    grid = device.compute_with_storage_grid_size()
    programs = [call.args[1] for call in generic_op.call_args_list]
    return SimpleNamespace(
        core_count=grid.x * grid.y,
        result_shapes=[tuple(result.shape) for result in results],
        result_layouts=[result.layout.name for result in results],
        result_memories=[result.memory_config().buffer_type.name for result in results],
        result_addresses=[result.buffer_address() for result in results],
        kernels=[describe_kernel(kernel) for program in programs for kernel in program.kernels],
    )
