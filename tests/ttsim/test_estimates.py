"""The plan's estimate of executed instructions, on every case that the other tests have run."""

import pytest

from runs import NO_COUNT


def test_every_estimate_is_within_15_percent_of_the_count(run):
    if not run.simulator.can_count:
        pytest.skip(NO_COUNT)
    if not run.estimate_ratios:
        pytest.skip("no case has run")
    ratios = run.estimate_ratios.items()
    far_off = [f"{case}: {ratio:.3f}" for case, ratio in ratios if abs(ratio - 1) > 0.15]
    assert not far_off, "\n".join(far_off)
