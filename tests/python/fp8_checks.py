"""Holds fp8 to ml_dtypes, on the instruction set that TILEROW_ISA names."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal

import tilerow as tr

TYPES = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]

READ = tr.compile("def read(x, a, b, c: PerRow, d: PerRow): return a, b, c, d")
# A cast as a result, and one that is only an operand; and a result that is stored with no cast.
WRITE = tr.compile("""def write(x):
    a = float8_e4m3(x)
    b = float8_e5m2(x)
    top = max(x)
    return a, b, a * 2, b * 2, x, x, float8_e4m3(top), float8_e5m2(top), top, top
""")


def every_value(dtype):
    return np.arange(256, dtype=np.uint8).view(dtype)


def assert_same_values(actual, expected):
    """With the signs of zeros, but whatever the bits of a NaN."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    assert_array_equal(actual, expected, strict=True)
    assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


def hard_values(source):
    """Every fp8 value, every tie, the neighbours of all those, and what lies beyond the range."""
    values = []
    for dtype in TYPES:
        exact = np.unique(every_value(dtype).astype(source))
        finite = exact[np.isfinite(exact)]
        values += [exact, (finite[1:] + finite[:-1]) / 2]
    beyond = source([0, -0.0, 464, -480, 61440, -65536, 1e30, 1e-30])
    middle = np.concatenate([*values, beyond])
    return np.concatenate([middle, *(np.nextafter(middle, source(to)) for to in (-np.inf, np.inf))])


def saturated(x, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    x = np.clip(x, -largest, largest)
    # ml_dtypes takes f64 through f32, which would round a tie's neighbour onto the tie.
    single = x.astype(np.float32)
    beyond = np.nextafter(single, np.where(x > single, np.inf, -np.inf).astype(np.float32))
    is_moved = (single != x) & (single.view(np.uint32) % 2 == 0)
    return np.where(is_moved, beyond, single).astype(dtype)


def check_reading():
    for shape in (4, 64), (256, 1):
        full = [every_value(dtype).reshape(shape) for dtype in TYPES]
        inputs = [*full, *(each[:, :1] for each in full)]
        for actual, given in zip(READ(np.zeros(shape, np.float32), *inputs), inputs, strict=True):
            assert_same_values(actual, given)
    for dtype in TYPES:
        values = every_value(dtype)[:, None]
        assert_array_equal(tr.max(values), values.astype(np.float32), strict=True)


def check_writing(source):
    values = hard_values(source)
    types = (None,) * 4 + (*TYPES, None, None, *TYPES)
    for x in values[None], values[:, None]:
        results = WRITE(x, dtype=types)
        for i, dtype in enumerate(TYPES):
            cast, doubled, stored, *per_row = results[i::2]
            assert {each.dtype.type for each in (cast, stored, *per_row)} == {dtype}
            for actual in cast, doubled / 2, stored:
                assert_same_values(actual, saturated(x, dtype))
            for actual in per_row:
                expected = saturated(x.max(-1, keepdims=True), dtype)
                assert_same_values(actual, expected)


if __name__ == "__main__":
    # Some of e5m2's NaNs signal, and the neighbour of an infinity is one.
    np.seterr(invalid="ignore", over="ignore")
    check_reading()
    check_writing(np.float32)
    check_writing(np.float64)
