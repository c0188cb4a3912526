"""What the `tilerow` command makes of an op: its package, and its plan for a shape."""

import functools
import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build")).resolve()
TILEROW = BUILD / "tilerow"

USERS_OPS = {
    "gated_norm": HERE / "gated_norm.row",
    "prefix_softmax": HERE / "prefix_softmax.row",
    "every_primitive": HERE.parent / "ttnn" / "every_primitive.row",
}


def _tilerow(command, op, *options):
    words = [TILEROW, command, USERS_OPS.get(op, op), *options]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout


@functools.cache
def generate(op, chip, parent):
    folder = parent / f"{op}_op"
    _tilerow("new", op, "-o", folder, "--chip", chip, "--no-check")
    return folder


@functools.cache
def plan(op, shape, format, layout, chip):
    options = ["--shape", ",".join(map(str, shape)), "--dtype", format, "--layout", layout]
    return json.loads(_tilerow("plan", op, *options, "--chip", chip, "--json"))
