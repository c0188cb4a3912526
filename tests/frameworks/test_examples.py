"""The programs in examples/ run as they are written."""

import re
import runpy
import sys

import pytest
from manual import ROOT, output_of

from tiny_models import tiny_model


def test_the_masked_softmax_gives_zeros_for_a_row_with_nothing_visible():
    last_row = output_of(sys.executable, ROOT / "examples/masked_softmax.py").splitlines()[-1]
    assert re.findall(r"[\d.]+", last_row) == ["0."] * 3


def test_the_dask_example_standardizes_its_rows():
    printed = output_of(sys.executable, ROOT / "examples/dask_cluster.py")
    assert float(re.search(r"within (\S+) of 1", printed)[1]) < 1e-6


def test_the_fine_tune_learns_alike_plain_and_patched(tmp_path):
    tiny_model(tie_word_embeddings=True).save_pretrained(tmp_path)
    run_class = runpy.run_path(ROOT / "examples/fine_tune.py")["Run"]
    runs = [run_class(tmp_path, is_patched) for is_patched in (False, True)]
    plain, patched = ([run.step(list(range(40)))["loss"] for _ in range(5)] for run in runs)
    assert plain == sorted(set(plain), reverse=True)
    assert patched == pytest.approx(plain, abs=1e-5)
