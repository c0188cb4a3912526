"""Holds random spellings of a formula to the bound of the built-in op, on any target.

As a script, for a longer run on the CPU: TYPE FIRST_SEED COUNT.
"""

import re
import sys
from random import Random

import numpy as np

import tilerow as tr
from random_programs import TYPES, on_the_cpu
from speller import Speller
from support import assert_accurate

WIDTHS = [3, 50, 257, 1000, 5000]


def rows(function, x):
    return function(x, axis=-1, keepdims=True)


def centered(x, w=1.0):
    """In long double, and in two steps, since even that rounds a mean near 1e14."""
    w = np.broadcast_to(w, x.shape).astype(np.longdouble)
    x = np.where(w != 0, x, 0).astype(np.longdouble)
    for _ in range(2):
        x = x - rows(np.sum, x * w) / rows(np.sum, w)
    return x


def variance(x, w=1.0):
    w = np.broadcast_to(w, x.shape).astype(np.longdouble)
    return rows(np.sum, centered(x, w) ** 2 * w) / rows(np.sum, w)


def log_softmax(x):
    below = x.astype(np.longdouble) - rows(np.max, x)
    return below - np.log(rows(np.sum, np.exp(below)))


# Each kind gives a spelling, and its exact value from x, m and w.


def centering(s):
    return s.minus("x", s.plain_average()("x")), lambda x, m, w: centered(x)


def centering_beside_a_bias(s):
    mean = s.plain_average()("x") if not s.width else "mean(x)"
    text = s.pick(s.minus(s.plus("x", "w"), mean), s.plus(s.minus("w", mean), "x"))
    return text, lambda x, m, w: centered(x) + w


def plain_variance(s):
    return s.variance(s.plain_average()), lambda x, m, w: variance(x)


def standardizing(s):
    average = s.plain_average()
    spread = s.plus(s.variance(average), "1e-5")
    text = s.over_root(s.minus("x", average("x")), spread)
    scale = f"rsqrt({spread})"
    text = s.pick(text, s.minus(s.times("x", scale), s.times("mean(x)", scale)))
    return text, lambda x, m, w: centered(x) / np.sqrt(variance(x) + 1e-5)


def masked_centering(s):
    mean = s.random.choice([s.weighted_average("m"), s.masked_average("(m > 0)")])("x")
    return s.times(s.minus("x", mean), "m"), lambda x, m, w: centered(x, m) * m


def masked_variance(s):
    return s.variance(s.weighted_average("m")), lambda x, m, w: variance(x, m)


def weighted_centering(s):
    return s.minus("x", s.weighted_average("w")("x")), lambda x, m, w: centered(x, w)


def variance_with_gaps(s):
    """The op is given NaN in place of each masked value."""
    average = s.masked_average("(x == x)", "(x != x)")
    return re.sub(r"\bx\b", "gaps", s.variance(average)), lambda x, m, w: variance(x, m)


def softmax(s):
    return s.softmax(), lambda x, m, w: np.exp(log_softmax(x))


def logarithm_of_softmax(s):
    return s.log_softmax(), lambda x, m, w: log_softmax(x)


def count_below_the_mean(s):
    mean = s.plain_average()("x")
    test = s.pick(f"x < {mean}", f"{mean} > x", f"{s.minus('x', mean)} < 0")
    return f"sum({test})", lambda x, m, w: rows(np.sum, centered(x) < 0)


KINDS = [
    centering,
    centering_beside_a_bias,
    plain_variance,
    standardizing,
    masked_centering,
    masked_variance,
    weighted_centering,
    variance_with_gaps,
    softmax,
    logarithm_of_softmax,
    count_below_the_mean,
]


def make_rows(seed, width, dtype):
    """Noise far from 0, near it and wide, and a constant row. One mask hides a row's start."""
    rng = np.random.default_rng(seed)
    far = 1e14 if dtype == "f64" else 1e6
    offsets = np.array([[far], [-far], [1e4], [0], [far], [0], [far]])
    spreads = np.array([[1], [3], [1], [1], [1], [40], [0]])
    x = offsets + spreads * rng.standard_normal((len(offsets), width))
    m = rng.random(x.shape) < 0.6
    m[4, :100] = False
    m[:, -3:] = True
    arrays = {"x": x, "m": m, "w": rng.random(x.shape) + 0.1, "ones": np.ones(x.shape)}
    arrays["gaps"] = np.where(m, x, np.nan)
    return {name: array.astype(TYPES[dtype]) for name, array in arrays.items()}


def check_respellings(seed, dtype, kinds, run=on_the_cpu):
    """One op has a spelling of each of the kinds, since each op costs a run of a compiler."""
    random = Random(seed)
    width = random.choice(WIDTHS)
    # A divisor that is not the weights' own total takes a wider type, and f64 has none.
    loose = dtype != "f64" and random.random() < 0.5
    spelled = {kind: kind(Speller(random, width if loose else None)) for kind in kinds}
    if dtype == "f64":
        spelled.pop(count_below_the_mean, None)
    results = ", ".join(text for text, _ in spelled.values())
    arguments = make_rows(seed, width, dtype)
    actuals = run(tr.compile(f"def f({', '.join(arguments)}): return {results},"), arguments)
    for (kind, (text, exact)), actual in zip(spelled.items(), actuals, strict=True):
        expected = exact(arguments["x"], arguments["m"], arguments["w"]).astype(np.longdouble)
        try:
            assert_accurate(actual, expected, floor=kind is logarithm_of_softmax)
        except AssertionError as error:
            error.add_note(f"seed {seed}, {dtype}, width {width}, {kind.__name__}:\n{text}")
            raise


def check_every_kind(seeds, dtype, run=on_the_cpu):
    for seed in seeds:
        for kinds in KINDS[0::2], KINDS[1::2]:
            check_respellings(seed, dtype, kinds, run)


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    check_every_kind(range(first, first + count), sys.argv[1])
    print(count)
