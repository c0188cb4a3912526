"""Random ops on random shapes plan, verify, and agree with their own text run over NumPy."""

import re
from random import Random

import numpy as np
import pytest

import oracle
import tilerow as tr
from program_generator import FULL, PER_COLUMN, PER_ROW, SCALAR, make_program
from random_programs import assert_inside, make_arguments
from support import as_tuple, compile_quietly
from tensix_support import (
    BOUNDS,
    CHIPS,
    LAYOUTS,
    SHARDINGS,
    TYPES,
    bfloat8_step,
    on_a_grid,
    rounded,
)

PROGRAMS = 150
BATCHES = [(), (1,), (3,), (32,), (33,), (2, 35), (2, 1, 3)]
WIDTHS = [1, 2, 7, 31, 32, 33, 64, 65, 100, 129, 160, 257, 1030]
# Too wide for L1. A program that needs only one pass is resident even so.
STREAMED_WIDTH = 24_001
BUDGETS = {"bf16": 2**-6, "f32": 0}


def judge_bfloat8(actual, expected, slack, size):
    """An element may be off by the last place of the largest that its run of 16 may have."""
    step = bfloat8_step(size + slack)
    low, high = expected.low - slack - step, expected.high + slack + step
    assert_inside(actual, oracle.Value(expected.plain, low, high))
    return np.mean(high - low <= 4 * step)


def judge(actual, expected, dtype, error_bound=0):
    """Fail on any element outside its interval; give the share whose interval is narrow.

    The interval is that of f32 arithmetic, and of just the approximations that the plan owns to.
    """
    with np.errstate(all="ignore"):
        size = np.maximum(np.abs(expected.low), np.abs(expected.high))
        rms = np.sqrt(np.mean(np.nan_to_num(size) ** 2, -1, keepdims=True))
        slack = error_bound * np.maximum(size, rms)
        if dtype == "bfloat8_b":
            return judge_bfloat8(actual, expected, slack, size)
        low, high = rounded(expected.low - slack, dtype), rounded(expected.high + slack, dtype)
        assert_inside(actual, oracle.Value(rounded(expected.plain, dtype), low, high))
        return np.mean(high - low <= BOUNDS[dtype] * np.maximum(np.abs(expected.plain), 1))


def check_program(seed, dtype, batches, widths, cores=None):
    """The program's mode and its share of narrow intervals; or None, if it has too many buffers."""
    random = Random(seed)
    text, parameters = make_program(random)
    shape, chip = (*random.choice(batches), random.choice(widths)), random.choice(CHIPS)
    layout = LAYOUTS[seed % 2]
    types = {name: TYPES[dtype] for name, _, _ in parameters}
    passed, whole = make_arguments(random, parameters, shape, -1, types)
    try:
        results, report = tr.simulate(
            compile_quietly(text),
            dtype=dtype,
            chip=chip,
            layout=layout,
            cores=cores,
            seed=seed,
            **passed,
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
    outcomes = [check_program(seed, dtype, [(2,)], [STREAMED_WIDTH], 1) for seed in seeds]
    shares = [share for mode, share in filter(None, outcomes) if mode == "streamed"]
    assert len(shares) >= 4, "too few programs were streamed"
    assert np.mean(shares) > 0.5, "too few elements were judged closely"


def random_shares(random, shape):
    """Keywords that place the full tensors, with shards that need not divide them."""
    sharding = random.choice(["none", "none", *SHARDINGS])
    if sharding == "none":
        return {"layout": random.choice(LAYOUTS), "cores": random.choice([None, 1, 3, 7, 20])}
    shares = {"layout": "tile", "sharding": sharding}
    if random.random() < 0.3:
        return shares | {"cores": random.choice([None, 6, 16])}
    tile_rows = int(np.prod(shape[:-2])) * -(-shape[-2] // 32)
    width_tiles = -(-shape[-1] // 32)
    down = 1 if sharding == "width" else random.randint(1, 4)
    across = 1 if sharding == "height" else random.randint(2, 8)
    return shares | {"shard_shape": (32 * -(-tile_rows // down), 32 * -(-width_tiles // across))}


def random_types(random, op, layout):
    """A type for each tensor. Row-major full inputs share one, and so do such results."""
    floats = ["bf16"] * 3 + ["f32"] * random.randint(0, 1)
    types = {}
    # A result that has a parameter's name has its type too.
    is_shared = any(result.name == each.name for result in op.results for each in op.parameters)
    for tensors in [op.parameters + op.results] if is_shared else [op.parameters, op.results]:
        full = [*floats, "bfloat8_b"] if layout == "tile" else [random.choice(floats)]
        for each in tensors:
            if each.kind != SCALAR:
                types[each.name] = random.choice(full if each.kind == "full" else floats)
    return types


def check_placed_program(seed):
    """The program's report and its share of narrow intervals; or None, if the chip has no room."""
    random, rng = Random(seed), np.random.default_rng(seed)
    text, parameters = make_program(random)
    op = compile_quietly(text)
    shape = (*random.choice([(1,), (32,), (70,), (2, 35)]), random.choice([7, 64, 100, 257, 1100]))
    shapes = {FULL: shape, PER_ROW: (*shape[:-1], 1), PER_COLUMN: shape[-1:], SCALAR: ()}
    arguments = {name: on_a_grid(rng.standard_normal(shapes[kind])) for name, kind, _ in parameters}
    placement = random_shares(random, shape) | {"chip": random.choice(CHIPS)}
    types = random_types(random, op, placement["layout"])
    try:
        results, report = tr.simulate(op, dtype=types, seed=seed, **placement, **arguments)
        expected = oracle.run(text, "main", arguments, "tensix")
        assert report["error_bound"] <= BUDGETS[report["arithmetic"]]
        shares = [
            judge(actual, value, types[result.name], report["error_bound"])
            for actual, value, result in zip(as_tuple(results), expected, op.results, strict=True)
        ]
    except (ValueError, AssertionError) as error:
        if isinstance(error, ValueError) and re.search(
            "circular buffers|no room to join", str(error)
        ):
            return None
        error.add_note(f"seed {seed}, {shape}, {placement}, {types}:\n{text}")
        raise
    return report, np.mean(shares)


def test_random_programs_agree_with_numpy_in_random_layouts_types_and_shards():
    outcomes = list(filter(None, map(check_placed_program, range(3000, 3000 + PROGRAMS))))
    reports, shares = zip(*outcomes, strict=True)
    assert len(shares) >= 0.95 * PROGRAMS, "too many programs were refused"
    assert np.mean(shares) > 0.75, "too few elements were judged closely"
    split = {report["sharding"] for report in reports if report["parts"] > 1}
    assert split == {"none", "width", "block"}


@pytest.mark.parametrize("dtype", TYPES)
def test_the_judge_rejects_an_error_as_large_as_the_bound(x, dtype):
    (expected,) = oracle.run("", "softmax", {"x": rounded(x, dtype)}, "tensix")
    right = rounded(expected.plain, dtype)
    assert judge(right, expected, dtype) == 1
    right[2, 3] *= 1 + BOUNDS[dtype]
    with pytest.raises(AssertionError):
        judge(right, expected, dtype)
