"""bf16 norms and softmax on a GPU, beside PyTorch eager, torch.compile and a device copy."""

import functools
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

import tilerow as tr

ROWS = 32768
WIDTHS = (1024, 4096, 8192, 16384, 32768)
REPEATS = 20
SMALL_CALLS = 2000

# Each takes x and a vector that serves as weight and as bias.
Form = Callable[[Tensor, Tensor], object]
FORMS: dict[str, tuple[Form, Form]] = {
    "rms_norm": (
        lambda x, w: tr.rms_norm(x, w, 1e-6),
        lambda x, w: functional.rms_norm(x, w.shape, w, 1e-6),
    ),
    "layer_norm": (
        lambda x, w: tr.layer_norm(x, w, w),
        lambda x, w: functional.layer_norm(x, w.shape, w, w),
    ),
    "softmax": (lambda x, w: tr.softmax(x), lambda x, w: torch.softmax(x, -1)),
}


def device_seconds(work: Callable[[], object]) -> float:
    """The median of five batches. Each is replayed from a graph, so the host's cost is left out."""
    for _ in range(3):
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(REPEATS):
            work()
    return statistics.median(wall_seconds(graph.replay, 1) for _ in range(5)) / REPEATS


def wall_seconds(work: Callable[[], object], calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def random_inputs(rows: int, width: int) -> tuple[Tensor, Tensor]:
    x = torch.randn(rows, width, dtype=torch.bfloat16, device="cuda")
    return x, x[0].clone()


def print_bandwidths() -> None:
    print(f"bf16, {ROWS} rows, as a share of a device copy's speed")
    print(f"{'op':<12}{'width':>7}{'copy GB/s':>11}{'tilerow':>9}{'eager':>9}{'compiled':>9}")
    for width in WIDTHS:
        x, weight = random_inputs(ROWS, width)
        copy = device_seconds(functools.partial(torch.empty_like(x).copy_, x))
        torch.compiler.reset()
        for name, (ours, eager) in FORMS.items():
            forms = ours, eager, torch.compile(eager, dynamic=False)
            times = [device_seconds(functools.partial(form, x, weight)) for form in forms]
            shares = "".join(f"{copy / seconds:>9.2f}" for seconds in times)
            print(f"{name:<12}{width:>7}{2 * x.nbytes / copy / 1e9:>11.0f}{shares}", flush=True)


def print_small_calls() -> None:
    print(f"\nbf16 [1, 1024], in microseconds a call\n{'op':<12}{'tilerow':>9}{'eager':>9}")
    x, weight = random_inputs(1, 1024)
    for name, forms in FORMS.items():
        calls = [functools.partial(form, x, weight) for form in forms]
        times = [min(wall_seconds(call, SMALL_CALLS) for _ in range(5)) for call in calls]
        print(f"{name:<12}" + "".join(f"{seconds * 1e6:>9.2f}" for seconds in times))


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("there is no CUDA device")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print_bandwidths()
    print_small_calls()
