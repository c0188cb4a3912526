"""Reads ttnn's tensors, configs and grids, and refuses those that no op can take.

This file is the same for every op. Each `label` starts an error's message.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import ttnn

from .plan_types import TILE_SIDE
from .shares import Core, Form, Shards

TTNN_TYPES = {
    "bf16": ttnn.bfloat16,
    "f32": ttnn.float32,
    "bfloat8_b": ttnn.bfloat8_b,
    "int32": ttnn.int32,
    "uint32": ttnn.uint32,
}
TYPE_NAMES = {dtype: name for name, dtype in TTNN_TYPES.items()}
TYPES_OF_KINDS = {
    "full": ("bf16", "f32", "bfloat8_b"),
    "PerRow": ("bf16", "f32", "int32", "uint32"),
    "PerColumn": ("bf16", "f32"),
}
SHARDINGS = {
    ttnn.TensorMemoryLayout.HEIGHT_SHARDED: "height",
    ttnn.TensorMemoryLayout.WIDTH_SHARDED: "width",
    ttnn.TensorMemoryLayout.BLOCK_SHARDED: "block",
}


def spelled(type_name: str) -> str:
    """As ttnn's users know it."""
    return {"bf16": "bfloat16", "f32": "float32"}.get(type_name, type_name)


def is_tiled(tensor: Any) -> bool:
    return bool(tensor.layout == ttnn.TILE_LAYOUT)


def layout_name(tensor: Any) -> str:
    return "TILE_LAYOUT" if is_tiled(tensor) else "ROW_MAJOR_LAYOUT"


def read_type(label: str, kind: str, dtype: Any) -> str:
    name = TYPE_NAMES.get(dtype) if isinstance(dtype, ttnn.DataType) else None
    if name is None or name not in TYPES_OF_KINDS[kind]:
        *others, last = map(spelled, TYPES_OF_KINDS[kind])
        raise TypeError(
            f"{label} has type {dtype}, but a {kind} tensor must be {', '.join(others)} or {last}"
        )
    return name


def _check_tiles(label: str, tensor: Any, shape: list[int]) -> None:
    tile = tensor.tile
    is_transposed = tile.transpose_within_face or tile.transpose_of_faces
    if list(tile.tile_shape) != [TILE_SIDE, TILE_SIDE] or is_transposed:
        raise ValueError(f"{label} must have plain tiles of {TILE_SIDE} by {TILE_SIDE}")
    padded = list(tensor.padded_shape)
    *batch, height, width = shape if len(shape) > 1 else [1, *shape]
    if padded != [*batch, height + -height % TILE_SIDE, width + -width % TILE_SIDE]:
        raise ValueError(
            f"{label} has shape {shape} padded to {padded}; it can be padded only to whole tiles"
        )


def _check_sticks(label: str, tensor: Any, shape: list[int]) -> None:
    padded = list(tensor.padded_shape)
    if padded[-1] != shape[-1] or math.prod(padded) != math.prod(shape):
        raise ValueError(
            f"{label} has shape {shape} padded to {padded}; a row-major tensor cannot be padded"
        )


def read_tensor(label: str, kind: str, tensor: Any, least_rank: int = 1) -> tuple[list[int], Form]:
    """Its shape and its form."""
    if not isinstance(tensor, ttnn.Tensor):
        raise TypeError(f"{label} must be a ttnn.Tensor, not {type(tensor).__name__}")
    if tensor.storage_type() != ttnn.StorageType.DEVICE:
        raise ValueError(f"{label} must be on the device")
    if not tensor.is_allocated():
        raise ValueError(f"{label} has been deallocated")
    shape = list(tensor.shape)
    if len(shape) < least_rank:
        raise ValueError(f"{label} has rank {len(shape)}, but needs at least {least_rank}")
    type_name = read_type(label, kind, tensor.dtype)
    tiled, sharded = is_tiled(tensor), tensor.memory_config().is_sharded()
    if sharded and kind != "full":
        raise ValueError(f"{label} is sharded, but a {kind} tensor must be interleaved")
    if sharded and not tiled:
        raise ValueError(f"{label} is sharded and row-major, but shards must be in TILE_LAYOUT")
    (_check_tiles if tiled else _check_sticks)(label, tensor, shape)
    return shape, Form(type_name, "shards" if sharded else "tiles" if tiled else "sticks")


