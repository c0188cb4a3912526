"""An op's derivatives, as calls of the ops that the library derives from it.

The caller says how an op is run, so autograd and tracers see these calls as they see any other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._kinds import KINDS, aligned_shape, shape_of
from tilerow._torch import groups
from tilerow._torch.values import Run, device_for_numbers

RunGroups = Callable[
    [Compiled, Sequence[Tensor], Sequence[torch.dtype], int, Sequence[int]], list[Tensor]
]


class _Wanted(NamedTuple):
    """How a kernel gives one input's gradient."""

    kind: str
    dtype: torch.dtype
    shape: tuple[int, ...]  # the input's, at the full rank
    needs_sum: bool  # the input is shared by some of the rows, for which there is no kind


def _describe(kind: str, tensor: Tensor, first: Tensor, axis: int) -> _Wanted:
    shape = aligned_shape(kind, tensor.shape, first.ndim, axis)
    if shape != shape_of(kind, first.shape, axis):
        varies_across = any(size != 1 for index, size in enumerate(shape) if index != axis)
        kind = KINDS[(1 if varies_across else 0) + (2 if shape[axis] != 1 else 0)]
    if shape == shape_of(kind, first.shape, axis):
        return _Wanted(kind, tensor.dtype, shape, needs_sum=False)
    is_double = kind != "full" or torch.float64 in (tensor.dtype, first.dtype)
    return _Wanted(kind, torch.float64 if is_double else torch.float32, shape, needs_sum=True)


def _group(wanted: dict[int, _Wanted], first: Tensor, axis: int) -> list[int]:
    """Where it pays, ask for column sums of groups in place of full gradients. Give their axes."""
    shared = [i for i, each in wanted.items() if each.needs_sum and each.kind == "full"]
    axes = [
        index
        for index in range(first.ndim)
        if index != axis and any(wanted[i].shape[index] != 1 for i in shared)
    ]
    if not shared or not groups.are_large(first, axis, axes):
        return []
    for i, each in wanted.items():
        if i in shared or each.kind in ("PerColumn", "Scalar"):
            kind = "PerColumn" if i in shared else each.kind
            wanted[i] = _Wanted(kind, torch.float64, each.shape, needs_sum=True)
    return axes


def _in_parts(positions: list[int], size: int) -> list[list[int]]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]


def _zero(first: Tensor) -> Tensor:
    return torch.zeros((), dtype=torch.float64, device=device_for_numbers(first))


def _fitted(found: Tensor, wanted: _Wanted, tensor: Tensor) -> Tensor:
    if wanted.needs_sum:
        found = found.sum_to_size(wanted.shape)
    if found.shape != tensor.shape:
        found = found.reshape(tensor.shape)
    return found.to(tensor.device, tensor.dtype)


def gradients(
    op: Compiled,
    inputs: Sequence[Tensor],
    needed: Sequence[bool],
    incoming: Sequence[Tensor | None],
    axis: int,
    run: Run,
    run_groups: RunGroups | None = None,
) -> list[Tensor | None]:
    """For each input that is needed. `run_groups` suits gradients that get no derivative."""
    found: list[Tensor | None] = [None] * len(inputs)
    used = tuple(gradient is not None for gradient in incoming)
    if not any(used):
        return found
    first = inputs[0]
    axis %= first.ndim
    arguments = [*inputs, *(_zero(first) if each is None else each for each in incoming)]
    for part in _in_parts(
        [i for i, is_needed in enumerate(needed) if is_needed], _core.max_results
    ):
        wanted = {i: _describe(op.parameters[i].kind, inputs[i], first, axis) for i in part}
        axes = _group(wanted, first, axis) if run_groups else []
        gradient, sources = op._derive_distinct(
            {i: each.kind for i, each in wanted.items()},
            {i: each.dtype for i, each in wanted.items()},
            used,
        )
        dtypes = list({sources[i]: wanted[i].dtype for i in part}.values())
        if run_groups and axes:
            results = run_groups(gradient, arguments, dtypes, axis, axes)
        else:
            results = run(gradient, arguments, dtypes, axis)
        for i in part:
            found[i] = _fitted(results[sources[i]], wanted[i], inputs[i])
    return found


def tangents(
    op: Compiled,
    inputs: Sequence[Tensor],
    input_tangents: Sequence[Tensor | None],
    dtypes: Sequence[torch.dtype],
    axis: int,
    run: Run,
) -> list[Tensor]:
    """A gradient is linear in what comes in, so its own gradient by that maps tangents forward."""
    count, result_count = len(inputs), len(op.results)
    given = {i: tangent for i, tangent in enumerate(input_tangents) if tangent is not None}
    # With no tangent at all, a zero one gives the zeros that are due.
    given = given or {0: _zero(inputs[0])}
    arguments = [*inputs, *[_zero(inputs[0])] * result_count]
    room = min(_core.max_results, max(1, _core.max_parameters - len(arguments)))
    total: list[Tensor] = []
    for part in _in_parts(list(given), room):
        gradient = op._derive({i: op.parameters[i].kind for i in part}, (True,) * result_count)
        by_incoming = {count + i: result.kind for i, result in enumerate(op.results)}
        forward = gradient._derive(by_incoming, (True,) * len(part))
        terms = run(forward, [*arguments, *(given[i] for i in part)], dtypes, axis)
        total = [a + b for a, b in zip(total, terms, strict=True)] if total else terms
    return total
