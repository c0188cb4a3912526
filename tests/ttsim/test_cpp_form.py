"""Ops in C++, built against the tt-metal in TT_METAL_HOME, and run under the real ttnn."""

import json
import os
import subprocess
import sys

import pytest

from packages import SOURCES, TILEROW

OPS = ["centralize", "variance", "standardize", "layer_norm", "gated_norm", "rms_norm_gradient"]


@pytest.mark.skipif(not os.environ.get("TT_METAL_HOME"), reason="TT_METAL_HOME is not set")
@pytest.mark.parametrize("op", OPS)
def test_it_builds_and_passes_every_stage(simulator, tmp_path, op):
    name = op.removesuffix("_gradient")
    words = [SOURCES.get(name, name), *["--gradient"] * (name != op), "--chip", simulator.chip]
    subprocess.run(
        [TILEROW, "new", *words, "--form", "cpp", "-o", tmp_path, "--no-check"], check=True
    )
    done = subprocess.run(
        [TILEROW, "check", tmp_path, "--json"],
        env=os.environ | {"TILEROW_PYTHON": sys.executable},
        stdout=subprocess.PIPE,
        check=False,
    )
    stages = json.loads(done.stdout)["stages"]
    assert [each["status"] for each in stages] == ["passed"] * 8, stages
    assert "hit the program cache" in stages[-1]["detail"]
