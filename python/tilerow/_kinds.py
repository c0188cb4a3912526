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


def _fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    padded = (1,) * (len(shape) - len(wanted)) + tuple(wanted)
    return all(shape[-i] == 1 or shape[-i] == padded[-i] for i in range(1, len(shape) + 1))


def with_row_axis(
    kind: str, shape: Sequence[int], full: Sequence[int], axis: int
) -> tuple[int, ...] | None:
    """The shape that a per-row argument stands for, if it has left out the row's axis.

    As in the library, it has done so only if it does not fit as it is.
    """
    if kind != "PerRow" or _fits(shape, shape_of(kind, full, axis)):
        return None
    axis %= len(full)
    if not _fits(shape, tuple(full[:axis]) + tuple(full[axis + 1 :])):
        return None
    sizes = ((1,) * len(full) + tuple(shape))[len(shape) + 1 :]
    return (*sizes[:axis], 1, *sizes[axis:])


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
