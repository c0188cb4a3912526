"""Group norm and its gradient, each in three steps that read both memory formats in place.

The first step reduces each channel of each sample. The second joins the channels of a group. The
third writes the result. All see a tensor as [samples, groups, channels of a group, positions].
What lies between the steps is in NumPy arrays, which are several times quicker to make and to view.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tilerow._torch import eager
from tilerow.torch._group_ops import run

Values = NDArray[np.float64]

# The forward pass keeps this many values for each channel: sum, variance, `inner` and `high`.
KEPT_COUNT = 4
_CHANNELS, _POSITIONS = 2, 3


def _new_like(x: Tensor) -> Tensor:
    return eager.new_result(x, "full", None, -1)


def _by_group(parameter: Tensor | None, groups: int) -> Tensor | None:
    return None if parameter is None else parameter.detach().view(groups, -1, 1)


def _reduced_length(rows: Tensor) -> int:
    """Wide rows are quicker, so a dense group is reduced as one.

    Each of its channels then has the whole group's moments, and those join to themselves.
    """
    _, _, channels, positions = rows.shape
    return channels * positions if rows.is_contiguous() else positions


def forward(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Values]:
    """The result, and what `backward` needs. `x` is dense, with its channels first or last."""
    samples, channels = x.shape[0], x.shape[1] // groups
    rows = x.detach().view(samples, groups, channels, -1)
    y, kept = _new_like(x), np.empty((KEPT_COUNT, samples, groups, channels, 1))
    sums, variances, inner, high = kept[0], kept[1], kept[2], kept[3]
    scale, shift = np.empty(sums.shape), np.empty(sums.shape)
    is_far = np.empty((samples, groups, 1, 1))
    length = _reduced_length(rows)
    reduced = rows.view(samples, groups, -1, length)
    found = np.empty((2, samples, groups, reduced.shape[_CHANNELS], 1))
    parameters = (_by_group(weight, groups), _by_group(bias, groups))

    def join() -> None:
        kept[:2] = found
        given = (torch.from_numpy(sums), variances, float(length), eps, *parameters)
        run("join", given, (inner, high, scale, shift, is_far), _CHANNELS)

    run("moments", (reduced,), (found[0], found[1]), _POSITIONS)
    join()
    # Like values of 16 bits have added up with no rounding already.
    if x.dtype == torch.float32 and np.count_nonzero(is_far):
        exact = np.empty_like(found[0])
        run("exact_sum", (reduced,), (exact,), _POSITIONS)
        # The other groups keep the bits that they would have had alone.
        np.copyto(found[0], exact, where=is_far != 0)
        join()
    out = y.view(samples, groups, channels, -1)
    run("normalize", (rows, inner, high, scale, shift), (out,), _POSITIONS)
    return y, kept


def backward(
    x: Tensor, weight: Tensor | None, kept: Values, d_y: Tensor, eps: float, needs_d_x: bool
) -> tuple[Tensor | None, Tensor]:
    """The gradient by `x`, and those by weight and bias as one f64 tensor of [2, channels]."""
    if d_y.layout is not torch.strided:
        d_y = d_y.to_dense()
    if d_y.stride() != x.stride() or d_y.is_neg() or d_y._is_zerotensor():
        d_y = _new_like(x).copy_(d_y)
    _, samples, groups, channels, _ = kept.shape
    rows = x.detach().view(samples, groups, channels, -1)
    given = (rows, d_y.detach().view(samples, groups, channels, -1), kept[2], kept[3])
    found = np.empty((7, samples, groups, channels, 1))
    d_weight, d_bias, products, *factors = found
    run("incoming_sums", given, (d_bias, products), _POSITIONS)
    moments = (torch.from_numpy(kept[0]), kept[1], float(_reduced_length(rows)), eps)
    incoming = (d_bias, products, float(rows.shape[_POSITIONS]))
    outputs = (d_weight, *factors)
    run("join_incoming", (*moments, *incoming, _by_group(weight, groups)), outputs, _CHANNELS)
    totals = torch.from_numpy(found[:2].reshape(2, samples, -1)).sum(1)
    if not needs_d_x:
        return None, totals
    d_x = _new_like(x)
    out = d_x.view(samples, groups, channels, -1)
    run("input_gradient", (*given, *factors), (out,), _POSITIONS)
    return d_x, totals
