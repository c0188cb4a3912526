"""Results of all rows, per-column and scalar: their files, views and bits."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from command_line import random_array, refuse, result_of, save_sparse_zeros, saved, succeed

OPS = """
def sums(x):
    return column_sum(x)

def every_kind(x):
    doubled = x * 2
    largest = max(x)
    columns = column_sum(x)
    total = sum(columns)
    return doubled, largest, columns, total
"""


@pytest.fixture(autouse=True)
def op_file(private_folders):
    Path("f.row").write_text(OPS)


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.round(random_array(*shape) * 8)


@pytest.mark.parametrize("shape", [(7,), (3, 5, 7), (0, 7), (2, 0, 7), (3, 1), (3, 1301, 1000)])
def test_each_result_is_stored_in_the_shape_of_its_kind(shape):
    x = saved("x.npy", whole_numbers(*shape))
    expected = {
        "doubled": x * 2,
        "largest": x.max(-1, keepdims=True),
        "columns": x.reshape(-1, shape[-1]).sum(0),
        "total": x.sum(),
    }
    succeed("run", "f.row", "x.npy", "-o", "all.safetensors")
    succeed("run", "f.row", "x.npy", *(f"--output={name}.npy" for name in expected))
    stored = load_file("all.safetensors")
    for name, array in expected.items():
        np.testing.assert_array_equal(stored[name], array, strict=True)
        np.testing.assert_array_equal(np.load(f"{name}.npy"), array, strict=True)


def test_a_view_shows_a_vector_and_a_number():
    saved("x.npy", np.float32([[1, 2, 3], [4, 5, 6]]))
    assert succeed("run", "f.row", "x.npy").endswith(
        "columns: f32 [3]\n[5 7 9]\ntotal: f32 []\n21\n"
    )


def test_a_bf16_scalar_is_widened_for_npy():
    saved("x.npy", np.float32([[256, 1]]))
    words = ["-o", "/dev/null"] * 3 + ["-o", "total.npy", "--out-dtype", "bf16"]
    succeed("run", "f.row", "x.npy", *words)
    np.testing.assert_array_equal(np.load("total.npy"), np.float32(256), strict=True)


def test_storage_and_threads_do_not_change_a_bit_of_a_large_sum():
    x = saved("x.npy", random_array(9001, 1000))
    expected = result_of("f.row:sums", "x.npy", "--threads", "1")
    assert np.all(np.abs(expected - x.sum(0, np.float64)) <= 2e-6 * np.abs(x).sum(0))
    for dtype, order in [("<f4", "F"), (">f4", "C")]:
        saved("x.npy", x.astype(dtype, order=order))
        assert result_of("f.row:sums", "x.npy", "--threads", "3").tobytes() == expected.tobytes()


def test_results_too_large_for_memory_are_refused():
    save_sparse_zeros("x.npy", (2**22, 2**19), "<f2")
    assert "must fit in memory" in refuse("run", "f.row", "x.npy", "--out-dtype", "f64")
    Path("x.npy").unlink()


def test_bench_counts_each_result_once():
    for op, baseline, elements in ("sums", "read", 50), ("every_kind", "memcpy", 95):
        report = json.loads(succeed("bench", f"f.row:{op}", "--shape", "4,10", "--json"))
        (result,) = report["results"]
        assert (result["baseline"], result["bytes"]) == (baseline, 4 * elements)


def test_only_plain_sums_have_a_kernel_to_emit():
    assert "sums(" in succeed("emit", "f.row:sums", "--target", "c")
    assert "column_sum" in refuse("emit", "f.row", "--target", "c")
    assert "column_sum" in succeed("emit", "f.row", "--stage", "graph")


def test_the_commands_for_chips_take_plain_sums_alone():
    saved("x.npy", random_array(32, 32))
    for command, *words in [
        ("plan", "--shape", "32,32"),
        ("simulate", "x.npy"),
        ("new", "-o", "package", "--no-check"),
    ]:
        assert "column_sum" in refuse(command, "f.row:every_kind", *words)
        assert succeed(command, "f.row:sums", *words)
