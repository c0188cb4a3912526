"""Simulations whose result or report could mislead."""

import numpy as np
import pytest

import tilerow as tr


def test_a_label_that_bf16_would_change_is_refused_and_works_in_f32():
    pick = tr.compile("def pick(x, label: PerRow): return sum(where(column(x) == label, x, 0))")
    x, labels = np.arange(2048.0).reshape(1, -1), np.array([[1001]])
    with pytest.raises(ValueError, match="label holds 1001"):
        tr.simulate(pick, x, labels)
    assert tr.simulate(pick, x, labels, dtype="f32").results.item() == 1001


def test_the_error_of_a_mean_that_cancels_is_relative_to_its_terms():
    x = np.random.default_rng(0).standard_normal((32, 768))
    report = tr.simulate(tr.mean, x - x.mean(-1, keepdims=True), dtype="f32").report
    assert 0 < report["results"][0]["relative_error"] < 1e-6


def test_a_condition_of_minus_zero_is_false():
    choose = tr.compile("def choose(x): return where(-x, 1, 2)")
    assert tr.simulate(choose, np.array([[0.0, 3.0]])).results.tolist() == [[2, 1]]
    assert any("lanes::not_equal" in phase["calls"] for phase in tr.plan(choose, (1, 2))["phases"])
