"""Each op in NumPy, which is given f64. A parameter has the name that it has in the op."""

import math

import numpy as np


def _sum(x):
    return x.sum(-1, keepdims=True)


def _mean(x):
    return x.mean(-1, keepdims=True)


def _max(x):
    return x.max(-1, keepdims=True)


def _min(x):
    return x.min(-1, keepdims=True)


def _variance(x):
    return x.var(-1, keepdims=True)


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _gelu_tanh(x):
    return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2


def _logsumexp(x):
    return np.logaddexp.reduce(x, -1, keepdims=True)


def _softmax(x):
    return np.exp(x - _logsumexp(x))


def _standardize(x):
    return (x - _mean(x)) / np.sqrt(_variance(x) + 1e-5)


def _layer_norm(x, weight, bias):
    return _standardize(x) * weight + bias


def _rms_norm(x, weight):
    return x / np.sqrt(_mean(x * x) + 1e-6) * weight


def _add_layer_norm(x, residual, weight, bias):
    return _layer_norm(x + residual, weight, bias), x + residual


def _prefix_softmax(x, length):
    return _softmax(np.where(np.arange(x.shape[-1]) < length, x, -np.inf))


def _every_primitive(x, y, label, weight, scale):
    width = x.shape[-1]
    unary = abs(x) + np.sqrt(x * y) + y**-0.5 + np.exp(x * y) + np.log(x) + np.tanh(x)
    unary += _sigmoid(x) + np.vectorize(math.erf)(x)
    arithmetic = (x + scale) * (y - scale) / (scale - x) * scale + 1 / y + x * x + x**y
    order = np.minimum(x, y) + np.maximum(x, y) + (x < y) + (x <= y) + (x == y) + (x != y)
    picked = np.where(np.arange(width) == label, unary, arithmetic) * weight + order
    return picked, _sum(x), _max(y) - _min(y) + _mean(picked) + width, x - _mean(x)


FORMULAS = {
    "add_layer_norm": _add_layer_norm,
    "add_rms_norm": lambda x, residual, weight: (_rms_norm(x + residual, weight), x + residual),
    "centralize": lambda x: x - _mean(x),
    "every_primitive": _every_primitive,
    "gated_norm": lambda x, gate, weight: _rms_norm(x * gate * _sigmoid(gate), weight),
    "geglu": lambda gate, up: _gelu_tanh(gate) * up,
    "l2_normalize": lambda x: x / np.sqrt(_sum(x * x)),
    "layer_norm": _layer_norm,
    "log_softmax": lambda x: x - _logsumexp(x),
    "logsumexp": _logsumexp,
    "max": _max,
    "mean": _mean,
    "mean_variance": lambda x: (_mean(x), _variance(x)),
    "min": _min,
    "prefix_softmax": _prefix_softmax,
    "rms_norm": _rms_norm,
    "softmax": _softmax,
    "standardize": _standardize,
    "std": lambda x: np.sqrt(_variance(x)),
    "sum": _sum,
    "swiglu": lambda gate, up: gate * _sigmoid(gate) * up,
    "variance": _variance,
}


def exact_results(op, arguments):
    results = FORMULAS[op](**{name: np.float64(value) for name, value in arguments.items()})
    return results if isinstance(results, tuple) else (results,)
