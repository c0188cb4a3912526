"""What TTNN's users expect of an op: its keywords, and the program cache."""

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close
from formulas import exact_results
from runs import make_call
from widths import NARROW

SHAPE = (2, 101, NARROW)
BLOCKS = Shards("block", (4, 3), (96, 160))


def _check(run, op, form, shape=SHAPE, result_type="bf16", **keywords):
    arguments = make_arguments(op, shape, form.type)
    ours = run.placed(op, arguments, form, **keywords)
    assert_close(ours.results, exact_results(op, arguments), result_type)
    return ours


@pytest.mark.parametrize(
    ("source", "target"), [("dram", "l1"), ("dram", BLOCKS), (BLOCKS, "dram")], ids=str
)
def test_memory_config_says_where_the_result_goes(run, source, target):
    ours = _check(run, "rms_norm", Form(memory=source), memory_config=target)
    assert ours.forms == [Form(memory=target)]


@pytest.mark.parametrize("type", ["bfloat8_b", "f32"])
def test_dtype_is_the_type_of_the_result(run, type):
    assert _check(run, "rms_norm", Form(), result_type=type, dtype=type).forms == [Form(type)]


def test_compute_kernel_config_raises_the_fidelity_and_never_lowers_it(run):
    planned = _check(run, "rms_norm", Form()).fidelity
    assert _check(run, "rms_norm", Form(), compute_kernel_config="LoFi").fidelity == planned
    assert _check(run, "rms_norm", Form(), compute_kernel_config="HiFi4").fidelity == "HiFi4"


@pytest.mark.parametrize(
    ("grid", "cores"),
    [
        ((3, 2), {(x, y) for x in range(3) for y in range(2)}),
        ([(6, 1, 7, 2), (2, 5, 3, 5)], {(6, 1), (7, 1), (6, 2), (7, 2), (2, 5), (3, 5)}),
    ],
    ids=["CoreGrid", "CoreRangeSet"],
)
def test_core_grid_names_the_cores_that_work(run, grid, cores):
    assert _check(run, "rms_norm_gradient", Form(), (64, 3072), core_grid=grid).cores == cores


@pytest.mark.parametrize("memory", ["dram", BLOCKS], ids=str)
def test_output_tensor_is_filled_and_returned(run, memory):
    form = Form(memory=memory)
    ours = _check(run, "add_rms_norm", form, output_tensor=[None, (SHAPE, form)])
    assert ours.addresses[1:] == ours.given_addresses


@pytest.mark.parametrize(
    ("op", "shape", "memory"),
    [
        ("rms_norm", SHAPE, "dram"),
        ("rms_norm", SHAPE, BLOCKS),
        ("rms_norm", (2, 19, 2069), "dram"),
        ("cross_entropy", (37, 2069), "dram"),
        ("layer_norm_gradient", (250, NARROW), BLOCKS),
    ],
    ids=["whole_rows", "shards", "split_rows", "labels", "column_sums"],
)
def test_a_second_call_with_new_tensors_hits_the_program_cache(run, op, shape, memory):
    all_arguments = [make_arguments(op, shape, "bf16", seed=seed) for seed in range(3)]
    if op == "rms_norm":
        all_arguments[2]["eps"] = 3.0
    runs = run.calls(op, *(make_call(each, Form(memory=memory)) for each in all_arguments))
    assert [each.new_programs for each in runs[1:]] == [0, 0]
    assert len({each.addresses[0] for each in runs}) == len(runs)
    for each, arguments in zip(runs, all_arguments, strict=True):
        assert_close(each.results, exact_results(op, arguments), "bf16")
