"""Files of integers, booleans and fp8, and results whose types are their own."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from built_in_ops import QUANTIZING_NAMES
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

from command_line import random_array, refuse, result_of, safetensors_bytes, saved, succeed

FP8_TYPES = {"F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2}
SHIFTED = "def shifted(x, shift: PerRow): return x + shift"


@pytest.fixture
def evaluator(monkeypatch):
    """For tests of the files alone, which need not wait for a compiler."""
    monkeypatch.setenv("TILEROW_ISA", "evaluator")


def read_by_hand(path):
    """The header and the data, since safetensors gives NumPy no fp8."""
    content = Path(path).read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]


@pytest.mark.parametrize("name", FP8_TYPES)
def test_fp8_is_read_as_f32_and_written_back(name):
    x = np.arange(256, dtype=np.uint8).view(FP8_TYPES[name])[:, None]
    x = x[np.isfinite(x.astype(np.float32))][:, None]
    entry = {"dtype": name, "shape": list(x.shape), "data_offsets": [0, x.size]}
    Path("x.safetensors").write_bytes(safetensors_bytes({"x": entry}, x.tobytes()))
    assert_array_equal(result_of("max", "x.safetensors"), x.astype(np.float32), strict=True)
    succeed("run", "max", "x.safetensors", "--out-dtype", name.lower(), "-o", "y.safetensors")
    assert read_by_hand("y.safetensors") == ({"result0": entry}, x.tobytes())


@pytest.mark.parametrize("dtype", FP8_TYPES.values())
def test_fp8_in_npy_is_refused_with_the_way_out(dtype):
    saved("x.npy", np.ones(3, dtype))
    assert "save fp8 as .safetensors" in refuse("run", "sum", "x.npy")


@pytest.mark.usefixtures("evaluator")
def test_fp8_goes_to_npy_as_f32_with_the_same_values():
    saved("x.npy", np.float32([896, 34, -1]))
    succeed("run", "quantize_fp8", "x.npy", "-o", "values.npy", "-o", "scale.npy")
    assert_array_equal(np.load("values.npy"), np.float32([448, 16, -0.5]), strict=True)
    assert_array_equal(np.load("scale.npy"), np.float32([2]), strict=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("i8", np.int8([2, -128, 0, 127])),
        ("u8", np.uint8([2, 0, 0, 255])),
        ("i32", np.int32([2, -300, 0, 2**31 - 1])),
        ("i64", np.int64([2, -300, 0, 2**40])),
        ("bool", np.array([True, True, False, True])),
    ],
)
def test_whole_numbers_are_written_in_both_formats(name, expected):
    saved("x.npy", np.array([[2.5], [-300], [0], [2**40]]))
    succeed("run", "max", "x.npy", "--out-dtype", name, "-o", "y.safetensors")
    for y in load_file("y.safetensors")["result0"], result_of("max", "x.npy", "--out-dtype", name):
        assert_array_equal(y[:, 0], expected, strict=True)


def test_results_of_several_types_are_each_aligned():
    saved("x.npy", np.float32([[254, 3, -5]]))
    succeed("run", "quantize_int8", "x.npy", "-o", "y.safetensors")
    found = load_file("y.safetensors")
    assert_array_equal(found["values"], np.int8([[127, 2, -2]]), strict=True)
    assert_array_equal(found["scale"], np.float32([[2]]), strict=True)
    assert read_by_hand("y.safetensors")[0]["scale"]["data_offsets"] == [0, 4]


@pytest.mark.usefixtures("evaluator")
def test_a_preview_shows_whole_numbers_in_full():
    Path("f.row").write_text("def f(x): return int64(x), float8_e5m2(x)")
    saved("x.npy", np.array([-(2**53) + 1, 1e30]))
    assert succeed("run", "f.row", "x.npy").split() == [
        *("result0:", "i64", "[2]", "[", "-9007199254740991", "9223372036854775807]"),
        *("result1:", "f8_e5m2", "[2]", "[-57344", "57344]"),
    ]


@pytest.mark.usefixtures("evaluator")
@pytest.mark.parametrize("code", ["<i2", ">u2", ">i4", "<u4", "<i8", "<u8"])
def test_integers_beside_f32_rows_keep_their_digits(code):
    last = min(np.iinfo(code).max, 2**53 - 1)
    Path("f.row").write_text("def same(x, a, b): return x * (a == b)")
    saved("x.npy", np.ones(2, np.float32))
    saved("a.npy", np.array([last, last], code))
    saved("b.npy", np.array([last, last - 1], code))
    assert result_of("f.row", "x.npy", "a=a.npy", "b=b.npy").tolist() == [1, 0]


def test_labels_without_their_last_axis_follow_the_slabs():
    x = saved("x.npy", random_array(3, 5, 400_000, dtype=np.float16))
    labels = saved("labels.npy", np.asfortranarray(np.arange(15).reshape(3, 5) * 20_011))
    exact = np.log(np.exp(x, dtype=np.float64).sum(-1, keepdims=True))
    exact -= np.take_along_axis(x, labels[..., None], -1)
    loss = result_of("cross_entropy", "x.npy", "label=labels.npy")
    assert loss.dtype == np.float32
    assert_allclose(loss, exact, rtol=1e-6)


@pytest.mark.usefixtures("evaluator")
@pytest.mark.parametrize(
    ("rows", "shape", "meant"),
    [
        ((3, 3), (3, 3), (3, 3, 1)),
        ((3, 3), (3,), (3, 1)),
        ((3, 3), (3, 1), (3, 1)),
        ((2, 3), (2, 1), (2, 1, 1)),
        ((3,), (1,) * 7 + (3,), (3, 1)),
        ((0,), (0,), (0, 1)),
    ],
)
def test_a_per_row_file_lacks_its_axis_only_if_it_does_not_fit(rows, shape, meant):
    Path("f.row").write_text(SHIFTED)
    x = saved("x.npy", random_array(*rows, 3, dtype=np.float64))
    shift = saved("shift.npy", np.arange(np.prod(shape)).reshape(shape))
    y = result_of("f.row", "x.npy", "shift=shift.npy")
    assert_array_equal(y, x + shift.reshape(meant), strict=True)


def test_labels_that_do_not_fit_are_refused_in_the_files_own_shapes():
    saved("x.npy", random_array(3, 5))
    saved("labels.npy", np.arange(5))
    assert "label has shape [5]" in refuse("run", "cross_entropy", "x.npy", "label=labels.npy")


@pytest.mark.usefixtures("evaluator")
def test_an_index_needs_a_type_that_holds_it():
    saved("x.npy", np.arange(300, dtype=np.float16))
    assert_array_equal(result_of("argmax", "x.npy"), np.array([299]), strict=True)
    message = refuse("run", "argmax", "x.npy", "--out-dtype", "u8", "-o", "y.npy")
    assert "is an index of up to 299, but its dtype, u8" in message


def test_the_model_of_a_chip_takes_integer_files():
    Path("f.row").write_text(SHIFTED)
    saved("x.npy", np.int8([[1, 2, 3], [4, 5, 6]]))
    saved("shift.npy", np.array([10, 20]))
    succeed("simulate", "f.row", "x.npy", "shift=shift.npy", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [[11, 12, 13], [24, 25, 26]]
    for words in ["plan", "sum", "--shape", "8"], ["simulate", "sum", "x.npy"]:
        assert "bf16" in refuse(*words, "--dtype", "i8")


@pytest.mark.parametrize("name", QUANTIZING_NAMES)
def test_a_chip_refuses_a_result_of_a_type_that_it_lacks(name):
    saved("x.npy", random_array(3, 5))
    for words in (
        ["plan", name, "--shape", "3,5"],
        ["simulate", name, "x.npy", "-o", "y.safetensors"],
        ["new", name, "-o", "package"],
    ):
        message = refuse(*words)
        assert "its result values" in message
        assert {"quantize_int8": "i8", "quantize_fp8": "f8_e4m3"}[name] in message
