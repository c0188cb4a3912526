"""The keywords out, dtype and keepdims."""

import numpy as np
import pytest

import tilerow as tr
from support import FLOAT_TYPES, REFERENCES, assert_accurate, assert_same_bits, f64


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_out_is_filled_in_its_own_type_and_returned(x, dtype):
    x, out = f64(x), np.zeros(x.shape, dtype)
    assert tr.softmax(x, out=out) is out
    assert_accurate(out, REFERENCES["softmax"](x))


def test_a_strided_out_leaves_its_gaps_alone(x):
    store = np.full((7, 80), 9, np.float32)
    out = store[5:0:-1, 2:76:2]
    tr.softmax(x, out=out)
    assert_accurate(out, REFERENCES["softmax"](f64(x)))
    assert np.count_nonzero(store != 9) == x.size


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("axis", [0, 1])
def test_in_place_gives_the_bits_of_a_fresh_result(x, dtype, axis):
    x = x.astype(dtype)
    expected = tr.layer_norm(x, axis=axis)
    assert tr.layer_norm(x, out=x, axis=axis) is x
    assert_same_bits(x, expected)


def test_both_results_may_overwrite_their_inputs(x):
    residual = x[::-1].copy()
    total = x + residual
    tr.add_rms_norm(x, residual, out=(x, residual))
    assert_same_bits(residual, total)
    assert_accurate(x, REFERENCES["rms_norm"](f64(total)))


def test_none_in_out_asks_for_a_fresh_result(x):
    out = np.zeros_like(x)
    y, total = tr.add_rms_norm(x, x, out=(None, out))
    assert total is out
    assert_same_bits(out, x + x)
    assert_accurate(y, REFERENCES["rms_norm"](f64(x + x)))


def test_a_byte_swapped_out_is_filled_by_value(x):
    out = np.zeros(x.shape, x.dtype.newbyteorder())
    assert tr.softmax(x, out=out) is out
    assert_accurate(out, REFERENCES["softmax"](f64(x)))


def test_a_fresh_result_is_writable_and_leaves_the_input_alone(x):
    before = x.copy()
    tr.softmax(x)[...] = 0
    assert_same_bits(x, before)


@pytest.mark.parametrize("dtype", [*FLOAT_TYPES, "float16", np.dtype("f8"), float])
def test_dtype_rounds_the_result_once(x, dtype):
    assert_same_bits(tr.max(x, dtype=dtype), x.max(axis=-1, keepdims=True).astype(dtype))


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [("f2", ["f2", "f2"]), (("f8", "f2"), ["f8", "f2"]), ((None, "f8"), ["f4", "f8"])],
)
def test_dtype_serves_all_results_or_each(x, dtype, expected):
    assert [result.dtype for result in tr.mean_variance(x, dtype=dtype)] == expected


@pytest.mark.parametrize("keepdims", [True, False])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_keepdims_is_as_in_numpy(rng, axis, keepdims):
    x = rng.standard_normal((3, 4, 5))
    expected = x.min(axis=axis, keepdims=keepdims)
    assert_same_bits(tr.min(x, axis=axis, keepdims=keepdims), expected)
    out = np.zeros_like(expected)
    assert tr.min(x, axis=axis, keepdims=keepdims, out=out) is out
    assert_same_bits(out, expected)


def test_one_row_without_keepdims_gives_no_axes():
    result = tr.sum([1, 2], keepdims=False)
    assert (result.shape, result) == ((), 3)


def test_keepdims_leaves_full_results_alone():
    assert tr.softmax(np.ones((3, 1)), keepdims=False).shape == (3, 1)
