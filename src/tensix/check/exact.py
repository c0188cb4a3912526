"""Exact results, from the command's f64 evaluator, and how close a kernel's must be to them."""

import ast
import math
import operator
import os
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import fake_ttnn as ttnn
from cases import Call
from outcome import Failed, require
from package import Package

# Of the row's largest exact result.
TOLERANCES = {"bf16": 2e-2, "f32": 2e-3}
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


def _row_error(got: Sequence[float], exact: Sequence[float]) -> tuple[float, int] | None:
    """The worst relative error and its column. None if the exact row is all NaN."""
    errors = list(map(abs, map(operator.sub, got, exact)))
    largest = max(map(abs, exact))
    if not math.isfinite(sum(errors)):
        # Where the formula has no value, the chip may give anything.
        if all(map(math.isnan, exact)):
            return None
        largest = max((abs(value) for value in exact if math.isfinite(value)), default=0)
        errors = [
            0 if value == wanted or math.isnan(wanted) else math.inf if math.isnan(error) else error
            for value, wanted, error in zip(got, exact, errors, strict=True)
        ]
    worst = max(errors)
    relative = worst / largest if largest else math.inf if worst else 0
    return relative, errors.index(worst)


def compare(call: Call, result: int, got: Sequence[float], exact: Exact) -> list[float]:
    """The relative error of each row that can be judged. Fails on the first that is wrong."""
    width, tolerance = exact.shape[-1], TOLERANCES[call.case.format]
    errors = []
    for row, start in enumerate(range(0, len(exact.values), width)):
        found = _row_error(got[start : start + width], exact.values[start : start + width])
        if found is None:
            continue
        error, column = found
        if error > tolerance:
            raise Failed(
                f"{call.case}: wrong result: row {row}, column {column} of result {result} is "
                f"{got[start + column]:.6g}, but should be {exact.values[start + column]:.6g}, to "
                f"within {tolerance:.1%} of the row's largest"
            )
        errors.append(error)
    return errors
