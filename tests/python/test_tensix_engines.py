"""What the planner gives to each engine, what it keeps in L1, and what that costs."""

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES
from tensix_support import (
    GATED_NORM,
    LAYOUTS,
    assert_within_bound,
    check,
    check_random,
    normal,
    rounded,
)


def calls_of(plan):
    return {call for phase in plan["phases"] for call in phase["calls"]}


def multiplies_on_fpu(plan):
    return any(call.startswith("mul_tiles") for call in calls_of(plan))


def test_bf16_products_go_to_the_fpu_and_f32_ones_do_not():
    short, single = (tr.plan(tr.rms_norm, (32, 64), dtype=each) for each in ["bf16", "f32"])
    assert multiplies_on_fpu(short)
    assert 0 < short["error_bound"] <= 2**-6
    assert not multiplies_on_fpu(single)
    assert single["error_bound"] == 0


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("x * x - y * y", lambda x, y: x * x - y * y),
        ("mean(x * x) - mean(y * x)", lambda x, y: np.mean(x * (x - y), -1, keepdims=True)),
        ("(x * 1.001 > y) * x", lambda x, y: (x * 1.001 > y) * x),
        ("exp(x * 0.7) - exp(y * 0.7)", lambda x, y: np.exp(x * 0.7) - np.exp(y * 0.7)),
    ],
)
def test_nothing_is_approximated_before_a_difference_or_a_comparison(rng, formula, exact):
    x = rounded(normal(rng, (32, 200), mean=40), "bf16")
    y = x + 0.25 * (rng.random(x.shape) < 0.5)
    y[:, 0] = x[:, 0]
    result, _ = tr.simulate(tr.compile(f"def f(x, y): return {formula}"), x, y)
    assert_within_bound(result, exact(x, rounded(y, "bf16")), "bf16")


def test_a_scalar_that_is_no_epsilon_may_cancel_a_sum(rng):
    op = tr.compile("def f(x, shift: Scalar): return mean(x * x) + shift")
    x = rounded(3 + normal(rng, (32, 200)) / 16, "bf16")
    result, _ = tr.simulate(op, x, -9)
    np.testing.assert_allclose(result, op(x, -9), rtol=2**-7, atol=1e-5)


def test_a_bias_may_cancel_a_row_that_is_not_centred(rng):
    op = tr.compile("def f(x, weight: PerColumn, offset: PerColumn): return x * weight + offset")
    x = rounded(normal(rng, (32, 200), mean=100), "bf16")
    weight = rounded(rng.uniform(0.8, 1.2, 200), "bf16")
    offset = rounded(-100 * weight, "bf16")
    result, _ = tr.simulate(op, x, weight, offset)
    np.testing.assert_allclose(result, x * weight + offset, rtol=2**-8)


def test_a_long_product_stops_using_the_fpu_when_the_budget_is_spent(rng):
    op = tr.compile("def f(x, y): return x" + " * y * x" * 12)
    x, y = (rounded(rng.uniform(0.9, 1.1, (32, 64)), "bf16") for _ in range(2))
    result, report = tr.simulate(op, x, y)
    assert 2**-7 < report["error_bound"] <= 2**-6
    np.testing.assert_allclose(result, x**13 * y**12, rtol=2**-6 + 2**-8)
    assert "lanes::multiply" in calls_of(tr.plan(op, x.shape))


def test_a_value_that_needs_all_its_bits_passes_through_l1_whole(rng):
    op = tr.compile("def f(x): return tanh(erf(x)) - mean(tanh(erf(x)))")
    x = rounded(rng.uniform(2, 2.2, (32, 100)), "bf16")
    names = [each["name"] for each in tr.plan(op, x.shape)["circular_buffers"]]
    assert any(name.startswith("cb_low_") for name in names)
    assert_within_bound(tr.simulate(op, x).results, op(x), "bf16")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["centralize", "layer_norm"])
def test_an_outlier_costs_its_row_no_more_in_the_first_column(rng, name, layout):
    def error_beside(column):
        x = noise.copy()
        x[:, column] = 1000
        exact = REFERENCES[name](rounded(x, "bf16"))
        y = check(name, x, "bf16", layout=layout).results
        return np.abs(y - exact)[:, 1:-1].max() / np.abs(exact)[:, 1:-1].max()

    noise = normal(rng, (32, 260))
    assert error_beside(0) <= 1.5 * error_beside(-1) <= 0.01


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", REFERENCES)
def test_a_width_of_4096_stays_resident(name, layout):
    assert tr.plan(getattr(tr, name), (32, 4096), layout=layout, cores=1)["mode"] == "resident"


