"""Exact results, from the command's f64 evaluator."""

import ast
import os
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import fake_ttnn as ttnn
from call import Call
from outcome import require
from package import Package

NPY_MAGIC = b"\x93NUMPY\x01\x00"


class Exact(NamedTuple):
    shape: tuple[int, ...]
    values: Sequence[float]
    # Of a column sum, which may cancel: the sum of the sizes of its terms.
    sizes: Sequence[float] | None = None


def _save(path: Path, tensor: ttnn.Tensor) -> None:
    assert isinstance(tensor.content, bytes)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {tuple(tensor.shape)}}}"
    padded = f"{header:117}\n".encode()
    path.write_bytes(NPY_MAGIC + len(padded).to_bytes(2, "little") + padded + tensor.content)


def _load(path: Path) -> Exact:
    data = path.read_bytes()
    end = 10 + int.from_bytes(data[8:10], "little")
    return Exact(ast.literal_eval(data[10:end].decode())["shape"], array("d", data[end:]))


def _command(words: list[str], call: Call, work: Path) -> str:
    done = subprocess.run(
        words,
        cwd=work,
        env=os.environ | {"TILEROW_ISA": "evaluator"},
        capture_output=True,
        check=False,
    )
    reason = done.stderr.decode(errors="replace").strip()
    require(done.returncode == 0, f"{call.case}: op.row cannot be run in the same way: {reason}")
    return done.stdout.decode()


def _formula_of_sizes(graph: str, results: list[int]) -> str:
    """The op, with just those results, and the size of each term in place of the term."""
    tree = ast.parse(graph)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "column_sum":
            node.args = [ast.Call(ast.Name("abs"), node.args, [])]
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
            kept = [node.value.elts[i] for i in results]
            node.value = ast.Tuple(kept) if len(kept) > 1 else kept[0]
    return ast.unparse(tree) + "\n"


def evaluate(package: Package, call: Call, command: str, work: Path) -> list[Exact]:
    (work / "op.row").write_bytes(package.text)
    op = f"op.row:{package.name_in_text}"
    files, arguments = [], []
    for position, (name, value) in enumerate(call.arguments.items()):
        if isinstance(value, ttnn.Tensor):
            files.append(work / f"input{position}.npy")
            _save(files[-1], value)
            value = files[-1]
        arguments.append(f"{name}={value}" if position else str(value))

    def run(op: str, count: int) -> list[Exact]:
        outputs = [work / f"exact{i}.npy" for i in range(count)]
        files.extend(outputs)
        flags = ["--out-dtype=f64", *(f"--output={path}" for path in outputs)]
        _command([command, "run", op, *arguments, *flags], call, work)
        return [_load(path) for path in outputs]

    results = run(op, len(call.results))
    sums = [i for i, result in enumerate(results) if len(result.shape) == 1]
    if sums:
        graph = _command([command, "emit", op, "--stage", "graph"], call, work)
        (work / "sizes.row").write_text(_formula_of_sizes(graph, sums), encoding="utf-8")
        for i, sizes in zip(sums, run("sizes.row", len(sums)), strict=True):
            values = results[i].values
            results[i] = Exact((1, len(values)), values, sizes.values)
    for path in set(files):
        path.unlink()
    return results
