"""Compiled ops agree with their own text, run by `exec` over NumPy."""

import numpy as np
import pytest

import oracle
import random_programs
from support import run_python


@pytest.mark.parametrize(
    ("isa", "count", "dtype"),
    [
        ("auto", 10, "float32"),
        ("auto", 4, "float64"),
        ("portable", 3, "float32"),
        ("evaluator", 200, "float64"),
    ],
)
def test_random_programs_agree_with_numpy(isa, count, dtype):
    script = random_programs.__file__
    child = run_python("-W", "error", script, str(count), dtype, TILEROW_ISA=isa)
    assert float(child.stdout) > 0.75


def test_the_oracle_rejects_an_error_in_the_fifth_digit(x):
    (expected,) = oracle.run("", "softmax", {"x": x}, "float32")
    right = expected.plain.astype(np.float32)
    assert random_programs.judge(right, expected, "float32") == 1
    right[2, 3] *= 1.00002
    with pytest.raises(AssertionError):
        random_programs.judge(right, expected, "float32")


def test_the_oracle_allows_for_cancellation(x):
    (expected,) = oracle.run("def f(x):\n    return (x + 1e6) - 1e6", "f", {"x": x}, "float32")
    assert random_programs.judge((x + 1e6) - 1e6, expected, "float32") == 0
