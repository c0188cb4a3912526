"""Faults that users have reported against other libraries, on the model of a chip."""

import ml_dtypes
import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES, as_tuple, full_count
from tensix_support import CHIPS, TYPES, assert_within_bound, check

pytestmark = pytest.mark.parametrize("chip", CHIPS)
in_each_type = pytest.mark.parametrize("dtype", TYPES)


def test_a_large_mean_does_not_cancel_the_variance(chip):
    y, _ = tr.simulate(tr.layer_norm, [2000, 2000.5, 2001, 2001.5], dtype="f32", chip=chip)
    assert_within_bound(y, [-1.341619, -0.447206, 0.447206, 1.341619], "f32")


def test_a_constant_row_gets_no_negative_variance(chip):
    y, _ = tr.simulate(tr.layer_norm, np.full(256, 1234), dtype="f32", chip=chip)
    np.testing.assert_array_equal(y, np.zeros(256))


def test_a_long_sum_is_not_kept_in_16_bits(chip):
    y, _ = tr.simulate(tr.variance, np.tile([1, -1], 50_000), chip=chip, cores=1)
    np.testing.assert_array_equal(y, [1])


@in_each_type
def test_a_tiny_eps_does_not_round_to_zero(chip, dtype):
    y, _ = tr.simulate(tr.l2_normalize, [[0, 0], [600, 800]], dtype=dtype, chip=chip)
    assert_within_bound(y, [[0, 0], [0.6, 0.8]], dtype)


def test_f32_does_not_pass_through_a_short_multiplier(chip):
    x = np.tile([1_000_000, 1_000_002], (32, 32))
    (y, total), _ = tr.simulate(tr.add_layer_norm, x, np.zeros_like(x), dtype="f32", chip=chip)
    assert_within_bound(y, np.tile([-0.999995, 0.999995], (32, 32)), "f32")
    np.testing.assert_array_equal(total, x)


@in_each_type
def test_a_masked_element_gets_zero_and_a_spoilt_row_stays_alone(chip, dtype):
    x = [[-np.inf, 0, 0], [-np.inf] * 3, [np.inf, 0, 0], [np.nan, 0, 0], [0, 0, -np.inf]]
    y, _ = tr.simulate(tr.softmax, x, dtype=dtype, chip=chip)
    assert_within_bound(y[[0, 4]], [[0, 0.5, 0.5], [0.5, 0.5, 0]], dtype)
    assert y[0, 0] == y[4, 2] == 0


def test_the_sum_is_not_rounded_before_the_norm(chip):
    (y, _), _ = tr.simulate(tr.add_rms_norm, [1, 3], [2**-8, 0], chip=chip)
    np.testing.assert_array_equal(y, [0.44921875, 1.34375])


def test_a_width_need_not_be_a_multiple_of_32(chip):
    y, _ = tr.simulate(tr.layer_norm, [1, 0], chip=chip)
    np.testing.assert_array_equal(y, [1, -1])


@in_each_type
def test_tile_padding_stays_out_of_the_statistics(chip, dtype):
    y, _ = tr.simulate(tr.sum, np.ones((1, 1, 37, 72)), dtype=dtype, chip=chip)
    np.testing.assert_array_equal(y, np.full((1, 1, 37, 1), 72))


@in_each_type
def test_buffers_do_not_grow_until_l1_overflows(chip, dtype):
    y, _ = tr.simulate(tr.softmax, np.zeros((32, 32000)), dtype=dtype, chip=chip, cores=1)
    assert_within_bound(y, np.full((32, 32000), 1 / 32000), dtype)


def test_there_may_be_more_than_65535_rows(chip):
    y, _ = tr.simulate(tr.rms_norm, np.ones((65536, 1, 4)), dtype="f32", chip=chip)
    assert_within_bound(y, np.full((65536, 1, 4), (1 + 1e-6) ** -0.5), "f32")


def test_a_width_of_3584_is_not_misaligned(chip):
    ones = np.ones((1, 3584))
    (y, total), _ = tr.simulate(tr.add_rms_norm, ones, ones, chip=chip)
    np.testing.assert_array_equal(y, ones)
    np.testing.assert_array_equal(total, 2 * ones)


@pytest.mark.parametrize("name", REFERENCES)
def test_an_empty_batch_gives_an_empty_result(chip, name):
    op = getattr(tr, name)
    arguments = [np.zeros((0, 8))] * full_count(name)
    results, report = tr.simulate(op, *arguments, chip=chip)
    expected = as_tuple(REFERENCES[name](*arguments))
    assert [y.shape for y in as_tuple(results)] == [y.shape for y in expected]
    assert report["dram"]["read_bytes"] == report["dram"]["written_bytes"] == 0


def test_weight_and_input_types_may_differ(chip):
    x, weight = np.full((2, 64), 2, ml_dtypes.bfloat16), np.full(64, 0.5, np.float32)
    y, _ = tr.simulate(tr.rms_norm, x, weight, chip=chip)
    np.testing.assert_array_equal(y, np.full((2, 64), 0.5))


@pytest.mark.parametrize(("dtype", "step"), [("bf16", 2**-8), ("f32", 2**-24)])
@pytest.mark.parametrize("name", ["sum", "variance", "softmax"])
def test_many_small_values_are_not_lost_beside_a_large_one(chip, name, dtype, step):
    x = np.float32([1] + [0.99 * step] * 1000)
    check(name, np.log(x) if name == "softmax" else x, dtype, chip)


@pytest.mark.parametrize(("dtype", "step"), [("bf16", 2**-7), ("f32", 2**-23)])
@pytest.mark.parametrize("name", ["centralize", "variance", "layer_norm"])
def test_one_value_a_single_step_above_a_constant_row_is_seen(chip, name, dtype, step):
    check(name, np.float32([1.5] * 999 + [1.5 + step]), dtype, chip)
