"""Judges random programs on random shapes and strides. As a script: PROGRAMS DTYPE."""

import sys

import numpy as np
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

import oracle
import tilerow as tr
from program_generator import FULL, PER_COLUMN, PER_ROW, SCALAR, make_program
from support import as_tuple

WIDTHS = [1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 64, 65, 100, 129, 257, 1030]
CALLS_PER_PROGRAM = 5


def scattered(values, random):
    """The same values, in a view whose axes are permuted, reversed and stepped at random."""
    if random.random() < 0.3:
        return np.ascontiguousarray(values)
    order = random.sample(range(values.ndim), values.ndim)
    steps = [random.choice([1, 1, 2, -1, -3]) for _ in order]
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    store = np.full(shape, np.nan, values.dtype)
    view = store[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = values
    return view


def make_arguments(random, parameters, shape, axis, dtype):
    """The arguments for tilerow, and the same for the oracle: whole, and with rows last."""
    rng = np.random.default_rng(random.getrandbits(32))
    shapes = {FULL: shape, PER_ROW: (*shape[:-1], 1), PER_COLUMN: shape[-1:], SCALAR: ()}
    passed, whole = {}, {}
    for name, kind, default in parameters:
        if default is not None and random.random() < 0.4:
            values = default
        elif kind == SCALAR or (name != "x" and random.random() < 0.15):
            values = passed[name] = random.uniform(-2, 2)
        else:
            sizes = [1 if name != "x" and random.random() < 0.2 else n for n in shapes[kind]]
            values = (rng.standard_normal(sizes) + random.choice([0, 0, 0, 3])).astype(dtype)
            moved = values if kind == PER_COLUMN else np.moveaxis(values, -1, axis)
            passed[name] = scattered(moved, random)
        whole[name] = np.broadcast_to(values, shapes[kind])
    return passed, whole


def assert_inside(actual, expected):
    assert actual.shape == expected.plain.shape
    known = ~np.isnan(expected.low + expected.high)
    for values in [expected.plain, actual]:
        wrong = known & ~((expected.low <= values) & (values <= expected.high))
        assert not wrong.any(), (values[wrong], expected.low[wrong], expected.high[wrong])


def judge(actual, expected, dtype):
    """Fail on any element outside its interval; give the share whose interval is narrow."""
    assert actual.dtype == dtype
    assert_inside(actual, expected)
    narrow = 1000 * np.finfo(dtype).eps * np.maximum(np.abs(expected.plain), 1)
    return np.mean(expected.high - expected.low <= narrow)


def check_random_programs(count, dtype):
    shares = []

    # No shrinking: each step of it would run the C compiler.
    @seed(count)
    @settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True))
    def check(random):
        text, parameters = make_program(random)
        note(text)
        op = tr.compile(text)
        for _ in range(CALLS_PER_PROGRAM):
            shape = (*random.choices([1, 2, 3, 5], k=random.randint(0, 3)), random.choice(WIDTHS))
            axis = random.choice([-1, random.randrange(len(shape))])
            note(f"rows last, the shape is {shape}; axis={axis}")
            passed, whole = make_arguments(random, parameters, shape, axis, dtype)
            results = as_tuple(op(**passed, axis=axis))
            for actual, expected in zip(
                results, oracle.run(text, "main", whole, dtype), strict=True
            ):
                shares.append(judge(np.moveaxis(actual, axis, -1), expected, dtype))

    check()
    assert np.mean(shares) > 0.75, "too few elements were judged closely"
    return np.mean(shares)


if __name__ == "__main__":
    print(check_random_programs(int(sys.argv[1]), sys.argv[2]))
