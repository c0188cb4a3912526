"""Stands in for the ttnn module, with just what a package's Python uses.

It computes nothing: generic_op records its program on the device, for the later stages to run.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import SimpleNamespace
from typing import ClassVar, NamedTuple

Arch = Enum("Arch", "WORMHOLE_B0 BLACKHOLE")
BufferType = Enum("BufferType", "DRAM L1")
DataType = Enum("DataType", "BFLOAT16 FLOAT32 BFLOAT8_B INT32 UINT32 UINT8")
Layout = Enum("Layout", "ROW_MAJOR TILE")
MathFidelity = Enum("MathFidelity", "LoFi HiFi2 HiFi3 HiFi4")
ShardOrientation = Enum("ShardOrientation", "ROW_MAJOR COL_MAJOR")
SourceType = Enum("SourceType", "FILE_PATH SOURCE_CODE")
StorageType = Enum("StorageType", "HOST DEVICE")
TensorMemoryLayout = Enum(
    "TensorMemoryLayout", "INTERLEAVED HEIGHT_SHARDED WIDTH_SHARDED BLOCK_SHARDED"
)
UnpackToDestMode = Enum("UnpackToDestMode", "UnpackToDestFp32 Default")

bfloat16, float32, bfloat8_b, int32, uint32, uint8 = DataType
ROW_MAJOR_LAYOUT, TILE_LAYOUT = Layout
device = SimpleNamespace(Arch=Arch)
TILE_SIZE = 32
TILE_BYTES = {bfloat16: 2048, float32: 4096, bfloat8_b: 1088, int32: 4096, uint32: 4096}
# As on a chip, the NoC counts from another corner than the logical grid, and has columns with no
# cores. These are its columns that have some.
NOC_COLUMNS = (1, 2, *range(5, 32))
FIRST_NOC_ROW = 18
# They differ from call to call, so that a kept program with an earlier call's addresses shows.
_addresses = itertools.cycle(range(1 << 20, 1 << 32, 1 << 20))


class Shape(tuple[int, ...]):
    pass


class CoreCoord(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True, kw_only=True)
class CoreGrid:
    x: int
    y: int


class CoreRange(NamedTuple):
    start: CoreCoord
    end: CoreCoord


class CoreRangeSet:
    def __init__(self, ranges: Sequence[CoreRange], /) -> None:
        self._ranges = list(ranges)
        self.cores = [
            CoreCoord(x, y)
            for start, end in ranges
            for y in range(start.y, end.y + 1)
            for x in range(start.x, end.x + 1)
        ]

    def ranges(self) -> list[CoreRange]:
        return self._ranges


class ShardSpec(NamedTuple):
    grid: CoreRangeSet
    shape: Sequence[int]  # in elements
    orientation: ShardOrientation


@dataclass(frozen=True)
class MemoryConfig:
    memory_layout: TensorMemoryLayout = TensorMemoryLayout.INTERLEAVED
    buffer_type: BufferType = BufferType.DRAM
    shard_spec: ShardSpec | None = None

    def is_sharded(self) -> bool:
        return self.memory_layout != TensorMemoryLayout.INTERLEAVED


DRAM_MEMORY_CONFIG = MemoryConfig()
L1_MEMORY_CONFIG = MemoryConfig(buffer_type=BufferType.L1)


class Chip(NamedTuple):
    """As in the model's chip.h."""

    arch: Arch
    l1_budget: int
    buffer_count: int
    page_alignment: int


CHIPS = {
    "wormhole": Chip(Arch.WORMHOLE_B0, (1464 - 128) * 1024, 32, 32),
    "blackhole": Chip(Arch.BLACKHOLE, (1536 - 128) * 1024, 64, 64),
}


class Tile(NamedTuple):
    tile_shape: list[int]
    transpose_within_face: bool = False
    transpose_of_faces: bool = False


class Launch(NamedTuple):
    tensors: list[Tensor]
    program: ProgramDescriptor


