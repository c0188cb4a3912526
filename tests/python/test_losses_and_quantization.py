"""The built-in ops whose results have types of their own, and the faults that others have had."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilerow as tr
from support import TYPED_REFERENCES, assert_accurate, assert_same_bits, f64

TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16])


@TYPES
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("cross_entropy", {}),
        ("cross_entropy", {"label_smoothing": 0.25, "z_loss": 0.125}),
        ("entropy", {}),
        ("kl_divergence", {}),
    ],
)
def test_a_loss_matches_numpy_in_at_least_f32(name, keywords, dtype, rng):
    x, target = rng.standard_normal((2, 2, 3, 77)).astype(dtype)
    others = {"cross_entropy": [rng.integers(77, size=(2, 3))], "kl_divergence": [target]}
    inputs = [x, *others.get(name, [])]
    loss = getattr(tr, name)(*inputs, **keywords)
    assert loss.dtype == (np.float64 if dtype is np.float64 else np.float32)
    assert_accurate(loss, TYPED_REFERENCES[name](*map(f64, inputs), **keywords), floor=1)


@TYPES
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_ties_and_nans_give_numpys_index(name, dtype, rng):
    x = rng.integers(-9, 9, (6, 77)).astype(dtype)
    x[1, [40, 70]], x[2], x[3], x[4, 5] = np.nan, -np.inf, np.inf, np.inf
    assert_same_bits(getattr(tr, name)(x), TYPED_REFERENCES[name](f64(x)))


@TYPES
@pytest.mark.parametrize("name", ["quantize_int8", "quantize_fp8"])
def test_quantized_values_are_the_rounded_quotients(name, dtype, rng):
    x = rng.standard_normal((5, 77)).astype(dtype)
    quotients, scale = TYPED_REFERENCES[name](f64(x))
    is_int8 = name == "quantize_int8"
    expected = quotients.round().astype("i1") if is_int8 else quotients.astype("float8_e4m3fn")
    for actual, exact in zip(getattr(tr, name)(x), (expected, scale), strict=True):
        assert_same_bits(actual, exact)


def test_a_label_out_of_range_gives_nan_and_an_ignored_row_zero():
    x, labels = np.zeros((4, 5), np.float32), np.array([5, -1, -100, 4])
    x[2] = np.nan
    loss = tr.cross_entropy(x, labels, keepdims=False)
    assert_array_equal(loss, np.float32([np.nan, np.nan, 0, math.log(5)]))
    d_x = tr.gradient(tr.cross_entropy, "x")(x, labels, d_loss=np.ones(4, np.float32))
    assert_array_equal(d_x[2], 0)
    assert_allclose(d_x[3], [0.2, 0.2, 0.2, 0.2, -0.8], rtol=1e-6)


def test_a_masked_class_adds_nothing_to_an_entropy():
    x = np.float32([math.log(2), 0, 0, -np.inf])
    assert_allclose(tr.entropy(x), [1.5 * math.log(2)], rtol=1e-6)
    d_x = tr.gradient(tr.entropy)(x, d_nats=1)
    assert_allclose(d_x, math.log(2) * np.array([-1 / 4, 1 / 8, 1 / 8, 0]), rtol=2e-6)
    assert_allclose(tr.kl_divergence(np.zeros_like(x), x), [0.5 * math.log(2)], rtol=1e-6)


def test_a_label_that_f32_lacks_picks_its_own_column():
    label = 2**24 + 1
    x = np.zeros(label + 2, np.float32)
    x[label] = 50
    assert tr.cross_entropy(x, np.array(label)) < 1e-6
    assert tr.cross_entropy(x, label) < 1e-6
    assert tr.cross_entropy(x, label - 1) == 50
    assert tr.argmax(x) == label


def test_an_index_is_never_rounded():
    x = np.zeros(49152, ml_dtypes.bfloat16)
    x[36885] = 1
    assert_same_bits(tr.argmax(x), np.array([36885]))
    assert_same_bits(tr.argmax(x, dtype=tr.int32), np.int32([36885]))
    by_hand = tr.op(lambda x: tr.min(tr.where(x == tr.max(x), tr.column(x), tr.inf)))
    for call in lambda: tr.argmax(x, dtype="bf16"), lambda: by_hand(x):
        with pytest.raises(TypeError, match="is an index of up to 49151, but its dtype, bf16"):
            call()


def test_int8_rounds_to_even_and_saturates():
    x = np.float32([0.5, 1.5, 2.5, -3.7, 127.8, -300, np.nan])
    assert_same_bits(tr.op(lambda x: tr.int8(x))(x), np.int8([0, 2, 2, -4, 127, -128, 0]))


@pytest.mark.parametrize("op", [tr.quantize_int8, tr.quantize_fp8], ids=lambda op: op.name)
def test_a_zero_row_is_quantized_to_zeros(op):
    values, scale = op(np.zeros((2, 40), np.float32))
    assert not f64(values).any()
    assert np.isfinite(scale).all()
