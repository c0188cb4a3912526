"""Rows along several axes have the bits of the same rows laid out densely."""

import itertools
import math
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import tilerow as tr

Axes = tuple[int, ...]
X = np.random.default_rng(0).standard_normal((3, 4, 5, 18)).astype(np.float32)
ALL_AXES = [axes for count in (1, 2, 3, 4) for axes in itertools.combinations(range(4), count)]


def dense_rows(array: NDArray[Any], axes: Axes) -> NDArray[Any]:
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    return moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).copy()


def in_order(array: NDArray[Any], order: Axes) -> NDArray[Any]:
    return array.transpose(order).copy().transpose(np.argsort(order))


@pytest.mark.parametrize("axes", ALL_AXES, ids=str)
def test_any_axes_in_any_order_of_memory(axes: Axes) -> None:
    weight = np.random.default_rng(1).standard_normal([X.shape[i] for i in axes], np.float32)
    expected = tr.layer_norm(dense_rows(X, axes), weight.ravel())
    for order in itertools.permutations(range(4)):
        x = in_order(X, order)
        for dtype in (None, np.float32):
            y = tr.layer_norm(x, weight, axis=axes[::-1], dtype=dtype)
            assert y.strides == x.strides
            assert_array_equal(dense_rows(y, axes), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.uint8, np.int64, np.bool_])
def test_every_size_of_element_and_any_strides(dtype: type) -> None:
    x = (np.abs(X) * 9).astype(np.int64).astype(dtype)[::-1, 1:, ::2, ::-3]
    for axes in [(0, 2), (1, 3), (0, 1, 2, 3)]:
        y = tr.centralize(x, axis=axes)
        assert_array_equal(dense_rows(y, axes), tr.centralize(dense_rows(x, axes)), strict=True)


@pytest.mark.parametrize("axis", [None, (0, 2, 3), (-1, 1), [0, np.int64(2)], (1,), 2], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("dtype", [None, np.float32])
def test_per_row_results_are_shaped_as_numpys(axis: Any, keepdims: bool, dtype: Any) -> None:
    options = {"axis": tuple(axis) if isinstance(axis, list) else axis, "keepdims": keepdims}
    expected = X.max(**options)
    found = tr.max(X, axis=axis, keepdims=keepdims, dtype=dtype)
    assert type(found) is type(expected)
    assert_array_equal(found, expected, strict=True)

    out = np.empty(expected.shape[::-1], np.float32).T
    assert tr.max(X, axis=axis, keepdims=keepdims, dtype=dtype, out=out) is out
    assert_array_equal(out, expected)


def test_several_results_become_scalars_but_a_full_one_keeps_its_shape() -> None:
    mean, variance = tr.mean_variance(X, axis=None, keepdims=False)
    assert (type(mean), type(variance)) == (np.float32, np.float32)
    assert (mean, variance) == tr.mean_variance(X.ravel())
    values, scale = tr.quantize_int8(X, axis=None, keepdims=False)
    assert (values.shape, type(scale)) == (X.shape, np.float32)


def test_an_index_counts_in_c_order() -> None:
    x = np.asfortranarray(X)
    assert tr.argmax(x, axis=None, keepdims=False) == X.argmax()


@pytest.mark.parametrize(
    "options",
    [
        {"axis": -1, "keepdims": False},
        {"axis": 0, "keepdims": False},
        {"axis": (0, 2, 3), "keepdims": False, "out": np.empty(4, np.float32)},
        {"axis": None, "keepdims": False},
    ],
)
def test_the_extension_takes_the_usual_calls_for_statistics(options: dict[str, Any]) -> None:
    assert_array_equal(tr.max._call_plain((X,), options), X.max(**options), strict=True)


def test_an_out_may_be_the_input() -> None:
    x = X.copy()
    assert tr.softmax(x, axis=(0, 2), out=x) is x
    assert_array_equal(dense_rows(x, (0, 2)), tr.softmax(dense_rows(X, (0, 2))))


def test_labels_may_leave_out_the_rows_axes() -> None:
    labels = np.arange(15).reshape(3, 5)
    expected = tr.cross_entropy(dense_rows(X, (1, 3)), labels.ravel()).reshape(3, 5)
    for given in (labels, labels[:, None, :, None]):
        assert_array_equal(tr.cross_entropy(X, given, axis=(1, 3), keepdims=False), expected)


@pytest.mark.parametrize("axes", [(0, 2, 3), (1, 2), (0, 1, 2, 3)], ids=str)
def test_a_weights_gradient_has_the_shape_of_the_axes(axes: Axes) -> None:
    backward, d_y = tr.gradient(tr.rms_norm), np.cos(X)
    d_x, d_weight = backward(X, d_result0=d_y, axis=axes)
    expected = backward(dense_rows(X, axes), d_result0=dense_rows(d_y, axes))
    assert_array_equal(dense_rows(d_x, axes), expected[0])
    assert_array_equal(d_weight, expected[1].reshape([X.shape[i] for i in axes]), strict=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": (0, -4)}, ValueError, "axis 0 is given twice"),
        ({"axis": (0, 4)}, ValueError, "x has rank 4, so axis 4 is out of range"),
        ({"axis": (0, 2**70)}, ValueError, "out of range"),
        ({"axis": tuple(range(4)) * 3}, ValueError, "twice"),
        ({"axis": ()}, ValueError, "empty"),
        ({"axis": (0, None)}, TypeError, "a tuple of them or None"),
        ({"axis": "all"}, TypeError, "a tuple of them or None"),
        ({"axis": (0, 2), "keepdims": False, "out": np.empty((18, 4))}, ValueError, r"\[4, 18\]"),
        ({"axis": (0, 2), "out": np.empty((4, 18))}, ValueError, r"\[1, 4, 1, 18\]"),
        ({"ddof": 1}, TypeError, "'ddof'.*'correction'; it is called as variance"),
    ],
)
def test_mistakes_are_named(options: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        tr.variance(X, **options)


def test_ddof_is_explained_but_may_be_an_ops_own_parameter() -> None:
    with pytest.raises(TypeError, match="'correction', which it lacks too"):
        tr.mean(X, ddof=1)
    op = tr.compile("def f(x, ddof: Scalar = 0): return variance(x, correction=ddof)")
    assert_array_equal(op(X, ddof=1), tr.variance(X, correction=1))


def test_all_axes_need_a_rank_that_the_library_takes() -> None:
    for rank in (0, 9, 12):
        with pytest.raises(ValueError, match=f"rank {rank}"):
            tr.sum(np.ones((1,) * rank), axis=None)


@pytest.mark.parametrize("axis", [None, (0, 1)])
def test_a_call_inside_an_op_takes_no_axes(axis: Axes | None) -> None:
    with pytest.raises(TypeError, match="axis and keepdims cannot be used inside an op"):
        tr.op(lambda x: tr.mean(x, axis=axis))
