"""Sharded tensors, and rows that are split over many cores."""

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES, as_tuple, assert_same_bits, rms_norm, sigmoid
from tensix_support import (
    CHIPS,
    GATED_NORM,
    LAYOUTS,
    SHARDINGS,
    TYPES,
    assert_within_bound,
    check,
    check_random,
    normal,
    rounded,
    tensor_arguments,
)

# A shape, a sharding and its shard; and the teams and the parts of a row that these make.
SHARDS = [
    ((128, 256), "height", (32, 256), 4, 1),
    ((150, 200), "height", (64, 224), 3, 1),
    ((64, 512), "width", (64, 128), 1, 4),
    ((40, 651), "width", (64, 64), 1, 11),
    ((128, 256), "block", (64, 128), 2, 2),
    ((3, 20, 330), "block", (64, 96), 2, 4),
]
in_each_shard = pytest.mark.parametrize(
    ("shape", "sharding", "shard", "teams", "parts"), SHARDS, ids=str
)


@in_each_shard
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "softmax"])
def test_an_op_is_right_in_even_and_uneven_shards(
    rng, name, dtype, shape, sharding, shard, teams, parts
):
    shares = {"sharding": sharding, "shard_shape": shard}
    report = check_random(rng, name, shape, dtype, mean=5, layout="tile", **shares).report
    assert (report["teams"], report["parts"], report["cores"]) == (teams, parts, teams * parts)
    assert (report["sharding"], report["shard_shape"]) == (sharding, list(shard))
    assert report["dram"]["written_bytes"] == 0


@in_each_shard
def test_a_users_op_is_right_in_even_and_uneven_shards(rng, shape, sharding, shard, teams, parts):
    x, gate, weight = (rounded(normal(rng, each), "bf16") for each in [shape, shape, shape[-1:]])
    shares = {"layout": "tile", "sharding": sharding, "shard_shape": shard}
    y, report = tr.simulate(tr.compile(GATED_NORM), x, gate, weight, chip="blackhole", **shares)
    assert_within_bound(y, rms_norm(x * gate * sigmoid(gate), weight), "bf16")
    assert (report["teams"], report["parts"]) == (teams, parts)


@pytest.mark.parametrize("sharding", SHARDINGS)
@pytest.mark.parametrize("name", REFERENCES)
def test_every_op_is_right_in_the_shards_that_the_planner_chooses(rng, name, sharding):
    shares = {"sharding": sharding, "cores": 16}
    report = check_random(rng, name, (70, 300), "bf16", mean=-9, layout="tile", **shares).report
    assert 1 < report["cores"] <= 16


