"""Holds gradients to their bound, against reverse_mode.py, on any target.

As a script, for random programs on the CPU: TYPE FIRST_SEED COUNT.
"""

import sys
import warnings
from random import Random

import ml_dtypes
import numpy as np

import reverse_mode
import tilerow as tr
from program_generator import make_program
from random_programs import MIXED, MIXED_TYPES, TYPES, make_arguments, on_the_cpu, scattered
from support import compile_quietly, f64

WIDTHS = [1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 65, 129]
CALLS_PER_PROGRAM = 3
TOLERANCES = {"float32": 2e-6, "float64": 2e-14}
# An element is ill-conditioned if the forward pass's own roundings may use this much of its bound.
MOST_DRIFT = 1 / 3


def gradient_quietly(op, wrt=None):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*these terms cancel")
        return tr.gradient(op, wrt)


def incoming_names(op, gradient):
    return [parameter.name for parameter in gradient.parameters[len(op.parameters) :]]


def shape_with_rows_last(kind, shape):
    return {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": shape[-1:], "Scalar": ()}[kind]


def as_matrix(array):
    return np.reshape(array, (-1, np.shape(array)[-1] if np.ndim(array) else 1))


def error_before_rounding(actual, exact):
    """The distance from `exact` to the nearest number that rounds to `actual`."""
    info = ml_dtypes.finfo(actual.dtype.type)
    got = f64(actual).astype(np.longdouble)
    largest, least = np.longdouble(float(info.max)), float(info.smallest_normal)
    half_step = float(info.eps) / 2 * 2.0 ** np.floor(np.log2(np.clip(np.abs(got), least, largest)))
    error = np.where(
        np.isinf(got), largest + half_step - np.sign(got) * exact, np.abs(got - exact) - half_step
    )
    if actual.dtype == ml_dtypes.bfloat16:  # where a result below 2^-126 may be 0
        error = np.where(got == 0, np.abs(exact) - least, error)
    return np.where(np.isnan(got), np.inf, np.maximum(error, 0))


def judge(actual, expected, arithmetic):
    """Fail on any element beyond its bound; give the share that was judged, and the worst error."""
    actual = as_matrix(actual)
    assert actual.shape == expected.exact.shape
    bound = TOLERANCES[arithmetic] * expected.size
    with np.errstate(all="ignore"):
        judged = np.isfinite(expected.exact + bound) & (expected.drift <= MOST_DRIFT * bound)
        error = error_before_rounding(actual, expected.exact)
        used = np.where(judged & (error > 0), error / bound, 0)
    worst = np.unravel_index(np.argmax(used), used.shape)
    assert used[worst] <= 1, (
        f"{actual[worst]} at {tuple(map(int, worst))}, not {expected.exact[worst]}: "
        f"{float(used[worst]):.3g} bounds off; {np.sum(used > 1)} of {used.size} are wrong"
    )
    return np.mean(judged), float(used[worst])


def check_call(op, gradient, random, parameters, types, run):
    arithmetic = "float64" if types["x"] is np.float64 else "float32"
    shape = (*random.choices([1, 2, 3], k=random.randint(0, 2)), random.choice(WIDTHS))
    axis = random.choice([-1, random.randrange(len(shape))])
    passed, whole = make_arguments(random, parameters, shape, axis, types)
    rng = np.random.default_rng(random.getrandbits(32))
    incoming = []
    for name, result in zip(incoming_names(op, gradient), op.results, strict=True):
        values = rng.standard_normal(shape_with_rows_last(result.kind, shape)).astype(types["x"])
        incoming.append(as_matrix(values))
        passed[name] = scattered(np.moveaxis(values, -1, axis), random)
    matrices = {name: as_matrix(values) for name, values in whole.items()}
    expected = reverse_mode.gradients(op.text, "main", matrices, incoming, arithmetic)
    for parameter, actual in zip(op.parameters, run(gradient, passed, axis=axis), strict=True):
        if parameter.kind in ("full", "PerRow"):
            actual = np.moveaxis(actual, axis, -1)
        try:
            assert actual.shape == shape_with_rows_last(parameter.kind, shape)
            yield judge(actual, expected[parameter.name], arithmetic)
        except AssertionError as error:
            error.add_note(f"d_{parameter.name}, rows last {shape}, axis={axis}")
            raise


def check_program(seed, dtype, run):
    random = Random(seed)
    text, parameters = make_program(random)
    choices = MIXED_TYPES if dtype == MIXED else [dtype]
    types = {name: TYPES[random.choice(choices)] for name, _, _ in parameters}
    try:
        op = compile_quietly(text)
        gradient = gradient_quietly(op, [name for name, _, _ in parameters])
        for _ in range(CALLS_PER_PROGRAM):
            yield from check_call(op, gradient, random, parameters, types, run)
    except (AssertionError, ValueError) as error:
        error.add_note(f"seed {seed}, {dtype}:\n{text}")
        raise


def check_random_gradients(seeds, dtype, run=on_the_cpu):
    """Give the share of the elements that were judged, and the worst error in bounds."""
    shares, errors = np.transpose([v for seed in seeds for v in check_program(seed, dtype, run)])
    assert np.mean(shares) > 0.75, "too few elements were judged"
    return np.mean(shares), np.max(errors)


def hard_rows(rng, width, dtype):
    """One for each way to break a row op, among those that the type holds."""
    noise, first = rng.uniform(-1, 1, width), np.arange(width) == 0
    huge, tiny = {np.float64: (1e120, 1e-110), np.float16: (6e4, 1e-6)}.get(dtype, (3e38, 1e-35))
    tenth = np.full(width, 0.1).astype(dtype)
    rows = [
        *[noise, 30 * noise, 100 + 4 * noise, min(1e7, huge / 2) + 2 * noise],
        *[huge * noise, tiny * noise, huge**0.5 * noise, tiny**0.5 * noise],
        *[0 * noise, f64(tenth), f64(np.where(first, np.nextafter(tenth, dtype(1)), tenth))],
        *[np.where(first, huge / 1e3, noise), np.where(first, 1024, 0.248)],
        np.where(first, 3, -13.66),
    ]
    return np.array(rows).astype(dtype)


def check_built_in_op(name, dtype, width, run=on_the_cpu):
    """On the hard rows, with no element left out. Give the worst error in bounds."""
    op, rng = getattr(tr, name), np.random.default_rng(width)
    arithmetic = "float64" if dtype is np.float64 else "float32"
    x = hard_rows(rng, width, dtype)
    offered = {
        "x": x,
        "residual": (-0.3 * f64(x) * rng.uniform(0, 1, x.shape)).astype(dtype),
        "weight": rng.uniform(-1.5, 2.5, width).astype(dtype),
        "bias": rng.uniform(-1, 1, width).astype(dtype),
    }
    arguments = {p.name: offered[p.name] for p in op.parameters if p.kind != "Scalar"}
    matrices = {key: as_matrix(value) for key, value in arguments.items()}
    gradient, worst = tr.gradient(op), 0
    large = {np.float64: 1e100, np.float16: 3e4}.get(dtype, 1e30)
    for center, spread in [(0, 1), (1, 0), (0, large), (0, 1 / large)]:
        shapes = [shape_with_rows_last(result.kind, x.shape) for result in op.results]
        incoming = [(center + spread * rng.uniform(-1, 1, s)).astype(dtype) for s in shapes]
        expected = reverse_mode.gradients("", name, matrices, incoming, arithmetic, shaken=False)
        named = dict(zip(incoming_names(op, gradient), incoming, strict=True))
        for key, actual in zip(arguments, run(gradient, arguments | named), strict=True):
            try:
                share, error = judge(actual, expected[key], arithmetic)
            except AssertionError as failure:
                failure.add_note(f"d_{key} of {name}, width {width}, incoming {center} ± {spread}")
                raise
            assert share == 1
            worst = max(worst, error)
    return worst


if __name__ == "__main__":
    first_seed, count = map(int, sys.argv[2:])
    print(*check_random_gradients(range(first_seed, first_seed + count), sys.argv[1]))
