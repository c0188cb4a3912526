"""Runs a planned op through ttnn.generic_op. This file is the same for every op."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ttnn

TILE_SIDE = 32
TILE_BYTES = {"bf16": 2048, "f32": 4096}
KERNELS = Path(__file__).parent / "kernels"


class Chip(NamedTuple):
    l1_budget: int  # bytes for circular buffers


class Operand(NamedTuple):
    name: str
    kind: str  # "full", "PerRow", "PerColumn" or "Scalar"


class Buffer(NamedTuple):
    name: str
    cb: int
    format: str
    tiles: int
    shares: str | None = None  # the buffer whose bytes it uses, at other times


class Variant(NamedTuple):
    """The plan for one element type."""

    full_sync: bool
    buffers: Callable[[int, bool, bool], list[Buffer]]  # of width, resident and keeps_weights


class Plan(NamedTuple):
    name: str
    chips: dict[str, Chip]
    parameters: tuple[Operand, ...]
    defaults: dict[str, float]
    results: tuple[Operand, ...]
    variants: dict[str, Variant]
    modes: tuple[tuple[bool, bool], ...]  # (resident, keeps_weights), best first
    largest_width: int
    # For each kernel: a name for part of a core's share, or an operand's position.
    runtime_args: dict[str, tuple[str | int, ...]]


def _ttnn_type(format: str) -> Any:
    return ttnn.float32 if format == "f32" else ttnn.bfloat16


def _shape_of(kind: str, full: Sequence[int]) -> list[int]:
    if kind == "PerColumn":
        return [1, full[-1]]
    return [*full[:-1], 1 if kind == "PerRow" else full[-1]]


def _check_tensor(label: str, tensor: Any, least_rank: int) -> None:
    if not isinstance(tensor, ttnn.Tensor):
        raise TypeError(f"{label} must be a ttnn.Tensor, not {type(tensor).__name__}")
    shape, padded = list(tensor.shape), list(tensor.padded_shape)
    if len(shape) < least_rank:
        raise ValueError(f"{label} has rank {len(shape)}, but needs at least {least_rank}")
    if tensor.layout != ttnn.ROW_MAJOR_LAYOUT:
        raise ValueError(f"{label} must be in ROW_MAJOR_LAYOUT")
    if tensor.storage_type() != ttnn.StorageType.DEVICE:
        raise ValueError(f"{label} must be on the device")
    if tensor.memory_config().is_sharded():
        raise ValueError(f"{label} must be interleaved, not sharded")
    if tensor.dtype not in (ttnn.bfloat16, ttnn.float32):
        raise TypeError(f"{label} has type {tensor.dtype}, but must be bfloat16 or float32")
    if shape[-1] == 0 or padded[-1] != shape[-1]:
        raise ValueError(
            f"{label} has width {shape[-1]} padded to {padded[-1]}; "
            "it needs at least one column, and no padding"
        )
    if math.prod(padded[:-1]) != math.prod(shape[:-1]):
        raise ValueError(
            f"{label} has shape {shape} padded to {padded}; its height cannot be padded"
        )


def _as_operand(label: str, kind: str, value: Any, first: Any) -> Any:
    """A Scalar's bits; or a checked tensor, which a number is spread into."""
    shape = _shape_of(kind, list(first.shape))
    if kind == "Scalar":
        try:
            return struct.unpack("<I", struct.pack("<f", value))[0]
        except (struct.error, OverflowError):
            raise TypeError(
                f"{label} must be a number that float32 can hold, not {value!r}"
            ) from None
    if isinstance(value, (int, float)):
        return ttnn.full(shape, float(value), first.dtype, ttnn.ROW_MAJOR_LAYOUT, first.device())
    _check_tensor(label, value, 1)
    given = list(value.shape)
    if given != shape and not (kind == "PerColumn" and given[-1] == math.prod(given) == shape[-1]):
        raise ValueError(f"{label} has shape {given}, but must have shape {shape}")
    if value.dtype != first.dtype:
        raise TypeError(f"{label} has type {value.dtype}, but the first input has {first.dtype}")
    if value.device().id() != first.device().id():
        raise ValueError(f"{label} is on another device than the first input")
    return value


def _chip_of(plan: Plan, device: Any) -> Chip:
    name = {ttnn.device.Arch.WORMHOLE_B0: "wormhole", ttnn.device.Arch.BLACKHOLE: "blackhole"}.get(
        device.arch()
    )
    if name not in plan.chips:
        raise ValueError(f"{plan.name}: runs on {' or '.join(plan.chips)}, not on {device.arch()}")
    return plan.chips[name]


def _l1_room(chip: Chip, device: Any) -> int:
    """Buffers grow up from the bottom of L1, and must end below every tensor that is there."""
    blocks = ttnn.get_memory_view(device, ttnn.BufferType.L1).block_table
    tensor_starts = [int(block["address"]) for block in blocks if block["allocated"] == "yes"]
    return min([chip.l1_budget, *tensor_starts])


def _bytes_of(buffer: Buffer) -> int:
    return buffer.tiles * TILE_BYTES[buffer.format]


def _choose_mode(
    plan: Plan, variant: Variant, width: int, l1_room: int
) -> tuple[list[int], list[Buffer]]:
    """The kernels' compile-time arguments and their buffers, in the first mode that fits L1."""
    for resident, keeps_weights in plan.modes:
        buffers = variant.buffers(width, resident, keeps_weights)
        if sum(_bytes_of(buffer) for buffer in buffers if not buffer.shares) <= l1_room:
            return [width, int(resident), int(keeps_weights)], buffers
    raise ValueError(f"{plan.name}: its buffers do not fit L1, even with the row streamed")


