"""Sharded tensors: their memory configs, and which of their tiles each core holds."""

from typing import NamedTuple

import fake_ttnn as ttnn

NO_PAGE = 2**32 - 1


class Sharding(NamedTuple):
    """Plain data, so that the real ttnn can be told it too."""

    by: str  # "height", "width" or "block"
    shape: tuple[int, int]  # of a shard, in elements
    rectangles: tuple[tuple[int, int, int, int], ...]  # of cores: left, top, right, bottom
    orientation: str = "ROW_MAJOR"


def core_ranges(rectangles: tuple[tuple[int, int, int, int], ...]) -> ttnn.CoreRangeSet:
    return ttnn.CoreRangeSet(
        [
            ttnn.CoreRange(ttnn.CoreCoord(left, top), ttnn.CoreCoord(right, bottom))
            for left, top, right, bottom in rectangles
        ]
    )


def memory_config(sharding: Sharding) -> ttnn.MemoryConfig:
    orientation = ttnn.ShardOrientation[sharding.orientation]
    return ttnn.MemoryConfig(
        ttnn.TensorMemoryLayout[f"{sharding.by.upper()}_SHARDED"],
        ttnn.BufferType.L1,
        ttnn.ShardSpec(core_ranges(sharding.rectangles), sharding.shape, orientation),
    )


def _holders(config: ttnn.MemoryConfig, across: int) -> list[ttnn.CoreCoord]:
    """In the order of the shards, row by row. A row of the tensor lies in `across` of them."""
    assert config.shard_spec is not None
    lines: dict[tuple[int, int], list[ttnn.CoreCoord]] = {}
    by_columns = config.shard_spec.orientation == ttnn.ShardOrientation.COL_MAJOR
    for i, each in enumerate(config.shard_spec.grid.ranges()):
        for core in ttnn.CoreRangeSet([each]).cores:
            lines.setdefault((i, core.x if by_columns else core.y), []).append(core)
    is_block = config.memory_layout == ttnn.TensorMemoryLayout.BLOCK_SHARDED
    return [core for line in lines.values() for core in (line[:across] if is_block else line)]


def pages_by_core(tensor: ttnn.Tensor) -> dict[ttnn.CoreCoord, list[int]]:
    """Each tile of a core's shard, as its page in an interleaved tensor of the same shape."""
    assert tensor.config.shard_spec is not None
    height, width = (side // ttnn.TILE_SIZE for side in tensor.config.shard_spec.shape)
    columns = tensor.padded_shape[-1] // ttnn.TILE_SIZE
    rows = tensor.pages // columns
    shards = [
        [
            row * columns + column if row < rows and column < columns else NO_PAGE
            for row in range(top, top + height)
            for column in range(left, left + width)
        ]
        for top in range(0, rows, height)
        for left in range(0, columns, width)
    ]
    return dict(zip(_holders(tensor.config, -(-columns // width)), shards, strict=False))
