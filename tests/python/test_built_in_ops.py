"""Every built-in op against NumPy in f64."""

from pathlib import Path

import numpy as np
import pytest
from built_in_ops import TERM_SIZES

import tilerow as tr
from support import (
    BUILT_IN_NAMES,
    FLOAT_TYPES,
    MEAN_NAMES,
    REFERENCES,
    as_tuple,
    assert_accurate,
    f64,
    full_count,
)


def test_every_op_file_is_a_function_with_a_reference():
    files = {path.stem for path in (Path(__file__).parents[2] / "ops").glob("*.row")}
    exported = {name for name in tr.__all__ if isinstance(getattr(tr, name), tr.Op)}
    assert files == exported == set(BUILT_IN_NAMES)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("name", REFERENCES)
def test_op_matches_numpy(name, dtype, rng):
    inputs = [rng.standard_normal((2, 3, 77)).astype(dtype) for _ in range(full_count(name))]
    if name == "weighted_mean_variance":
        inputs[1] = np.abs(inputs[1])
    results = as_tuple(getattr(tr, name)(*inputs))
    # The reduction of |x|.
    floors = dict.fromkeys(["sum", "nansum"], 60) | dict.fromkeys(MEAN_NAMES, 0.8) | TERM_SIZES
    floor = floors.get(name, 0)
    for actual, exact in zip(results, as_tuple(REFERENCES[name](*map(f64, inputs))), strict=True):
        assert type(actual) is np.ndarray
        assert actual.dtype == dtype
        assert_accurate(actual, exact, floor)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("variance", ["correction"]),
        ("std", ["correction"]),
        ("mean_variance", ["correction"]),
        ("nanvar", ["correction"]),
        ("nanstd", ["correction"]),
        ("zscore", ["correction"]),
        ("standardize", ["eps"]),
        ("l2_normalize", ["eps"]),
        ("layer_norm", ["weight", "bias", "eps"]),
        ("layer_norm", ["bias"]),
        ("rms_norm", ["weight", "eps"]),
        ("add_layer_norm", ["residual", "weight", "bias", "eps"]),
        ("add_rms_norm", ["residual", "eps"]),
    ],
)
def test_keyword_arguments_reach_their_parameters(name, parameters, rng):
    x, residual = rng.standard_normal((2, 4, 33))
    values = {"residual": residual, "weight": x[0] + 2, "bias": x[1], "eps": 7.5, "correction": 1}
    keywords = {key: values[key] for key in parameters}
    results = as_tuple(getattr(tr, name)(x, **keywords))
    for actual, exact in zip(results, as_tuple(REFERENCES[name](x, **keywords)), strict=True):
        assert_accurate(actual, exact, floor=0.8)


@pytest.mark.parametrize("weight_type", FLOAT_TYPES)
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_a_weight_may_have_its_own_type(x, dtype, weight_type):
    x, weight = x.astype(dtype), (x[0] / 8 + 1).astype(weight_type)
    y = tr.rms_norm(x, weight)
    assert y.dtype == dtype
    assert_accurate(y, REFERENCES["rms_norm"](f64(x), f64(weight)))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e30, 0), (1e-30, 0)])
def test_offset_huge_and_tiny_rows_are_right(x, scale, offset):
    x = x * np.float32(scale) + np.float32(offset)
    assert_accurate(tr.standardize(x, 0), REFERENCES["standardize"](f64(x), 0))


def test_a_nan_spoils_its_own_row_alone(x):
    x[2, 5] = np.nan
    assert np.isnan(tr.softmax(x)).sum(axis=1).tolist() == [0, 0, 37, 0, 0]


def test_no_rows_give_an_empty_result():
    assert tr.softmax(np.zeros((0, 4))).shape == (0, 4)
    assert tr.mean(np.zeros((3, 0, 4))).shape == (3, 0, 1)
