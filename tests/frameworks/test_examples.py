"""The examples, and the manual's programs, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build"))


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_masked_softmax_gives_zeros_for_a_row_with_nothing_visible():
    last_row = output_of(sys.executable, ROOT / "examples/masked_softmax.py").splitlines()[-1]
    assert re.findall(r"[\d.]+", last_row) == ["0."] * 3


def test_the_dask_example_standardizes_its_rows():
    printed = output_of(sys.executable, ROOT / "examples/dask_cluster.py")
    assert float(re.search(r"within (\S+) of 1", printed)[1]) < 1e-6


@pytest.mark.parametrize(
    ("page", "word"), [("README.md", "Verified"), ("docs/python.md", "rms_norm")]
)
def test_a_pages_python_runs(page, word, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert word in output_of(sys.executable, "-c", "\n".join(blocks_of(page, "python")))


@pytest.mark.parametrize("program", blocks_of("docs/c.md", "c"), ids=["built_in", "own"])
def test_the_manuals_c_prints_what_its_comment_says(program, tmp_path):
    source, binary = tmp_path / "example.c", tmp_path / "example"
    source.write_text(program)
    output_of(
        "cc",
        source,
        f"-I{ROOT / 'include'}",
        BUILD / "libtilerow.a",
        "-lm",
        "-pthread",
        "-o",
        binary,
    )
    assert (
        output_of(binary).strip()
        == re.search(r"printf.*// (\S+)", program.split("return 1;")[1])[1]
    )
