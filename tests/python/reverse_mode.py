"""Differentiates op text with `exec` over NumPy, in long double. It shares no code with tilerow.

Beside each gradient it carries the size of the terms that went into it. A centred or normalized
value is only promised to within a share of its row's RMS, so it counts as at least that large.

Every array has the axes [trial, row, column]. Trial 0 is exact. In the others each forward value is
shaken by a few roundings, which shows the elements that are ill-conditioned or at a kink.
"""

import math
import operator
from typing import NamedTuple

import numpy as np

from oracle import PRECISIONS

REAL = np.longdouble
TRIAL_PAIRS = 12
# Shakes are this many roundings large, so that a kink that is nearby is crossed.
SHAKE = 8


class Gradient(NamedTuple):
    exact: np.ndarray
    size: np.ndarray
    # How far one rounding of each forward value may move it; NaN if f32's range is left.
    drift: np.ndarray


def chain(a, b):
    return np.where((a == 0) | (b == 0), 0, a * b)


def row_sum(array):
    return array.sum(axis=-1, keepdims=True)


def row_mean(array):
    return array.mean(axis=-1, keepdims=True)


def at_least_rms(array):
    return np.maximum(np.abs(array), np.sqrt(row_mean(array**2)))


class Tape:
    """The nodes of one run, in order, and how their values are shaken."""

    current = None

    def __init__(self, arithmetic, shaken):
        self.nodes, self.precision, self.shaken = [], PRECISIONS[arithmetic], shaken
        self.trials = 1 + 2 * TRIAL_PAIRS * shaken
        self.rng = np.random.default_rng(0)

    def shake(self, value, scale):
        """Each trial has a twin that is shaken the other way."""
        if not self.shaken:
            return value
        noise = self.rng.uniform(-0.5, 0.5, (TRIAL_PAIRS, *value.shape[1:]))
        noise += np.copysign(0.5, noise)
        noise = np.concatenate([np.zeros_like(noise[:1]), noise, -noise])
        step = SHAKE * self.precision.roundoff * np.where(np.isfinite(scale), scale, 0)
        return self.within_range(value + noise * step)

    def within_range(self, value):
        if not self.shaken:
            return value
        magnitude = np.abs(value)
        bounded = np.where(magnitude < self.precision.tiny, 0, value)
        bounded[(magnitude > self.precision.huge) & np.isfinite(value)] = np.nan
        bounded[0] = value[0]
        return bounded


class Node:
    """`pulls` pairs each operand with a function from this node's adjoint and size to its own."""

    def __init__(self, value, pulls=(), magnitude=None):
        self.value, self.pulls = value, pulls
        self.magnitude = np.abs(value) if magnitude is None else magnitude
        self.adjoint = self.size = None
        Tape.current.nodes.append(self)

    def receive(self, adjoint, size):
        shape = np.broadcast_shapes(adjoint.shape, self.value.shape)
        axes = tuple(axis for axis in (1, 2) if self.value.shape[axis] == 1)
        adjoint, size = (
            np.broadcast_to(part, shape).sum(axes, keepdims=True)
            for part in (Tape.current.within_range(adjoint), size)
        )
        if self.adjoint is not None:
            adjoint, size = adjoint + self.adjoint, size + self.size
        self.adjoint, self.size = adjoint, size

    def __neg__(self):
        return Node(-self.value, [(self, slope(-1))], self.magnitude)


def in_every_trial(values):
    values = np.atleast_2d(np.asarray(values).astype(np.float64)).astype(REAL)
    return np.broadcast_to(values, (Tape.current.trials, *values.shape))


def lift(value):
    """A number may be rounded to f32 where it meets elements."""
    if isinstance(value, Node):
        return value
    value = in_every_trial(value)
    return Node(Tape.current.shake(value, np.abs(value) * (value != value.astype(np.float32))))


def slope(factor, magnitude=None):
    magnitude = np.abs(factor) if magnitude is None else magnitude
    return lambda adjoint, size: (chain(adjoint, factor), chain(size, magnitude))


def rounded(value, pulls, magnitude=None, error_scale=None):
    scale = np.abs(value) if error_scale is None else error_scale
    return Node(Tape.current.shake(value, scale), pulls, magnitude)


# ---- Element by element


def add(a, b):
    return rounded(a.value + b.value, [(a, slope(1)), (b, slope(1))])


def multiply(a, b, product=operator.mul):
    pulls = [(a, slope(b.value, b.magnitude)), (b, slope(a.value, a.magnitude))]
    return rounded(product(a.value, b.value), pulls, product(a.magnitude, b.magnitude))


