"""Ops in C++, built against the tt-metal in TT_METAL_HOME, and run under the real ttnn."""

import json
import os
import re
import subprocess
import sys

import pytest

from packages import SOURCES, TILEROW
from simulated_chip import SETTINGS

OPS = ["centralize", "variance", "standardize", "layer_norm", "gated_norm", "rms_norm_gradient"]

pytestmark = pytest.mark.skipif(
    not os.environ.get("TT_METAL_HOME"), reason="TT_METAL_HOME is not set"
)

# Stage 8 gives every parameter a tensor, and every tensor some rows.
CALLS = """
import ttnn
from ttnn_scaled import scaled

device = ttnn.open_device(device_id=0)

def ones(rows, dtype):
    return ttnn.Tensor([1.0] * (rows * 40), [rows, 40], dtype, ttnn.TILE_LAYOUT, device)

def values(tensor):
    return tensor.cpu().to(ttnn.ROW_MAJOR_LAYOUT).to_list()

for dtype in ttnn.float32, ttnn.bfloat16:
    y, total = scaled(ones(3, dtype))
    assert values(y) == [[2.5] * 40] * 3 and values(total) == [[3] * 40]
    y, total = scaled(ones(0, dtype))
    assert tuple(y.shape) == (0, 40) and values(total) == [[0] * 40]
    scaled(ones(0, dtype), output_tensor=[None, total := ones(1, dtype)])
    assert values(total) == [[0] * 40]
ttnn.close_device(device)
"""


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


def test_built_as_its_page_says_it_takes_defaults_and_no_rows(simulator, tmp_path):
    source = "def scaled(x, by: PerColumn = 2, up: PerRow = 0.5): return x * by + up, column_sum(x)"
    (tmp_path / "scaled.row").write_text(source)
    folder = tmp_path / "made"
    words = [tmp_path / "scaled.row", "--chip", simulator.chip, "--form", "cpp", "--no-check"]
    subprocess.run([TILEROW, "new", *words, "-o", folder], check=True)
    steps = re.search(r"(?s)```sh\nexport .*?\n(.*?)```", (folder / "docs/building.md").read_text())
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | SETTINGS | {"PATH": path, "TT_METAL_LOGS_PATH": str(tmp_path)}
    subprocess.run(["sh", "-ec", steps[1]], cwd=folder, env=environment, check=True)
    subprocess.run([sys.executable, "-c", CALLS], cwd=folder / "build", env=environment, check=True)
