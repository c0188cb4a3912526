"""One op, type and shape: checks everyone's gradients, and races forward plus backward."""

import math
from collections.abc import Hashable, Iterator

from .. import faces
from ..cases import TrainingCase
from ..peers import PEERS
from ..race import Contender, race
from ..results import NOISE, Cell
from .check import GradientJudge


def own_calls(
    training: TrainingCase, threads: int, peers: list[str]
) -> Iterator[tuple[str, Contender]]:
    yield "tilerow torch new", faces.training_through_autograd(training, threads)
    if any(PEERS[peer].face == "c" for peer in peers):
        yield "tilerow c out", faces.training_from_c(training, threads)


def bytes_moved(training: TrainingCase) -> int:
    """Both passes read the full inputs."""
    case = training.forward
    full = *case.full_inputs, *case.outputs, training.incoming, *case.full_inputs
    return sum(each.nbytes for each in (*full, *training.gradients))


def measure(training: TrainingCase, thread_counts: list[int], peers: list[str]) -> list[Cell]:
    judge, case, shape = GradientJudge(training), training.forward, list(training.incoming.shape)
    cells = [Cell(case.op, case.dtype, shape, n, bytes_moved(training)) for n in thread_counts]
    entries: list[tuple[Cell, str, Contender]] = []
    leagues: dict[Contender, Hashable] = {}
    for cell in cells:
        entered = []
        for peer in peers:
            ways = PEERS[peer].load().training_contenders(training, cell.threads)
            for way, contender in ways.items():
                if judge.accepts(contender, is_peer=True):
                    entries.append((cell, f"{peer} {way.partition(',')[0]}", contender))
                    leagues[contender] = cell.threads
                    entered.append(peer)
                else:
                    cell.wrong.append(f"{peer} {way}")
        for name, contender in own_calls(training, cell.threads, entered):
            if not judge.accepts(contender):
                raise SystemExit(f"{name} has wrong gradients on {case.op}, {case.dtype} {shape}")
            entries.append((cell, name, contender))
    # Only the fastest peer counts here, so any that is hopeless may stop early.
    seconds = race((contender for _, _, contender in entries), leagues, minor=leagues)
    for cell, name, contender in entries:
        cell.seconds[name] = min(seconds[contender], cell.seconds.get(name, math.inf))
    return cells


def heading(peers: list[str]) -> str:
    names = "".join(f"{peer:>9}" for peer in peers)
    times = f"{'autograd µs':>13}{'from C µs':>11}"
    return f"{'op':<13}{'type':<5}{'shape':<11}{'thr':>3}{times}{'fastest':>9} {names}"


def line(cell: Cell, peers: list[str]) -> str:
    def column(value: float | None, width: int = 9, digits: int = 2) -> str:
        return (f"{value:.{digits}f}" if value else "-").rjust(width)

    closest = found[0] if (found := cell.closest_of_all()) else None
    return (
        f"{cell.op:<13}{cell.dtype:<5}{'x'.join(map(str, cell.shape)):<11}{cell.threads:>3}"
        + column(cell.seconds["tilerow torch new"] * 1e6, 13, 1)
        + column(cell.seconds.get("tilerow c out", 0) * 1e6, 11, 1)
        + column(closest)
        + ("*" if closest and closest < NOISE else " ")
        + "".join(column(cell.ratio(peer, "new") or cell.ratio(peer, "out")) for peer in peers)
        + "".join(f"  WRONG: {name}" for name in cell.wrong)
    )
