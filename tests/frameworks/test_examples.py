"""The programs in examples/ run as they are written."""

import re
import sys

from manual import ROOT, output_of


def test_the_masked_softmax_gives_zeros_for_a_row_with_nothing_visible():
    last_row = output_of(sys.executable, ROOT / "examples/masked_softmax.py").splitlines()[-1]
    assert re.findall(r"[\d.]+", last_row) == ["0."] * 3


def test_the_dask_example_standardizes_its_rows():
    printed = output_of(sys.executable, ROOT / "examples/dask_cluster.py")
    assert float(re.search(r"within (\S+) of 1", printed)[1]) < 1e-6
