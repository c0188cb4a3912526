"""@tr.op turns a Python function into op text."""

import math

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES, assert_accurate, output_of, run_python


@pytest.fixture
def x(rng):
    return rng.standard_normal((5, 37))


def test_the_example_of_the_manual_works(x):
    @tr.op
    def gated_norm(x, gate, weight: tr.PerColumn = 1, eps: tr.Scalar = 1e-6):
        """Gate, then normalize."""
        return tr.rms_norm(x * gate * tr.sigmoid(gate), weight, eps)

    gate, weight = x[::-1], x[0]
    gated = x * gate / (1 + np.exp(-gate))
    assert_accurate(gated_norm(x, gate), REFERENCES["rms_norm"](gated))
    assert_accurate(gated_norm(x, gate, weight, 2), REFERENCES["rms_norm"](gated, weight, 2))
    assert gated_norm.name == "gated_norm"
    assert gated_norm.__doc__.startswith("Gate, then normalize.")


def test_operators_keep_pythons_precedence_and_order(x):
    def formula(x):
        a = abs(x) + 1
        return (
            x - (a - x) - -a,
            2 / (a / (3 * a * a)),
            (-a) ** 2 - 3 * -(a**2) + (a**2) ** 3,
            2**x + a**-1 + (-2) ** (x > 0),
            np.float64(0.1) - (+x),
            (x < 0) * 1 + (x <= 0.5) * 2 + (x > 1) * 4 + (x >= -1) * 8 + (x == a) * 16 + (x != a),
            ((x < 0) < (x < 1)) * 1.0,
        )

    for actual, exact in zip(tr.op(formula)(x), formula(x), strict=True):
        assert_accurate(actual, exact)


def test_every_function_of_the_language_is_traced(x):
    @tr.op
    def functions(x):
        a = tr.abs(x) + 1
        return (
            tr.sqrt(a) + 2 * tr.rsqrt(a) + 3 * tr.log(a) + tr.exp(x),
            tr.tanh(x) + 2 * tr.erf(x),
            tr.minimum(x, 0) + 2 * tr.maximum(0.5, x),
            tr.softmax(tr.where(tr.column(x) < tr.width(x) - 2, x, -tr.inf)),
        )

    a = np.abs(x) + 1
    expected = (
        np.sqrt(a) + 2 / np.sqrt(a) + 3 * np.log(a) + np.exp(x),
        np.tanh(x) + 2 * np.vectorize(math.erf)(x),
        np.minimum(x, 0) + 2 * np.maximum(0.5, x),
        REFERENCES["softmax"](np.where(np.arange(37) < 35, x, -np.inf)),
    )
    for actual, exact in zip(functions(x), expected, strict=True):
        assert_accurate(actual, exact)


def test_pythons_round_and_floor_are_traced():
    op = tr.op(lambda x: (round(x), math.floor(x)))
    assert [y.tolist() for y in op([-0.25, 2.5, 3.5])] == [[0, 2, 4], [-1, 2, 3]]


def test_a_star_import_leaves_pythons_round():
    scope = {}
    exec("from tilerow import *; nearest = round(2.75)", scope)
    assert scope["nearest"] == 3


def test_a_function_or_a_parameter_may_be_named_like_a_function_of_the_language():
    @tr.op
    def silu(x):
        return 2 * x

    @tr.op
    def clip(floor, sign: tr.Scalar = 1, nan: tr.Scalar = 3, int8: tr.Scalar = tr.nan):
        steps = tr.floor(floor) + tr.sign(sign) + silu(floor) + tr.silu(floor * 0)
        return tr.int8(tr.clip(steps, nan, 9) + tr.isnan(int8) + tr.isnan(floor * tr.nan))

    assert silu.name == "silu"
    y = clip([0.0, 1.5, 7.0])
    assert (y.dtype, y.tolist()) == (np.int8, [5, 7, 11])


