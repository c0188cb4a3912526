"""Rows that a careless kernel gets wrong: an outlier, a constant and a mask."""

import numpy as np
import pytest

from arguments import make_arguments, rounded
from errors import assert_close
from formulas import exact_results
from widths import FORMATS, LAYOUTS, NARROW

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)


def test_an_outlier_in_column_0_costs_what_one_in_the_last_does(run, layout):
    first = make_arguments("centralize", (32, NARROW), "bf16")["x"]
    first[:, 0] = 1000
    errors = []
    for x, noise in [(first, np.s_[:, 1:]), (np.roll(first, -1, -1), np.s_[:, :-1])]:
        (result,) = run.ours("centralize", {"x": x}, "bf16", layout).results
        (exact,) = exact_results("centralize", {"x": x})
        assert_close([result], [exact], "bf16")
        # The outlier would widen the bound of the rest, through the row's RMS.
        assert_close([result[noise]], [exact[noise]], "bf16")
        errors.append(abs(result - exact)[noise].max())
    assert errors[0] == pytest.approx(errors[1], rel=0.1)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("op", ["centralize", "variance", "standardize", "layer_norm"])
def test_constant_rows_give_exactly_zero(run, op, format, layout):
    constants = rounded([0, 1, -1, 0.1, 1 / 3, 7, 100, -255, 1000, 12345.678, 1e-8, -3e12], format)
    arguments = make_arguments(op, (len(constants), NARROW), format)
    arguments["x"][:] = constants[:, None]
    if op == "layer_norm":
        arguments["bias"][:] = 0
    (result,) = run.ours(op, arguments, format, layout).results
    assert constants[result.any(-1)].tolist() == []


@pytest.mark.parametrize("format", FORMATS)
def test_softmax_gives_exactly_zero_where_it_is_masked(run, format, layout):
    x = make_arguments("softmax", (2, 37, NARROW), format)["x"]
    # From one column to nearly all, at the row's start in one batch and at its end in the other.
    hidden = np.arange(NARROW) > 16 * np.arange(37)[:, None]
    masked = np.stack([hidden, hidden[:, ::-1]])
    x[masked] = -np.inf
    results = run.ours("softmax", {"x": x}, format, layout).results
    assert_close(results, exact_results("softmax", {"x": x}), format)
    assert not results[0][masked].any()
