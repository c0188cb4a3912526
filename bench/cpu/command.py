"""Time tilerow beside its peers. A run with no filter also rewrites docs/performance.md."""

import argparse
import itertools
import os
import platform
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import tilerow as tr

from . import cells, faces, host, page, studies
from .cases import DTYPES, OPS, SHAPES, USER_OP, Case, Shape, make_case
from .peers import PEERS
from .results import Cell, Figure, Results

PAGE = host.ROOT / "docs" / "performance.md"
SAVED = host.WORK / "results.json"
QUIET_CORES = 0.1


class Part(NamedTuple):
    ops: list[str]
    dtypes: list[str]
    shapes: list[Shape]
    legend: str = "a peer's time over tilerow's, with out= and allocating; * marks a loss"


PARTS = {
    "cells": Part(OPS, list(DTYPES), SHAPES),
    "axis": Part(
        ["sum", "mean", "max", "variance", "softmax"],
        ["f32"],
        [(4096, 64), (128, 768), (2048, 1024)],
    ),
    "rows": Part(
        OPS, list(DTYPES), [(4096, 64), (128, 768), (4, 1 << 20)], "time over ordinary rows'"
    ),
    "huge-row": Part(OPS, ["f32"], [(1, 1 << 22)], "all threads against one"),
    "first-call": Part([USER_OP], list(DTYPES), [(128, 768)], "seconds, in a new process"),
    "user": Part(
        ["layer_norm", "softmax"],
        list(DTYPES),
        [(4096, 64), (128, 768)],
        "a built-in op's time over that of its text as a user's op",
    ),
    "accuracy": Part(
        ["layer_norm", "rms_norm", "softmax", "variance"], ["f32"], [(128, 768)], "relative error"
    ),
}
FILTERS = ["parts", "ops", "dtypes", "shapes", "threads", "peers"]


def shape(text: str) -> Shape:
    if not (found := re.fullmatch(r"([1-9]\d*)[x,]([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not ROWSxWIDTH, such as 128x768")
    return int(found[1]), int(found[2])


def thread_count(text: str) -> int:
    cpus = len(os.sched_getaffinity(0))
    if text != "all" and not (text.isdecimal() and 1 <= int(text) <= cpus):
        raise argparse.ArgumentTypeError(f"'{text}' is neither 'all' nor from 1 to {cpus}")
    return cpus if text == "all" else int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.cpu", description=__doc__)
    every_op = list(dict.fromkeys(op for part in PARTS.values() for op in part.ops))
    group = parser.add_argument_group("filters")
    group.add_argument(
        "--parts", nargs="+", choices=PARTS, help="cells, if another filter is given"
    )
    group.add_argument("--ops", nargs="+", choices=every_op)
    group.add_argument("--dtypes", nargs="+", choices=DTYPES)
    group.add_argument("--shapes", nargs="+", type=shape, metavar="ROWSxWIDTH")
    group.add_argument("--threads", nargs="+", type=thread_count, metavar="N|all")
    group.add_argument("--peers", nargs="*", choices=PEERS, help="may be none")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--warm", action="store_true", help="only fill torch.compile's cache")
    instead.add_argument("--rewrite", action="store_true", help="only the page, from the last run")
    options = parser.parse_args()
    options.is_full = all(getattr(options, name) is None for name in FILTERS)
    options.parts = options.parts or (list(PARTS) if options.is_full else ["cells"])
    options.threads = sorted(set(options.threads or [1, thread_count("all")]))
    options.peers = [peer for peer in PEERS if options.peers is None or peer in options.peers]
    for name in options.parts:
        if options.ops and not set(options.ops) & set(PARTS[name].ops):
            parser.error(f"the ops of the part '{name}' are {', '.join(PARTS[name].ops)}")
    return options


def cases(name: str, options: argparse.Namespace) -> Iterator[Case]:
    part = PARTS[name]
    ops = [op for op in part.ops if op in (options.ops or part.ops)]
    # The ops vary fastest, since they share their buffers.
    sizes, dtypes = options.shapes or part.shapes, options.dtypes or part.dtypes
    for size, dtype, op in itertools.product(sizes, dtypes, ops):
        yield make_case(op, dtype, size, 0 if name == "axis" else -1)


def describe_machine(peers: list[str]) -> str:
    try:
        versions = [
            f"{PEERS[p].title} {PEERS[p].load().version()}" for p in peers if p != "compile"
        ]
    except ImportError as error:
        raise SystemExit(f"a peer is missing (--peers leaves it out): {error}") from error
    compiler = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    software = [f"tilerow {tr.__version__} ({faces.isa_name()})", *versions]
    software += [f"Python {platform.python_version()}", compiler]
    cache = host.last_level_cache_bytes() / 2**20
    return (
        f"{host.cpu_name()}, {thread_count('all')} CPUs, {cache:.0f} MiB of last-level cache.\n"
        f"{', '.join(software)}."
    )


def warm(options: argparse.Namespace) -> None:
    for case in cases("cells", options):
        print(case.op, case.dtype, list(case.inputs[0].shape), flush=True)
        for threads in options.threads:
            PEERS["compile"].load().contenders(case, threads)


def run_cells(name: str, options: argparse.Namespace) -> Iterator[Cell]:
    peers = [peer for peer in options.peers if name == "cells" or peer in ("eager", "numpy")]
    print(cells.heading(peers))
    for case in cases(name, options):
        for cell in cells.measure(case, options.threads, peers):
            print(cells.line(cell, peers), flush=True)
            yield cell


def run_study(name: str, options: argparse.Namespace) -> Iterator[Figure]:
    functions: dict[str, Callable[[Case], Iterator[Figure]]] = {
        "rows": studies.special_rows,
        "huge-row": lambda case: studies.huge_row(case, options.threads[-1]),
        "first-call": studies.first_call,
        "user": studies.as_a_users_op,
        "accuracy": lambda case: studies.accuracy(case, options.peers),
    }
    for case in cases(name, options):
        figures = list(functions[name](case))
        values = ", ".join(f"{each.label} {each.value:.3g}" for each in figures)
        print(f"{case.op:<13}{case.dtype:<5}{list(case.inputs[0].shape)!s:<14}{values}", flush=True)
        yield from figures


def run(options: argparse.Namespace) -> Results:
    results = Results(describe_machine(options.peers), host.last_level_cache_bytes(), 0, [], [], {})
    print(results.machine)
    start, others = time.monotonic(), host.cpu_seconds_of_others()
    for name in options.parts:
        print(f"\n== {name}, at {time.monotonic() - start:.0f} s: {PARTS[name].legend}")
        if name in ("cells", "axis"):
            setattr(results, name, list(run_cells(name, options)))
        else:
            results.studies[name] = list(run_study(name, options))
    results.busy_cores = max(0, host.cpu_seconds_of_others() - others) / (time.monotonic() - start)
    if results.busy_cores > QUIET_CORES:
        print(
            f"\nwarning: other work took {results.busy_cores:.2f} of a core. On a busy machine, "
            "the figures for several threads mean little, and OpenMP's least of all."
        )
    return results


def main() -> None:
    options = parse()
    if options.warm:
        warm(options)
        return
    if not options.rewrite:
        results = run(options)
        if not options.is_full:
            return
        results.save(SAVED)
    if not SAVED.exists():
        raise SystemExit(f"no {SAVED}: a run with no filter writes it")
    page.write(Results.load(SAVED), PAGE)
    print(f"\nWrote {PAGE} and its chart, from {SAVED}.")