def divide(a, b):
    value, magnitude = a.value / b.value, a.magnitude / np.abs(b.value)
    by_divisor = slope(chain(-value, 1 / b.value), chain(magnitude, 1 / np.abs(b.value)))
    return rounded(value, [(a, slope(1 / b.value)), (b, by_divisor)], magnitude)


def power(a, b):
    exponent = b.value if b.pulls or b.value[0].size > 1 else b.value[:1]
    value = a.value**exponent
    base = np.where(exponent > 1, a.magnitude, np.abs(a.value))
    by_base = slope(exponent * a.value ** (exponent - 1), np.abs(exponent) * base ** (exponent - 1))
    return rounded(value, [(a, by_base), (b, slope(chain(value, np.log(a.value))))])


def comparison(function):
    return lambda a, b: Node(function(a.value, b.value).astype(REAL))


def where(condition, a, b):
    chosen = condition.value != 0
    pulls = [(a, slope(1.0 * chosen)), (b, slope(1.0 * ~chosen))]
    magnitude = np.where(chosen, a.magnitude, b.magnitude)
    return Node(np.where(chosen, a.value, b.value), pulls, magnitude)


def selection(function):
    """Ties share the gradient evenly."""

    def apply(a, b):
        value = function(a.value, b.value)
        wins = [1.0 * (operand.value == value) for operand in (a, b)]
        return Node(value, [(a, slope(wins[0] / sum(wins))), (b, slope(wins[1] / sum(wins)))])

    return apply


def function_of_one(function, derivative):
    """`derivative` gives the terms of the slope, from the operand and the value."""

    def apply(a):
        value = Tape.current.shake(exact := function(a.value), np.abs(exact))
        terms = derivative(a.value, value)
        return Node(value, [(a, slope(sum(terms), sum(map(np.abs, terms))))])

    return apply


def erf(values):
    return np.vectorize(math.erf, otypes=[float])(values.astype(float)).astype(REAL)


def lifting(function, reflected=False):
    return lambda *operands: function(*map(lift, operands[:: -1 if reflected else 1]))


for _name, _function in {
    "add": add,
    "sub": lambda a, b: add(a, -b),
    "mul": multiply,
    "truediv": divide,
    "pow": power,
}.items():
    setattr(Node, f"__{_name}__", lifting(_function))
    setattr(Node, f"__r{_name}__", lifting(_function, reflected=True))
