"""Runs a built-in op on the model of a chip, and holds it to that target's accuracy."""

import ml_dtypes
import numpy as np
from built_in_ops import TERM_SIZES

import tilerow as tr
from support import MEAN_NAMES, REFERENCES, as_tuple, f64

CHIPS = ["wormhole", "blackhole"]
LAYOUTS = ["row_major", "tile"]
TYPES = {"bf16": ml_dtypes.bfloat16, "f32": np.float32}
# Relative to the row's largest exact result; for a sum or a mean, to that of |x|.
BOUNDS = {"bf16": 0.02, "f32": 0.002}
BUILT_IN_BOUNDS = BOUNDS | {"bf16": 0.01}
SHARDINGS = ["height", "width", "block"]
GATED_NORM = """
def gated_norm(x, gate, weight: PerColumn = 1, eps: Scalar = 1e-6):
    return rms_norm(x * gate * sigmoid(gate), weight, eps)
"""


def normal(rng, shape, mean=0.0):
    return rng.normal(mean, 1, shape).astype(np.float32)


def rounded(array, dtype):
    return f64(np.asarray(array, np.float32).astype(TYPES[dtype]))


def on_a_grid(values):
    """Multiples of 1/32 below 4, which bfloat8_b holds whatever their neighbours are."""
    return np.clip(np.round(f64(values) * 32), -127, 127) / 32


def bfloat8_step(values):
    """The last place of each element in bfloat8_b: 7 bits, under the exponent of its run of 16."""
    starts = np.arange(0, values.shape[-1], 16)
    largest = np.maximum.reduceat(np.abs(f64(values)), starts, axis=-1)
    _, exponent = np.frexp(largest)
    steps = np.where(largest > 0, np.ldexp(1.0, exponent - 7), 0)
    steps[~np.isfinite(largest)] = np.nan
    return np.repeat(steps, 16, axis=-1)[..., : values.shape[-1]]


def tensor_arguments(rng, name, shape):
    """A tensor for each of the op's tensor parameters but the first."""
    shapes = {"full": shape, "PerColumn": shape[-1:]}
    if name == "weighted_mean_variance":
        return {"weight": np.abs(normal(rng, shape, mean=1))}
    return {
        parameter.name: normal(rng, shapes[parameter.kind], mean=parameter.name == "weight")
        for parameter in getattr(tr, name).parameters[1:]
        if parameter.kind in shapes
    }


def exact_results(name, x, arguments):
    if "residual" in arguments:
        # The add_ ops are judged on the sum as f32 adds it.
        total = f64(x.astype(np.float32) + arguments["residual"].astype(np.float32))
        return REFERENCES[name](total, **arguments | {"residual": 0})
    if name in ("softmax", "log_softmax", "logsumexp"):
        peak = x.max(-1, keepdims=True)
        return (REFERENCES[name](x - peak) + (peak if name == "logsumexp" else 0),)
    return as_tuple(REFERENCES[name](x, **arguments))


def assert_within_bound(actual, exact, dtype, scale=None):
    exact = f64(exact)
    assert (actual.shape, actual.dtype) == (exact.shape, np.float32)
    np.testing.assert_array_equal(actual, rounded(actual, dtype))
    scale = np.abs(exact).max(-1, keepdims=True) if scale is None else scale
    excess = np.abs(actual - exact) - BUILT_IN_BOUNDS[dtype] * scale
    assert excess.max() <= 0


def check(name, x, dtype, chip="wormhole", layout="row_major", shares=None, **arguments):
    """Simulate a built-in op, and judge it by NumPy in f64 on the rounded inputs.

    `shares` has the keywords that say which cores get what.
    """
    simulation = tr.simulate(
        getattr(tr, name), x, dtype=dtype, chip=chip, layout=layout, **shares or {}, **arguments
    )
    x = rounded(x, dtype)
    arguments = {key: rounded(v, dtype) if np.ndim(v) else v for key, v in arguments.items()}
    exact = exact_results(name, x, arguments)
    scales = [None] * len(exact)
    if name in ("sum", "nansum", *MEAN_NAMES):
        scales[0] = as_tuple(REFERENCES[name](np.abs(x), **arguments))[0]
    if name in TERM_SIZES:
        scales[0] = np.maximum(np.abs(exact[0]), TERM_SIZES[name])
    for actual, expected, scale in zip(as_tuple(simulation.results), exact, scales, strict=True):
        assert_within_bound(actual, expected, dtype, scale)
    return simulation


def check_random(rng, name, shape, dtype, chip="wormhole", mean=0.0, layout="row_major", **shares):
    x = normal(rng, shape, mean)
    return check(name, x, dtype, chip, layout, shares, **tensor_arguments(rng, name, shape))
