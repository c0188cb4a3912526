"""The ops that group norm and its gradient are made of. _group_steps.py runs them.

Those that take `x` have a row for each channel of each sample. Those that take `sums` are small
and in f64, and have a row for each group of each sample, with a column for each of its channels.
"""

import functools
import warnings
from typing import Any

import numpy as np

import tilerow as tr

_TEXT = """
def moments(x):
    return sum(x), variance(x)

def exact_sum(x):
    # Like values that have half of f32's digits add up with no rounding.
    large = x * 4096
    upper = (x + large) - large
    return sum(upper) + sum(x - upper)

def spread_of(sums, variances, length):
    return mean(variances) + variance(sums) / length**2

def statistics(sums, variances, length, eps):
    # x * unit is exact and has a deviation near 1, so no step leaves f32's range. There, the mean
    # is high + low, and the standardized value is (x * inner - high - low) * ratio.
    spread = spread_of(sums, variances, length)
    inverse_std = rsqrt(spread + eps)
    exponent = clip(round(log(inverse_std) * 1.4426950408889634 + 0.5), -126, 126)
    unit = float32(exp(exponent * 0.6931471805599453))
    # A constant group may be of any size beside its unit.
    inner = where(spread == 0, 0, unit)
    count = width(sums) * length
    total = sum(sums) * inner
    high = float32(total / count)
    return unit, inner, high, (total - high * count) / count, inverse_std / unit

def join(sums, variances, length: Scalar, eps: Scalar, weight=1, bias=0):
    unit, inner, high, low, ratio = statistics(sums, variances, length, eps)
    scale = ratio * weight
    # A sum's rounding goes by the mean, and shows where that is far from 0 beside the deviation.
    is_far = (mean(sums) / length) ** 2 > 4 * spread_of(sums, variances, length)
    return where(1, inner, sums), where(1, high, sums), scale, bias - low * scale, is_far

def normalize(x, inner: PerRow, high: PerRow, scale: PerRow, shift: PerRow):
    return (x * inner - high) * scale + shift

def incoming_sums(x, d_y, inner: PerRow, high: PerRow):
    return sum(d_y), sum(d_y * (x * inner - high))

def join_incoming(
    sums, variances, length: Scalar, eps: Scalar, d_bias, products, positions: Scalar, weight=1
):
    unit, inner, high, low, ratio = statistics(sums, variances, length, eps)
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

# Here a row is a whole group, and a channel's weight and bias are repeated for each position.
whole_groups = tr.compile(
    "def whole_groups(x, weight=1, bias=0, eps: Scalar = 0):\n"
    "    return layer_norm(x, weight, bias, eps)\n"
)


@functools.cache
def _kernel(name: str) -> Any:
    return tr.compile(_TEXT, name)._kernel


def run(name: str, inputs: tuple[Any, ...], outputs: tuple[Any, ...], axis: int) -> None:
    """Unseen by autograd. A first input that is a tensor gives the call PyTorch's threads."""
    _kernel(name).run(inputs, outputs, axis)


@functools.cache
def can_compile() -> bool:
    """Whether these ops get kernels. With no C compiler they would be interpreted."""
    sums, *results = np.ones((5, 1, 2))
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            run("join", (sums, sums, 1.0, 1.0, None, None), (*results, np.empty((1, 1))), 1)
        except RuntimeWarning:
            return False
    return True
