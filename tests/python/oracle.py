"""Runs op text with `exec` over NumPy in f64. It shares no code with tilerow.

Beside each value it carries an interval that holds whatever a computation with the documented
rounding errors can give. Cancellation, or a comparison too close to call, widens the interval of
just the elements that it touches. An interval of NaN means that nothing can be promised.
"""

import functools
import math
import operator
from pathlib import Path
from typing import NamedTuple

import numpy as np

OPS = Path(__file__).parents[2] / "ops"


class Precision(NamedTuple):
    roundoff: float
    sum_error: float
    tiny: float
    huge: float


PRECISIONS = {
    "float32": Precision(2.0**-24, 1e-6, 2.0**-125, 1e37),
    "float64": Precision(2.0**-53, 1e-14, 2.0**-1021, 1e300),
    # f32 arithmetic for either type, with longer chains of additions than on the CPU.
    "tensix": Precision(2.0**-22, 1e-5, 2.0**-125, 1e37),
}
# In units of roundoff: an operation and its rewrite, or 4 ulp; and 2 for the oracle's own error.
ARITHMETIC_ERROR = 4
FUNCTION_ERROR = 10


def _operator(function, reflected=False):
    def method(self, other):
        other = lift(other)
        return function(other, self) if reflected else function(self, other)

    return method


def _corners(function, a, b):
    corners = [function(p, q) for p in (a.low, a.high) for q in (b.low, b.high)]
    return functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)


def _arithmetic(function, a, b):
    low, high = _corners(function, a, b)
    if function is np.divide:
        low = np.where((b.low > 0) | (b.high < 0), low, np.nan)
    return rounded(function(a.plain, b.plain), low, high, ARITHMETIC_ERROR)


def _power(a, b):
    plain = a.plain**b.plain
    if b.plain.ndim == 0 and b.low == b.high and b.plain % 1 == 0:
        base = absolute(a) if b.plain % 2 == 0 else a
        defined = (b.plain >= 0) | (a.low > 0) | (a.high < 0)
    else:
        base, defined = a, a.low > 0
    low, high = _corners(np.power, base, b)
    return rounded(plain, np.where(defined, low, np.nan), high, FUNCTION_ERROR)


def _compare(function, a, b):
    plain = function(a.plain, b.plain) * 1.0
    exact = (a.low == a.high) & (b.low == b.high)
    certain = exact | (a.high < b.low) | (b.high < a.low)
    return Value(plain, np.where(certain, plain, 0.0), np.where(certain, plain, 1.0))


class Value:
    precision = PRECISIONS["float64"]

    def __init__(self, plain, low, high):
        self.plain, self.low, self.high = np.broadcast_arrays(plain, low, high)

    def parts(self):
        return self.plain, self.low, self.high

    def __neg__(self):
        return Value(-self.plain, -self.high, -self.low)

    __pow__ = _operator(_power)


for _name, _function in {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
}.items():
    _method = functools.partial(_arithmetic, _function)
    setattr(Value, f"__{_name}__", _operator(_method))
    setattr(Value, f"__r{_name}__", _operator(_method, reflected=True))
for _name in ["lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(Value, f"__{_name}__", _operator(functools.partial(_compare, getattr(operator, _name))))


def rounded(plain, low, high, roundoffs):
    precision = Value.precision
    error = roundoffs * precision.roundoff
    low = low - error * np.abs(low) - precision.tiny
    high = high + error * np.abs(high) + precision.tiny
    known = (low > -precision.huge) & (high < precision.huge)
    return Value(plain, np.where(known, low, np.nan), np.where(known, high, np.nan))


def lift(value):
    if isinstance(value, Value):
        return value
    plain = np.asarray(value, np.float64)
    narrowed = plain if Value.precision is PRECISIONS["float64"] else plain.astype(np.float32)
    return Value(plain, np.minimum(plain, narrowed), np.maximum(plain, narrowed))


def absolute(a):
    a = lift(a)
    low = np.maximum(np.maximum(a.low, -a.high), 0)
    return Value(np.abs(a.plain), low, np.maximum(-a.low, a.high))


def where(condition, a, b):
    condition, a, b = lift(condition), lift(a), lift(b)
    true = (condition.low > 0) | (condition.high < 0)
    false = (condition.low == 0) & (condition.high == 0)
    low = np.where(true, a.low, np.where(false, b.low, np.minimum(a.low, b.low)))
    high = np.where(true, a.high, np.where(false, b.high, np.maximum(a.high, b.high)))
    return Value(np.where(condition.plain != 0, a.plain, b.plain), low, high)


def _monotonic(function):
    def apply(a):
        a = lift(a)
        ends = function(a.low), function(a.high)
        return rounded(function(a.plain), np.minimum(*ends), np.maximum(*ends), FUNCTION_ERROR)

    return apply


def _selection(function):
    def apply(*values):
        parts = [lift(value).parts() for value in values]
        return Value(*(function(*part) for part in zip(*parts, strict=True)))

    return apply


def _summation(function):
    def apply(a):
        def rows(array):
            return function(array, axis=-1, keepdims=True)

        slack = Value.precision.sum_error * rows(absolute(a).high)
        return rounded(rows(a.plain), rows(a.low) - slack, rows(a.high) + slack, 1)

    return apply


PRIMITIVES = {
    "PerRow": None,
    "PerColumn": None,
    "Scalar": None,
    "inf": math.inf,
    "where": where,
    "abs": absolute,
    "minimum": _selection(np.minimum),
    "maximum": _selection(np.maximum),
    "min": _selection(lambda a: a.min(axis=-1, keepdims=True)),
    "max": _selection(lambda a: a.max(axis=-1, keepdims=True)),
    "sum": _summation(np.sum),
    "mean": _summation(np.mean),
    "sqrt": _monotonic(np.sqrt),
    "rsqrt": _monotonic(lambda a: 1 / np.sqrt(a)),
    "exp": _monotonic(np.exp),
    "log": _monotonic(np.log),
    "tanh": _monotonic(np.tanh),
    "sigmoid": _monotonic(lambda a: 1 / (1 + np.exp(-a))),
    "erf": _monotonic(np.vectorize(math.erf, otypes=[float])),
    "width": lambda a: lift(a.plain.shape[-1]),
    "column": lambda a: lift(np.arange(a.plain.shape[-1])),
}
BUILT_IN_TEXT = "".join(
    path.read_text() for path in OPS.glob("*.row") if path.stem not in PRIMITIVES
)


def run(text, name, arguments, dtype):
    """The op's results as Values. Every argument comes in its kind's whole shape."""
    Value.precision = PRECISIONS[dtype]
    scope = dict(PRIMITIVES)
    exec(BUILT_IN_TEXT + text, scope)
    for function in scope.values():
        if getattr(function, "__globals__", None) is scope:
            function.__defaults__ = tuple(map(lift, function.__defaults__ or ()))
    with np.errstate(all="ignore"):
        results = scope[name](**{key: lift(value) for key, value in arguments.items()})
        results = results if isinstance(results, tuple) else (results,)
        return [rounded(result.plain, result.low, result.high, 1) for result in results]
