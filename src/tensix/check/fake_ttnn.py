"""Stands in for the ttnn module, with just what a package's launch.py uses.

It computes nothing: generic_op records its program on the device, for the later stages to run.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from types import SimpleNamespace
from typing import ClassVar, NamedTuple

Arch = Enum("Arch", "WORMHOLE_B0 BLACKHOLE")
BufferType = Enum("BufferType", "DRAM L1")
DataType = Enum("DataType", "BFLOAT16 FLOAT32 UINT32")
Layout = Enum("Layout", "ROW_MAJOR TILE")
MathFidelity = Enum("MathFidelity", "LoFi HiFi2 HiFi3 HiFi4")
SourceType = Enum("SourceType", "FILE_PATH SOURCE_CODE")
StorageType = Enum("StorageType", "HOST DEVICE")
UnpackToDestMode = Enum("UnpackToDestMode", "UnpackToDestFp32 Default")

bfloat16, float32, uint32 = DataType
ROW_MAJOR_LAYOUT, TILE_LAYOUT = Layout
device = SimpleNamespace(Arch=Arch)
TILE_SIZE = 32


class Shape(tuple[int, ...]):
    pass


class CoreCoord(NamedTuple):
    x: int
    y: int


class CoreRange(NamedTuple):
    start: CoreCoord
    end: CoreCoord


class CoreRangeSet:
    def __init__(self, ranges: Sequence[CoreRange], /) -> None:
        self.cores = [
            CoreCoord(x, y)
            for start, end in ranges
            for y in range(start.y, end.y + 1)
            for x in range(start.x, end.x + 1)
        ]


@dataclass(frozen=True)
class MemoryConfig:
    buffer_type: BufferType
    sharded: bool = False

    def is_sharded(self) -> bool:
        return self.sharded


DRAM_MEMORY_CONFIG = MemoryConfig(BufferType.DRAM)
L1_MEMORY_CONFIG = MemoryConfig(BufferType.L1)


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
    tensor_count: int = 0
    launches: list[Launch] = field(default_factory=list)

    def id(self) -> int:
        return 0

    def arch(self) -> Arch:
        return self.chip.arch

    def compute_with_storage_grid_size(self) -> CoreCoord:
        return self.grid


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
        self.home.tensor_count += 1
        self.address = self.home.tensor_count << 24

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
        elements = TILE_SIZE**2 if self.layout == TILE_LAYOUT else self.shape[-1]
        return elements * (2 if self.dtype == bfloat16 else 4)

    @property
    def aligned_page_bytes(self) -> int:
        return self.page_bytes + -self.page_bytes % self.home.chip.page_alignment

    def storage_type(self) -> StorageType:
        return self.storage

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
        return [2 * is_in_dram, self.tensor.aligned_page_bytes]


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
    semaphores: list[object]
    cbs: list[CBDescriptor]


def get_memory_view(device: Device, buffer_type: BufferType) -> SimpleNamespace:
    """The model keeps every tensor in DRAM, so none takes room from the buffers."""
    return SimpleNamespace(block_table=[])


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
    return Tensor(shape, dtype, layout, device, memory_config)


def generic_op(io_tensors: Sequence[Tensor], program_descriptor: ProgramDescriptor) -> Tensor:
    if len(io_tensors) < 2:
        raise RuntimeError("generic_op needs at least one input and one output")
    io_tensors[0].home.launches.append(Launch(list(io_tensors), program_descriptor))
    return io_tensors[-1]
