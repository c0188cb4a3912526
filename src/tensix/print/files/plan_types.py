"""The types that plan.py is written in. This file is the same for every op.

An operand is known by its position among the parameters and then the results.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

TILE_SIDE = 32
TILE_BYTES = {"bf16": 2048, "f32": 4096, "bfloat8_b": 1088}
# Kernels know a type and a storage by its position here.
TYPES = ("bf16", "f32", "bfloat8_b", "int32", "uint32")
STORAGES = ("sticks", "tiles", "shards", "flat")


class Chip(NamedTuple):
    l1_budget: int  # bytes for circular buffers, shards included


class Operand(NamedTuple):
    name: str
    kind: str  # "full", "PerRow", "PerColumn" or "Scalar"
    counts_columns: bool = False  # whether it is per row, and a whole number such as a label


class Result(NamedTuple):
    name: str
    kind: str
    own_type: str | None = None  # the one that the formula gives it; only an index is "uint32"


class Buffer(NamedTuple):
    name: str
    cb: int
    format: str
    tiles: int
    shares: str | None = None  # the buffer whose bytes it uses, at other times
    tensor: int | None = None  # the operand whose type it has, and whose shard it is if it has one
    is_shared: bool = False  # whether other cores write to it, so that it has one address on all


class Variant(NamedTuple):
    """The plan for one arithmetic and one layout."""

    full_sync: bool
    can_split: bool  # whether a row may lie on several cores
    # A name for a fact of the call; or "type" or "storage", with an operand.
    compile_time_args: tuple[str | tuple[str, int], ...]
    buffers: Callable[..., list[Buffer]]  # of the compile-time arguments
    buffered: tuple[int, ...]  # the operands whose type some buffer has
    # For each kernel: names for the facts of a core's share, and then operands.
    runtime_args: dict[str, tuple[str | int, ...]]
    # Each (result, input) where a tile of the input is read for the last time before the same tile
    # of the result is written.
    in_place: tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Plan:
    name: str
    chips: dict[str, Chip]
    parameters: tuple[Operand, ...]
    defaults: dict[str, float]
    labels: list[str]  # the per-row parameters that the formula casts to integers
    results: tuple[Result, ...]
    variants: dict[tuple[str, str], Variant]  # by arithmetic and layout
    fidelity: str
    modes: tuple[tuple[bool, bool, bool], ...]  # resident, keeps_weights, keeps_values; best first
    largest_width: int
    most_rows: int
    # In tiles. An interleaved row is split only if it is longer than the first, and into parts that
    # are no shorter than the second.
    longest_unsplit_row: int
    shortest_part: int
