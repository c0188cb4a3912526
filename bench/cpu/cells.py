"""One op, type and shape: checks every contender, and races them on every number of threads."""

import math
from collections.abc import Hashable, Iterator

from . import faces, limit
from .cases import Case
from .check import Judge
from .peers import PEERS
from .race import Contender, race
from .results import MODES, NOISE, Cell

# No mean is taken over these alone, so their time counts only where it is near the best.
MINOR_PEERS = {"numpy", "onnxruntime"}


def own_calls(case: Case, threads: int, peers: list[str]) -> Iterator[tuple[str, Contender]]:
    needed = {PEERS[peer].face for peer in peers} | {"numpy" if case.axis == 0 else "c"}
    for face in sorted(needed):
        for mode, contender in faces.contenders(face, case, threads).items():
            yield f"tilerow {face} {mode}", contender


def measure(case: Case, thread_counts: list[int], peers: list[str]) -> list[Cell]:
    judge, shape = Judge(case), list(case.inputs[0].shape)
    cells = [Cell(case.op, case.dtype, shape, n, limit.bytes_moved(case)) for n in thread_counts]
    entries: list[tuple[Cell, str, Contender]] = []
    leagues: dict[Contender, Hashable] = {}
    for cell in cells:
        entries += [(cell, "limit", each) for each in limit.contenders(case, cell.threads)]
        for name, contender in own_calls(case, cell.threads, peers):
            if not judge.accepts(contender):
                raise SystemExit(f"{name} is wrong on {case.op}, {case.dtype} {shape}")
            entries.append((cell, name, contender))
        for peer in peers:
            if cell is not cells[0] and not PEERS[peer].threaded:
                entries += [
                    (cell, name, contender)
                    for owner, name, contender in entries
                    if owner is cells[0] and name.startswith(f"{peer} ")
                ]
                continue
            for way, contender in PEERS[peer].load().contenders(case, cell.threads).items():
                mode = way.partition(",")[0]
                if case.axis == 0 and mode == "out":
                    continue
                if judge.accepts(contender):
                    entries.append((cell, f"{peer} {mode}", contender))
                    leagues[contender] = cell.threads, mode
                else:
                    cell.wrong.append(f"{peer} {way}")
    minor = {contender for _, name, contender in entries if name.split()[0] in MINOR_PEERS}
    seconds = race((contender for _, _, contender in entries), leagues, minor)
    for cell, name, contender in entries:
        cell.seconds[name] = min(seconds[contender], cell.seconds.get(name, math.inf))
    return cells


def heading(peers: list[str]) -> str:
    names = "".join(f"{peer[:11]:>13}" for peer in peers)
    return (
        f"{'op':<13}{'type':<5}{'shape':<11}{'thr':>3}{'µs':>10}{'limit':>6}{'fastest':>13} {names}"
    )


def line(cell: Cell, peers: list[str]) -> str:
    def pair(ratios: list[float | None]) -> str:
        out, new = ("-" if ratio is None else f"{ratio:.2f}" for ratio in ratios)
        return f" {out:>6} {new:>5}"

    closest = [found[0] if (found := cell.closest(mode)) else None for mode in MODES]
    own = cell.own_seconds
    return (
        f"{cell.op:<13}{cell.dtype:<5}{'x'.join(map(str, cell.shape)):<11}{cell.threads:>3}"
        f"{own * 1e6:>10.1f}{cell.seconds['limit'] / own:>6.2f}{pair(closest)}"
        f"{'*' if any(ratio and ratio < NOISE for ratio in closest) else ' '}"
        + "".join(pair([cell.ratio(peer, mode) for mode in MODES]) for peer in peers)
        + "".join(f"  WRONG: {name}" for name in cell.wrong)
    )
