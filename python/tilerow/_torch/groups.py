"""Runs an op on each group of rows by itself, so that its column sums are those of the group.

A group is the rows that have the same index along each of `axes`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from tilerow._compiled import Compiled
from tilerow._kinds import shape_of, varies_across_rows
from tilerow._torch import eager

# In a smaller group, one more call costs more than a full result that is added up afterwards.
_LEAST_ELEMENTS_ON_CPU = 1 << 11
_LEAST_ELEMENTS_ON_CUDA = 1 << 22


def least_elements(first: Tensor) -> int:
    return _LEAST_ELEMENTS_ON_CUDA if first.is_cuda else _LEAST_ELEMENTS_ON_CPU


def are_large(full: Sequence[int], axis: int, axes: Sequence[int], least: int) -> bool:
    elements = math.prod(size for index, size in enumerate(full) if index not in axes)
    return bool(elements >= least and elements > full[axis])


def shape_of_sums(
    kind: str, full: Sequence[int], axis: int, axes: Sequence[int]
) -> tuple[int, ...]:
    """A per-column or scalar result has the full rank, and varies along `axes` too."""
    sizes = enumerate(shape_of(kind, full, axis))
    return tuple([full[index] if index in axes else size for index, size in sizes])


def new_results(
    op: Compiled,
    inputs: Sequence[Tensor],
    dtypes: Sequence[torch.dtype],
    axis: int,
    axes: Sequence[int],
) -> list[Tensor]:
    first = inputs[0]

    def new(kind: str, dtype: torch.dtype) -> Tensor:
        if varies_across_rows(kind):
            return eager.new_result(first, kind, dtype, axis)
        return first.new_empty(shape_of_sums(kind, first.shape, axis, axes), dtype=dtype)

    return [new(result.kind, dtype) for result, dtype in zip(op.results, dtypes, strict=True)]


def run(
    op: Compiled,
    inputs: Sequence[Tensor],
    dtypes: Sequence[torch.dtype],
    axis: int,
    axes: Sequence[int],
) -> list[Tensor]:
    results = new_results(op, inputs, dtypes, axis, axes)
    eager.run_into(op, inputs, results, axis, axes)
    return results