def test_users_ops_call_each_other_even_under_one_name():
    first = tr.compile("def inner(x): return x + 1\ndef step(x): return inner(x)")
    second = tr.compile("def inner(x): return x * 2\ndef step(x, k=3): return inner(x), k * x")

    @tr.op
    def step(x):
        doubled, scaled = second(first(x), k=10)
        return doubled + scaled + first(x)

    assert step([1, 2]).tolist() == [26, 39]


def test_a_users_name_does_not_capture_a_built_in_one():
    shadow = tr.compile("def mean(x): return max(x)\ndef softmax(x): return x * mean(x)")

    @tr.op
    def centralize(sum, exp: tr.Scalar = 0, inf: tr.Scalar = 1):
        built_in = tr.centralize(sum) + tr.mean(sum) + tr.sum(sum) + tr.exp(exp)
        return tr.minimum(built_in + shadow(sum) + inf, tr.inf)

    assert centralize([1, 3]).tolist() == [10, 18]


def test_a_value_used_twice_is_written_once():
    @tr.op
    def doubled(x):
        for _ in range(60):
            x = x + x
        return x

    assert len(doubled.text) < 10_000
    assert doubled([1]).tolist() == [2.0**60]


def test_a_lambda_is_an_op():
    assert tr.op(lambda x: x - tr.min(x))([2, 5]).tolist() == [0, 3]


def test_an_op_needs_no_source_file():
    session = (
        "import tilerow as tr\n"
        "@tr.op\n"
        "def f(x, gain: tr.PerRow = 2):\n"
        "    return gain * tr.sum(x)\n"
        "\n"
        "print(f([1, 2]).tolist())\n"
    )
    child = run_python("-i", stdin=session, TILEROW_ISA="evaluator")
    assert child.stdout.strip() == "[6.0]", child.stderr


def test_postponed_annotations_still_give_kinds():
    code = """
        from __future__ import annotations
        def main():
            import tilerow
            from tilerow import PerRow
            @tilerow.op
            def f(x, w: tilerow.PerColumn, r: PerRow, *, s: tilerow.Scalar = 1):
                return x * w, r + s
            print([y.tolist() for y in f([[1, 1], [1, 1]], [2, 3], [[4, 5]], axis=0)])
        main()
    """
    assert output_of(code, TILEROW_ISA="evaluator") == "[[[2.0, 2.0], [3.0, 3.0]], [[5.0, 6.0]]]"


@pytest.mark.parametrize(
    "function", [lambda x: x if x > 0 else -x, lambda x: max(x, 0), lambda x: 0 < x < 1]
)
def test_a_python_branch_on_a_traced_value_points_to_where(function):
    with pytest.raises(TypeError, match="where"):
        tr.op(function)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + np.ones(3), "ndarray|array"),
        (lambda x: tr.sum(x, axis=0), "axis"),
        (lambda x, *rest: x, "rest"),
        (lambda x, axis: x, "axis"),
        (lambda x: None, "None|return"),
        (lambda x: tr.sum(tr.sum(x)), "sum"),
    ],
)
def test_what_the_language_cannot_say_is_refused(function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tr.op(function)


def test_a_docstring_with_backslashes_survives_being_called_from_another_op():
    @tr.op
    def inner(x):
        r"""Computes \xi."""
        return 2 * x

    assert r"\xi" in inner.__doc__
    assert tr.op(lambda x: inner(x) + 1)([[1.0]]).tolist() == [[3.0]]


def test_a_function_of_numbers_works_only_inside_a_trace(x):
    np.testing.assert_array_equal(tr.op(lambda x: x * tr.sqrt(4.0))(x), 2 * x)
    with pytest.raises(ZeroDivisionError):
        tr.op(lambda x: 1 / 0)
    with pytest.raises(TypeError, match=r"tilerow\.sqrt .* only inside @tilerow\.op"):
        tr.sqrt(4.0)
