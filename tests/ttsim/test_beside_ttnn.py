"""Executed instructions and errors, beside those of TTNN's own ops. These make the figures."""

import contextlib

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import TOLERANCES, assert_close, error_of_largest
from formulas import exact_results
from runs import NO_CORE_COUNT, NO_COUNT
from targets import (
    BF16_ERROR_TARGET,
    ERROR_OPS,
    ERROR_SHAPE,
    INSTRUCTION_TARGETS,
    MEANS,
    MEASURED_SHAPES,
    SHARDED_GRIDS,
    SHARDED_SHAPE,
)
from widths import FORMATS


@contextlib.contextmanager
def _recording(figures, *words):
    """A skip within it is of a run that aborts in ttnn's headers, which the figures say."""
    try:
        yield lambda value: figures.record(value, *words)
    except pytest.skip.Exception:
        figures.record(None, *words)
        raise


@pytest.mark.parametrize("shape", MEASURED_SHAPES, ids=lambda shape: "x".join(map(str, shape)))
@pytest.mark.parametrize(("op", "layout"), INSTRUCTION_TARGETS)
def test_instructions_meet_their_target(run, figures, op, layout, shape):
    arguments = make_arguments(op, shape, "bf16")
    exact = exact_results(op, arguments)
    ours = run.ours(op, arguments, "bf16", layout, weights_layout="tile")
    assert_close(ours.results, exact, "bf16")
    if not run.simulator.can_count:
        pytest.skip(NO_COUNT)
    figures.record(ours.instructions, "instructions", "ours", op, layout, shape)
    with _recording(figures, "instructions", "theirs", op, layout, shape) as record:
        ways = run.theirs(op, arguments, "bf16", layout)
        cheapest = min(ways, key=lambda way: way.instructions)
        assert error_of_largest(cheapest.results, exact) < TOLERANCES["bf16"]
        record(cheapest.instructions)
    assert ours.instructions / cheapest.instructions <= INSTRUCTION_TARGETS[op, layout]


@pytest.mark.parametrize("cores", SHARDED_GRIDS)
def test_the_busiest_core_of_a_sharded_rms_norm_does_no_more_than_ttnns(run, figures, cores):
    height, width = SHARDED_SHAPE
    shards = Shards("width", SHARDED_GRIDS[cores], (height, width // cores))
    arguments = make_arguments("rms_norm", SHARDED_SHAPE, "bf16")
    exact = exact_results("rms_norm", arguments)
    ours = run.placed("rms_norm", arguments, Form(memory=shards))
    assert error_of_largest(ours.results, exact) < BF16_ERROR_TARGET
    if not run.simulator.can_count_cores:
        pytest.skip(NO_CORE_COUNT)
    assert len(ours.core_instructions) == cores
    figures.record(max(ours.core_instructions), "busiest", "ours", cores)
    with (
        _recording(figures, "busiest", "precise", cores) as record_precise,
        _recording(figures, "busiest", "cheapest", cores) as record_cheapest,
    ):
        ways = run.theirs("sharded_rms_norm", arguments, "bf16", "tile", shards)
        assert all(error_of_largest(way.results, exact) < TOLERANCES["bf16"] for way in ways)
        precise, *by_default = (max(way.core_instructions) for way in ways)
        record_precise(precise)
        record_cheapest(min(by_default))
    assert max(ours.core_instructions) <= min(precise, *by_default)


@pytest.mark.parametrize("mean", MEANS)
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("op", ERROR_OPS)
def test_our_error_is_small_at_any_mean(run, figures, op, format, mean):
    arguments = make_arguments(op, ERROR_SHAPE, format, mean)
    exact = exact_results(op, arguments)
    with _recording(figures, "error", "ours", op, format, mean) as record:
        results = run.ours(op, arguments, format, "tile").results
        record(error := error_of_largest(results, exact))
    assert_close(results, exact, format)
    assert error < BF16_ERROR_TARGET


@pytest.mark.parametrize("mean", MEANS)
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("op", ERROR_OPS)
def test_ttnn_computes_the_same_function(run, figures, op, format, mean):
    arguments = make_arguments(op, ERROR_SHAPE, format, mean)
    with _recording(figures, "error", "theirs", op, format, mean) as record:
        (theirs,) = run.theirs(op, arguments, format, "tile")
        record(error := error_of_largest(theirs.results, exact_results(op, arguments)))
    # It loses accuracy on offset rows, but another function would be off by far more.
    assert error < (0.25 if mean else TOLERANCES["bf16"])
