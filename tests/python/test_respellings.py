"""Accuracy does not depend on how a formula is spelled."""

import warnings

import numpy as np
import pytest

import respellings
import tilerow as tr
from support import assert_accurate, run_python


@pytest.mark.parametrize(
    ("isa", "dtype", "first_seed", "count"),
    [
        ("auto", "f32", 0, 5),
        ("auto", "f64", 5, 2),
        ("portable", "f32", 7, 1),
        ("evaluator", "f32", 100, 40),
        ("evaluator", "f64", 200, 40),
    ],
)
def test_random_spellings_hold_the_bound(isa, dtype, first_seed, count):
    words = [respellings.__file__, dtype, str(first_seed), str(count)]
    assert int(run_python("-W", "error", *words, TILEROW_ISA=isa).stdout) == count


def test_the_judge_rejects_a_mean_that_was_rounded_to_f32():
    x = respellings.make_rows(0, 1000, "f32")["x"]
    rounded = x - x.mean(-1, keepdims=True, dtype=np.float64).astype(np.float32)
    with pytest.raises(AssertionError):
        assert_accurate(rounded, respellings.centered(x))


def test_raw_moments_of_columns_get_a_warning_and_centred_ones_none():
    with pytest.warns(RuntimeWarning, match="these terms cancel on a column"):
        tr.compile("def f(x, n: Scalar): return column_sum(x * x) / n - (column_sum(x) / n) ** 2")
    with warnings.catch_warnings(action="error"):
        tr.compile("def f(x, m: PerColumn): return column_sum((x - m) ** 2) - column_sum(x - m)")


def test_raw_moments_that_cannot_be_rewritten_get_a_warning_with_a_caret():
    text = "def f(x, n: PerRow):\n    return sum(x * x) / n - (sum(x) / n) ** 2\n"
    with pytest.warns(RuntimeWarning, match=r"<op>:2:27: warning: these terms cancel") as caught:
        tr.compile(text)
    assert str(caught[0].message).endswith("\n" + " " * 26 + "^")
    assert caught[0].filename == __file__
