"""bfloat8_b, tensors of different types in one call, and the functions that round."""

import numpy as np
import pytest

from arguments import make_arguments, rounded
from calls import Form, Shards
from errors import TOLERANCES, assert_close
from formulas import exact_results
from widths import FORMATS, NARROW

SHAPE = (2, 37, NARROW)
BLOCKS = Shards("block", (4, 2), (64, 160))


@pytest.mark.parametrize("memory", ["dram", BLOCKS], ids=str)
@pytest.mark.parametrize("op", ["layer_norm", "softmax", "swiglu"])
def test_bfloat8_goes_in_and_out_on_a_ragged_width(run, op, memory):
    # The last 11 columns share their exponent with padding, which must not raise it.
    form = Form("bfloat8_b", memory=memory)
    arguments = make_arguments(op, SHAPE, form.type)
    ours = run.placed(op, arguments, form)
    assert ours.forms == [form]
    assert_close(ours.results, exact_results(op, arguments), form.type)


@pytest.mark.parametrize(
    ("op", "types", "result_types"),
    [
        ("add_rms_norm", {"x": "bfloat8_b"}, ["bf16", "bfloat8_b"]),
        ("add_rms_norm", {"residual": "bfloat8_b"}, ["bfloat8_b", "bf16"]),
        ("add_rms_norm", {"residual": "f32"}, ["bf16", "f32"]),
        ("layer_norm", {"weight": "f32"}, ["bf16"]),
        ("layer_norm", {"x": "f32"}, ["bfloat8_b"]),
        ("mean_variance", {"x": "bfloat8_b"}, ["bf16", "bf16"]),
    ],
    ids=lambda each: each if isinstance(each, str) else "-".join(each),
)
def test_each_tensor_has_its_own_type(run, op, types, result_types):
    arguments = make_arguments(op, SHAPE, "bf16")
    for name, type in types.items():
        arguments[name] = make_arguments(op, SHAPE, type)[name]
    forms = {name: Form(type) for name, type in types.items()}
    ours = run.placed(op, arguments, Form(), forms, dtype=result_types)
    assert [form.type for form in ours.forms] == result_types
    exact_ones = exact_results(op, arguments)
    for result, exact, type in zip(ours.results, exact_ones, result_types, strict=True):
        assert_close([result], [exact], type)


@pytest.mark.parametrize("format", FORMATS)
def test_round_and_floor_are_exact(run, format):
    x = 8 * make_arguments("whole_numbers", SHAPE, format)["x"]
    x[0, 0, :12] = rounded(
        [0, 0.5, 1.5, 2.5, -0.5, -1.5, -1, 1e-9, -1e-9, 8388609, 3e9, -1e30], format
    )
    results = run.ours("whole_numbers", {"x": x}, format, "tile").results
    np.testing.assert_array_equal(results, exact_results("whole_numbers", {"x": x}))


@pytest.mark.parametrize("format", FORMATS)
def test_log1p_and_expm1_are_accurate_near_zero(run, format):
    sizes = np.geomspace(1e-20, 0.99, 16 * NARROW).reshape(16, NARROW)
    x = rounded(np.concatenate([sizes, -sizes, 40 * sizes]), format)
    results = run.ours("near_zero", {"x": x}, format, "tile").results
    exact = exact_results("near_zero", {"x": x})
    np.testing.assert_allclose(results, exact, rtol=TOLERANCES[format])


def test_casts_round_to_even_and_saturate(run):
    arguments = make_arguments("casts", SHAPE, "bf16")
    arguments["x"][0, 0, :4] = [0.5 / 64, 1.5 / 64, 4.5, -4.5]
    ours = run.ours("casts", arguments, "bf16", "tile")
    assert [form.type for form in ours.forms] == ["bf16", "bf16", "int32"]
    for result, exact in zip(ours.results, exact_results("casts", arguments), strict=True):
        np.testing.assert_array_equal(result, exact)