@dataclass(eq=False)
class Device:
    chip: Chip
    grid: CoreCoord
    shard_offsets: list[int] = field(default_factory=list)  # down from the top of every L1
    launches: list[Launch] = field(default_factory=list)

    def id(self) -> int:
        return 0

    def arch(self) -> Arch:
        return self.chip.arch

    def compute_with_storage_grid_size(self) -> CoreCoord:
        return self.grid

    def worker_core_from_logical_core(self, core: CoreCoord, /) -> CoreCoord:
        if not (0 <= core.x < self.grid.x and 0 <= core.y < self.grid.y):
            raise RuntimeError(f"the device has no logical core {tuple(core)}")
        return CoreCoord(NOC_COLUMNS[core.x], FIRST_NOC_ROW + core.y)

    def l1_room(self) -> int:
        return min([self.chip.l1_budget, *self.shard_offsets])


@dataclass(eq=False)
class Tensor:
    shape: Shape
    dtype: DataType
    layout: Layout
    home: Device
    config: MemoryConfig = DRAM_MEMORY_CONFIG
    storage: StorageType = StorageType.DEVICE
    padding: tuple[int, int] = (0, 0)  # rows and columns, beyond what its layout adds
    tile: Tile = field(default_factory=lambda: Tile([TILE_SIZE, TILE_SIZE]))
    # Its rows as little-endian f32; or one number for them all; or None until it is written.
    content: bytes | float | None = None

    def __post_init__(self) -> None:
        self.address = next(_addresses)
        self.shard_offset = self.home.l1_room() - self.shard_bytes
        if self.shard_bytes:
            self.home.shard_offsets.append(self.shard_offset)

    @property
    def padded_shape(self) -> Shape:
        sizes = list(self.shape)
        if self.layout == TILE_LAYOUT:
            *batch, height, width = sizes if len(sizes) > 1 else [1, *sizes]
            sizes = [*batch, height + -height % TILE_SIZE, width + -width % TILE_SIZE]
        padding = ((0,) * len(sizes) + self.padding)[-len(sizes) :]
        return Shape(size + extra for size, extra in zip(sizes, padding, strict=True))

    @property
    def pages(self) -> int:
        if self.layout == TILE_LAYOUT:
            return math.prod(self.padded_shape) // TILE_SIZE**2
        return math.prod(self.shape[:-1])

    @property
    def page_bytes(self) -> int:
        if self.layout == TILE_LAYOUT:
            return TILE_BYTES[self.dtype]
        return self.shape[-1] * (2 if self.dtype == bfloat16 else 4)

    @property
    def shard_bytes(self) -> int:
        spec = self.config.shard_spec
        return math.prod(spec.shape) * TILE_BYTES[self.dtype] // TILE_SIZE**2 if spec else 0

    @property
    def aligned_page_bytes(self) -> int:
        return self.page_bytes + -self.page_bytes % self.home.chip.page_alignment

    def storage_type(self) -> StorageType:
        return self.storage

    def is_allocated(self) -> bool:
        return True

    def memory_config(self) -> MemoryConfig:
        return self.config

    def device(self) -> Device:
        return self.home

    def buffer_address(self) -> int:
        return self.address


class TensorAccessorArgs:
    def __init__(self, tensor: Tensor, /) -> None:
        self.tensor = tensor

    def get_compile_time_args(self) -> list[int]:
        """Flags for where it is, and its pages' size; stand_in/dataflow.h reads them."""
        is_in_dram = self.tensor.config.buffer_type == BufferType.DRAM
        return [2 * is_in_dram + self.tensor.config.is_sharded(), self.tensor.aligned_page_bytes]


@dataclass(slots=True, kw_only=True)
class CBFormatDescriptor:
    buffer_index: int
    data_format: DataType
    page_size: int


@dataclass(slots=True, kw_only=True)
class CBDescriptor:
    total_size: int
    core_ranges: CoreRangeSet
    format_descriptors: list[CBFormatDescriptor]
    tensor: Tensor | None = field(default=None, init=False)  # whose shards it lies on


