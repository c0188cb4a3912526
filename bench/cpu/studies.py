"""The measurements beside the cells: special rows, a user's op, one huge row, and accuracy."""

import dataclasses
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

import tilerow as tr

from . import faces
from .cases import Array, Case, aligned_copy
from .check import Judge
from .peers import PEERS
from .race import race
from .results import Figure

FIRST_CALL = """
import sys, time, ml_dtypes, numpy as np, tilerow as tr
x = np.ones((128, 768), sys.argv[2])
start = time.perf_counter()
tr.compile(sys.argv[1])(x, x, x[0])
print(time.perf_counter() - start)
"""


def figure(case: Case, label: str, value: float) -> Figure:
    return Figure(case.op, case.dtype, list(case.inputs[0].shape), label, value)


def with_inputs(case: Case, *values: Array) -> Case:
    """The case with these in place of its first inputs."""
    inputs = [aligned_copy(each, case.dtype) for each in values]
    return dataclasses.replace(case, inputs=(*inputs, *case.inputs[len(inputs) :]))


def special_rows(case: Case) -> Iterator[Figure]:
    """The time of each kind of row over that of ordinary ones, on one thread."""
    full = case.full_inputs
    kinds = {
        "ordinary": full,
        "zero": [np.zeros_like(each) for each in full],
        "constant": [np.full_like(each, 0.7) for each in full],
    }
    if case.op == "softmax":
        columns = np.arange(full[0].shape[1])
        kinds["half masked"] = [np.where(columns <= len(columns) // 2, full[0], -np.inf)]
        kinds["all masked"] = [np.full_like(full[0], -np.inf)]
    cases = {kind: with_inputs(case, *values) for kind, values in kinds.items()}
    contenders = {kind: faces.from_c(each, 1) for kind, each in cases.items()}
    seconds = race(contenders.values())
    ordinary = seconds[contenders.pop("ordinary")]
    for kind, contender in contenders.items():
        yield figure(case, kind, seconds[contender] / ordinary)


def first_call(case: Case) -> Iterator[Figure]:
    """Seconds from an op's text to its first result, in a new process."""
    command = [sys.executable, "-Werror::RuntimeWarning", "-c", FIRST_CALL, faces.USER_TEXT]
    command.append(case.inputs[0].dtype.name)
    times: dict[str, list[float]] = {"first call": [], "cache load": []}
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"TILEROW_CACHE_DIR": cache}
            for each in times.values():
                each.append(float(subprocess.check_output(command, env=environment)))
    for label, each in times.items():
        yield figure(case, label, statistics.median(each))


def as_a_users_op(case: Case) -> Iterator[Figure]:
    """A built-in op's time over that of its own text, compiled as a user's op."""
    text = getattr(tr, case.op).text.replace(f"def {case.op}(", "def copied(")
    built_in, copied = faces.from_c(case, 1), faces.from_c(case, 1, text)
    if not Judge(case).accepts(copied):
        raise SystemExit(f"{case.op} is wrong as a user's op")
    seconds = race([built_in, copied])
    yield figure(case, "speed", seconds[built_in] / seconds[copied])


def huge_row(case: Case, threads: int) -> Iterator[Figure]:
    contenders, bits = [faces.from_c(case, 1), faces.from_c(case, threads)], []
    for contender in contenders:
        if not Judge(case).accepts(contender):
            raise SystemExit(f"{case.op} is wrong on one huge row")
        bits.append([each.tobytes() for each in case.outputs])
    one, many = race(contenders).values()
    yield figure(case, "speed-up", one / many)
    yield figure(case, "same bits", float(bits[0] == bits[1]))


def accuracy(case: Case, peers: list[str]) -> Iterator[Figure]:
    """Errors, labelled "ROWS WHO". Weights of 1 and biases of 0 hide nothing."""
    x = case.inputs[0].astype(np.float64)
    kinds = {"offset": x + 1e4, "huge": x * 1e19, "constant": np.ones_like(x) * (x[:, :1] + 1e4)}
    plain = [np.ones(x.shape[1]), np.zeros(x.shape[1])][: len(case.inputs) - 1]
    for kind, rows in kinds.items():
        hard = with_inputs(case, rows, *plain)
        judge = Judge(hard)
        yield figure(case, f"{kind} tilerow", judge.error(faces.from_c(hard, 1)))
        for peer in peers:
            if contenders := PEERS[peer].load().contenders(hard, 1):
                with np.errstate(all="ignore"):
                    error = judge.error(next(iter(contenders.values())))
                yield figure(case, f"{kind} {peer}", error)
