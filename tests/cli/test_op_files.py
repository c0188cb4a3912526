"""Users' ops, from .row files."""

import os
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from command_line import refuse, result_of, saved, succeed, tilerow

TEXT = """\
def spread(x):
    return max(x) - min(x)  # étendue

def shifted(x, by: PerRow, *, scale: Scalar = 2):
    moved = (x + by) * scale
    return moved, spread(x)
"""


@pytest.fixture
def x():
    """Small whole numbers, on which these ops are exact."""
    Path("ops.row").write_text(TEXT, encoding="utf-8")
    return saved("x.npy", np.random.default_rng(0).integers(-99, 99, (5, 19)).astype(np.float32))


def test_a_file_runs_its_last_op(x):
    by = saved("by.npy", np.arange(5).reshape(5, 1))
    succeed("run", "ops.row", "x.npy", "by=by.npy", "scale=4", "-o", "y.safetensors")
    expected = {"moved": (x + by) * 4, "result1": np.ptp(x, -1, keepdims=True)}
    np.testing.assert_equal(load_file("y.safetensors"), expected)
    assert os.listdir(os.environ["TILEROW_CACHE_DIR"])


@pytest.mark.parametrize(
    "text",
    [TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT.replace("    ", "\t").rstrip()],
    ids=["plain", "crlf", "bom", "tabs"],
)
def test_a_name_picks_an_op_from_any_editors_file(x, text):
    Path("a:b.row").write_bytes(text.encode())
    y = result_of("a:b.row:spread", "x.npy")
    np.testing.assert_array_equal(y, np.ptp(x, -1, keepdims=True))


def test_an_op_may_come_from_a_pipe(x):
    y = result_of("/dev/stdin:spread", "x.npy", input=TEXT.encode())
    np.testing.assert_array_equal(y, np.ptp(x, -1, keepdims=True))


def test_a_mistake_is_shown_in_its_place(x):
    Path("bad.row").write_text("def f(x):\n    return rsqr(x)\n")
    lines = refuse("run", "bad.row", "x.npy", "-o", "y.npy").splitlines()
    assert lines[0].startswith("bad.row:2:12: error: ")
    assert "did you mean 'rsqrt'?" in lines[0]
    assert lines[2].index("^") == lines[1].index("rsqr")


def test_a_missing_file_or_op_is_named(x):
    assert "cannot open 'absent.row'" in refuse("run", "absent.row", "x.npy")
    assert "absent" in refuse("run", "ops.row:absent", "x.npy")


def test_a_huge_file_is_not_read_as_an_op(x):
    os.truncate("ops.row", 1 << 30)
    assert "too large for an op file" in refuse("run", "ops.row", "x.npy")


def test_a_result_cannot_take_the_key_that_safetensors_reserves(x):
    Path("f.row").write_text("def f(x):\n    __metadata__ = x + 1\n    return __metadata__\n")
    assert "reserved" in refuse("run", "f.row", "x.npy", "-o", "y.safetensors")


def test_with_no_compiler_the_op_runs_and_warns_once(x, monkeypatch):
    monkeypatch.setenv("TILEROW_CC", "/nonexistent")
    many_slabs = saved("x.npy", np.tile(x, (1000, 50)))
    text = tilerow("run", "ops.row:spread", "x.npy", "-o", "y.npy").stderr.decode()
    assert text.startswith("tilerow: warning: ")
    assert text.count("warning") == 1
    assert "/nonexistent" in text
    np.testing.assert_array_equal(np.load("y.npy"), np.ptp(many_slabs, -1, keepdims=True))
