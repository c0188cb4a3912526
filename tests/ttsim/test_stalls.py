"""A race between a core's five processors shows when they are stalled at random."""

import pytest

from arguments import make_arguments
from errors import assert_close
from formulas import exact_results
from widths import FORMATS, LAYOUTS, NARROW


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("op", ["layer_norm", "rms_norm", "softmax"])
def test_twenty_seeds_of_stalls_give_the_same_bits(run, op, format, layout):
    if not run.simulator.can_stall:
        pytest.skip("this ttsim does not export ttsim_seed_stalls")
    arguments = make_arguments(op, (32, NARROW), format)
    (unstalled,) = run.ours(op, arguments, format, layout).results
    assert_close([unstalled], exact_results(op, arguments), format)
    differing_seeds = []
    for seed in range(1, 21):
        (stalled,) = run.ours(op, arguments, format, layout, stall_seed=seed).results
        if stalled.tobytes() != unstalled.tobytes():
            differing_seeds.append(seed)
    assert differing_seeds == []
