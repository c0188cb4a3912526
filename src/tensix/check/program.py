"""The fifth stage: a launch's descriptors, held to Metalium's rules, in the model's terms."""

from pathlib import Path
from typing import NamedTuple

import fake_ttnn as ttnn
from cases import Call
from outcome import Failed, require
from package import Package

# In the order of the model's roles.
ROLES = {
    "reader": ttnn.ReaderConfigDescriptor,
    "compute": ttnn.ComputeConfigDescriptor,
    "writer": ttnn.WriterConfigDescriptor,
}
TILE_BYTES = {ttnn.bfloat16: 2048, ttnn.float32: 4096}
MOST_RUNTIME_ARGS = 341


class Kernel(NamedTuple):
    """All that its compilation depends on."""

    role: str
    source: str
    compile_time_args: tuple[int, ...]
    defines: tuple[tuple[str, str], ...]


class Buffer(NamedTuple):
    name: str
    cb: int
    is_f32: bool
    unpacks_to_dest: bool
    offset: int
    size: int


class Program(NamedTuple):
    kernels: list[Kernel]
    config: ttnn.ComputeConfigDescriptor
    buffers: list[Buffer]
    tensors: list[ttnn.Tensor]
    runtime_args: list[list[list[int]]]  # by core, and then by kernel


def _words(values: list[int], what: str) -> list[int]:
    for value in values:
        require(isinstance(value, int) and 0 <= value < 2**32, f"{what} {value!r} is no uint32")
    return [int(value) for value in values]


def _kernel(role: str, described: ttnn.KernelDescriptor) -> Kernel:
    source = described.kernel_source
    if described.source_type == ttnn.SourceType.FILE_PATH:
        source = Path(source).read_text(encoding="utf-8")
    arguments = _words(list(described.compile_time_args), f"the {role}'s compile-time argument")
    defines = tuple((name, value) for name, value in described.defines)
    return Kernel(role, source, tuple(arguments), defines)


def _runtime_args(role: str, described: ttnn.KernelDescriptor, core: ttnn.CoreCoord) -> list[int]:
    lists = [values for place, values in described.runtime_args if place == core]
    require(len(lists) <= 1, f"the {role} has two lists of arguments on core {tuple(core)}")
    values = list(lists[0]) if lists else []
    require(len(values) <= MOST_RUNTIME_ARGS, f"the {role} has too many run-time arguments")
    return _words(values, f"the {role}'s run-time argument")


def _buffers(
    descriptors: list[ttnn.CBDescriptor],
    config: ttnn.ComputeConfigDescriptor,
    names: dict[int, str],
    chip: ttnn.Chip,
) -> list[Buffer]:
    whole = ttnn.UnpackToDestMode.UnpackToDestFp32
    to_dest = {cb for cb, mode in enumerate(config.unpack_to_dest_mode) if mode == whole}
    buffers: dict[int, Buffer] = {}
    offset = 0
    for descriptor in descriptors:
        size = descriptor.total_size
        for each in descriptor.format_descriptors:
            cb, page = each.buffer_index, each.page_size
            name = names.get(cb, f"cb {cb}")
            require(0 <= cb < chip.buffer_count, f"'{name}' has index {cb}, which the chip lacks")
            require(cb not in buffers, f"two buffers have index {cb}")
            require(page == TILE_BYTES.get(each.data_format), f"a page of '{name}' is not one tile")
            require(
                isinstance(size, int) and size > 0 and size % page == 0,
                f"'{name}' has {size} bytes, but needs one or more whole pages of {page}",
            )
            is_f32 = each.data_format == ttnn.float32
            buffers[cb] = Buffer(name, cb, is_f32, cb in to_dest, offset, size)
        offset += size
    require(offset <= chip.l1_budget, f"buffers take {offset} bytes, and L1 has {chip.l1_budget}")
    return list(buffers.values())


def _cores(described: ttnn.ProgramDescriptor, grid: ttnn.CoreCoord) -> list[ttnn.CoreCoord]:
    cores = described.kernels[0].core_ranges.cores
    require(cores and len(set(cores)) == len(cores), "the core ranges are empty, or overlap")
    for x, y in cores:
        require(0 <= x < grid.x and 0 <= y < grid.y, f"core {(x, y)} is outside the device's grid")
    ranges = [each.core_ranges for each in described.kernels]
    ranges += [each.core_ranges for each in described.cbs]
    are_alike = all(set(each.cores) == set(cores) for each in ranges)
    require(are_alike, "the kernels and the buffers are not all on the same cores")
    return cores


def _build(package: Package, call: Call) -> Program:
    require(len(call.launches) == 1, f"generic_op is called {len(call.launches)} times, not once")
    tensors, described = call.launches[0]
    require(all(each in tensors for each in call.results), "generic_op is not given every result")
    by_role = {
        role: kernel
        for role, config_type in ROLES.items()
        for kernel in described.kernels
        if isinstance(kernel.config, config_type)
    }
    require(
        len(by_role) == len(described.kernels) == len(ROLES),
        "the program needs one reader, one compute and one writer kernel",
    )
    config = by_role["compute"].config
    assert isinstance(config, ttnn.ComputeConfigDescriptor)
    kernels = [_kernel(role, kernel) for role, kernel in by_role.items()]
    names = package.buffer_names(call.case.format, call.case.layout, kernels[0].compile_time_args)
    return Program(
        kernels,
        config,
        _buffers(described.cbs, config, names, ttnn.CHIPS[package.chip]),
        list(dict.fromkeys(tensors)),
        [
            [_runtime_args(role, kernel, core) for role, kernel in by_role.items()]
            for core in _cores(described, call.case.grid)
        ],
    )


def build_program(package: Package, call: Call) -> Program:
    try:
        return _build(package, call)
    except Failed as failure:
        raise Failed(f"{call.case}: {failure}") from None
