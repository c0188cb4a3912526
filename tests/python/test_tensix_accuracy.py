"""The built-in ops on the model of a chip, against NumPy in f64."""

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES, as_tuple, assert_same_bits
from tensix_support import (
    CHIPS,
    TYPES,
    assert_within_bound,
    check,
    check_random,
    normal,
    tensor_arguments,
)

pytestmark = pytest.mark.parametrize("dtype", TYPES)

# The ops that were first written by hand for these chips, and the shapes that tested them.
HAND_WRITTEN = ["centralize", "variance", "standardize", "layer_norm"]
THEIR_SHAPES = [(1, 1, 32, 32), (1, 1, 32, 64), (1, 1, 64, 32), (1, 1, 64, 128), (1, 1, 32, 256)]
RAGGED_SHAPES = [(1,), (5,), (1, 31), (33, 33), (3, 5, 7, 100), (1, 2, 1, 2, 1, 2, 3, 47)]


@pytest.mark.parametrize("shape", [*THEIR_SHAPES, (2, 2, 32, 64)], ids=str)
@pytest.mark.parametrize("name", HAND_WRITTEN)
def test_whole_tiles_and_batches_are_right(rng, name, shape, dtype):
    check_random(rng, name, shape, dtype)


@pytest.mark.parametrize("width", [1, 32, 72, 96, 768, 1000])
@pytest.mark.parametrize("name", [*HAND_WRITTEN, "std"])
def test_a_constant_row_gives_exactly_zero(name, width, dtype):
    constants = np.float32([0, 1, 5, -0.1, 100, 1234, 1e6 + 1, 3.3e-9, -7.7e15])
    x = np.repeat(constants[:, None], width, axis=1)
    assert not tr.simulate(getattr(tr, name), x, dtype=dtype).results.any()


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("centralize", np.arange(32) - 15.5),
        ("variance", [85.25]),
        ("standardize", (np.arange(32) - 15.5) / 9.233093),
        ("layer_norm", (np.arange(32) - 15.5) / 9.233093),
    ],
)
def test_the_first_32_integers_give_the_known_value(name, row, dtype):
    x = np.tile(np.arange(32), (1, 1, 32, 1))
    y, _ = tr.simulate(getattr(tr, name), x, dtype=dtype)
    assert_within_bound(y, np.tile(row, (1, 1, 32, 1)), dtype)


@pytest.mark.parametrize("name", HAND_WRITTEN)
def test_a_result_has_its_logical_shape_with_no_padding(rng, name, dtype):
    y, _ = tr.simulate(getattr(tr, name), normal(rng, (1, 1, 64, 128)), dtype=dtype)
    assert y.shape == (1, 1, 64, 1 if name == "variance" else 128)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", REFERENCES)
def test_every_op_is_right_on_every_chip(rng, name, chip, dtype):
    check_random(rng, name, (2, 37, 200), dtype, chip)


@pytest.mark.parametrize("mean", [5, -9])
@pytest.mark.parametrize("name", REFERENCES)
def test_padding_never_enters_a_result(rng, name, mean, dtype):
    needs_two_values = name in ("zscore", "skew", "kurtosis", "correlation")
    for shape in RAGGED_SHAPES[needs_two_values:]:
        check_random(rng, name, shape, dtype, mean=mean)


@pytest.mark.parametrize("width", [7 * 32, 37 * 32, 131 * 32 - 5])
@pytest.mark.parametrize("name", [*HAND_WRITTEN, "softmax"])
def test_a_prime_number_of_tiles_is_right(rng, name, width, dtype):
    assert check_random(rng, name, (33, width), dtype, cores=2).report["shape"] == [33, width]


@pytest.mark.parametrize("name", [*HAND_WRITTEN, "softmax", "add_rms_norm"])
def test_a_row_too_wide_for_l1_is_streamed(rng, name, dtype):
    assert check_random(rng, name, (2, 65536), dtype, cores=1).report["mode"] == "streamed"


@pytest.mark.parametrize("name", ["layer_norm", "log_softmax"])
def test_a_streamed_row_may_be_ragged(rng, name, dtype):
    simulation = check_random(rng, name, (3, 1009 * 32 - 13), dtype, "blackhole", mean=-9, cores=1)
    assert simulation.report["mode"] == "streamed"


@pytest.mark.parametrize("chip", CHIPS)
def test_more_bands_than_cores_are_shared_out(rng, chip, dtype):
    report = check_random(rng, "layer_norm", (301 * 32 - 7, 40), dtype, chip).report
    assert 1 < report["cores"] < 301


@pytest.mark.parametrize("width", [96, 768])
@pytest.mark.parametrize("name", REFERENCES)
def test_a_large_mean_costs_no_accuracy(rng, name, width, dtype):
    check_random(rng, name, (32, width), dtype, mean={"bf16": 100, "f32": 1e6}[dtype])


def test_scalars_and_numbers_reach_the_program(rng, dtype):
    x = normal(rng, (5, 9))
    check("variance", x, dtype, correction=3)
    check("layer_norm", x, dtype, weight=-2, bias=0.5, eps=4)


@pytest.mark.parametrize("name", ["add_layer_norm", "mean_variance", "softmax"])
def test_results_do_not_depend_on_the_seed(rng, name, dtype):
    x, arguments = normal(rng, (70, 300)), tensor_arguments(rng, name, (70, 300))
    first = check(name, x, dtype, **arguments)
    for seed in [1, 2, 3, 2**64 - 1]:
        other = tr.simulate(getattr(tr, name), x, dtype=dtype, seed=seed, **arguments)
        assert other.report == first.report | {"seed": seed}
        for actual, expected in zip(as_tuple(other.results), as_tuple(first.results), strict=True):
            assert_same_bits(actual, expected)
