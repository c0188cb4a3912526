"""Simulations whose result or report could mislead."""

import numpy as np
import pytest

import tilerow as tr


@pytest.mark.parametrize(("host_type", "on_chip"), [(np.int64, "int32"), (np.float32, "f32")])
def test_a_label_is_not_rounded_to_bf16_unless_that_is_asked_for_and_then_it_is_refused(
    host_type, on_chip
):
    pick = tr.compile("def pick(x, label: PerRow): return sum(where(column(x) == label, x, 0))")
    x, labels = np.zeros((1, 2048)), np.array([[1001]], host_type)
    x[0, 1001] = 7
    y, report = tr.simulate(pick, x, labels)
    assert (y.item(), report["tensors"][1]["dtype"]) == (7, on_chip)
    assert tr.plan(pick, x.shape)["tensors"][1]["dtype"] == "f32"
    with pytest.raises(ValueError, match="label holds 1001"):
        tr.simulate(pick, x, labels, dtype={"label": "bf16"})


def test_an_integer_beyond_int32_does_not_saturate():
    op = tr.compile("def f(x, offset: PerRow): return x + offset")
    y, _ = tr.simulate(op, np.zeros((2, 1)), np.array([2**40, 5]))
    assert y.tolist() == [[2**40], [5]]


def test_a_column_that_is_returned_with_no_cast_stays_a_float():
    op = tr.compile("def f(x): return min(where(x > 0, column(x), inf)), column(x) + 0 * x")
    first, columns = tr.simulate(op, [[0, 0, 1], [0, 0, 0]]).results
    assert (first.tolist(), columns.tolist()) == ([[2], [np.inf]], [[0, 1, 2]] * 2)


def test_the_error_of_a_mean_that_cancels_is_relative_to_its_terms():
    x = np.random.default_rng(0).standard_normal((32, 768))
    report = tr.simulate(tr.mean, x - x.mean(-1, keepdims=True), dtype="f32").report
    assert 0 < report["results"][0]["relative_error"] < 1e-6


def test_a_condition_of_minus_zero_is_false():
    choose = tr.compile("def choose(x): return where(-x, 1, 2)")
    assert tr.simulate(choose, np.array([[0.0, 3.0]])).results.tolist() == [[2, 1]]
    assert any("lanes::differs" in phase["calls"] for phase in tr.plan(choose, (1, 2))["phases"])


def test_a_plan_for_whole_rows_names_no_buffer_of_split_rows():
    op = tr.compile(
        "def f(x):\n"
        "    shifted = x - max(centralize(column(x)))\n"
        "    return shifted - log(sum(exp(shifted)))\n"
    )
    x = np.random.default_rng(0).standard_normal((32, 40))
    expected = x - np.log(np.exp(x).sum(-1, keepdims=True))
    np.testing.assert_allclose(tr.simulate(op, x, dtype="bf16").results, expected, atol=0.15)
