"""The fifth stage: a launch's descriptors, held to Metalium's rules, in the model's terms."""

from pathlib import Path
from typing import Any, NamedTuple

import fake_ttnn as ttnn
from call import Call
from outcome import Failed, require
from package import Package
from shards import pages_by_core

# In the order of the model's roles.
ROLES = {
    "reader": ttnn.ReaderConfigDescriptor,
    "compute": ttnn.ComputeConfigDescriptor,
    "writer": ttnn.WriterConfigDescriptor,
}
# In the order of the model's formats of tiles.
FORMATS = [ttnn.bfloat16, ttnn.float32, ttnn.bfloat8_b]
MOST_RUNTIME_ARGS = 341
MOST_SEMAPHORES = 16


class Kernel(NamedTuple):
    """All that its compilation depends on."""

    role: str
    source: str
    compile_time_args: tuple[int, ...]
    defines: tuple[tuple[str, str], ...]


class Buffer(NamedTuple):
    name: str
    cb: int
    format: int  # its place in FORMATS
    unpacks_to_dest: bool
    offset: int
    size: int
    tensor: ttnn.Tensor | None  # whose shard it is


class Core(NamedTuple):
    place: ttnn.CoreCoord  # in the logical grid
    kernels: list[Kernel]
    runtime_args: list[list[int]]  # by kernel
    buffers: list[Buffer]
    semaphores: dict[int, int]  # their initial values, by id


class Program(NamedTuple):
    config: ttnn.ComputeConfigDescriptor
    tensors: list[ttnn.Tensor]
    cores: list[Core]

    @property
    def l1_bytes(self) -> int:
        """On the core that needs the most, apart from shards."""
        buffers = [each for core in self.cores for each in core.buffers if each.tensor is None]
        return max((each.offset + each.size for each in buffers), default=0)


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


def _cores_in(ranges: ttnn.CoreRangeSet, device: ttnn.Device) -> list[ttnn.CoreCoord]:
    cores, grid = ranges.cores, device.grid
    require(cores and len(set(cores)) == len(cores), "the core ranges are empty, or overlap")
    for x, y in cores:
        require(0 <= x < grid.x and 0 <= y < grid.y, f"core {(x, y)} is outside the device's grid")
    return cores


def _kernels_by_core(
    described: ttnn.ProgramDescriptor, device: ttnn.Device
) -> dict[ttnn.CoreCoord, list[ttnn.KernelDescriptor]]:
    """Each core's are in the order of ROLES."""
    by_core: dict[ttnn.CoreCoord, list[ttnn.KernelDescriptor]] = {}
    for config_type in ROLES.values():
        for kernel in described.kernels:
            if isinstance(kernel.config, config_type):
                for core in _cores_in(kernel.core_ranges, device):
                    by_core.setdefault(core, []).append(kernel)
    types = [[type(each.config) for each in kernels] for kernels in by_core.values()]
    require(
        types and all(each == list(ROLES.values()) for each in types),
        "the program needs one reader, one compute and one writer kernel",
    )
    return by_core


def _offsets(descriptors: list[ttnn.CBDescriptor], device: ttnn.Device) -> list[int]:
    """As in Metalium, each starts above the earlier ones of all its cores."""
    ends: dict[ttnn.CoreCoord, int] = {}
    offsets = []
    for descriptor in descriptors:
        cores = _cores_in(descriptor.core_ranges, device)
        if descriptor.tensor is not None:
            offsets.append(descriptor.tensor.shard_offset)
            continue
        offsets.append(max(ends.get(core, 0) for core in cores))
        ends |= dict.fromkeys(cores, offsets[-1] + descriptor.total_size)
    return offsets


def _buffers(
    placed: list[tuple[ttnn.CBDescriptor, int]],
    config: ttnn.ComputeConfigDescriptor,
    planned: dict[int, Any],
    device: ttnn.Device,
) -> list[Buffer]:
    """Of one core, from its descriptors and their offsets."""
    whole = ttnn.UnpackToDestMode.UnpackToDestFp32
    to_dest = {cb for cb, mode in enumerate(config.unpack_to_dest_mode) if mode == whole}
    buffers: dict[int, Buffer] = {}
    for descriptor, offset in placed:
        size = descriptor.total_size
        for each in descriptor.format_descriptors:
            cb, page, dtype = each.buffer_index, each.page_size, each.data_format
            name = planned[cb].name if cb in planned else f"cb {cb}"
            has_index = 0 <= cb < device.chip.buffer_count
            require(has_index, f"'{name}' has index {cb}, which the chip lacks")
            require(cb not in buffers, f"two buffers have index {cb}")
            is_a_tile = dtype in FORMATS and page == ttnn.TILE_BYTES[dtype]
            require(is_a_tile, f"a page of '{name}' is not one tile")
            require(
                isinstance(size, int) and size > 0 and size % page == 0,
                f"'{name}' has {size} bytes, but needs one or more whole pages of {page}",
            )
            format = FORMATS.index(dtype)
            buffers[cb] = Buffer(name, cb, format, cb in to_dest, offset, size, descriptor.tensor)
    return list(buffers.values())


