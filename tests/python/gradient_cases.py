"""Gradients whose values are known by hand, for any target. Each case takes a way to run an op."""

import math

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilerow as tr
from support import f64


def f32(values):
    return np.array(values, np.float32)


# ---- Faults that other libraries have had


def the_gradient_sees_the_sum_as_the_forward_pass_rounded_it(run):
    x, residual = f32([[1e7] * 4]), f32([[0.1, 0.2, 0.3, 0.4]])
    incoming = {"d_normalized": np.ones_like(x), "d_total": np.zeros_like(x)}
    gradient = tr.gradient(tr.add_layer_norm, ["weight"])
    (d_weight,) = run(gradient, {"x": x, "residual": residual} | incoming)
    assert_array_equal(d_weight, [0, 0, 0, 0])


def f64_gradients_do_not_change_with_an_offset(run):
    rng = np.random.default_rng(0)
    x, incoming = rng.standard_normal((2, 4, 100))
    x += 1e14
    far, near = (
        run(tr.gradient(tr.layer_norm), {"x": rows, "d_result0": incoming})
        for rows in (x, x - 1e14)
    )
    for got, want in zip(far, near, strict=True):
        assert_allclose(got, want, rtol=0, atol=1e-14)


def a_weights_gradient_is_not_summed_in_bf16(run):
    x = np.tile([2, -2], (4096, 4)).astype(ml_dtypes.bfloat16)
    _, d_weight = run(tr.gradient(tr.rms_norm), {"x": x, "eps": 0, "d_result0": np.ones_like(x)})
    assert_array_equal(f64(d_weight), [4096, -4096] * 4)


def a_masked_class_adds_nothing_to_an_entropy_or_its_gradient(run):
    entropy = tr.compile(
        "def entropy(x):\n"
        "    chances = softmax(x)\n"
        "    return -sum(where(chances > 0, chances * log_softmax(x), 0))"
    )
    x = f32([[math.log(2), 0, 0, -math.inf]])
    assert_allclose(*run(entropy, {"x": x}), [[1.5 * math.log(2)]], rtol=1e-6)
    (d_x,) = run(tr.gradient(entropy), {"x": x, "d_result0": f32([[1]])})
    assert_allclose(d_x, math.log(2) * np.array([[-1 / 4, 1 / 8, 1 / 8, 0]]), rtol=1e-5)


def the_second_derivative_of_a_layer_norm_is_not_zero(run):
    """That of layer_norm((t, -t), eps=9)[0] is -27 t / (t^2 + 9)^2.5."""
    second = tr.gradient(tr.gradient(tr.layer_norm, ["x"]), ["x"])
    direction = f32([[1, -1]])
    arguments = {"x": 4 * direction, "eps": 9, "d_result0": f32([[1, 0]]), "d_d_x": direction}
    (d_x,) = run(second, arguments)
    assert_allclose(np.sum(d_x * direction), -0.03456, rtol=1e-5)


# ---- Kinks and special values

KINKS = """
def kinks(a, b, c, d, e, f):
    return max(a) + min(b), maximum(c, d) + minimum(e, 1) + abs(f)
"""


def ties_share_the_gradient_and_abs_is_flat_at_zero(run):
    x = f32([[1, 3, 3, 0], [1, 1, 1, 1], [-0.0, 0, -2, -2]])
    incoming = {"d_result0": f32([[4]] * 3), "d_result1": np.full_like(x, 2)}
    arguments = dict.fromkeys("abcef", x) | {"d": np.ones_like(x)} | incoming
    d_a, d_b, d_c, d_d, d_e, d_f = run(tr.gradient(tr.compile(KINKS)), arguments)
    assert_array_equal(d_a, [[0, 2, 2, 0], [1, 1, 1, 1], [2, 2, 0, 0]])
    assert_array_equal(d_b, [[0, 0, 0, 4], [1, 1, 1, 1], [0, 0, 2, 2]])
    assert_array_equal(d_c, 1 + np.sign(x - 1))
    assert_array_equal(d_d, 1 - np.sign(x - 1))
    assert_array_equal(d_e, 1 - np.sign(x - 1))
    assert_array_equal(d_f, 2 * np.sign(x))


ZERO_FACTORS = """
def zero_factors(a, b, c, d, weight: PerColumn):
    return where(a > 0, sqrt(a), 0), b * c, sqrt(sum(d * d)), c * weight
"""


