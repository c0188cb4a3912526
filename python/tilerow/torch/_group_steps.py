"""Group norm and its gradient, each as three ops whose rows suit both memory formats.

The first op reduces each channel of each sample. The second joins the channels of a group, in f64.
The third writes the result. All see a tensor as [samples, groups, channels of a group, positions].
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

import tilerow as tr
from tilerow._torch import eager

_TEXT = """
def moments_of_16_bits(x):
    return sum(x), variance(x)

def moments(x):
    # Half of the digits add up with no rounding, so a large mean keeps all of its own.
    large = x * 4096
    upper = (x + large) - large
    return sum(upper) + sum(x - upper), variance(x)

def statistics(sums, variances, positions, eps):
    # x * unit is exact and has a deviation near 1, so no step leaves f32's range. There, the mean
    # is high + low, and the standardized value is (x * inner - high - low) * ratio.
    count = width(sums) * positions
    spread = mean(variances) + variance(sums) / positions**2
    inverse_std = rsqrt(spread + eps)
    exponent = clip(round(log(inverse_std) * 1.4426950408889634 + 0.5), -126, 126)
    unit = float32(exp(exponent * 0.6931471805599453))
    # A constant group may be of any size beside its unit.
    inner = where(spread == 0, 0, unit)
    total = sum(sums) * inner
    high = float32(total / count)
    low = (total - high * count) / count
    return unit, inner, high, low, inverse_std / unit

def join(sums, variances, positions: Scalar, eps: Scalar, weight=1, bias=0):
    unit, inner, high, low, ratio = statistics(sums, variances, positions, eps)
    scale = ratio * weight
    return where(1, inner, sums), where(1, high, sums), scale, bias - low * scale

def normalize(x, inner: PerRow, high: PerRow, scale: PerRow, shift: PerRow):
    return (x * inner - high) * scale + shift

def incoming_sums(x, d_y, inner: PerRow, high: PerRow):
    return sum(d_y), sum(d_y * (x * inner - high))

def join_incoming(sums, variances, d_bias, products, positions: Scalar, eps: Scalar, weight=1):
    unit, inner, high, low, ratio = statistics(sums, variances, positions, eps)
    d_weight = (products - low * d_bias) * ratio
    slope = -(ratio**2) * mean(weight * d_weight) / positions
    shift = -ratio * mean(weight * d_bias) / positions - slope * low
    scale = ratio * weight
    return d_weight, scale, where(1, slope, sums), where(1, shift, sums), where(1, unit, sums)

def input_gradient(
    x, d_y, inner: PerRow, high: PerRow, scale: PerRow, slope: PerRow, shift: PerRow, unit: PerRow
):
    return (d_y * scale + ((x * inner - high) * slope + shift)) * unit
"""

# How many values the forward pass keeps for each channel of each sample.
KEPT_COUNT = 4
# Samples are taken this many bytes at a time, so that their second read finds them in the cache.
_CHUNK_BYTES = 4 << 20


@functools.cache
def _op(name: str) -> Any:
    return tr.compile(_TEXT, name)


@functools.cache
def can_compile() -> bool:
    """Whether these ops get kernels. With no C compiler they would be interpreted."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            _op("join")(np.ones((1, 2)), 1.0, 1.0, 1.0)
        except RuntimeWarning:
            return False
    return True


def new_result(x: Tensor) -> Tensor:
    return eager.new_result(x, "full", None, -1)


def new_kept(x: Tensor, groups: int) -> Tensor:
    shape = (KEPT_COUNT, x.shape[0], groups, x.shape[1] // groups, 1)
    return x.new_empty(shape, dtype=torch.float64)


def _in_chunks(tensors: Sequence[Tensor], sample_bytes: int) -> Any:
    size = max(1, _CHUNK_BYTES // sample_bytes)
    if tensors[0].shape[0] < 2 * size:
        return (tensors,)
    return zip(*[each.split(size) for each in tensors], strict=True)


def _by_group(parameter: Tensor | None, groups: int) -> Tensor | None:
    return None if parameter is None else parameter.view(groups, -1, 1)


def forward(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Tensor]:
    """The result, and what `backward` needs. `x` is dense, and autograd is off."""
    result, kept = new_result(x), new_kept(x, groups)
    shape = (x.shape[0], groups, x.shape[1] // groups, -1)
    rows = x.view(shape)
    positions = rows.shape[3]
    weight, bias = _by_group(weight, groups), _by_group(bias, groups)
    moments = _op("moments" if x.dtype == torch.float32 else "moments_of_16_bits")
    tensors = (rows, result.view(shape), *kept.unbind())
    for part, y, sums, variances, inner, high in _in_chunks(tensors, x.nbytes // shape[0]):
        scale, shift = torch.empty_like(sums), torch.empty_like(sums)
        moments(part, out=(sums, variances))
        _op("join")(
            sums, variances, positions, eps, weight, bias, axis=2, out=(inner, high, scale, shift)
        )
        _op("normalize")(part, inner, high, scale, shift, out=y)
    return result, kept


def backward(
    x: Tensor, weight: Tensor | None, kept: Tensor, d_y: Tensor, eps: float, needs_d_x: bool
) -> tuple[Tensor, Tensor]:
    """The gradient by `x`, empty if not needed; and those by weight and bias, as f64 [2, C]."""
    _, samples, groups, channels, _ = kept.shape
    shape = (samples, groups, channels, -1)
    if d_y.stride() != x.stride():
        d_y = new_result(x).copy_(d_y)
    d_x = new_result(x) if needs_d_x else x.new_empty(0)
    rows = x.view(shape)
    positions = rows.shape[3]
    weight = _by_group(weight, groups)
    terms = kept.new_empty((2, samples, groups, channels, 1))
    tensors = (rows, d_y.view(shape), *terms.unbind(), *kept.unbind())
    written = (d_x.view(shape),) if needs_d_x else ()
    for chunk in _in_chunks(tensors + written, 2 * x.nbytes // samples):
        part, incoming, d_weight, d_bias, sums, variances, inner, high, *out = chunk
        factors = [torch.empty_like(sums) for _ in range(4)]
        _op("incoming_sums")(part, incoming, inner, high, out=(d_bias, d_weight))
        _op("join_incoming")(
            *(sums, variances, d_bias, d_weight, positions, eps, weight),
            axis=2,
            out=(d_weight, *factors),
        )
        if needs_d_x:
            _op("input_gradient")(part, incoming, inner, high, *factors, out=out[0])
    return d_x, terms.view(2, samples, -1).sum(1)