def _semaphores(
    descriptors: list[ttnn.SemaphoreDescriptor], core: ttnn.CoreCoord
) -> dict[int, int]:
    values: dict[int, int] = {}
    for each in descriptors:
        if core in each.core_ranges.cores:
            require(0 <= each.id < MOST_SEMAPHORES, f"the chip has no semaphore {each.id}")
            require(each.id not in values, f"two semaphores have id {each.id}")
            (values[each.id],) = _words([each.initial_value], "a semaphore's initial value")
    return values


def _check_shards(program: Program) -> None:
    for core in program.cores:
        for buffer in core.buffers:
            if buffer.tensor is not None:
                what = f"'{buffer.name}' lies on a tensor that"
                require(buffer.tensor in program.tensors, f"{what} generic_op is not given")
                holders = pages_by_core(buffer.tensor)
                require(core.place in holders, f"{what} has no shard on core {tuple(core.place)}")
                require(buffer.size == buffer.tensor.shard_bytes, f"{what} has another size")


def _check_shared(cores: list[Core], names: set[str]) -> None:
    """A core finds the place in another's buffer from that of its own."""
    for name in sorted(names):
        offsets = {each.offset for core in cores for each in core.buffers if each.name == name}
        require(len(offsets) <= 1, f"other cores write to '{name}', so it needs one address on all")


def _compute_config(kernels: list[ttnn.KernelDescriptor]) -> ttnn.ComputeConfigDescriptor:
    """The model has one for all cores, apart from the unpack modes."""
    configs = [k.config for k in kernels if isinstance(k.config, ttnn.ComputeConfigDescriptor)]
    settings = {(c.math_fidelity, c.fp32_dest_acc_en, c.dst_full_sync_en) for c in configs}
    require(len(settings) == 1, "the compute kernels differ in their fidelity or their DEST")
    return configs[0]


def _build(package: Package, call: Call) -> Program:
    require(len(call.launches) == 1, f"generic_op is called {len(call.launches)} times, not once")
    tensors, described = call.launches[0]
    require(all(each in tensors for each in call.results), "generic_op is not given every result")
    device = tensors[0].home
    placed = list(zip(described.cbs, _offsets(described.cbs, device), strict=True))
    cores, shared = [], set()
    for place, descriptors in _kernels_by_core(described, device).items():
        by_role = list(zip(ROLES, descriptors, strict=True))
        kernels = [_kernel(role, each) for role, each in by_role]
        arguments = kernels[0].compile_time_args
        planned = package.planned_buffers(call.arithmetic, call.case.layout, arguments)
        shared |= {each.name for each in planned.values() if getattr(each, "is_shared", False)}
        own = [(each, offset) for each, offset in placed if place in each.core_ranges.cores]
        buffers = _buffers(own, _compute_config(descriptors), planned, device)
        runtime_args = [_runtime_args(role, each, place) for role, each in by_role]
        semaphores = _semaphores(described.semaphores, place)
        cores.append(Core(place, kernels, runtime_args, buffers, semaphores))
    program = Program(_compute_config(described.kernels), list(dict.fromkeys(tensors)), cores)
    taken, room = program.l1_bytes, device.l1_room()
    require(taken <= room, f"buffers take {taken} bytes, and L1 has {room}")
    _check_shared(cores, shared)
    _check_shards(program)
    if call.case.core_grid:
        outside = {core.place for core in cores} - set(call.keywords["core_grid"].cores)
        require(not outside, "it has kernels on cores that core_grid leaves out")
    return program


def build_program(package: Package, call: Call) -> Program:
    try:
        return _build(package, call)
    except Failed as failure:
        raise Failed(f"{call.case}: {failure}") from None
