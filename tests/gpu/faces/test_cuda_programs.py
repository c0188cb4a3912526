"""Generated ops on the GPU's kernels, judged as they are on the CPU."""

import numpy as np
import pytest

import tilerow as tr
from random_programs import check_random_programs
from respellings import check_every_kind
from stand_ins import CupyArray
from support import as_tuple, assert_accurate, f64, layer_norm

pytestmark = pytest.mark.usefixtures("cupy")


def on_the_gpu(op, arguments, **options):
    moved = {k: CupyArray(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    return tuple(result.host for result in as_tuple(op(**moved, **options)))


@pytest.mark.parametrize(
    ("dtype", "first_seed"), [("f32", 40), ("bf16", 43), ("f16", 46), ("f64", 49), ("mixed", 52)]
)
def test_random_programs_agree_with_numpy(dtype, first_seed):
    assert check_random_programs(range(first_seed, first_seed + 3), dtype, on_the_gpu) > 0.75


@pytest.mark.parametrize(("dtype", "seeds"), [("f32", range(20, 25)), ("f64", range(25, 27))])
def test_random_spellings_hold_the_bound(dtype, seeds):
    check_every_kind(seeds, dtype, on_the_gpu)


def test_twelve_layer_norms_in_a_row_compile_to_a_kernel():
    op = tr.compile("def f(x):\n" + "    x = layer_norm(x, 2, 1)\n" * 12 + "    return x")
    x = np.random.default_rng(0).normal(100, 1, (3, 768)).astype(np.float32)
    exact = f64(x)
    for _ in range(12):
        exact = layer_norm(exact, 2, 1)
    assert_accurate(*on_the_gpu(op, {"x": x}), exact, floor=12 * np.abs(exact).max())
