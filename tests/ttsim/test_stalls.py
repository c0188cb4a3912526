"""A race between processors, of one core or of several, shows when they are stalled at random."""

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close
from formulas import exact_results
from widths import FORMATS, LAYOUTS, NARROW

# Several tile-rows to a team use its buffers and semaphores again, which is where a race would be.
BLOCKS = Shards("block", (4, 3), (96, 160))
BETWEEN_CORES = {
    "rms_norm-width": ("rms_norm", (32, 4096), Form(memory=Shards("width", (8, 4), (32, 128)))),
    "layer_norm-block": ("layer_norm", (250, NARROW), Form(memory=BLOCKS)),
    "softmax-block": ("softmax", (250, NARROW), Form(memory=BLOCKS)),
    "layer_norm-split": ("layer_norm", (37, 2069), Form(layout="row_major")),
    "cross_entropy-split": ("cross_entropy", (37, 2069), Form()),
    "layer_norm_gradient-block": ("layer_norm_gradient", (250, NARROW), Form(memory=BLOCKS)),
    "rms_norm_gradient-whole_rows": ("rms_norm_gradient", (11, 5, NARROW), Form()),
    "rms_norm_gradient-split": ("rms_norm_gradient", (70, 2069), Form()),
}


def _differing_seeds(unstalled, run_with_seed):
    def bits(run):
        return [result.tobytes() for result in run.results]

    return [seed for seed in range(1, 21) if bits(run_with_seed(seed)) != bits(unstalled)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("op", ["layer_norm", "rms_norm", "softmax"])
def test_twenty_seeds_of_stalls_give_the_same_bits(run, op, format, layout):
    arguments = make_arguments(op, (32, NARROW), format)
    unstalled = run.ours(op, arguments, format, layout)
    assert_close(unstalled.results, exact_results(op, arguments), format)
    assert not _differing_seeds(
        unstalled, lambda seed: run.ours(op, arguments, format, layout, stall_seed=seed)
    )


@pytest.mark.parametrize(("op", "shape", "form"), BETWEEN_CORES.values(), ids=BETWEEN_CORES)
def test_cores_that_join_their_sums_give_the_same_bits_under_stalls(run, op, shape, form):
    arguments = make_arguments(op, shape, form.type)
    unstalled = run.placed(op, arguments, form)
    assert len(unstalled.cores) > 8
    assert_close(unstalled.results, exact_results(op, arguments), form.type)
    assert not _differing_seeds(
        unstalled, lambda seed: run.placed(op, arguments, form, stall_seed=seed)
    )