@pytest.mark.parametrize("name", ["layer_norm", "softmax"])
def test_a_value_is_kept_where_l1_has_room_and_is_computed_again_where_not(rng, name):
    kept, again = (
        check_random(rng, name, (3, width), "bf16", layout="tile", cores=1).report
        for width in [4096, 8192]
    )
    assert (kept["keeps_values"], again["keeps_values"]) == (True, False)
    assert kept["mode"] == again["mode"] == "resident"
    assert again["instructions"]["total"] > 2.1 * kept["instructions"]["total"]


def test_weights_are_read_again_where_only_the_row_fits(rng):
    width = next(
        width
        for width in range(12000, 24000, 512)
        if tr.plan(tr.layer_norm, (1, width), layout="tile", cores=1)["weights"] == "reread"
    )
    report = check_random(rng, "layer_norm", (2, width - 3), "bf16", layout="tile", cores=1).report
    assert report["mode"] == "resident"


# What TTNN 0.81.1's own ops execute on ttsim's Wormhole, and the share of that which is allowed.
@pytest.mark.parametrize(
    ("name", "shape", "layout", "of_ttnn", "share"),
    [
        ("layer_norm", (32, 1024), "tile", 13_902, 0.85),
        ("layer_norm", (128, 4096), "tile", 292_560, 0.85),
        ("layer_norm", (32, 1024), "row_major", 18_219, 1),
        ("rms_norm", (32, 1024), "tile", 9_709, 0.7),
        ("rms_norm", (128, 4096), "tile", 134_644, 0.7),
        ("softmax", (32, 1024), "tile", 49_522, 0.8),
        ("softmax", (128, 4096), "tile", 778_888, 0.8),
        ("add_rms_norm", (128, 4096), "tile", 34_056 + 134_644, 0.7),
        ("gated_norm", (128, 4096), "tile", 789_480 + 396_624 + 134_644, 0.7),
    ],
)
def test_the_estimate_is_below_the_count_of_ttnns_own_op(name, shape, layout, of_ttnn, share):
    op = tr.compile(GATED_NORM) if name == "gated_norm" else getattr(tr, name)
    plan = tr.plan(op, shape, layout=layout, cores=shape[0] // 32)
    assert 0 < plan["instructions"]["total"] <= share * of_ttnn


@pytest.mark.parametrize("fixed", [{"bias": 0}, {"weight": 1, "bias": 0}], ids=str)
def test_a_norm_costs_no_more_for_having_no_bias(fixed):
    plan = tr.plan(tr.layer_norm, (32, 1024), layout="tile", fixed=fixed)
    assert plan["instructions"]["total"] <= 0.85 * 13_902


def test_the_busiest_core_has_the_largest_share_of_the_work():
    one, uneven = (tr.plan(tr.softmax, (rows, 64))["instructions"] for rows in [32, 32 * 65])
    assert one["total"] == one["busiest_core"]
    assert uneven["total"] == 63 * one["total"] + uneven["busiest_core"]


def stacked_norms(count):
    lines = ["    x = softmax(layer_norm(x, weight))\n"] * count
    return tr.compile(f"def stacked(x, weight: PerColumn):\n{''.join(lines)}    return x\n")


def test_a_large_op_is_made_smaller_and_a_huge_one_is_refused(rng):
    small, large = (tr.plan(stacked_norms(count), (32, 500)) for count in [1, 3])
    room = 70656
    assert large["code_bytes"] <= room < 3 * small["code_bytes"]
    x, weight = rounded(normal(rng, (2, 500)), "bf16"), np.full(500, 0.25)
    op = stacked_norms(3)
    assert_within_bound(tr.simulate(op, x, weight).results, op(x, weight), "bf16")
    with pytest.raises(ValueError, match=r"bf16 rows at a width of 500.* but blackhole has room"):
        tr.plan(stacked_norms(6), (32, 500), chip="blackhole")


def test_an_op_with_many_inputs_gets_smaller_blocks(rng):
    names = [f"x{index}" for index in range(22)]
    op = tr.compile(f"def total({', '.join(names)}):\n    return {' + '.join(names)}\n")
    inputs = normal(rng, (len(names), 2, 1000))
    y, _ = tr.simulate(op, *inputs, dtype="f32", layout="tile")
    assert_within_bound(y, inputs.sum(0, np.float64), "f32")
    assert tr.plan(op, (2, 1000), dtype="f32", layout="tile")["block_tiles"] < 8


def test_a_difference_whose_sum_needs_all_its_bits_stays_off_the_fpu(rng):
    op = tr.compile("def cubed(x):\n    return variance(x) ** 3\n")
    x = rounded(normal(rng, (2, 64)), "bf16")
    assert_within_bound(
        tr.simulate(op, x).results, x.var(-1, np.float64, keepdims=True) ** 3, "bf16"
    )