def _corners(ranges: Any) -> tuple[tuple[int, int, int, int], ...]:
    return tuple((each.start.x, each.start.y, each.end.x, each.end.y) for each in ranges)


@functools.lru_cache(maxsize=256)
def _cores_in(corners: tuple[tuple[int, int, int, int], ...], by_columns: bool) -> tuple[Core, ...]:
    """One range after another, as ttnn deals shards."""
    cores: list[Core] = []
    for left, top, right, bottom in corners:
        within = [(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)]
        cores += sorted(within) if by_columns else within
    return tuple(cores)


@functools.lru_cache(maxsize=256)
def _cores_by_rows(corners: tuple[tuple[int, int, int, int], ...]) -> tuple[Core, ...]:
    return tuple(sorted(_cores_in(corners, False), key=lambda core: core[::-1]))


def _check_within(label: str, corners: tuple[tuple[int, int, int, int], ...], device: Any) -> None:
    grid = device.compute_with_storage_grid_size()
    if not corners or any(right < left or bottom < top for left, top, right, bottom in corners):
        raise ValueError(f"{label} has no cores")
    for _, _, right, bottom in corners:
        if right >= grid.x or bottom >= grid.y:
            raise ValueError(
                f"{label} has core ({right}, {bottom}), but the device's grid is "
                f"{grid.x} by {grid.y}"
            )


def read_sharding(label: str, config: Any) -> str:
    """Of a sharded memory config."""
    if config.buffer_type != ttnn.BufferType.L1:
        raise ValueError(
            f"{label} is sharded in {config.buffer_type.name}, but shards must be in L1"
        )
    if config.memory_layout not in SHARDINGS:
        raise ValueError(f"{label} has ND sharding, but shards must be by height, width or block")
    return SHARDINGS[config.memory_layout]


def read_shards(label: str, config: Any, device: Any) -> Shards:
    sharding, spec = read_sharding(label, config), config.shard_spec
    if spec is None:
        raise ValueError(f"{label} is sharded, but has no shard spec")
    height, width = spec.shape
    if height % TILE_SIDE or width % TILE_SIDE or not height * width:
        raise ValueError(f"{label} has shards of {[height, width]}, which are not whole tiles")
    corners = _corners(spec.grid.ranges())
    _check_within(label, corners, device)
    if sharding == "block" and len(corners) > 1:
        raise ValueError(f"{label} is sharded by block, so its cores must be one rectangle")
    by_columns = spec.orientation == ttnn.ShardOrientation.COL_MAJOR
    cores = _cores_in(corners, by_columns)
    return Shards(sharding, height // TILE_SIDE, width // TILE_SIDE, by_columns, cores)


def read_core_grid(label: str, core_grid: Any, device: Any) -> tuple[Core, ...]:
    """Its cores, row by row. A CoreCoord is a grid's size, and None is the device's grid."""
    if core_grid is None:
        core_grid = device.compute_with_storage_grid_size()
    if isinstance(core_grid, ttnn.CoreRangeSet):
        corners = _corners(core_grid.ranges())
    elif isinstance(core_grid, (ttnn.CoreGrid, ttnn.CoreCoord)):
        corners = ((0, 0, core_grid.x - 1, core_grid.y - 1),)
    else:
        raise TypeError(
            f"{label} must be a ttnn.CoreGrid, CoreRangeSet or CoreCoord, "
            f"not {type(core_grid).__name__}"
        )
    _check_within(label, corners, device)
    return _cores_by_rows(corners)
