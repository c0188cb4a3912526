"""Time tilerow beside its peers."""

import argparse
import itertools
import os
import re

from . import cells
from .cases import DTYPES, OPS, SHAPES, Shape, make_case
from .peers import PEERS


def shape(text: str) -> Shape:
    if not (found := re.fullmatch(r"([1-9]\d*)[x,]([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not ROWSxWIDTH, such as 128x768")
    return int(found[1]), int(found[2])


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.cpu", description=__doc__)
    parser.add_argument("--ops", nargs="+", choices=OPS, default=OPS)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=list(DTYPES))
    parser.add_argument("--shapes", nargs="+", type=shape, default=SHAPES)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    peers = [peer for peer in PEERS if peer in options.peers]
    for peer in peers:
        PEERS[peer].load().version()
    print(cells.heading(peers))
    for size, dtype, op in itertools.product(options.shapes, options.dtypes, options.ops):
        for cell in cells.measure(make_case(op, dtype, size), options.threads, peers):
            print(cells.line(cell, peers), flush=True)
