"""Each op in NumPy, which is given f64. A parameter has the name that it has in the op."""

import math

import numpy as np

IGNORED_LABEL = -100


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


def _zscore(x):
    return (x - _mean(x)) / np.sqrt(_variance(x))


def _cosine_similarity(x, y):
    return _sum(x * y) / np.sqrt(_sum(x * x) * _sum(y * y))


def _weighted_mean_variance(x, weight):
    mean = _sum(x * weight) / _sum(weight)
    return mean, _sum((x - mean) ** 2 * weight) / _sum(weight)


def _layer_norm(x, weight, bias):
    return _standardize(x) * weight + bias


def _rms_norm(x, weight, eps=1e-6):
    return x / np.sqrt(_mean(x * x) + eps) * weight


def _column_sum(x):
    return x.reshape(-1, x.shape[-1]).sum(0, keepdims=True)


def _rms_norm_gradient(x, weight, d_result0):
    rms, d_scaled = np.sqrt(_mean(x * x) + 1e-6), d_result0 * weight
    scaled = x / rms
    return (d_scaled - scaled * _mean(d_scaled * scaled)) / rms, _column_sum(d_result0 * scaled)


def _layer_norm_gradient(x, weight, bias, d_result0):
    z, d_z = _standardize(x), d_result0 * weight
    d_x = (d_z - _mean(d_z) - z * _mean(d_z * z)) / np.sqrt(_variance(x) + 1e-5)
    return d_x, _column_sum(d_result0 * z), _column_sum(d_result0)


def _wanted_odds(x, label, label_smoothing):
    classes = x.shape[-1]
    return (np.arange(classes) == label) * (1 - label_smoothing) + label_smoothing / classes


def _cross_entropy(x, label, label_smoothing=0):
    loss = _sum(_wanted_odds(x, label, label_smoothing) * (_logsumexp(x) - x))
    return np.where(label == IGNORED_LABEL, 0, loss)


def _cross_entropy_gradient(x, label, d_loss, label_smoothing=0):
    d_x = (_softmax(x) - _wanted_odds(x, label, label_smoothing)) * d_loss
    return np.where(label == IGNORED_LABEL, 0, d_x), np.zeros_like(label)


def _kl_divergence(x, target):
    return _sum(_softmax(target) * (target - _logsumexp(target) - x + _logsumexp(x)))


def _casts(x):
    whole = np.round(64 * x)
    return np.clip(whole, -128, 127), np.clip(whole, 0, 255), np.round(1000 * _max(x))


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
    "argmax": lambda x: x.argmax(-1, keepdims=True),
    "argmin": lambda x: x.argmin(-1, keepdims=True),
    "casts": _casts,
    "centralize": lambda x: x - _mean(x),
    "correlation": lambda x, y: _mean(_zscore(x) * _zscore(y)),
    "cosine_similarity": _cosine_similarity,
    "cross_entropy": _cross_entropy,
    "cross_entropy_gradient": _cross_entropy_gradient,
    "entropy": lambda x: _sum(_softmax(x) * (_logsumexp(x) - x)),
    "every_primitive": _every_primitive,
    "gated_norm": lambda x, gate, weight: _rms_norm(x * gate * _sigmoid(gate), weight),
    "geglu": lambda gate, up: _gelu_tanh(gate) * up,
    "kl_divergence": _kl_divergence,
    "kurtosis": lambda x: _mean(_zscore(x) ** 4) - 3,
    "l2_normalize": lambda x: x / np.sqrt(_sum(x * x)),
    "layer_norm": _layer_norm,
    "layer_norm_gradient": _layer_norm_gradient,
    "log_softmax": lambda x: x - _logsumexp(x),
    "logsumexp": _logsumexp,
    "max": _max,
    "mean": _mean,
    "mean_variance": lambda x: (_mean(x), _variance(x)),
    "min": _min,
    "nanmean": lambda x: np.nanmean(x, -1, keepdims=True),
    "nanstd": lambda x: np.nanstd(x, -1, keepdims=True),
    "nansum": lambda x: np.nansum(x, -1, keepdims=True),
    "nanvar": lambda x: np.nanvar(x, -1, keepdims=True),
    "near_zero": lambda x: (np.log1p(x), np.expm1(x)),
    "prefix_softmax": _prefix_softmax,
    "rms_norm": _rms_norm,
    "rms_norm_gradient": _rms_norm_gradient,
    "skew": lambda x: _mean(_zscore(x) ** 3),
    "softmax": _softmax,
    "standardize": _standardize,
    "std": lambda x: np.sqrt(_variance(x)),
    "sum": _sum,
    "swiglu": lambda gate, up: gate * _sigmoid(gate) * up,
    "variance": _variance,
    "weighted_mean_variance": _weighted_mean_variance,
    "whole_numbers": lambda x: (np.round(x), np.floor(x)),
    "zscore": _zscore,
}


def exact_results(op, arguments):
    results = FORMULAS[op](**{name: np.float64(value) for name, value in arguments.items()})
    return results if isinstance(results, tuple) else (results,)