def _first_cores(count: int, grid_width: int) -> Any:
    def rectangle(top: int, right: int, bottom: int) -> Any:
        return ttnn.CoreRange(ttnn.CoreCoord(0, top), ttnn.CoreCoord(right, bottom))

    whole, rest = divmod(count, grid_width)
    ranges = [rectangle(0, grid_width - 1, whole - 1)] if whole else []
    return ttnn.CoreRangeSet(ranges + ([rectangle(whole, rest - 1, whole)] if rest else []))


def _shares(rows: int, most_cores: int) -> list[dict[str, int]]:
    """Rows go 32 at a time. The first cores take one more tile-row where the split is uneven."""
    tile_rows = -(-rows // TILE_SIDE)
    cores = min(tile_rows, most_cores)
    least, larger = divmod(tile_rows, cores)
    return [
        {
            "row_count": rows,
            "first_tile_row": core * least + min(core, larger),
            "tile_row_count": least + (core < larger),
        }
        for core in range(cores)
    ]


def _buffer_descriptors(buffers: list[Buffer], cores: Any) -> list[Any]:
    descriptors = []
    for owner in (buffer for buffer in buffers if not buffer.shares):
        aliases = {b.cb: b for b in buffers if owner.name in (b.name, b.shares)}
        formats = [
            ttnn.CBFormatDescriptor(
                buffer_index=b.cb, data_format=_ttnn_type(b.format), page_size=TILE_BYTES[b.format]
            )
            for b in aliases.values()
        ]
        descriptors.append(
            ttnn.CBDescriptor(
                total_size=_bytes_of(owner), core_ranges=cores, format_descriptors=formats
            )
        )
    return descriptors


def _compute_config(variant: Variant, buffers: list[Buffer]) -> Any:
    config = ttnn.ComputeConfigDescriptor(
        math_fidelity=ttnn.MathFidelity.HiFi4,
        math_approx_mode=False,
        fp32_dest_acc_en=True,
        dst_full_sync_en=variant.full_sync,
    )
    # f32 would lose 13 bits on its way through SrcA.
    whole = {buffer.cb for buffer in buffers if buffer.format == "f32"}
    modes = ttnn.UnpackToDestMode
    config.unpack_to_dest_mode = [
        modes.UnpackToDestFp32 if cb in whole else modes.Default for cb in range(64)
    ]
    return config


def build_program(plan: Plan, operands: Sequence[Any]) -> Any:
    """`operands` has the checked parameters, and then the results' tensors."""
    first = operands[0]
    *batch, width = list(first.shape)
    format = "f32" if first.dtype == ttnn.float32 else "bf16"
    variant = plan.variants[format]
    l1_room = _l1_room(_chip_of(plan, first.device()), first.device())
    shape_args, buffers = _choose_mode(plan, variant, width, l1_room)
    grid = first.device().compute_with_storage_grid_size()
    shares = _shares(math.prod(batch), grid.x * grid.y)
    cores = _first_cores(len(shares), grid.x)
    configs = {
        "reader": ttnn.ReaderConfigDescriptor(),
        "compute": _compute_config(variant, buffers),
        "writer": ttnn.WriterConfigDescriptor(),
    }
    kernels = []
    for role, config in configs.items():
        wanted = plan.runtime_args[role]
        used = {item: operands[item] for item in wanted if isinstance(item, int)}
        tensors = {item: x for item, x in used.items() if isinstance(x, ttnn.Tensor)}
        common: dict[Any, int] = {
            **used,
            **{item: x.buffer_address() for item, x in tensors.items()},
        }
        accessors = [
            arg
            for x in tensors.values()
            for arg in ttnn.TensorAccessorArgs(x).get_compile_time_args()
        ]
        kernels.append(
            ttnn.KernelDescriptor(
                # Given inline, since the program cache would not notice an edit to a file.
                kernel_source=(KERNELS / f"{role}.cpp").read_text(encoding="utf-8"),
                source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
                core_ranges=cores,
                compile_time_args=shape_args + accessors,
                defines=[("DATA_IS_F32", str(int(format == "f32")))],
                runtime_args=[
                    (
                        ttnn.CoreCoord(core % grid.x, core // grid.x),
                        [{**share, **common}[item] for item in wanted],
                    )
                    for core, share in enumerate(shares)
                ],
                config=config,
            )
        )
    return ttnn.ProgramDescriptor(
        kernels=kernels, semaphores=[], cbs=_buffer_descriptors(buffers, cores)
    )


def run(plan: Plan, arguments: Sequence[Any], memory_config: Any) -> list[Any]:
    first = arguments[0]
    _check_tensor(f"{plan.name}: {plan.parameters[0].name}", first, 2)
    shape = list(first.shape)
    if shape[-1] > plan.largest_width:
        raise ValueError(
            f"{plan.name}: rows have {shape[-1]} elements, and the limit is {plan.largest_width}"
        )
    if memory_config is None:
        memory_config = first.memory_config()
    if memory_config.is_sharded():
        raise ValueError(f"{plan.name}: memory_config must be interleaved, not sharded")
    operands = [
        _as_operand(f"{plan.name}: {parameter.name}", parameter.kind, value, first)
        for parameter, value in zip(plan.parameters, arguments, strict=True)
    ]
    results = [
        ttnn.allocate_tensor_on_device(
            ttnn.Shape(_shape_of(result.kind, shape)),
            first.dtype,
            ttnn.ROW_MAJOR_LAYOUT,
            first.device(),
            memory_config,
        )
        for result in plan.results
    ]
    if math.prod(shape) > 0:
        tensors = [x for x in operands if isinstance(x, ttnn.Tensor)]
        ttnn.generic_op(tensors + results, build_program(plan, operands + results))
    return results
