"""The four kinds of value, and their shapes."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias

PerRow: TypeAlias = Annotated[Any, "PerRow"]
PerColumn: TypeAlias = Annotated[Any, "PerColumn"]
Scalar: TypeAlias = Annotated[Any, "Scalar"]

# The axis that rows run along, or several. One that is negative counts from the end.
Axes: TypeAlias = int | tuple[int, ...]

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


def along_row(axis: Axes, rank: int) -> list[bool]:
    """For each axis of the first argument, whether rows run along it."""
    axes = axis if isinstance(axis, tuple) else (axis,)
    return [index in axes or index - rank in axes for index in range(rank)]


def across_rows(full: Sequence[int], axis: Axes) -> tuple[int, ...]:
    """A shape without the axes that rows run along."""
    is_along = along_row(axis, len(full))
    return tuple(size for index, size in enumerate(full) if not is_along[index])


def shape_of(kind: str, full: Sequence[int], axis: Axes) -> tuple[int, ...]:
    """A kind's shape at the full rank, with 1 along each axis that it does not vary with."""
    if kind == "full":
        return tuple(full)
    is_along = along_row(axis, len(full))
    return tuple(
        size if kind == ("PerColumn" if is_along[index] else "PerRow") else 1
        for index, size in enumerate(full)
    )


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether an argument broadcasts to a shape. It may have more axes, if they have size 1."""
    padded = (1,) * (len(shape) - len(wanted)) + tuple(wanted)
    return all(shape[-i] == 1 or shape[-i] == padded[-i] for i in range(1, len(shape) + 1))


def with_row_axis(
    kind: str, shape: Sequence[int], full: Sequence[int], axis: Axes
) -> tuple[int, ...] | None:
    """The shape that a per-row argument stands for, if it has left out the row's axes.

    As in the library, it has done so only if it does not fit as it is.
    """
    if kind != "PerRow" or fits(shape, shape_of(kind, full, axis)):
        return None
    if not fits(shape, across_rows(full, axis)):
        return None
    sizes = [1] * len(full) + list(shape)
    backwards = [1 if is_along else sizes.pop() for is_along in along_row(axis, len(full))[::-1]]
    return tuple(backwards[::-1])


def aligned_shape(kind: str, shape: Sequence[int], rank: int, axis: int) -> tuple[int, ...]:
    """An argument's own shape, at the full rank."""
    if kind == "PerColumn":
        return tuple(math.prod(shape) if index == axis % rank else 1 for index in range(rank))
    return ((1,) * rank + tuple(shape))[-rank:]


def result_shape(kind: str, full: Sequence[int], axis: Axes) -> tuple[int, ...]:
    """The shape of a result. A per-row one keeps the row's axes, with size 1."""
    if kind == "Scalar":
        return ()
    if kind != "PerColumn":
        return shape_of(kind, full, axis)
    return tuple(full[i] for i, is_along in enumerate(along_row(axis, len(full))) if is_along)
