"""The example that runs a decoder layer of a real model, in a process with a chip of its own."""

import importlib.util
import os
import re
import subprocess
import sys

import pytest

from packages import ROOT, TILEROW
from simulated_chip import SETTINGS

SECONDS = 1800


def test_a_decoder_layer_agrees_with_pytorch(simulator, tmp_path):
    if missing := [
        name for name in ("torch", "transformers") if not importlib.util.find_spec(name)
    ]:
        pytest.skip(f"the example needs {' and '.join(missing)} beside ttnn")
    if simulator.chip == "blackhole":
        pytest.skip("on Blackhole, ttsim rejects code of ttnn's own headers in TTNN's part of it")
    simulator.close()
    finished = subprocess.run(
        [sys.executable, ROOT / "examples" / "ttnn_decoder_layer.py", "--tilerow", TILEROW],
        env={"TT_METAL_LOGS_PATH": str(tmp_path), **os.environ, **SETTINGS},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=SECONDS,
    )
    assert finished.returncode == 0, finished.stdout[-3000:]
    correlations = re.findall(r"(?m)^correlation with PyTorch of .*: (\S+)$", finished.stdout)
    assert len(correlations) == 3
    assert all(float(each) >= 0.999 for each in correlations)
