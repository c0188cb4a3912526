"""How often the statistics go over a row."""

import re

import pytest
from built_in_ops import STATISTICS_NAMES

from command_line import succeed


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("name", STATISTICS_NAMES)
def test_only_the_higher_moments_take_a_second_reducing_pass(name, dtype):
    schedule = succeed("emit", name, "--dtype", dtype, "--stage", "schedule")
    passes = re.findall(r"^pass \d+, over the row:$", schedule, re.MULTILINE)
    assert len(passes) == (2 if name in ("skew", "kurtosis") else 1), schedule
