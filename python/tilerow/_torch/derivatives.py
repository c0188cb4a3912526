"""An op's derivatives, as calls of the ops that the library derives from it.

The caller says how an op is run, so autograd and tracers see these calls as they see any other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._kinds import KINDS, aligned_shape, shape_of, varies_across_rows
from tilerow._torch import groups
from tilerow._torch.values import Run, device_for_numbers

RunGroups = Callable[
    [Compiled, Sequence[Tensor], Sequence[torch.dtype], int, Sequence[int]], list[Tensor]
]

# CUDA's kernel parameters hold this many arguments and results, beside a workspace.
_MOST_TENSORS = 49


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


def _group(wanted: dict[int, _Wanted], inputs: Sequence[Tensor], axis: int) -> list[int]:
    """Where it pays, ask for column sums of groups in place of full gradients. Give their axes."""
    first = inputs[0]
    shared = [i for i, each in wanted.items() if each.needs_sum and each.kind == "full"]
    axes = [
        index
        for index in range(first.ndim)
        if index != axis and any(wanted[i].shape[index] != 1 for i in shared)
    ]
    if not shared or not groups.are_large(first, axis, axes):
        return []
    for i, each in wanted.items():
        if i in shared or not varies_across_rows(each.kind):
            kind = "PerColumn" if i in shared else each.kind
            needs_sum = each.shape != groups.shape_of_sums(kind, first, axis, axes)
            dtype = torch.float64 if needs_sum else inputs[i].dtype
            wanted[i] = _Wanted(kind, dtype, each.shape, needs_sum)
    return axes


def _in_parts(positions: Iterable[int], size: int) -> list[list[int]]:
    listed = list(positions)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def _room(op: Compiled, *, is_last: bool) -> int:
    """How many parameters a derivative may add. The rest is for its results, and higher ones."""
    left = _core.max_parameters - len(op.parameters)
    return max(1, min(_core.max_results, left // (2 if is_last else 3)))


def most_gradients(op: Compiled, incoming_count: int) -> int:
    """How many one kernel can give."""
    return min(_core.max_results, _MOST_TENSORS - len(op.parameters) - incoming_count)


def _zero(first: Tensor) -> Tensor:
    return torch.zeros((), dtype=torch.float64, device=device_for_numbers(first))


def _fitted(found: Tensor, wanted: _Wanted, tensor: Tensor) -> Tensor:
    if wanted.needs_sum:
        found = found.sum_to_size(wanted.shape)
    if found.shape != tensor.shape:
        found = found.reshape(tensor.shape)
    return found.to(tensor.device, tensor.dtype)


def _add_to(sums: dict[int, Tensor], positions: list[int], terms: list[Tensor]) -> None:
    for i, term in zip(positions, terms, strict=True):
        sums[i] = sums[i] + term if i in sums else term


def _gradients_from(
    op: Compiled,
    inputs: Sequence[Tensor],
    positions: list[int],
    incoming: dict[int, Tensor | None],
    axis: int,
    run: Run,
    run_groups: RunGroups | None,
) -> list[Tensor]:
    """One kernel: for the inputs at `positions`, from the results that `incoming` lists."""
    first = inputs[0]
    used = [incoming[i] is not None if i in incoming else None for i in range(len(op.results))]
    arguments = [*inputs, *(_zero(first) if each is None else each for each in incoming.values())]
    wanted = {i: _describe(op.parameters[i].kind, inputs[i], first, axis) for i in positions}
    axes = _group(wanted, inputs, axis) if run_groups else []
    gradient, sources = op._derive_distinct(
        {i: each.kind for i, each in wanted.items()},
        {i: each.dtype for i, each in wanted.items()},
        used,
    )
    dtypes = list({sources[i]: wanted[i].dtype for i in positions}.values())
    if run_groups and axes:
        results = run_groups(gradient, arguments, dtypes, axis, axes)
    else:
        results = run(gradient, arguments, dtypes, axis)
    return [_fitted(results[sources[i]], wanted[i], inputs[i]) for i in positions]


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
    found: dict[int, Tensor] = {}
    axis %= inputs[0].ndim
    positions = [i for i, is_needed in enumerate(needed) if is_needed]
    for results in _in_parts(range(len(incoming)), _room(op, is_last=run_groups is not None)):
        given = {i: incoming[i] for i in results}
        if all(each is None for each in given.values()):
            continue
        for part in _in_parts(positions, max(1, most_gradients(op, len(given)))):
            terms = _gradients_from(op, inputs, part, given, axis, run, run_groups)
            _add_to(found, part, terms)
    return [found.get(i) for i in range(len(inputs))]


def tangents(
    op: Compiled,
    inputs: Sequence[Tensor],
    input_tangents: Sequence[Tensor | None],
    dtypes: Sequence[torch.dtype],
    axis: int,
    run: Run,
) -> list[Tensor]:
    """A gradient is linear in what comes in, so its own gradient by that maps tangents forward."""
    given = {i: tangent for i, tangent in enumerate(input_tangents) if tangent is not None}
    # With no tangent at all, a zero one gives the zeros that are due.
    given = given or {0: _zero(inputs[0])}
    found: dict[int, Tensor] = {}
    room = _room(op, is_last=False)
    for results in _in_parts(range(len(dtypes)), room):
        used = [True if i in results else None for i in range(len(dtypes))]
        by_incoming = {len(inputs) + k: op.results[i].kind for k, i in enumerate(results)}
        for part in _in_parts(given, room):
            gradient = op._derive({i: op.parameters[i].kind for i in part}, used)
            forward = gradient._derive(by_incoming, [True] * len(part))
            arguments = [*inputs, *[_zero(inputs[0])] * len(results), *(given[i] for i in part)]
            _add_to(found, results, run(forward, arguments, [dtypes[i] for i in results], axis))
    return list(found.values())
