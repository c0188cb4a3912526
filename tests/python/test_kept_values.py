"""Chains of ops, whose passes hand values on to each other."""

import warnings

import ml_dtypes
import numpy as np
import pytest

import tilerow as tr
from support import assert_accurate, assert_same_bits, f64, layer_norm


def chain(count):
    weights = ", ".join(f"w{i}: PerColumn, b{i}: PerColumn" for i in range(count))
    steps = "".join(f"    x = layer_norm(x, w{i}, b{i})\n" for i in range(count))
    return tr.compile(f"def chain_of_layer_norms(x, {weights}):\n{steps}    return x\n")


def check_chain(op, rng, shape, dtype):
    count = len(op.parameters) // 2
    x = rng.normal(100, 1, shape).astype(dtype)
    if dtype == np.float32:
        x[-1] *= 1e36  # so that this row is redone
    weights = rng.normal([[[1], [0]]] * count, 0.1, (count, 2, shape[-1])).astype(dtype)
    exact = f64(x)
    for weight, bias in f64(weights):
        exact = layer_norm(exact, weight, bias)
    with warnings.catch_warnings(action="error"):  # it would warn if it ran on the evaluator
        actual = op(x, *weights.reshape(-1, shape[-1]))
    # Each norm adds its own error to those before it.
    assert_accurate(actual, exact, floor=count * np.abs(exact).max())


def test_twelve_layer_norms_in_a_row_compile_to_a_kernel(rng):
    op = chain(12)
    for shape in [(40, 5), (3, 768), (2, 70_001)]:
        check_chain(op, rng, shape, np.float32)


def test_values_that_were_kept_dealt_come_back_in_their_columns(rng):
    op = chain(4)
    for width in [7, 40, 64, 100, 130, 1001, 140_001]:
        check_chain(op, rng, (3, width), ml_dtypes.bfloat16)


@pytest.mark.parametrize("width", [5, 100, 3000])
def test_tensors_of_different_types_give_the_bits_of_the_built_in_op(rng, width):
    """That converts them to f32 on the way, and a user's op reads each as it is."""
    own = tr.compile("def f(x, residual): return add_rms_norm(x, residual)")
    x = rng.standard_normal((9, width)).astype(ml_dtypes.bfloat16)
    residual = rng.standard_normal((9, width)).astype(np.float32)
    options = {"dtype": (np.float16, ml_dtypes.bfloat16)}
    for pair in zip(
        own(x, residual, **options), tr.add_rms_norm(x, residual, **options), strict=True
    ):
        assert_same_bits(*pair)