for _name in ["lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(Node, f"__{_name}__", lifting(comparison(getattr(operator, _name))))


# ---- Along a row


def summation(axis, divisor=lambda a: 1):
    def apply(a):
        share = 1 / REAL(divisor(a))
        value, scale = (v.sum(axis, keepdims=True) * share for v in (a.value, np.abs(a.value)))
        return rounded(value, [(a, slope(share))], error_scale=scale)

    return apply


def extreme(function):
    def apply(a):
        value = function(a.value, axis=-1, keepdims=True)
        wins = (a.value == value).astype(REAL)
        return Node(value, [(a, slope(wins / row_sum(wins)))])

    return apply


def centralize(a):
    def pull(adjoint, size):
        return adjoint - row_mean(adjoint), size + row_mean(size)

    value = a.value - row_mean(a.value)
    value -= row_mean(value)  # the first mean's own rounding
    return rounded(value, [(a, pull)], at_least_rms(value), at_least_rms(value))


def probabilities(a):
    """The softmax, its magnitude, and the logsumexp as a peak and the rest."""
    peak = a.value.max(axis=-1, keepdims=True)
    odds = np.exp(a.value - peak)
    value = odds / row_sum(odds)
    return value, at_least_rms(value), peak, np.log(row_sum(odds))


def softmax(a):
    def pull(adjoint, size):
        return (
            chain(value, adjoint - row_sum(chain(adjoint, value))),
            chain(magnitude, size + row_sum(chain(size, magnitude))),
        )

    value, magnitude, _, _ = probabilities(a)
    return rounded(value, [(a, pull)], magnitude)


def log_softmax(a):
    def pull(adjoint, size):
        return adjoint - chain(chances, row_sum(adjoint)), size + chain(magnitude, row_sum(size))

    chances, magnitude, peak, rest = probabilities(a)
    value = a.value - peak - rest
    return rounded(value, [(a, pull)], error_scale=np.maximum(np.abs(value), 1))


def logsumexp(a):
    chances, magnitude, peak, rest = probabilities(a)
    return rounded(peak + rest, [(a, slope(chances, magnitude))], error_scale=np.abs(peak) + rest)


def added_in_the_arithmetic(a, b):
    """The add_ ops are judged on x + residual as it is rounded."""
    total = a + b
    if not Tape.current.shaken:
        is_f64 = Tape.current.precision is PRECISIONS["float64"]
        kind = np.float64 if is_f64 else np.float32
        total.value = (a.value.astype(kind) + b.value.astype(kind)).astype(REAL)
    return total


FUNCTIONS = {
    "where": where,
    "chain": lambda a, b: multiply(a, b, chain),
    "abs": lambda a: Node(np.abs(a.value), [(a, slope(np.sign(a.value)))], a.magnitude),
    "minimum": selection(np.minimum),
    "maximum": selection(np.maximum),
    "sqrt": function_of_one(np.sqrt, lambda a, y: [0.5 / y]),
    "rsqrt": function_of_one(lambda a: 1 / np.sqrt(a), lambda a, y: [-0.5 * y**3]),
    "exp": function_of_one(np.exp, lambda a, y: [y]),
    "log": function_of_one(np.log, lambda a, y: [1 / a]),
    "tanh": function_of_one(np.tanh, lambda a, y: [1, -y * y]),
    "sigmoid": function_of_one(lambda a: 1 / (1 + np.exp(-a)), lambda a, y: [y, -y * y]),
    "erf": function_of_one(erf, lambda a, y: [2 / np.sqrt(np.arccos(REAL(-1))) * np.exp(-a * a)]),
    "sum": summation(-1),
    "mean": summation(-1, lambda a: a.value.shape[-1]),
    "column_sum": summation(-2),
    "min": extreme(np.min),
    "max": extreme(np.max),
    "width": lambda a: lift(a.value.shape[-1]),
    "column": lambda a: lift(np.arange(a.value.shape[-1])),
    "centralize": centralize,
    "softmax": softmax,
    "log_softmax": log_softmax,
    "logsumexp": logsumexp,
    "_to_be_normalized": lambda a: Node(a.value, [(a, slope(1))], at_least_rms(a.value)),
    "_total": added_in_the_arithmetic,
}

OTHER_OPS = """
def variance(x, *, correction=0):
    return sum(centralize(x) ** 2) / maximum(width(x) - correction, 0)
def std(x, *, correction=0):
    return sqrt(variance(x, correction=correction))
def mean_variance(x, *, correction=0):
    return mean(x), variance(x, correction=correction)
def standardize(x, eps=1e-5):
    return rms_norm(centralize(x), 1, eps)
def layer_norm(x, weight=1, bias=0, eps=1e-5):
    return standardize(x, eps) * weight + bias
def rms_norm(x, weight=1, eps=1e-6):
    x = _to_be_normalized(x)
    return x * rsqrt(mean(x**2) + eps) * weight
def l2_normalize(x, eps=1e-12):
    x = _to_be_normalized(x)
    return x / maximum(sqrt(sum(x**2)), eps)
def add_layer_norm(x, residual, weight=1, bias=0, eps=1e-5):
    total = _total(x, residual)
    return layer_norm(total, weight, bias, eps), total
def add_rms_norm(x, residual, weight=1, eps=1e-6):
    total = _total(x, residual)
    return rms_norm(total, weight, eps), total
"""


def gradients(text, name, arguments, incoming, arithmetic, shaken=True):
    """Each argument's Gradient, for a list of incoming ones.

    All have two axes: [rows, width] if full, and 1 along an axis that their kind lacks.
    """
    tape = Tape.current = Tape(arithmetic, shaken)
    scope = {key: lifting(function) for key, function in FUNCTIONS.items()}
    scope |= {"PerRow": None, "PerColumn": None, "Scalar": None, "inf": math.inf}
    exec(OTHER_OPS + text, scope)
    with np.errstate(all="ignore"):
        leaves = {key: lift(value) for key, value in arguments.items()}
        results = scope[name](**leaves) if text else scope[name](*leaves.values())
        results = results if isinstance(results, tuple) else (results,)
        for result, adjoint in zip(results, map(in_every_trial, incoming), strict=True):
            result.receive(adjoint, np.abs(adjoint))
        for node in reversed(tape.nodes):
            for operand, pull in node.pulls if node.adjoint is not None else ():
                operand.receive(*pull(node.adjoint, node.size))
        return {key: _gradient_of(leaf) for key, leaf in leaves.items()}


def _gradient_of(leaf):
    if leaf.adjoint is None:
        return Gradient(*[np.zeros_like(leaf.value[0])] * 3)
    drift = np.abs(leaf.adjoint - leaf.adjoint[0]).max(axis=0) / SHAKE
    return Gradient(leaf.adjoint[0], leaf.size[0], drift)
