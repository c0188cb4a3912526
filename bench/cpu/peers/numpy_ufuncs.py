"""NumPy, as a careful user writes it: in place where it can be, and bf16 by way of f32."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..cases import LAYER_NORM_EPS, RMS_NORM_EPS, Array, Case
from ..race import Contender, from_python


def version() -> str:
    return np.__version__


def inverse_rms(x: Array, eps: float) -> Any:
    return 1 / np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1] + eps)


def layer_norm(x: Array, weight: Array, bias: Array, y: Any = None) -> Any:
    y = np.subtract(x, x.mean(-1, keepdims=True), out=y)
    y *= inverse_rms(y, LAYER_NORM_EPS)
    y *= weight
    y += bias
    return y


def rms_norm(x: Array, weight: Array, y: Any = None) -> Any:
    y = np.multiply(x, inverse_rms(x, RMS_NORM_EPS), out=y)
    y *= weight
    return y


def add_rms_norm(x: Array, residual: Array, weight: Array, y: Any = None, total: Any = None) -> Any:
    total = np.add(x, residual, out=total)
    return rms_norm(total, weight, y), total


def gated_norm(x: Array, gate: Array, weight: Array, y: Any = None) -> Any:
    y = np.negative(gate, out=y)
    np.exp(y, out=y)
    y += 1
    np.divide(gate, y, out=y)
    y *= x
    return rms_norm(y, weight, y)


def softmax(x: Array, y: Any = None, *, axis: int) -> Any:
    y = np.subtract(x, x.max(axis, keepdims=True), out=y)
    np.exp(y, out=y)
    y /= y.sum(axis, keepdims=True)
    return y


def formula(case: Case) -> Callable[..., Any]:
    axis = case.axis
    formulas: dict[str, Callable[..., Any]] = {
        "layer_norm": layer_norm,
        "rms_norm": rms_norm,
        "add_rms_norm": add_rms_norm,
        "gated_norm": gated_norm,
        "softmax": functools.partial(softmax, axis=axis),
        "variance": lambda x, y=None: x.var(axis, out=y, keepdims=True),
        "sum": lambda x, y=None: x.sum(axis, out=y, keepdims=True),
        "mean": lambda x, y=None: x.mean(axis, out=y, keepdims=True),
        "max": lambda x, y=None: x.max(axis, out=y, keepdims=True),
    }
    return formulas[case.op]


def contenders(case: Case, threads: int) -> dict[str, Contender]:
    function = formula(case)
    if case.dtype == "f32":
        return {
            "out": from_python(functools.partial(function, *case.inputs, *case.outputs), "numpy"),
            "new": from_python(functools.partial(function, *case.inputs), "numpy"),
        }

    full, weights = case.full_inputs, case.weights_in("f32")

    def widened() -> list[Array]:
        wide = function(*(each.astype(np.float32) for each in full), *weights)
        results = wide if isinstance(wide, tuple) else [wide]
        return [each.astype(case.inputs[0].dtype) for each in results]

    return {"new": from_python(widened, "numpy")}
