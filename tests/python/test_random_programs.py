"""Compiled ops agree with their own text, run by `exec` over NumPy."""

import numpy as np
import pytest

import oracle
import random_programs
from support import run_python


@pytest.mark.parametrize(
    ("isa", "dtype", "first_seed", "count"),
    [
        ("auto", "f32", 0, 10),
        ("auto", "bf16", 10, 4),
        ("auto", "f16", 14, 3),
        ("auto", "f64", 30, 4),
        ("auto", "mixed", 21, 4),
        ("portable", "f32", 25, 3),
        ("portable", "mixed", 28, 2),
        ("evaluator", "f64", 100, 200),
        ("evaluator", "mixed", 300, 100),
    ],
)
def test_random_programs_agree_with_numpy(isa, dtype, first_seed, count):
    words = [random_programs.__file__, dtype, str(first_seed), str(count)]
    assert float(run_python("-W", "error", *words, TILEROW_ISA=isa).stdout) > 0.75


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