def a_zero_factor_gives_zero_beside_an_infinity_or_a_nan(run):
    special, sparse = f32([[math.inf, math.nan, 2]]), f32([[0, 0, 1]])
    arguments = {"a": f32([[0, -1, 4]]), "b": sparse, "c": special, "d": 0 * sparse}
    arguments |= {"weight": special[0], "d_result0": 1 + 0 * sparse, "d_result1": sparse}
    arguments |= {"d_result2": f32([[1]]), "d_result3": sparse}
    d_a, d_b, d_c, d_d, d_weight = run(tr.gradient(tr.compile(ZERO_FACTORS)), arguments)
    assert_allclose(d_a, [[0, 0, 0.25]], rtol=1e-6)
    assert_array_equal(d_b, [[0, 0, 2]])
    assert_array_equal(d_c, [[0, 0, 3]])
    assert_array_equal(d_d, [[0, 0, 0]])
    assert_array_equal(d_weight, [0, 0, 2])


def a_subnormal_divisor_does_not_overflow_a_gradient_that_is_in_range(run):
    op = tr.compile("def f(a, b, c): return log(a), b / c")
    tiny, small = f32([[2.0**-130]]), f32([[2.0**-20]])
    arguments = dict.fromkeys("abc", tiny) | {"d_result0": small, "d_result1": small}
    assert_allclose(np.ravel(run(tr.gradient(op), arguments)), [2.0**110, 2.0**110, -(2.0**110)])


def a_power_of_zero_is_flat_in_its_exponent(run):
    arguments = {"x": f32([[0, 0]]), "p": f32([[0, 2]]), "d_result0": f32([[1, 1]])}
    assert_array_equal(run(tr.gradient(tr.compile("def f(x, p): return x**p")), arguments), 0)


def saturated_slopes_keep_their_digits(run):
    x = f32([[-40, -17, -0.0, 0.5, 17, 40]])
    op = tr.compile("def f(a, b): return sigmoid(a), tanh(b)")
    d_a, d_b = run(tr.gradient(op), {"a": x, "b": x, "d_result0": 1, "d_result1": 1})
    assert_allclose(d_a, 0.25 / np.cosh(f64(x) / 2) ** 2, rtol=2e-6)
    assert_allclose(d_b, 1 / np.cosh(f64(x)) ** 2, rtol=2e-6)


def a_masked_logit_gets_no_gradient(run):
    x = f32([[-math.inf, 0, 0]])
    for op, incoming, expected in [
        (tr.softmax, [[5, 1, 0]], [[0, 0.25, -0.25]]),
        (tr.softmax, [[math.inf, 1, 0]], [[0, 0.25, -0.25]]),
        (tr.log_softmax, [[0, 1, 0]], [[0, 0.5, -0.5]]),
        (tr.logsumexp, [[1]], [[0, 0.5, 0.5]]),
    ]:
        (d_x,) = run(tr.gradient(op), {"x": x, "d_result0": f32(incoming)})
        assert_allclose(d_x, expected, rtol=2e-6)


def a_row_that_gets_no_gradient_adds_nothing_whatever_it_holds(run):
    x = f32([[1, -1], [math.nan, 1], [math.inf, 1]])
    incoming = f32([[1, 2], [0, 0], [0, 0]])
    for op in (tr.layer_norm, tr.rms_norm):
        d_x, d_weight, *_ = run(tr.gradient(op), {"x": x, "eps": 0, "d_result0": incoming})
        assert_array_equal(d_x[1:], 0)
        assert_allclose(d_weight, [1, -2], rtol=2e-6)


CASES = [
    the_gradient_sees_the_sum_as_the_forward_pass_rounded_it,
    f64_gradients_do_not_change_with_an_offset,
    a_weights_gradient_is_not_summed_in_bf16,
    a_masked_class_adds_nothing_to_an_entropy_or_its_gradient,
    the_second_derivative_of_a_layer_norm_is_not_zero,
    ties_share_the_gradient_and_abs_is_flat_at_zero,
    a_zero_factor_gives_zero_beside_an_infinity_or_a_nan,
    a_subnormal_divisor_does_not_overflow_a_gradient_that_is_in_range,
    a_power_of_zero_is_flat_in_its_exponent,
    saturated_slopes_keep_their_digits,
    a_masked_logit_gets_no_gradient,
    a_row_that_gets_no_gradient_adds_nothing_whatever_it_holds,
]
