"""The built-in ops in plain NumPy, the accuracy bound, and child processes."""

import os
import subprocess
import sys
import textwrap
import warnings

import ml_dtypes
import numpy as np
import pytest

import tilerow as tr

FLOAT_TYPES = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]


def _rows(function, x, **options):
    return function(x, axis=-1, keepdims=True, **options)


def layer_norm(x, weight=1, bias=0, eps=1e-5):
    return (x - _rows(np.mean, x)) / np.sqrt(_rows(np.var, x) + eps) * weight + bias


def rms_norm(x, weight=1, eps=1e-6):
    return x / np.sqrt(_rows(np.mean, x * x) + eps) * weight


def logsumexp(x):
    return np.log(_rows(np.sum, np.exp(x)))


def log_softmax(x):
    return x - logsumexp(x)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu_tanh(x):
    return x * sigmoid(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


def cross_entropy(x, label, label_smoothing=0, z_loss=0):
    gaps = -log_softmax(x)
    own = np.take_along_axis(gaps, label.astype(np.int64)[..., None], -1)
    smoothed = (1 - label_smoothing) * own + label_smoothing * _rows(np.mean, gaps)
    return smoothed + z_loss * logsumexp(x) ** 2


def kl_divergence(x, target):
    return _rows(np.sum, np.exp(log_softmax(target)) * (log_softmax(target) - log_softmax(x)))


def quantized(x, largest):
    """The values before they are rounded, and the scale."""
    scale = (_rows(np.max, np.abs(x)) / largest).astype(np.float32)
    return x / scale, scale


def zscore(x, correction=0):
    with np.errstate(invalid="ignore"):
        return (x - _rows(np.mean, x)) / _rows(np.std, x, ddof=correction)


def weighted_mean_variance(x, weight):
    total = _rows(np.sum, weight)
    mean = _rows(np.sum, x * weight) / total
    return mean, _rows(np.sum, (x - mean) ** 2 * weight) / total


def cosine_similarity(x, y):
    with np.errstate(invalid="ignore"):
        return _rows(np.sum, x * y) / (_rows(np.linalg.norm, x) * _rows(np.linalg.norm, y))


def correlation(x, y):
    return cosine_similarity(x - _rows(np.mean, x), y - _rows(np.mean, y))


# The ops whose results have the type of their first argument.
REFERENCES = {
    "sum": lambda x: _rows(np.sum, x),
    "mean": lambda x: _rows(np.mean, x),
    "max": lambda x: _rows(np.max, x),
    "min": lambda x: _rows(np.min, x),
    "centralize": lambda x: x - _rows(np.mean, x),
    "variance": lambda x, correction=0: _rows(np.var, x, ddof=correction),
    "std": lambda x, correction=0: _rows(np.std, x, ddof=correction),
    "mean_variance": lambda x, correction=0: (
        _rows(np.mean, x),
        _rows(np.var, x, ddof=correction),
    ),
    "standardize": lambda x, eps=1e-5: layer_norm(x, eps=eps),
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "add_layer_norm": lambda x, residual, **rest: (layer_norm(x + residual, **rest), x + residual),
    "add_rms_norm": lambda x, residual, **rest: (rms_norm(x + residual, **rest), x + residual),
    "softmax": lambda x: np.exp(x) / _rows(np.sum, np.exp(x)),
    "log_softmax": log_softmax,
    "logsumexp": logsumexp,
    "l2_normalize": lambda x, eps=1e-12: x / np.maximum(_rows(np.linalg.norm, x), eps),
    "swiglu": lambda gate, up: gate * sigmoid(gate) * up,
    "geglu": lambda gate, up: gelu_tanh(gate) * up,
    "nansum": lambda x: _rows(np.nansum, x),
    "nanmean": lambda x: _rows(np.nanmean, x),
    "nanvar": lambda x, correction=0: _rows(np.nanvar, x, ddof=correction),
    "nanstd": lambda x, correction=0: _rows(np.nanstd, x, ddof=correction),
    "weighted_mean_variance": weighted_mean_variance,
    "zscore": zscore,
    "skew": lambda x: _rows(np.mean, zscore(x) ** 3),
    "kurtosis": lambda x: _rows(np.mean, zscore(x) ** 4) - 3,
    "correlation": correlation,
    "cosine_similarity": cosine_similarity,
}

# Those whose results have types of their own.
TYPED_REFERENCES = {
    "cross_entropy": cross_entropy,
    "entropy": lambda x: -_rows(np.sum, np.exp(log_softmax(x)) * log_softmax(x)),
    "kl_divergence": kl_divergence,
    "argmax": lambda x: _rows(np.argmax, x),
    "argmin": lambda x: _rows(np.argmin, x),
    "quantize_int8": lambda x: quantized(x, 127),
    "quantize_fp8": lambda x: quantized(x, 448),
}

BUILT_IN_NAMES = [*REFERENCES, *TYPED_REFERENCES]
# Their first result is a mean of x.
MEAN_NAMES = ["mean", "mean_variance", "nanmean", "weighted_mean_variance"]


def full_count(name):
    """How many full tensors a built-in op takes."""
    return sum(parameter.kind == "full" for parameter in getattr(tr, name).parameters)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def compile_quietly(text):
    """For a generated formula, which may by chance be one that gets a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*these terms cancel")
        return tr.compile(text)


def f64(array):
    return np.asarray(array).astype(np.float64)


def assert_accurate(actual, exact, floor=0.0):
    """The bound of docs/accuracy.md, at a scale of at least `floor`, and one rounding."""
    assert actual.shape == exact.shape
    scale = np.maximum(np.abs(exact), np.sqrt(_rows(np.mean, exact**2)))
    bound = (1e-14 if actual.itemsize == 8 else 1e-6) * np.maximum(scale, floor)
    info = ml_dtypes.finfo(actual.dtype.type)
    rounding = float(info.eps) / 2 * np.abs(exact) + float(info.smallest_subnormal)
    assert np.all(np.abs(f64(actual) - exact) <= bound + rounding)


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def run_python(*arguments, stdin=None, **environment):
    """Run a fresh interpreter, which must succeed."""
    child = subprocess.run(
        [sys.executable, *arguments],
        input=stdin,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return child


def output_of(code, **environment):
    return run_python("-c", textwrap.dedent(code), **environment).stdout.strip()


def skip_unless_the_cpu_has(isa):
    code = """
        import tilerow as tr
        try:
            tr.sum([1])
        except Exception as error:
            print(error)
    """
    if refusal := output_of(code, TILEROW_ISA=isa):
        pytest.skip(refusal)
