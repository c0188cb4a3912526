"""`tilerow run --axis` gives the bits of the same rows laid out densely."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from safetensors.numpy import load_file

from command_line import random_array, refuse, result_of, save_sparse_zeros, saved, succeed

Axes = tuple[int, ...]


@pytest.fixture(autouse=True)
def one_cache(private_folders: None, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TILEROW_CACHE_DIR", str(tmp_path.parent / "axis-cache"))


def dense_rows(array: NDArray[Any], axes: Axes) -> NDArray[Any]:
    moved = np.moveaxis(array, axes, range(-len(axes), 0))
    return moved.reshape(-1, math.prod(moved.shape[-len(axes) :])).copy()


@pytest.mark.parametrize(
    ("word", "axes"), [("0", (0,)), ("-2", (1,)), ("2,0", (0, 2)), ("all", (0, 1, 2))]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_per_row_result_keeps_the_axes(word: str, axes: Axes, order: Any) -> None:
    x = saved("x.npy", np.asarray(random_array(3, 4, 5), order=order))
    expected = x.max(axes, keepdims=True)
    assert_array_equal(result_of("max", "x.npy", "--axis", word), expected, strict=True)


@pytest.mark.parametrize(
    ("shape", "axes", "stored"),
    [
        ((1500, 2100), (0,), "<f4"),
        ((3, 1500, 1100), (1,), ">f4"),
        ((5, 3, 40, 70, 80), (0, 3), "<f4"),
        ((4, 900, 30, 30), (0, 2, 3), "<f4"),
    ],
)
def test_slabs_of_every_kind_of_tensor_line_up(shape: Axes, axes: Axes, stored: str) -> None:
    Path("f.row").write_text(
        "def f(x, gate, shift: PerRow, weight: PerColumn):\n"
        "    y = layer_norm(x * gate, weight) + shift\n"
        "    peak = max(y)\n"
        "    return y, peak\n"
    )
    x = saved("x.npy", random_array(*shape).astype(stored))
    gate = saved("g.npy", random_array(*shape[1:], seed=1))
    shift = saved("s.npy", random_array(*np.delete(shape, axes), seed=2))
    weight = saved("w.npy", random_array(*np.take(shape, axes), seed=3))
    words = ["run", "f.row", "x.npy", "gate=g.npy", "shift=s.npy", "weight=w.npy", "-o"]
    succeed(*words, "y.safetensors", "--axis", ",".join(map(str, axes)))

    saved("x.npy", dense_rows(x, axes))
    saved("g.npy", dense_rows(np.broadcast_to(gate, shape), axes))
    saved("s.npy", shift.ravel())
    saved("w.npy", weight.ravel())
    succeed(*words, "dense.safetensors")
    found, expected = load_file("y.safetensors"), load_file("dense.safetensors")
    assert found["y"].shape == shape
    for name in ("y", "peak"):
        assert_array_equal(dense_rows(found[name], axes), expected[name], strict=True)


def test_a_printed_view_gathers_its_elements_from_every_slab() -> None:
    Path("f.row").write_text("def f(x): return x + 0 * max(x)")
    saved("x.npy", random_array(1500, 3100))
    assert succeed("run", "f.row", "x.npy", "--axis", "0") == succeed("run", "f.row", "x.npy")


def test_a_weights_gradient_has_the_shape_of_the_axes() -> None:
    x = saved("x.npy", random_array(3, 40, 5))
    words = ["rms_norm", "x.npy", "d_result0=x.npy", "--gradient", "--wrt", "weight"]
    found = result_of(*words, "--axis", "0,2")
    saved("x.npy", dense_rows(x, (0, 2)))
    assert_array_equal(found, result_of(*words).reshape(3, 5), strict=True)


def test_a_file_with_no_rows_has_an_empty_result() -> None:
    saved("x.npy", random_array(3, 0, 5))
    assert result_of("max", "x.npy", "--axis", "0,2").shape == (1, 0, 1)


@pytest.mark.parametrize(
    "word", ["x", "0,", ",0", "0 1", "1.5", "--1", "0,all", "9" * 30, "0," * 8 + "0"]
)
def test_a_word_that_is_no_list_of_axes_is_a_wrong_call(word: str) -> None:
    assert "--axis takes" in refuse("run", "max", "x.npy", "--axis", word, status=2)


def test_mistakes_are_named_in_whole_shapes() -> None:
    save_sparse_zeros("x.npy", (300, 400, 500))
    saved("w.npy", random_array(500, 300))
    words = ["run", "rms_norm", "x.npy", "--axis"]
    assert "x has rank 3, so axis 3 is out of range" in refuse(*words, "0,3")
    assert "axis 2 is given twice" in refuse(*words, "2,-1")
    assert "shape [300, 500]" in refuse(*words, "0,2", "weight=w.npy")
    assert "given twice" in refuse(*words, "0", "--axis", "1", status=2)
    assert "'correction'" in refuse("run", "variance", "x.npy", "ddof=1", status=2)


def test_the_help_has_the_flag() -> None:
    assert "--axis AXES" in succeed("run", "--help")
