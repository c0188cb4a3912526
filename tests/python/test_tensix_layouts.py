"""Tensors in tiles, whose padding the model poisons."""

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES, as_tuple, assert_same_bits
from tensix_support import CHIPS, TYPES, check_random, normal, tensor_arguments

pytestmark = pytest.mark.parametrize("dtype", TYPES)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", REFERENCES)
def test_every_op_is_right_in_tiles_with_padded_batches(rng, name, chip, dtype):
    for shape in [(5,), (3, 2, 20), (2, 37, 555)]:
        check_random(rng, name, shape, dtype, chip, mean=5, layout="tile")


@pytest.mark.parametrize("name", ["add_layer_norm", "softmax", "variance"])
def test_streamed_tiles_may_end_in_a_block_of_one_ragged_tile(rng, name, dtype):
    report = check_random(rng, name, (2, 1009 * 32 - 13), dtype, layout="tile", cores=1).report
    assert report["mode"] == "streamed"


@pytest.mark.parametrize("name", ["layer_norm", "log_softmax", "mean_variance"])
def test_both_layouts_give_the_same_bits_for_a_row_of_one_block(rng, name, dtype):
    shape = (2, 35, 300)
    x, arguments = normal(rng, shape), tensor_arguments(rng, name, shape)
    rows, tiles = (
        as_tuple(tr.simulate(getattr(tr, name), x, dtype=dtype, layout=each, **arguments).results)
        for each in ["row_major", "tile"]
    )
    for actual, expected in zip(tiles, rows, strict=True):
        assert_same_bits(actual, expected)


def test_each_batch_has_its_own_tile_rows(dtype):
    plans = [
        tr.plan(tr.sum, (3, 33, 8), dtype=dtype, layout=each) for each in ["row_major", "tile"]
    ]
    assert [plan["tile_rows"] for plan in plans] == [4, 6]


def test_tiles_move_with_their_padding_and_weights_without_it(rng, dtype):
    size = np.dtype(TYPES[dtype]).itemsize
    dram = tr.plan(tr.rms_norm, (2, 5, 40), dtype=dtype, layout="tile")["dram"]
    assert dram["written_bytes"] == 2 * 32 * 64 * size
    assert dram["read_bytes"] == 2 * (32 * 64 + 64) * size
    assert check_random(rng, "rms_norm", (2, 5, 40), dtype, layout="tile").report["dram"] == dram


def test_a_per_row_input_meets_its_own_row(rng, dtype):
    pick = tr.compile("def pick(x, label: PerRow): return sum(where(column(x) == label, x, 0))")
    x = rng.integers(-99, 99, (3, 35, 70)).astype(np.float32)
    labels = rng.integers(0, 70, (3, 35, 1))
    y, _ = tr.simulate(pick, x, labels, dtype=dtype, layout="tile")
    np.testing.assert_array_equal(y, np.take_along_axis(x, labels, -1))
