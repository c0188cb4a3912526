"""Gradients agree with an independent reverse mode over NumPy, and with values known by hand."""

import numpy as np
import pytest
from built_in_ops import STATISTICS_NAMES

import gradient_checks
import reverse_mode
import tilerow as tr
from gradient_cases import CASES
from random_programs import on_the_cpu
from support import (
    REFERENCES,
    as_tuple,
    assert_same_bits,
    f64,
    output_of,
    run_python,
    skip_unless_the_cpu_has,
)


@pytest.mark.parametrize(
    ("isa", "dtype", "first_seed", "count"),
    [
        ("auto", "f32", 0, 3),
        ("auto", "f64", 3, 1),
        ("auto", "mixed", 4, 2),
        ("avx2", "f32", 6, 1),
        ("avx2", "bf16", 7, 1),
        ("portable", "f32", 8, 1),
        ("evaluator", "f64", 100, 100),
        ("evaluator", "mixed", 300, 50),
    ],
)
def test_the_gradients_of_random_programs_agree_with_numpy(isa, dtype, first_seed, count):
    skip_unless_the_cpu_has(isa)
    words = [gradient_checks.__file__, dtype, str(first_seed), str(count)]
    share, worst = map(float, run_python("-W", "error", *words, TILEROW_ISA=isa).stdout.split())
    print(f"{share:.0%} judged, and the worst error is {worst:.2f} of its bound")
    assert share > 0.75


@pytest.mark.parametrize("case", CASES)
def test_a_gradient_has_the_value_that_is_known_by_hand(case):
    case(on_the_cpu)


def test_the_evaluator_gives_those_values_too(pytestconfig):
    code = f"""
        import sys
        sys.path.append({str(pytestconfig.rootpath / "tests" / "python")!r})
        from gradient_cases import CASES
        from random_programs import on_the_cpu
        print(len([case(on_the_cpu) for case in CASES]))
    """
    assert output_of(code, TILEROW_ISA="evaluator") == str(len(CASES))


def test_a_weights_gradient_has_the_same_bits_on_any_number_of_threads(rng):
    x, incoming = rng.standard_normal((2, 3000, 300)).astype(np.float32)
    results = []
    try:
        for threads in (1, 2):
            tr.set_num_threads(threads)
            results.append(tr.gradient(tr.layer_norm)(x, d_result0=incoming))
    finally:
        tr.set_num_threads(0)
    for pair in zip(*results, strict=True):
        assert_same_bits(*pair)


# ---- The reference itself


@pytest.mark.parametrize(
    "name",
    [name for name in REFERENCES if not name.endswith("glu") and name not in STATISTICS_NAMES],
)
def test_the_reference_agrees_with_finite_differences(name, rng):
    x, residual, direction = rng.standard_normal((3, 2, 9))
    rest = {"residual": residual} if name.startswith("add_") else {}
    ahead, behind = (as_tuple(REFERENCES[name](x + h * direction, **rest)) for h in (1e-6, -1e-6))
    incoming = [rng.standard_normal(result.shape) for result in ahead]
    change = sum(np.sum((a - b) * g) for a, b, g in zip(ahead, behind, incoming, strict=True))
    d_x = reverse_mode.gradients("", name, {"x": x} | rest, incoming, "float64")["x"]
    assert np.sum(d_x.exact * direction) == pytest.approx(change / 2e-6, rel=1e-6)


def test_the_judge_rejects_an_error_in_the_fifth_digit(x):
    expected = reverse_mode.gradients("", "layer_norm", {"x": x}, [x[::-1]], "float32")["x"]
    right = expected.exact.astype(np.float32)
    assert gradient_checks.judge(right, expected, "float32") == (1, 0)
    right[1, 3] += 2e-5
    with pytest.raises(AssertionError):
        gradient_checks.judge(right, expected, "float32")


@pytest.mark.parametrize("formula", ["exp((x + 1e6) - 1e6)", "where(x / 3 * 3 > x, x, -x)"])
def test_the_judge_leaves_out_what_is_ill_conditioned_or_at_a_kink(x, formula):
    text = f"def f(x): return {formula}"
    expected = reverse_mode.gradients(text, "f", {"x": x}, [f64(x)], "float32")["x"]
    assert gradient_checks.judge(x, expected, "float32")[0] == 0
