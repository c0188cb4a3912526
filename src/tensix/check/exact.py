"""Exact results, from the command's f64 evaluator."""

import ast
import os
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import fake_ttnn as ttnn
from cases import Call
from outcome import require
from package import Package

NPY_MAGIC = b"\x93NUMPY\x01\x00"


class Exact(NamedTuple):
    shape: tuple[int, ...]
    values: Sequence[float]


def _save(path: Path, tensor: ttnn.Tensor) -> None:
    assert isinstance(tensor.content, bytes)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(tensor.shape)}}}"
    padded = f"{header:117}\n".encode()
    path.write_bytes(NPY_MAGIC + len(padded).to_bytes(2, "little") + padded + tensor.content)


def _load(path: Path) -> Exact:
    data = path.read_bytes()
    end = 10 + int.from_bytes(data[8:10], "little")
    return Exact(ast.literal_eval(data[10:end].decode())["shape"], array("d", data[end:]))


def evaluate(package: Package, call: Call, command: str, work: Path) -> list[Exact]:
    (work / "op.row").write_bytes(package.text)
    words = [command, "run", f"op.row:{package.name_in_text}", "--out-dtype", "f64"]
    files = []
    for position, (name, value) in enumerate(call.arguments.items()):
        if isinstance(value, ttnn.Tensor):
            files.append(work / f"input{position}.npy")
            _save(files[-1], value)
            value = files[-1]
        words.append(f"{name}={value}" if position else str(value))
    outputs = [work / f"exact{i}.npy" for i in range(len(call.results))]
    done = subprocess.run(
        words + [f"--output={path}" for path in outputs],
        cwd=work,
        env=os.environ | {"TILEROW_ISA": "evaluator"},
        capture_output=True,
        check=False,
    )
    reason = done.stderr.decode(errors="replace").strip()
    require(done.returncode == 0, f"{call.case}: op.row cannot be run in the same way: {reason}")
    results = [_load(path) for path in outputs]
    for path in files + outputs:
        path.unlink()
    return results
