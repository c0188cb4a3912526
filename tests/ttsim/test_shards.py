"""Sharded tensors, and interleaved rows that are split over cores, against NumPy."""

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close, error_of_largest
from formulas import exact_results
from targets import BF16_ERROR_TARGET, MEANS
from widths import LAYOUTS, NARROW

OPS = ["layer_norm", "rms_norm", "softmax", "gated_norm"]
# Eight tile-rows of 19 tiles, with padding after each batch. Every last shard is partly empty.
SHAPE = (2, 101, NARROW)
BLOCKS = Shards("block", (4, 3), (96, 160))
SHARDINGS = [Shards("height", (3, 1), (96, 608)), Shards("width", (4, 1), (256, 160)), BLOCKS]
# These have the same shapes of shard, and so the same kernels, on other cores.
OTHER_GRIDS = [
    Shards("height", (2, 2), (96, 608), is_column_major=True),
    Shards("width", (3, 2), (256, 160), corner=(5, 4)),
    Shards("width", (2, 3), (256, 160), is_column_major=True, corner=(1, 2)),
    Shards("block", (3, 4), (96, 160), is_column_major=True),
    Shards("block", (4, 3), (96, 160), corner=(4, 3)),
]


def _check(run, op, shape, form, forms=None, means=(0,), **keywords):
    for mean in means:
        arguments = make_arguments(op, shape, form.type, mean)
        ours = run.placed(op, arguments, form, forms, **keywords)
        exact = exact_results(op, arguments)
        assert_close(ours.results, exact, form.type)
        assert error_of_largest(ours.results, exact) < BF16_ERROR_TARGET, f"at a mean of {mean}"
    return ours


@pytest.mark.parametrize("shards", SHARDINGS, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_uneven_shards_are_right(run, op, shards):
    form = Form(memory=shards)
    assert _check(run, op, SHAPE, form, means=MEANS).forms == [form]


@pytest.mark.parametrize("shards", OTHER_GRIDS, ids=str)
def test_shards_are_found_on_any_grid_and_in_either_order(run, shards):
    form = Form(memory=shards)
    assert _check(run, "layer_norm", SHAPE, form).forms == [form]


@pytest.mark.parametrize("op", ["layer_norm", "softmax"])
def test_shards_of_f32_are_right(run, op):
    _check(run, op, SHAPE, Form("f32", memory=BLOCKS), means=MEANS)


@pytest.mark.parametrize("op", ["add_rms_norm", "swiglu"])
def test_shards_of_one_tile_are_right(run, op):
    _check(run, op, (32, 576), Form(memory=Shards("width", (6, 3), (32, 32))))


@pytest.mark.parametrize("interleaved", ["x", "residual"])
def test_an_interleaved_input_may_stand_beside_a_sharded_one(run, interleaved):
    _check(run, "add_rms_norm", SHAPE, Form(memory=BLOCKS), {interleaved: Form()})


def test_per_row_results_of_shards_go_to_dram(run):
    ours = _check(run, "mean_variance", SHAPE, Form(memory=BLOCKS), means=[100])
    assert ours.forms == [Form(), Form()]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", OPS)
def test_ragged_rows_that_are_split_are_right(run, op, layout):
    ours = _check(run, op, (2, 19, 2069), Form(layout=layout), means=MEANS)
    assert len(ours.cores) >= 16


@pytest.mark.parametrize(("op", "width"), [("rms_norm", 4096), ("softmax", 128256)])
def test_a_decoding_step_uses_at_least_16_cores(run, op, width):
    ours = _check(run, op, (32, width), Form(), core_grid=None)
    assert len(ours.cores) >= 16
    if run.simulator.can_count_cores:
        assert max(ours.core_instructions) < sum(ours.core_instructions) / 12
