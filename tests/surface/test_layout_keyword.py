"""`layout=` and the keywords beside it take no keyword away from an op of a user's."""

import numpy as np
import pytest

import tilerow as tr

X = np.arange(2 * 33 * 5, dtype=np.float32).reshape(2, 33, 5)


@pytest.mark.parametrize(("layout", "tile_rows"), [("row_major", 3), ("tile", 4)])
def test_plan_and_simulate_take_a_layout(layout, tile_rows):
    plan = tr.plan(tr.sum, X.shape, layout=layout)
    assert (plan["layout"], plan["tile_rows"]) == (layout, tile_rows)
    assert f"tile-rows: {tile_rows}," in str(plan)
    y, report = tr.simulate(tr.sum, X, dtype="f32", layout=layout)
    assert report["layout"] == layout
    np.testing.assert_array_equal(y, X.sum(-1, keepdims=True))


@pytest.mark.parametrize("layout", ["tiled", 2, None])
def test_an_unknown_layout_is_refused(layout):
    with pytest.raises(ValueError, match="must be row_major or tile"):
        tr.plan(tr.sum, X.shape, layout=layout)
    with pytest.raises(ValueError, match="must be row_major or tile"):
        tr.simulate(tr.sum, X, layout=layout)


def test_an_ops_own_parameter_named_layout_goes_by_keyword():
    op = tr.compile("def scaled(x, layout: Scalar = 1): return x * layout")
    y, report = tr.simulate(op, X, layout=2, dtype="f32")
    np.testing.assert_array_equal(y, 2 * X)
    assert report["layout"] == "row_major"
    y, report = tr.simulate(op, X, 3, layout="tile", dtype="f32")
    np.testing.assert_array_equal(y, 3 * X)
    assert report["layout"] == "tile"


@pytest.mark.parametrize("name", ["sharding", "cores", "shard_shape"])
def test_an_ops_own_parameter_wins_over_a_keyword_for_the_cores(name):
    op = tr.compile(f"def scaled(x, {name}: Scalar = 1): return x * {name}")
    y, report = tr.simulate(op, X, dtype="f32", **{name: 2})
    np.testing.assert_array_equal(y, 2 * X)
    assert (report["sharding"], report["cores"]) == ("none", 3)
    np.testing.assert_array_equal(tr.simulate(op, X, dtype="f32").results, X)
