"""Every op against NumPy, on batches that are ragged in height and in width, in every mode."""

import pytest
from built_in_ops import TENSIX_NAMES, TERM_SIZES

from arguments import make_arguments
from errors import assert_close, error_of_largest
from formulas import exact_results
from packages import USERS_OPS
from targets import BF16_ERROR_TARGET, MEANS
from widths import FORMATS, LAYOUTS, NARROW, first_wide, mode_of

OPS = [*TENSIX_NAMES, *USERS_OPS]
# They hold no row, and so are resident at any width.
ONE_PASS_OPS = ["geglu", "max", "mean", "min", "nanmean", "nansum", "sum", "swiglu"]


def _narrow_cases():
    """To save compilations, an op has f32 in one layout here, and in the other when streamed."""
    for i, op in enumerate(OPS):
        yield from ((op, "bf16", layout) for layout in LAYOUTS)
        yield op, "f32", LAYOUTS[i % 2]


def _wide_cases():
    for i, op in enumerate(OPS):
        mode = "resident" if op in ONE_PASS_OPS else "streamed"
        yield op, "bf16", LAYOUTS[i % 2], mode
        yield op, "f32", LAYOUTS[1 - i % 2], mode
        for format, layout in [("bf16", LAYOUTS[1 - i % 2]), ("f32", LAYOUTS[i % 2])]:
            # Only some ops have a value that is worth keeping.
            if first_wide(op, "recomputing", format, layout, "wormhole"):
                yield op, format, layout, "recomputing"


def _check(run, op, shape, format, layout, weights_layout=None, means=MEANS):
    for mean in means if op in TENSIX_NAMES else [0]:
        arguments = make_arguments(op, shape, format, mean)
        results = run.ours(op, arguments, format, layout, weights_layout).results
        exact = exact_results(op, arguments)
        floor = TERM_SIZES.get(op, 0)
        assert_close(results, exact, format, floor)
        if format == "bf16" and op in TENSIX_NAMES:
            assert error_of_largest(results, exact, floor) < BF16_ERROR_TARGET, (
                f"at a mean of {mean}"
            )


@pytest.mark.parametrize(("op", "format", "layout"), list(_narrow_cases()))
def test_narrow_rows_are_right(run, op, format, layout):
    _check(run, op, (2, 37, NARROW), format, layout)


@pytest.mark.parametrize(("op", "format", "layout"), list(_narrow_cases()))
def test_a_core_with_two_tile_rows_is_right(run, op, format, layout):
    # In tiles, each batch is padded to a tile-row.
    shape = (run.cores + 1, 3 if layout == "tile" else 32, NARROW)
    _check(run, op, shape, format, layout, means=[0])


@pytest.mark.parametrize(("op", "format", "layout", "mode"), list(_wide_cases()))
def test_wide_rows_are_right(run, op, format, layout, mode):
    width = first_wide(op, mode, format, layout, run.simulator.chip)
    assert width, f"no width is {mode}"
    # The narrow rows have their weights in the layout of x.
    other_layout = LAYOUTS[1 - LAYOUTS.index(layout)]
    _check(run, op, (2, 19, width), format, layout, other_layout)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_narrow_rows_are_resident_and_keep_their_values(run, format, layout):
    modes = {mode_of(run.plan(op, (32, NARROW), format, layout)) for op in OPS}
    assert modes == {"resident"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", ["layer_norm", "rms_norm", "softmax", "add_rms_norm", "gated_norm"])
def test_a_width_of_4096_is_resident_in_bf16(run, op, layout):
    assert run.plan(op, (128, 4096), "bf16", layout)["mode"] == "resident"


def test_the_largest_op_has_shared_calls(run):
    assert "shared_" in (run.package("every_primitive") / "kernels" / "compute.cpp").read_text()
