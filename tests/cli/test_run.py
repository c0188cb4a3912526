"""The arguments and shapes of `run`, and the view that it prints."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from command_line import (
    assert_accurate,
    centralize,
    random_array,
    refuse,
    result_of,
    saved,
    standardize,
    succeed,
    variance,
)


def test_parameters_take_files_of_any_type_and_numbers():
    x = saved("x.npy", random_array(4, 33) + 1000)
    weight = saved("w.npy", np.arange(33))
    y = result_of("layer_norm", "x.npy", "bias=-0.5", "weight=w.npy", "eps=1e-2")
    assert_accurate(y, standardize(x, 1e-2), weight, -0.5)


def test_a_keyword_only_parameter_is_given_like_any_other():
    x = saved("x.npy", random_array(4, 9))
    assert_accurate(result_of("variance", "x.npy", "correction=1"), variance(x, 1))


@pytest.mark.parametrize("shape", [(7,), (1, 1), (2, 1, 2, 1, 2, 1, 2, 3)])
def test_every_rank_runs(shape):
    x = saved("x.npy", random_array(*shape))
    assert_accurate(result_of("centralize", "x.npy"), centralize(x))
    assert_accurate(result_of("variance", "x.npy"), variance(x))


@pytest.mark.parametrize("shape", [(0, 8), (3, 0, 8), (2**40, 0, 8)])
def test_no_rows_give_an_empty_result(shape):
    saved("x.npy", np.zeros(shape, np.float32))
    assert result_of("softmax", "x.npy").shape == shape
    succeed("run", "sum", "x.npy", "-o", "y.safetensors")
    assert load_file("y.safetensors")["result0"].shape == (*shape[:-1], 1)
    assert succeed("run", "sum", "x.npy").endswith("\n[]\n")


@pytest.mark.parametrize("shape", [(), (3, 0), (0, 0)])
def test_an_input_with_no_columns_is_refused(shape):
    saved("x.npy", np.zeros(shape, np.float32))
    assert refuse("run", "sum", "x.npy", "-o", "y.npy").startswith("tilerow: sum: x ")


@pytest.mark.parametrize(
    ("name", "shape", "numbers"),
    [
        ("weight", (512,), {"512", "768"}),
        ("residual", (29, 768), {"29", "31"}),
        ("residual", (0, 768), {"0", "31"}),
        ("residual", (2, 31, 768), {"2", "31"}),
        ("eps", (768,), {"768"}),
    ],
)
def test_a_shape_that_does_not_fit_is_named(name, shape, numbers):
    saved("x.npy", random_array(31, 768))
    saved("bad.npy", random_array(*shape))
    words = {"residual": "0"} | {name: "bad.npy"}
    text = refuse("run", "add_layer_norm", "x.npy", *(f"{k}={v}" for k, v in words.items()))
    assert name in text
    assert numbers <= set(re.findall(r"\d+", text))


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("f32", np.float32)])
def test_out_dtype_sets_the_results_type(name, dtype):
    x = saved("x.npy", random_array(4, 9, dtype=np.float64))
    y = result_of("centralize", "x.npy", "--out-dtype", name)
    np.testing.assert_array_equal(y, centralize(x).astype(dtype), strict=True)


def test_a_missing_input_and_a_folder_are_named():
    Path("folder").mkdir()
    assert "cannot open 'x.npy': No such file" in refuse("run", "sum", "x.npy")
    assert "'folder' is a folder" in refuse("run", "sum", "folder")


def test_a_pipe_is_an_input_and_may_be_named_twice():
    x, weight = random_array(300, 257), random_array(257, seed=1)
    content = save({"x": x, "w": weight})
    y = result_of("layer_norm", "/dev/stdin:x", "weight=/dev/stdin:w", input=content)
    assert_accurate(y, standardize(x), weight)


def test_a_stream_in_another_format_is_refused_before_its_end():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        sink.write(b"1,2,3\n4,5,6\n")
        assert "not a .npy or .safetensors" in refuse("run", "sum", "/dev/stdin", stdin=source)


def test_a_small_result_is_shown_whole():
    saved("x.npy", np.array([[[1, 2, 6]], [[np.nan, 0, 0]]], np.float32))
    assert succeed("run", "centralize", "x.npy").splitlines() == [
        "result0: f32 [2, 1, 3]",
        "[[[ -2  -1   3]]",
        "",
        " [[nan nan nan]]]",
    ]


def test_a_large_result_is_shown_by_its_edges():
    x = saved("x.npy", np.arange(3000 * 2000, dtype=np.float32).reshape(3000, 2000))
    text = succeed("run", "add_rms_norm", "x.npy", "residual=0")
    assert text.startswith("normalized: f32 [3000, 2000]\n")
    view = text.split("total: f32 [3000, 2000]\n")[1]
    assert re.findall(r"\d+|\.\.\.", view) == re.findall(r"\d+|\.\.\.", str(x.astype(int)))


@pytest.mark.parametrize("shape", [(200,), (7, 7, 7, 7, 7)])
def test_a_view_stays_short_and_narrow(shape):
    saved("x.npy", random_array(*shape, dtype=np.float64))
    lines = succeed("run", "centralize", "x.npy").splitlines()
    assert len(lines) < 100
    assert max(map(len, lines)) <= 100