@dataclass(slots=True, kw_only=True)
class SemaphoreDescriptor:
    id: int = 0
    core_ranges: CoreRangeSet
    initial_value: int


@dataclass(slots=True)
class ReaderConfigDescriptor:
    pass


@dataclass(slots=True)
class WriterConfigDescriptor:
    pass


@dataclass(slots=True, kw_only=True)
class ComputeConfigDescriptor:
    math_fidelity: MathFidelity = MathFidelity.HiFi4
    math_approx_mode: bool = False
    fp32_dest_acc_en: bool = False
    dst_full_sync_en: bool = False
    bfp8_pack_precise: bool = False
    unpack_to_dest_mode: list[UnpackToDestMode] = field(default_factory=list, init=False)


@dataclass(slots=True, kw_only=True)
class KernelDescriptor:
    kernel_source: str
    source_type: SourceType = SourceType.FILE_PATH
    core_ranges: CoreRangeSet
    compile_time_args: Sequence[int] = ()
    defines: Sequence[tuple[str, str]] = ()
    runtime_args: Sequence[tuple[CoreCoord, Sequence[int]]] = ()
    config: ReaderConfigDescriptor | ComputeConfigDescriptor | WriterConfigDescriptor

    SourceType: ClassVar = SourceType


@dataclass(slots=True, kw_only=True)
class ProgramDescriptor:
    kernels: list[KernelDescriptor]
    semaphores: list[SemaphoreDescriptor]
    cbs: list[CBDescriptor]
    custom_program_hash: int | None = field(default=None, init=False)


def compute_program_descriptor_hash(descriptor: ProgramDescriptor) -> int:
    return hash(tuple((k.kernel_source, *k.compile_time_args) for k in descriptor.kernels)) % 2**64


def cb_descriptor_from_sharded_tensor(
    cb_index: int, tensor: Tensor, *, core_ranges: CoreRangeSet | None = None
) -> CBDescriptor:
    spec = tensor.config.shard_spec
    if spec is None:
        raise RuntimeError("cb_descriptor_from_sharded_tensor needs a sharded tensor")
    format = CBFormatDescriptor(
        buffer_index=cb_index, data_format=tensor.dtype, page_size=tensor.page_bytes
    )
    descriptor = CBDescriptor(
        total_size=tensor.shard_bytes,
        core_ranges=core_ranges or spec.grid,
        format_descriptors=[format],
    )
    descriptor.tensor = tensor
    return descriptor


def get_memory_view(device: Device, buffer_type: BufferType) -> SimpleNamespace:
    """The model keeps every interleaved tensor in DRAM, so only shards take room in L1."""
    offsets = device.shard_offsets if buffer_type == BufferType.L1 else []
    blocks = [{"address": str(at), "allocated": "yes"} for at in offsets]
    return SimpleNamespace(block_table=blocks, total_bytes_per_bank=device.chip.l1_budget)


def full(
    shape: Sequence[int],
    fill_value: float,
    dtype: DataType,
    layout: Layout,
    device: Device,
    memory_config: MemoryConfig = DRAM_MEMORY_CONFIG,
) -> Tensor:
    return Tensor(Shape(shape), dtype, layout, device, memory_config, content=float(fill_value))


def allocate_tensor_on_device(
    shape: Shape, dtype: DataType, layout: Layout, device: Device, memory_config: MemoryConfig, /
) -> Tensor:
    if not isinstance(shape, Shape):
        raise TypeError("allocate_tensor_on_device needs a ttnn.Shape")
    if memory_config.is_sharded() and memory_config.shard_spec is None:
        raise RuntimeError("a sharded tensor needs a shard spec")
    return Tensor(shape, dtype, layout, device, memory_config)


def generic_op(io_tensors: Sequence[Tensor], program_descriptor: ProgramDescriptor) -> Tensor:
    if len(io_tensors) < 2:
        raise RuntimeError("generic_op needs at least one input and one output")
    io_tensors[0].home.launches.append(Launch(list(io_tensors), program_descriptor))
    return io_tensors[-1]
