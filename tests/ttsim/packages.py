"""What the `tilerow` command makes of an op: its package, and its plan for a shape."""

import functools
import json
import os
import subprocess
from pathlib import Path

from calls import Shards

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build")).resolve()
TILEROW = BUILD / "tilerow"

USERS_OPS = {
    "gated_norm": HERE / "gated_norm.row",
    "prefix_softmax": HERE / "prefix_softmax.row",
    "every_primitive": HERE.parent / "ttnn" / "every_primitive.row",
}
ROUNDING_OPS = ["whole_numbers", "near_zero", "casts"]
SOURCES = USERS_OPS | {op: f"{HERE / 'rounding.row'}:{op}" for op in ROUNDING_OPS}


def _tilerow(command, op, *options):
    if op.endswith("_gradient"):
        op, options = op.removesuffix("_gradient"), [*options, "--gradient"]
    words = [TILEROW, command, SOURCES.get(op, op), *options]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout


@functools.cache
def generate(op, chip, parent):
    folder = parent / f"{op}_op"
    _tilerow("new", op, "-o", folder, "--chip", chip, "--no-check")
    return folder


@functools.cache
def plan(op, shape, form, chip, cores=None):
    options = ["--shape", ",".join(map(str, shape)), "--dtype", form.type, "--layout", form.layout]
    if isinstance(shards := form.memory, Shards):
        options += ["--sharding", shards.kind, "--shard-shape", ",".join(map(str, shards.shape))]
    elif cores:
        options += ["--cores", str(cores)]
    return json.loads(_tilerow("plan", op, *options, "--chip", chip, "--json"))
