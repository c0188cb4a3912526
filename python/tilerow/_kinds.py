"""The four kinds of value, and their shapes."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias

PerRow: TypeAlias = Annotated[Any, "PerRow"]
PerColumn: TypeAlias = Annotated[Any, "PerColumn"]
Scalar: TypeAlias = Annotated[Any, "Scalar"]

# In the order of the C library's tilerow_kind.
KINDS = ("Scalar", "PerRow", "PerColumn", "full")


class Parameter(NamedTuple):
    name: str
    kind: str
    default: float | None
    keyword_only: bool


class Result(NamedTuple):
    name: str
    kind: str


def varies_across_rows(kind: str) -> bool:
    return kind in ("PerRow", "full")


def shape_of(kind: str, full: Sequence[int], axis: int) -> tuple[int, ...]:
    """A kind's shape at the full rank, with 1 along each axis that it does not vary with."""
    if kind == "full":
        return tuple(full)
    varies_along_row, varies_across = kind == "PerColumn", kind == "PerRow"
    return tuple(
        size if (varies_along_row if index in (axis, axis + len(full)) else varies_across) else 1
        for index, size in enumerate(full)
    )


def aligned_shape(kind: str, shape: Sequence[int], rank: int, axis: int) -> tuple[int, ...]:
    """An argument's own shape, at the full rank."""
    if kind == "PerColumn":
        return tuple(math.prod(shape) if index == axis % rank else 1 for index in range(rank))
    return ((1,) * rank + tuple(shape))[-rank:]


def result_shape(kind: str, full: Sequence[int], axis: int) -> tuple[int, ...]:
    """The shape of a result. A per-row one keeps its axis, with size 1."""
    if kind == "Scalar":
        return ()
    return (full[axis],) if kind == "PerColumn" else shape_of(kind, full, axis)
