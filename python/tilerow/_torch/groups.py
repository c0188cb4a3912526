"""Runs an op on each group of rows by itself, so that its column sums are those of the group.

A group is the rows that have the same index along each of `axes`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor

from tilerow._compiled import Compiled
from tilerow._kinds import result_shape, shape_of, varies_across_rows
from tilerow._torch import eager

# In a smaller group, one more call costs more than a full result that is added up afterwards.
_LEAST_ELEMENTS_ON_CPU = 1 << 15
_LEAST_ELEMENTS_ON_CUDA = 1 << 22
# With fewer, the sums in f64 would take more memory than that full result.
_LEAST_ROWS = 4


def are_large(first: Tensor, axis: int, axes: Sequence[int]) -> bool:
    elements = math.prod(size for index, size in enumerate(first.shape) if index not in axes)
    least = _LEAST_ELEMENTS_ON_CUDA if first.is_cuda else _LEAST_ELEMENTS_ON_CPU
    return bool(elements >= least and elements >= _LEAST_ROWS * first.shape[axis])


def new_results(
    op: Compiled, first: Tensor, dtypes: Sequence[torch.dtype], axis: int, axes: Sequence[int]
) -> list[Tensor]:
    """All have the full rank. A per-column or scalar one varies along `axes` too."""

    def new(kind: str, dtype: torch.dtype) -> Tensor:
        if varies_across_rows(kind):
            return eager.new_result(first, kind, dtype, axis)
        sizes = enumerate(shape_of(kind, first.shape, axis))
        return first.new_empty([first.shape[i] if i in axes else n for i, n in sizes], dtype=dtype)

    return [new(result.kind, dtype) for result, dtype in zip(op.results, dtypes, strict=True)]


def _part(tensor: Tensor, place: dict[int, int]) -> Tensor:
    """`place` has an index for each axis, which counts from the end, as broadcasting does."""
    for axis, index in place.items():
        if tensor.ndim >= -axis and tensor.shape[axis] != 1:
            tensor = tensor.narrow(axis, index, 1)
    return tensor


def run(
    op: Compiled,
    inputs: Sequence[Tensor],
    dtypes: Sequence[torch.dtype],
    axis: int,
    axes: Sequence[int],
) -> list[Tensor]:
    first = inputs[0]
    inputs = eager.in_memory(inputs)
    results = new_results(op, first, dtypes, axis, axes)
    for indices in itertools.product(*(range(first.shape[each]) for each in axes)):
        place = {each - first.ndim: index for each, index in zip(axes, indices, strict=True)}
        parts = [
            _part(tensor, place) if varies_across_rows(parameter.kind) else tensor
            for tensor, parameter in zip(inputs, op.parameters, strict=True)
        ]
        targets = [
            _part(tensor, place).view(result_shape(result.kind, parts[0].shape, axis))
            for tensor, result in zip(results, op.results, strict=True)
        ]
        eager.run_into(op, parts, targets, axis)
    return results