@pytest.mark.parametrize("sharding", SHARDINGS)
def test_a_shard_is_a_buffer_and_is_never_copied(sharding):
    plan = tr.plan(tr.softmax, (256, 512), layout="tile", sharding=sharding)
    rows, columns = plan["shard_shape"]
    shards = [each["tiles"] for each in plan["circular_buffers"] if each["is_shard"]]
    assert shards == [rows * columns // 1024] * 2
    assert plan["dram"]["read_bytes"] == plan["dram"]["written_bytes"] == 0
    assert [each["sharded"] for each in plan["tensors"]] == [True, True]
    assert f"sharded by {sharding}, in shards of [{rows}, {columns}]" in str(plan)
    assert str(plan).count("the shard itself") == 2


def test_many_per_row_results_do_not_wait_for_a_sharded_one(rng):
    op = tr.compile("def f(x, y): return x * y, y + 1, sum(x), max(x), min(x)")
    x, y = rng.integers(-2, 3, (2, 160, 100))
    results, _ = tr.simulate(op, x, y, layout="tile", sharding="width", shard_shape=(160, 64))
    rows = [reduce(x, axis=-1, keepdims=True) for reduce in (np.sum, np.max, np.min)]
    for actual, exact in zip(results, [x * y, y + 1, *rows], strict=True):
        np.testing.assert_array_equal(actual, exact)


@pytest.mark.parametrize("cores", [8, 32])
def test_even_shards_by_width_take_the_cores_that_are_given(cores):
    plan = tr.plan(tr.rms_norm, (32, 4096), layout="tile", sharding="width", cores=cores)
    assert (plan["cores"], plan["shard_shape"]) == (cores, [32, 4096 // cores])
    assert (plan["width_tiles"], plan["part_tiles"]) == (128, 128 // cores)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("name", "width"), [("rms_norm", 4096), ("softmax", 128256)])
def test_one_tile_row_of_a_decoder_uses_at_least_16_cores(name, width, chip, layout):
    plan = tr.plan(getattr(tr, name), (32, width), chip=chip, layout=layout)
    assert plan["cores"] == plan["parts"] >= 16
    assert plan["dram"]["read_bytes"] == plan["dram"]["minimum_read_bytes"]


def test_a_softmax_over_a_large_vocabulary_is_right(rng):
    assert check_random(rng, "softmax", (2, 128256), "bf16", layout="tile").report["cores"] >= 16


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", REFERENCES)
def test_every_op_is_right_on_a_ragged_row_that_is_split(rng, name, dtype, layout):
    mean = 0 if "glu" in name else {"bf16": 100, "f32": 1e6}[dtype]
    report = check_random(rng, name, (35, 1100), dtype, mean=mean, layout=layout).report
    assert (report["teams"], report["parts"]) == (2, 5)


def test_the_parts_of_a_row_may_be_streamed(rng):
    report = check_random(rng, "layer_norm", (2, 40001), "f32", layout="tile", cores=2).report
    assert (report["mode"], report["parts"]) == ("streamed", 2)


def test_a_part_that_is_all_masked_adds_nothing_to_a_softmax(rng):
    x = normal(rng, (3, 2048))
    x[0, :1500] = x[1, 300:] = -np.inf
    y, report = check("softmax", x, "bf16", layout="tile")
    assert report["parts"] == 8
    assert not y[np.isinf(x)].any()


@pytest.mark.parametrize("sharding", ["none", "width", "block"])
@pytest.mark.parametrize("name", ["add_layer_norm", "softmax"])
def test_split_rows_give_the_same_bits_whatever_the_seed(rng, name, sharding):
    x, arguments = normal(rng, (40, 1100)), tensor_arguments(rng, name, (40, 1100))
    shares = {"dtype": "f32", "layout": "tile", "sharding": sharding, "cores": 16}
    first, *others = (
        tr.simulate(getattr(tr, name), x, seed=seed, **shares, **arguments) for seed in range(4)
    )
    assert first.report["parts"] > 2
    for other in others:
        for actual, expected in zip(as_tuple(other.results), as_tuple(first.results), strict=True):
            assert_same_bits(actual, expected)


@pytest.mark.parametrize("sharding", SHARDINGS)
def test_an_empty_batch_may_be_sharded(sharding):
    y, _ = tr.simulate(tr.softmax, np.zeros((0, 100)), layout="tile", sharding=sharding)
    assert y.shape == (0, 100)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"sharding": "rows"}, "none, height, width or block"),
        ({"sharding": "width", "layout": "row_major"}, "use the layout 'tile'"),
        ({"shard_shape": (32, 32)}, "needs the sharding"),
        ({"sharding": "block", "shard_shape": (32, 48)}, "whole tiles"),
        ({"sharding": "block", "shard_shape": (32,)}, "rows, columns"),
        ({"sharding": "block", "shard_shape": (0, 32)}, "must be from 1"),
        ({"sharding": "height", "shard_shape": (32, 64)}, "height"),
        ({"sharding": "width", "shard_shape": (32, 64)}, "width"),
        ({"sharding": "block", "shard_shape": (32, 32), "cores": 4}, "cores"),
        ({"sharding": "block", "shard_shape": (2**30, 2**24)}, "L1"),
        ({"cores": 0}, "cores is 0"),
        ({"cores": 65}, "wormhole has 64"),
    ],
    ids=str,
)
def test_shares_that_cannot_be_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        tr.plan(tr.softmax, (64, 256), **{"layout": "tile"} | keywords)


def test_shards_that_overflow_l1_are_refused():
    with pytest.raises(ValueError, match="L1"):
        tr.plan(tr.softmax, (8192, 8192), layout="tile", sharding="height")
