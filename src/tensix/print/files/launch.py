"""Runs a planned op through ttnn.generic_op. This file is the same for every op."""

from __future__ import annotations

import math
import numbers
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
    """The plan for one element type and one layout."""

    full_sync: bool
    buffers: Callable[[int, bool, bool, bool], list[Buffer]]  # of the width and a mode
    # For each kernel: a name for part of a core's share, or an operand's position.
    runtime_args: dict[str, tuple[str | int, ...]]


class Plan(NamedTuple):
    name: str
    chips: dict[str, Chip]
    parameters: tuple[Operand, ...]
    defaults: dict[str, float]
    results: tuple[Operand, ...]
    variants: dict[tuple[str, str], Variant]
    fidelity: str
    modes: tuple[
        tuple[bool, bool, bool], ...
    ]  # (resident, keeps_weights, keeps_values), best first
    largest_width: int


def _ttnn_type(format: str) -> Any:
    return ttnn.float32 if format == "f32" else ttnn.bfloat16


def _shape_of(kind: str, full: Sequence[int]) -> list[int]:
    if kind == "PerColumn":
        return [1, full[-1]]
    return [*full[:-1], 1 if kind == "PerRow" else full[-1]]


def _is_tiled(tensor: Any) -> bool:
    return bool(tensor.layout == ttnn.TILE_LAYOUT)


def _layout_name(tensor: Any) -> str:
    return "TILE_LAYOUT" if _is_tiled(tensor) else "ROW_MAJOR_LAYOUT"


def _check_tiles(label: str, tensor: Any) -> None:
    tile = tensor.tile
    is_transposed = tile.transpose_within_face or tile.transpose_of_faces
    if list(tile.tile_shape) != [TILE_SIDE, TILE_SIDE] or is_transposed:
        raise ValueError(f"{label} must have plain tiles of {TILE_SIDE} by {TILE_SIDE}")
    shape, padded = list(tensor.shape), list(tensor.padded_shape)
    *batch, height, width = shape if len(shape) > 1 else [1, *shape]
    if padded != [*batch, height + -height % TILE_SIDE, width + -width % TILE_SIDE]:
        raise ValueError(
            f"{label} has shape {shape} padded to {padded}; it can be padded only to whole tiles"
        )


def _check_sticks(label: str, tensor: Any) -> None:
    shape, padded = list(tensor.shape), list(tensor.padded_shape)
    if padded[-1] != shape[-1] or math.prod(padded) != math.prod(shape):
        raise ValueError(
            f"{label} has shape {shape} padded to {padded}; a row-major tensor cannot be padded"
        )


def _check_tensor(label: str, tensor: Any, least_rank: int) -> None:
    if not isinstance(tensor, ttnn.Tensor):
        raise TypeError(f"{label} must be a ttnn.Tensor, not {type(tensor).__name__}")
    shape = list(tensor.shape)
    if len(shape) < least_rank:
        raise ValueError(f"{label} has rank {len(shape)}, but needs at least {least_rank}")
    if tensor.storage_type() != ttnn.StorageType.DEVICE:
        raise ValueError(f"{label} must be on the device")
    if tensor.memory_config().is_sharded():
        raise ValueError(f"{label} must be interleaved, not sharded")
    if tensor.dtype not in (ttnn.bfloat16, ttnn.float32):
        raise TypeError(f"{label} has type {tensor.dtype}, but must be bfloat16 or float32")
    if shape[-1] == 0:
        raise ValueError(f"{label} has shape {shape}, but needs at least one column")
    (_check_tiles if _is_tiled(tensor) else _check_sticks)(label, tensor)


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
    if isinstance(value, numbers.Real):
        layout = ttnn.ROW_MAJOR_LAYOUT if kind == "PerColumn" else first.layout
        return ttnn.full(shape, float(value), first.dtype, layout, first.device())
    _check_tensor(label, value, 1)
    given = list(value.shape)
    if given != shape and not (kind == "PerColumn" and given[-1] == math.prod(given) == shape[-1]):
        raise ValueError(f"{label} has shape {given}, but must have shape {shape}")
    if value.layout != first.layout and kind != "PerColumn":
        raise ValueError(
            f"{label} is in {_layout_name(value)}, but the first input is in {_layout_name(first)}"
        )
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
    for mode in plan.modes:
        buffers = variant.buffers(width, *mode)
        if sum(_bytes_of(buffer) for buffer in buffers if not buffer.shares) <= l1_room:
            return [width, *map(int, mode)], buffers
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


def _compute_config(plan: Plan, variant: Variant, format: str) -> Any:
    config = ttnn.ComputeConfigDescriptor(
        math_fidelity=getattr(ttnn.MathFidelity, plan.fidelity),
        math_approx_mode=False,
        fp32_dest_acc_en=True,
        dst_full_sync_en=variant.full_sync,
    )
    # f32 would lose 13 bits on its way through SrcA.
    if format == "f32":
        config.unpack_to_dest_mode = [ttnn.UnpackToDestMode.UnpackToDestFp32] * 64
    return config


def _kernel_source(role: str) -> str:
    """With lanes.h put in. The program cache would not notice an edit to a file that it names."""
    source = (KERNELS / f"{role}.cpp").read_text(encoding="utf-8")
    before, included, after = source.partition('#include "lanes.h"')
    if not included:
        return source
    header = (KERNELS / "lanes.h").read_text(encoding="utf-8")
    line = before.count("\n") + 1
    return (
        f'{before}#line 1 "kernels/lanes.h"\n{header}\n#line {line} "kernels/{role}.cpp"\n{after}'
    )


def _tiled_weights(plan: Plan, operands: Sequence[Any]) -> int:
    weights = [
        x for each, x in zip(plan.parameters, operands, strict=False) if each.kind == "PerColumn"
    ]
    return sum(_is_tiled(x) << bit for bit, x in enumerate(weights))


def build_program(plan: Plan, operands: Sequence[Any]) -> Any:
    """`operands` has the checked parameters, and then the results' tensors."""
    first = operands[0]
    width = first.shape[-1]
    format = "f32" if first.dtype == ttnn.float32 else "bf16"
    variant = plan.variants[format, "tile" if _is_tiled(first) else "row_major"]
    l1_room = _l1_room(_chip_of(plan, first.device()), first.device())
    shape_args, buffers = _choose_mode(plan, variant, width, l1_room)
    grid = first.device().compute_with_storage_grid_size()
    # The padding of each batch's tiles counts as rows, whose results are never looked at.
    shares = _shares(math.prod(list(first.padded_shape)[:-1]), grid.x * grid.y)
    cores = _first_cores(len(shares), grid.x)
    configs = {
        "reader": ttnn.ReaderConfigDescriptor(),
        "compute": _compute_config(plan, variant, format),
        "writer": ttnn.WriterConfigDescriptor(),
    }
    kernels = []
    for role, config in configs.items():
        wanted = variant.runtime_args[role]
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
                kernel_source=_kernel_source(role),
                source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
                core_ranges=cores,
                compile_time_args=[*shape_args, _tiled_weights(plan, operands), *accessors],
                defines=[
                    ("DATA_IS_F32", str(int(format == "f32"))),
                    ("DATA_IS_TILED", str(int(_is_tiled(first)))),
                ],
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
            first.layout,
            first.device(),
            memory_config,
        )
        for result in plan.results
    ]
    if math.prod(shape) > 0:
        tensors = [x for x in operands if isinstance(x, ttnn.Tensor)]
        ttnn.generic_op(tensors + results, build_program(plan, operands + results))
    return results
