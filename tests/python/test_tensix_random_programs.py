"""Random ops on random shapes plan, verify, and agree with their own text run over NumPy."""

from random import Random

import numpy as np
import pytest

import oracle
import tilerow as tr
from program_generator import make_program
from random_programs import assert_inside, make_arguments
from support import as_tuple, compile_quietly
from tensix_support import BOUNDS, CHIPS, LAYOUTS, TYPES, rounded

PROGRAMS = 150
BATCHES = [(), (1,), (3,), (32,), (33,), (2, 35), (2, 1, 3)]
WIDTHS = [1, 2, 7, 31, 32, 33, 64, 65, 100, 129, 160, 257, 1030]
# Too wide for L1. A program that needs only one pass is resident even so.
STREAMED_WIDTH = 24_001
BUDGETS = {"bf16": 2**-6, "f32": 0}


def judge(actual, expected, dtype, error_bound=0):
    """Fail on any element outside its interval; give the share whose interval is narrow.

    The interval is that of f32 arithmetic, and of just the approximations that the plan owns to.
    """
    with np.errstate(all="ignore"):
        size = np.maximum(np.abs(expected.low), np.abs(expected.high))
        rms = np.sqrt(np.mean(np.nan_to_num(size) ** 2, -1, keepdims=True))
        slack = error_bound * np.maximum(size, rms)
        low, high = rounded(expected.low - slack, dtype), rounded(expected.high + slack, dtype)
        assert_inside(actual, oracle.Value(rounded(expected.plain, dtype), low, high))
        return np.mean(high - low <= BOUNDS[dtype] * np.maximum(np.abs(expected.plain), 1))


def check_program(seed, dtype, batches, widths):
    """The program's mode and its share of narrow intervals; or None, if it has too many buffers."""
    random = Random(seed)
    text, parameters = make_program(random)
    shape, chip = (*random.choice(batches), random.choice(widths)), random.choice(CHIPS)
    layout = LAYOUTS[seed % 2]
    types = {name: TYPES[dtype] for name, _, _ in parameters}
    passed, whole = make_arguments(random, parameters, shape, -1, types)
    try:
        results, report = tr.simulate(
            compile_quietly(text), dtype=dtype, chip=chip, layout=layout, seed=seed, **passed
        )
        expected = oracle.run(text, "main", whole, "tensix")
        assert report["error_bound"] <= BUDGETS[dtype]
        pairs = zip(as_tuple(results), expected, strict=True)
        shares = [judge(*pair, dtype, report["error_bound"]) for pair in pairs]
    except (ValueError, AssertionError) as error:
        if isinstance(error, ValueError) and "circular buffers" in str(error):
            return None
        error.add_note(f"seed {seed}, {dtype} {shape} {layout} on {chip}:\n{text}")
        raise
    return report["mode"], np.mean(shares)


@pytest.mark.parametrize(("dtype", "first_seed"), [("bf16", 0), ("f32", PROGRAMS)])
def test_random_programs_agree_with_numpy(dtype, first_seed):
    seeds = range(first_seed, first_seed + PROGRAMS)
    outcomes = [check_program(seed, dtype, BATCHES, WIDTHS) for seed in seeds]
    shares = [share for _, share in filter(None, outcomes)]
    assert len(shares) >= 0.95 * PROGRAMS, "too many programs were refused"
    assert np.mean(shares) > 0.75, "too few elements were judged closely"


@pytest.mark.parametrize(("dtype", "first_seed"), [("bf16", 1000), ("f32", 2000)])
def test_random_programs_agree_with_numpy_when_streamed(dtype, first_seed):
    seeds = range(first_seed, first_seed + 12)
    outcomes = [check_program(seed, dtype, [(2,)], [STREAMED_WIDTH]) for seed in seeds]
    shares = [share for mode, share in filter(None, outcomes) if mode == "streamed"]
    assert len(shares) >= 4, "too few programs were streamed"
    assert np.mean(shares) > 0.5, "too few elements were judged closely"


@pytest.mark.parametrize("dtype", TYPES)
def test_the_judge_rejects_an_error_as_large_as_the_bound(x, dtype):
    (expected,) = oracle.run("", "softmax", {"x": rounded(x, dtype)}, "tensix")
    right = rounded(expected.plain, dtype)
    assert judge(right, expected, dtype) == 1
    right[2, 3] *= 1 + BOUNDS[dtype]
    with pytest.raises(AssertionError):
        judge(right, expected, dtype)
