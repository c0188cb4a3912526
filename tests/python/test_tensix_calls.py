"""The arguments of `plan` and `simulate`, and what they give back."""

import json
import pickle

import ml_dtypes
import numpy as np
import pytest

import tilerow as tr
from producers import Producer
from support import assert_same_bits, layer_norm, output_of
from tensix_support import assert_within_bound, rounded


def test_a_plan_is_a_dictionary_that_prints_as_a_report():
    plan = tr.plan(tr.layer_norm, [1, 1, np.int64(64), 1024])
    facts = [plan[key] for key in ["op", "chip", "dtype", "shape"]]
    assert facts == ["layer_norm", "wormhole", "bf16", [1, 1, 64, 1024]]
    assert json.loads(json.dumps(plan)) == plan
    assert "resident" in str(plan)
    assert "{" not in str(plan)
    assert all(each["name"] in str(plan) for each in plan["phases"] + plan["circular_buffers"])


def test_a_pickled_plan_prints_the_same_report():
    plan = tr.plan(tr.rms_norm, (64, 64), fixed={"weight": 1})
    assert str(pickle.loads(pickle.dumps(plan))) == str(plan) != str(tr.plan(tr.rms_norm, (64, 64)))


@pytest.mark.parametrize(
    ("dtype", "name"), [(np.float32, "f32"), ("float32", "f32"), (ml_dtypes.bfloat16, "bf16")]
)
def test_a_type_may_go_by_its_numpy_name(dtype, name):
    assert tr.plan(tr.sum, (1, 1), dtype=dtype)["dtype"] == name


def test_the_report_has_the_error_that_numpy_finds(x):
    y, report = tr.simulate(tr.layer_norm, x)
    exact = layer_norm(rounded(x, "bf16"))
    error = np.abs(y - exact)
    (result,) = report["results"]
    assert result["absolute_error"] == pytest.approx(error.max(), rel=1e-3)
    relative = error / np.abs(exact).max(-1, keepdims=True)
    assert result["relative_error"] == pytest.approx(relative.max(), rel=1e-3)


def test_inputs_are_read_whatever_their_kind_and_strides(x):
    expected = tr.simulate(tr.softmax, x).results
    forms = [x.tolist(), np.asfortranarray(x), x.astype(">f8"), x.astype(ml_dtypes.bfloat16)]
    for form in [*forms, Producer(x), x[::-1, ::-1].copy()[::-1, ::-1]]:
        assert_same_bits(tr.simulate(tr.softmax, form).results, expected)


def test_parameters_that_share_a_name_with_an_option_go_by_position(x):
    op = tr.compile("def f(x, seed: PerRow, chip: Scalar, op: Scalar): return x * seed + chip * op")
    by = x[:, :1]
    y, report = tr.simulate(op, x, by, 2, op=3, seed=9, dtype="f32")
    assert_within_bound(y, x * by + 6, "f32")
    assert report["seed"] == 9


def test_the_trace_is_written_and_differs_with_the_seed(x, tmp_path):
    for seed in range(2):
        tr.simulate(tr.softmax, np.tile(x, 20), seed=seed, trace=tmp_path / f"{seed}.json")
    first, second = (json.loads((tmp_path / f"{seed}.json").read_text()) for seed in range(2))
    assert first["traceEvents"] != second["traceEvents"]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"chip": "grayskull"}, ValueError, "wormhole or blackhole"),
        ({"dtype": "int8"}, TypeError, "bf16 or f32"),
        ({"seed": -1}, ValueError, "seed is -1"),
        ({"seed": 2**64}, ValueError, "must be from 0"),
        ({"axis": 0}, TypeError, "no parameter 'axis'"),
        ({"weight": np.ones(3)}, ValueError, "weight has 3 elements"),
    ],
)
def test_a_wrong_simulation_is_refused_and_leaves_no_trace(x, tmp_path, keywords, error, message):
    with pytest.raises(error, match=message):
        tr.simulate(tr.layer_norm, x, trace=tmp_path / "trace.json", **keywords)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("shape", [(), (4, 0), (-1, 4), (1,) * 9, (2**40,) * 3], ids=str)
def test_an_impossible_shape_is_refused(shape):
    with pytest.raises(ValueError, match="softmax"):
        tr.plan(tr.softmax, shape)


def test_a_wrong_plan_names_what_is_wrong():
    with pytest.raises(TypeError, match="expected an op"):
        tr.plan("softmax", (32, 32))
    with pytest.raises(TypeError, match="no parameter 'gamma'"):
        tr.plan(tr.layer_norm, (32, 32), fixed={"gamma": 1})
    with pytest.raises(TypeError, match="real number"):
        tr.plan(tr.layer_norm, (32, 32), fixed={"weight": "one"})


def test_importing_tilerow_does_not_import_json():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import tilerow
        print("json" in set(sys.modules) - before)
    """
    assert output_of(code) == "False"
