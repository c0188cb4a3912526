"""Judges seeded random programs, on random shapes and strides, on any target.

As a script, for a longer run on the CPU: TYPE FIRST_SEED COUNT.
"""

import sys
from random import Random

import ml_dtypes
import numpy as np

import oracle
from program_generator import FULL, PER_COLUMN, PER_ROW, SCALAR, make_program
from support import as_tuple, compile_quietly, f64

WIDTHS = [1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 64, 65, 100, 129, 257, 1030]
CALLS_PER_PROGRAM = 5
TYPES = {"f32": np.float32, "bf16": ml_dtypes.bfloat16, "f16": np.float16, "f64": np.float64}
# With this in place of a type, each parameter and each result draws one of these.
MIXED, MIXED_TYPES = "mixed", ["f32", "bf16", "f16"]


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


def make_arguments(random, parameters, shape, axis, types):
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
            values = (rng.standard_normal(sizes) + random.choice([0, 0, 0, 3])).astype(types[name])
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


def judge(actual, expected, arithmetic):
    """Fail on any element outside its interval; give the share whose interval is narrow."""
    with np.errstate(all="ignore"):
        stored = [f64(np.asarray(v).astype(actual.dtype)) for v in expected.parts()]
    assert_inside(f64(actual), oracle.Value(*stored))
    narrow = 1000 * np.finfo(arithmetic).eps * np.maximum(np.abs(expected.plain), 1)
    return np.mean(expected.high - expected.low <= narrow)


def on_the_cpu(op, arguments, **options):
    return as_tuple(op(**arguments, **options))


def check_program(seed, dtype, run):
    random = Random(seed)
    text, parameters = make_program(random)
    op = compile_quietly(text)
    choices = MIXED_TYPES if dtype == MIXED else [dtype]
    types = {name: TYPES[random.choice(choices)] for name, _, _ in parameters}
    result_types = tuple(TYPES[random.choice(choices)] for _ in op.results)
    arithmetic = "float64" if dtype == "f64" else "float32"
    for _ in range(CALLS_PER_PROGRAM):
        shape = (*random.choices([1, 2, 3, 5], k=random.randint(0, 3)), random.choice(WIDTHS))
        axis = random.choice([-1, random.randrange(len(shape))])
        passed, whole = make_arguments(random, parameters, shape, axis, types)
        results = run(op, passed, axis=axis, dtype=result_types)
        assert tuple(result.dtype for result in results) == result_types
        try:
            for actual, expected in zip(
                results, oracle.run(text, "main", whole, arithmetic), strict=True
            ):
                yield judge(np.moveaxis(actual, axis, -1), expected, arithmetic)
        except AssertionError as error:
            error.add_note(f"seed {seed}, {dtype}, rows last {shape}, axis={axis}:\n{text}")
            raise


def check_random_programs(seeds, dtype, run=on_the_cpu):
    shares = [share for seed in seeds for share in check_program(seed, dtype, run)]
    assert np.mean(shares) > 0.75, "too few elements were judged closely"
    return np.mean(shares)


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    print(check_random_programs(range(first, first + count), sys.argv[1]))
