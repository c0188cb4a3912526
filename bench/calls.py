"""What a tiny call and the import cost, each beside its peer in the same run."""

import functools
import subprocess
import sys
import timeit
from collections.abc import Callable

import numpy as np
import torch
from cpu import native

import tilerow as tr

CALLS = 2000


def call_times() -> dict[str, float]:
    """Microseconds for one call: the best of many interleaved rounds."""
    x = np.random.default_rng(0).standard_normal((1, 64), np.float32)
    arrays = {"x": x, "w": x[0] + 1, "b": x[0] - 1, "y": np.empty_like(x)}
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}

    def loop(statement: str, values: dict[str, object]) -> Callable[[], object]:
        names = {"tr": tr, "F": torch.nn.functional, **values}
        return functools.partial(timeit.Timer(statement, globals=names).timeit, CALLS)

    library = native.load("bench/c_calls.c")
    loops: dict[str, Callable[[], object]] = {
        "C: `tilerow_layer_norm`": functools.partial(library.call_layer_norm, CALLS),
        "NumPy: `tr.layer_norm(x, w, b, out=y)`": loop("tr.layer_norm(x, w, b, out=y)", {**arrays}),
        "NumPy: `tr.layer_norm(x, w, b)`": loop("tr.layer_norm(x, w, b)", {**arrays}),
        "PyTorch: `tr.layer_norm(x, w, b)`": loop("tr.layer_norm(x, w, b)", {**tensors}),
        "PyTorch: `F.layer_norm`": loop("F.layer_norm(x, (64,), w, b)", {**tensors}),
    }
    rounds = [[timeit.timeit(run, number=1) for run in loops.values()] for _ in range(40)]
    return dict(zip(loops, np.min(rounds, axis=0) / CALLS * 1e6, strict=True))


def import_milliseconds() -> float:
    script = "import numpy; from time import time; t = time(); import tilerow; print(time() - t)"
    return 1e3 * min(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7)
    )


if __name__ == "__main__":
    times = call_times()
    print("| call on f32 [1, 64] | µs |\n|---|---|")
    for name, microseconds in times.items():
        print(f"| {name} | {microseconds:.2f} |")
    print(f"\n`import tilerow` adds {import_milliseconds():.0f} ms to NumPy's import.")
