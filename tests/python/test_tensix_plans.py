"""What a plan says of L1 and DRAM, and what a chip refuses."""

import itertools

import numpy as np
import pytest

import tilerow as tr
from support import REFERENCES
from tensix_support import CHIPS, TYPES, check_random

ELEMENT_BYTES = {"bf16": 2, "f32": 4}
L1_BUDGETS = {"wormhole": 1336 * 1024, "blackhole": 1408 * 1024}
BUFFER_COUNTS = {"wormhole": 32, "blackhole": 64}


def end_of(buffer):
    return buffer["offset"] + buffer["tiles"] * 1024 * ELEMENT_BYTES[buffer["format"]]


@pytest.mark.parametrize("width_tiles", [1, 2, 7, 24, 32, 37, 64, 128])
def test_layer_norm_needs_at_most_four_rows_of_tiles_and_64_more(width_tiles):
    plan = tr.plan(tr.layer_norm, (2048, 32 * width_tiles))
    assert (plan["mode"], plan["width_tiles"]) == ("resident", width_tiles)
    assert plan["l1_tiles"] <= 4 * width_tiles + 64


def test_variance_needs_at_most_70_percent_of_the_hand_written_kernels_l1():
    plan = tr.plan(tr.variance, (2048, 4096))
    assert plan["mode"] == "resident"
    assert plan["l1_tiles"] <= 0.7 * (5 * 128 + 5)


def test_a_streamed_plan_does_not_grow_with_the_width():
    narrow, wide = (tr.plan(tr.layer_norm, (64, width), cores=2) for width in [2**16, 2**17])
    assert (narrow["mode"], narrow["weights"]) == ("streamed", "reread")
    assert narrow["l1_bytes"] == wide["l1_bytes"]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", REFERENCES)
def test_buffers_fit_the_chip_and_overlap_only_where_they_say_so(name, chip, dtype):
    for width, cores in [(1, 4), (1000, 4), (4096, 4), (8192, 4), (65536, 4), (65536, None)]:
        plan = tr.plan(getattr(tr, name), (100, width), dtype=dtype, chip=chip, cores=cores)
        buffers = plan["circular_buffers"]
        assert plan["l1_bytes"] <= plan["l1_budget_bytes"] == L1_BUDGETS[chip]
        assert plan["l1_bytes"] == max(map(end_of, buffers))
        assert plan["l1_bytes"] == plan["l1_tiles"] * 1024 * ELEMENT_BYTES[dtype]
        indices = {each["index"] for each in buffers}
        assert len(indices) == len(buffers)
        assert indices <= set(range(BUFFER_COUNTS[chip]))
        for a, b in itertools.permutations(buffers, 2):
            if a["offset"] <= b["offset"] < end_of(a):
                assert (a["shares_with"] or a["name"]) == (b["shares_with"] or b["name"])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(96, 1024), (3, 13, 72)], ids=str)
@pytest.mark.parametrize(
    ("name", "inputs", "weights"),
    [("variance", 1, 0), ("softmax", 1, 0), ("layer_norm", 1, 2), ("add_rms_norm", 2, 1)],
)
def test_a_resident_op_reads_each_input_byte_once(rng, name, inputs, weights, shape, dtype):
    plan = tr.plan(getattr(tr, name), shape, dtype=dtype)
    row_bytes, rows = shape[-1] * ELEMENT_BYTES[dtype], np.prod(shape[:-1])
    assert (plan["mode"], plan["weights"]) == ("resident", "kept" if weights else None)
    assert plan["dram"]["minimum_read_bytes"] == (inputs * rows + weights) * row_bytes
    assert plan["dram"]["read_bytes"] == (inputs * rows + weights * plan["cores"]) * row_bytes
    assert check_random(rng, name, shape, dtype).report["dram"] == plan["dram"]


def test_a_streamed_op_moves_the_bytes_that_its_plan_says(rng):
    dram = tr.plan(tr.softmax, (2, 32768), cores=1)["dram"]
    assert dram["read_bytes"] > dram["minimum_read_bytes"] == dram["written_bytes"] == 2 * 32768 * 2
    assert check_random(rng, "softmax", (2, 32768), "bf16", cores=1).report["dram"] == dram


def test_bands_of_32_rows_are_split_over_the_cores():
    few = tr.plan(tr.softmax, (2, 2, 32, 64))
    assert few["tile_rows"] == few["cores"] == 4
    wormhole, blackhole = (tr.plan(tr.softmax, (2**20, 64), chip=chip)["cores"] for chip in CHIPS)
    assert 56 <= wormhole <= 64
    assert 110 <= blackhole <= 130


def test_a_fixed_parameter_takes_no_buffer_and_no_traffic():
    whole = tr.plan(tr.layer_norm, (32, 1024))
    fixed = tr.plan(tr.layer_norm, (32, 1024), fixed={"weight": 1, "bias": 0})
    assert fixed["weights"] is None
    assert fixed["l1_bytes"] < whole["l1_bytes"]
    assert fixed["dram"]["read_bytes"] == 32 * 1024 * 2


@pytest.mark.parametrize("dtype", ["f64", "f16"])
def test_a_type_that_the_chip_lacks_is_refused(x, dtype):
    with pytest.raises(ValueError, match=dtype):
        tr.plan(tr.softmax, (32, 32), dtype=dtype)
    with pytest.raises(ValueError, match=dtype):
        tr.simulate(tr.softmax, x, dtype=dtype)


def test_more_buffers_than_the_chip_has_are_refused():
    names = [f"x{index}" for index in range(32)]
    op = tr.compile(f"def total({', '.join(names)}):\n    return {' + '.join(names)}\n")
    with pytest.raises(ValueError, match="buffers"):
        tr.plan(op, (32, 32), chip="wormhole")


@pytest.mark.parametrize(("name", "dtype"), [("quantize_int8", "i8"), ("quantize_fp8", "f8_e4m3")])
def test_a_result_of_a_type_that_the_chip_lacks_is_refused(name, dtype):
    op, message = getattr(tr, name), f"{name}: its result values .*{dtype}"
    with pytest.raises(ValueError, match=message):
        tr.plan(op, (32, 32))
    with pytest.raises(ValueError, match=message):
        tr.simulate(op, [[1.0]])


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("float16(x) + 1", "float16"),
        ("int32(x)", "result0"),
        ("sum(column_sum(x))", "Scalar"),
        ("column_sum(x) / 2", "column_sum"),
    ],
)
def test_a_formula_that_no_tile_program_computes_is_refused_with_the_reason(formula, reason):
    with pytest.raises(ValueError, match=reason):
        tr.plan(tr.compile(f"def f(x): return {formula}"), (32, 32))
